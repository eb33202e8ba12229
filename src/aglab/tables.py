"""Reading users' TXT, CSV, TSV and XLSX files as rows of text. Stimuli and feature tables share it."""

import csv
import io
import math
import re
import unicodedata
from collections import Counter
from pathlib import Path

from aglab import limits
from aglab.errors import InputError, at_most, listing, unknown

Row = tuple[int, list[str]]  # the line's number from 1, and its cells
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")


def read_text(path: Path, charset: str = "utf-8-sig") -> str:
    try:
        at_most(path.stat().st_size, limits.FILE_BYTES, "bytes", "Is this the right file?")
        text = path.read_text(encoding=charset)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}. Check the path.") from None
    except LookupError:
        raise InputError(f'unknown charset \'{charset}\'. Try "utf-8", "cp1252" or "utf-16".') from None
    except UnicodeError as error:
        raise InputError(f"the file is not {charset.removesuffix('-sig').upper()} ({error}). {_resave(path)}") from None
    except ValueError as error:
        raise InputError(f"this is no file name: {error}.") from None
    if "\0" in text:
        raise InputError(f"the file holds null characters, so it is UTF-16 or not text. {_resave(path)}")
    return text


def _resave(path: Path) -> str:
    option = "" if path.suffix == ".toml" else ', or give its character set, such as charset = "cp1252" or "utf-16"'
    return f"Save it as UTF-8{option}."


def read_rows(path: Path, sheet: str | None, charset: str, header: str = "") -> list[Row]:
    """The rows that are not empty, with outer spaces trimmed and empty cells dropped from their ends.

    Among a workbook's sheets, the only one that has the `header` is taken.
    """
    if path.suffix.lower() in WORKBOOKS:
        rows = _workbook_rows(path, sheet, header)
    elif sheet is not None:
        raise InputError("'sheet' has no effect on a text file. Remove it.")
    else:
        rows = _text_rows(read_text(path, charset), spaces=path.suffix.lower() not in (".csv", ".tsv"))
    trimmed = [(line, [cell.strip() for cell in cells]) for line, cells in rows]
    for _, cells in trimmed:
        while cells and not cells[-1]:
            cells.pop()
    if not (filled := [row for row in trimmed if row[1]]):
        raise InputError("the file is empty.")
    return filled


def _text_rows(text: str, spaces: bool) -> list[Row]:
    """The separator is the one that gives the most lines the same number of cells, two or more."""
    lines = text.split("\n")
    if lines[0].lower().startswith("sep=") and len(lines[0]) == 5:  # Excel's own declaration
        return _split(["", *lines[1:]], lines[0][4])

    def agreement(separator: str) -> int:
        sizes = Counter(len(cells) for _, cells in _split(lines[:200], separator) if len(cells) > 1)
        return max(sizes.values(), default=0)

    separator = max("\t;,|", key=agreement)
    if 2 * agreement(separator) > sum(bool(line.strip()) for line in lines[:200]) - 2 and agreement(separator):
        return _split(lines, separator)
    if not spaces:
        return _split(lines, separator if agreement(separator) > 1 else "\t")
    return [(number, _words(line)) for number, line in enumerate(lines, 1)]


def _words(line: str) -> list[str]:
    return next(csv.reader([" ".join(line.split())], delimiter=" "), []) if '"' in line else line.split()


def _split(lines: list[str], separator: str) -> list[Row]:
    csv.field_size_limit(limits.FILE_BYTES)
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, cells) for cells in reader]


def _workbook_rows(path: Path, sheet: str | None, header: str) -> list[Row]:
    import fastexcel

    try:
        at_most(path.stat().st_size, limits.FILE_BYTES, "bytes", "Is this the right file?")
        book = fastexcel.read_excel(path)
        names = {label(name): name for name in book.sheet_names}
        if sheet is not None and label(sheet) not in names:
            raise unknown("sheet", sheet, book.sheet_names)
        chosen = book.sheet_names if sheet is None else [names[label(sheet)]]
        frames = {n: book.load_sheet(n, header_row=None, skip_rows=0, dtypes="string").to_polars() for n in chosen}
    except (OSError, fastexcel.FastExcelError) as error:
        raise InputError(f"cannot read the workbook ({str(error).splitlines()[0]}). Check the path.") from None
    filled = {name: frame for name, frame in frames.items() if not frame.is_empty()}
    tops = {name: {label(cell) for row in frame.head(50).rows() for cell in row} for name, frame in filled.items()}
    filled = {name: frame for name, frame in filled.items() if header and label(header) in tops[name]} or filled
    if len(filled) > 1:
        raise InputError(f'the workbook has several sheets ({listing(filled)}). Choose one with sheet = "name".')
    rows = (row for frame in filled.values() for row in frame.iter_rows())
    return [(number, [cell or "" for cell in row]) for number, row in enumerate(rows, 1)]


def label(text: object) -> str:
    """A header or a label as it is compared: without regard to case or spacing."""
    return " ".join(unicodedata.normalize("NFC", str(text)).casefold().split())


def number(cell: str, line: int) -> float:
    """A number written with a decimal point or a decimal comma."""
    if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell):
        raise InputError(f"line {line}: '{cell}' could be a decimal or a thousand. Write it with a point or in full.")
    try:
        value = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"line {line}: found '{cell[:40]}', expected a number.")
    return value
