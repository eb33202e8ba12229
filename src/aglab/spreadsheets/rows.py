"""Any file that aglab reads, as rows."""

from pathlib import Path

from aglab.errors import InputError
from aglab.spreadsheets.cells import Lost, Row
from aglab.spreadsheets.text import read_text, split_lines

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_NOT_READ = {
    "JSON": ".json .jsonl .ndjson",
    "YAML": ".yaml .yml",
    "TOML": ".toml",
    "XML or HTML": ".xml .html .htm",
    "word-processor": ".doc .docx .odt .rtf .pages",
    "PDF": ".pdf",
    "Numbers": ".numbers",
    "E-Prime": ".edat .edat2 .edat3 .emrg .emrg2 .emrg3 .es .es2 .es3",
    "PsychoPy script or log": ".psyexp .psydat .log",
    "Praat": ".textgrid",
    "MATLAB": ".mat .m",
    "R": ".rds .rda .rdata .r",
    "SPSS": ".sav",
    "program": ".py .js .ipynb",
    "binary data": ".pkl .pickle .npy .npz .parquet .feather .zip .gz",
}
_E_PRIME = "*** LogFrame Start ***"
_EXPORT = "Save the items as CSV, TSV or XLSX, or as plain text with one a line."


def is_table(path: Path) -> bool:
    """Whether the file's ending promises columns."""
    return path.suffix.lower() in (".csv", ".tsv", *_WORKBOOKS)


def read_lines(path: Path, charset: str) -> list[Row]:
    """The lines of a text file that are not empty, each as one cell."""
    lines = enumerate(_text(path, charset).split("\n"), 1)
    return _filled([(number, [line]) for number, line in lines])


def read_rows(path: Path, sheet: str | None, charset: str, header: str = "") -> list[Row]:
    """The rows that are not empty. Among a workbook's sheets, the only one that has the `header` is taken."""
    if path.suffix.lower() in _WORKBOOKS:
        from aglab.spreadsheets.workbooks import sheet_cells

        return _filled(list(enumerate(sheet_cells(path, sheet, header), 1)))
    if sheet is not None:
        raise InputError("'sheet' has no effect on a text file. Remove it.")
    return _filled(split_lines(_text(path, charset), spaces=not is_table(path)))


def _text(path: Path, charset: str) -> str:
    for form, endings in _NOT_READ.items():
        if path.suffix.lower() in endings.split():
            raise InputError(f"aglab does not read {form} files. {_EXPORT}")
    text = read_text(path, charset)
    if _E_PRIME in text:
        raise InputError("this is an E-Prime log, which aglab does not read. Export it from E-DataAid as a table.")
    return text.replace("\ufeff", "")  # files that were joined have a byte-order mark at each seam


def _filled(lines: list[tuple[int, list[str]]]) -> list[Row]:
    rows = []
    for number, cells in lines:
        trimmed = [cell if isinstance(cell, Lost) else cell.strip() for cell in cells]
        while trimmed and not trimmed[-1]:
            trimmed.pop()
        if trimmed:
            rows.append(Row(number, trimmed, len(cells)))
    if not rows:
        raise InputError("the file is empty.")
    return rows
