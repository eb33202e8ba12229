"""A workbook's sheet as rows of text, counted from cell A1."""

import datetime
import io
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum

from aglab.errors import InputError, listing, unknown
from aglab.spreadsheets import xlsx
from aglab.spreadsheets.cells import AS_TEXT, Lost, label, lost
from aglab.spreadsheets.text import read_bytes

_ODS = b"opendocument.spreadsheet"  # in the media type, with which the standard has the file begin
_EXACT = 1e15  # a spreadsheet keeps 15 digits of a number


def sheet_cells(path: Path, sheet: str | None, header: str) -> list[list[str]]:
    """Among several sheets, the only one that has the `header` is taken."""
    contents = read_bytes(path)
    is_ods = _ODS in contents[:100]  # Calamine reports neither its merged cells nor its errors
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(contents))  # by its contents, whatever its ending
        names = [each.name for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        chosen = [name for name in names if sheet is None or label(name) == label(sheet)]
        if sheet is not None and not chosen:
            raise unknown("sheet", sheet, names)
        sheets = [book.get_sheet_by_name(name, load_merged_cells=not is_ods) for name in chosen]
    except CalamineError as error:
        raise InputError(
            f"cannot read the workbook ({str(error).splitlines()[0]}). Open it and save it as XLSX, without a "
            "password. If it is really text, end its name in .csv."
        ) from None
    if is_ods:
        _refuse_errors_in_ods(contents)
    filled = [each for each in sheets if each.height]
    if len(filled) > 1 and header:
        filled = [each for each in filled if label(header) in _top_labels(each)] or filled
    if len(filled) > 1:
        several = listing(each.name for each in filled)
        raise InputError(f'the workbook has several sheets ({several}). Choose one with sheet = "name".')
    if not filled:
        return []
    cells = _cells(filled[0], contents)
    if not is_ods:
        _spread_merged(cells, filled[0])
    return cells


def _refuse_errors_in_ods(contents: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(contents)) as file:
        if b'value-type="error"' in file.read("content.xml"):
            raise InputError("a cell holds an error such as #N/A. Mend it, or save as XLSX if that cell is not used.")


def _spread_merged(cells: list[list[str]], sheet: CalamineSheet) -> None:
    """A merged label holds for all its rows."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in range(top + 1, min(bottom + 1, len(cells))):
            _put(cells, row, left, cells[top][left] if left < len(cells[top]) else "")


def _put(cells: list[list[str]], row: int, column: int, text: str) -> None:
    cells.extend([] for _ in range(len(cells), row + 1))
    cells[row] += [""] * (column + 1 - len(cells[row]))
    cells[row][column] = text


def _top_labels(sheet: CalamineSheet) -> set[str]:
    return {label(value) for row in sheet.to_python(nrows=50) for value in row}


def _cells(sheet: CalamineSheet, contents: bytes) -> list[list[str]]:
    values: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = [
        [value if isinstance(value, str) else _text(value, row, column) for column, value in enumerate(line)]
        for row, line in enumerate(values)
    ]

    xml = xlsx.sheet_xml(contents, sheet.name)
    for address, code in xlsx.digit_places(xml).items():
        row, column = _place(address)
        if row < len(values) and column < len(values[row]) and isinstance(values[row][column], int | float):
            _put(cells, row, column, _as_shown(cells[row][column], code))
    for address in xlsx.uncomputed(xml):
        fault = f"cell {address} holds a formula that was never computed. Open the workbook, and save it again."
        _put(cells, *_place(address), lost("=", fault))
    return cells


def _text(value: Any, row: int, column: int) -> str:
    if isinstance(value, CellError):
        return lost(value.value, f"cell {_address(row, column)} holds the error {value.value}. Mend it and save again.")
    if isinstance(value, datetime.date | datetime.time | datetime.timedelta):
        return lost(
            str(value), f"the spreadsheet made a date or a time, {value}, of cell {_address(row, column)}. {AS_TEXT}"
        )
    if isinstance(value, bool):
        return str(value).lower()
    if abs(value) >= _EXACT:
        return lost(str(value), f"the spreadsheet rounded the digits of cell {_address(row, column)}. {AS_TEXT}")
    return str(int(value)) if value == int(value) else str(value)


def _as_shown(stored: str, code: str) -> str:
    """A whole number in a format's places for digits. The first place takes any that are left over."""
    if isinstance(stored, Lost) or not stored.isdecimal():
        return stored
    places = code.count("0")
    digits = stored.zfill(places)
    first = len(digits) - places + 1
    return code.replace("0", "{}").format(digits[:first], *digits[first:])


def _address(row: int, column: int) -> str:
    letters = ""
    while column >= 0:
        letters = chr(ord("A") + column % 26) + letters
        column = column // 26 - 1
    return f"{letters}{row + 1}"


def _place(address: str) -> tuple[int, int]:
    letters = address.rstrip("0123456789")
    column = 0
    for letter in letters:
        column = 26 * column + ord(letter) - ord("A") + 1
    return int(address[len(letters) :]) - 1, column - 1
