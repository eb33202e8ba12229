"""A user's feature table: perhaps a header, then one token a row with its features."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from aglab.errors import InputError, unknown, within
from aglab.spreadsheets.cells import Row, label, number
from aglab.spreadsheets.rows import read_rows

_SIGNS = {"+": "1", "-": "-1", "−": "-1", "–": "-1", "true": "1", "false": "0"}
_VALUE = re.compile(r"[-+−–]|[-+−]?[\d.,]+(e[-+]?\d+)?|true|false", re.IGNORECASE)
_MISSING = re.compile(r"NA|NaN|n/a|-?[Ii]nf|#\S+")
_TOKEN_HEADERS = ("", "token", "tokens", "syllable", "item", "word", "name", "phoneme", "letter", "symbol")
_ROW_NUMBERS = re.compile(r"|(\w+[ _.])?id|index|n[or]?\.?|number|row|#|unnamed: 0|x|\.\.\.1")
_COUNTS = ("count", "frequency", "freq", "weight")


def read_features(path: Path, sheet: str | None, charset: str, wanted: list[str | int] | None) -> dict[str, Any]:
    """The `features` and their `names` that stand for the file."""
    with within(path):
        header, rows = _header_and_rows([_respaced(row) for row in read_rows(path, sheet, charset)])
        width = max(len(row.cells) for row in rows)
        columns = [[row.text(i) for row in rows] for i in range(width)]
        header = [""] * (width - len(header)) + header[:width] if header else []  # R leaves out the corner
        worded = [i for i, cells in enumerate(columns) if any(c and not _VALUE.fullmatch(c) for c in cells)]
        own = next((i for i in worded if not any(map(_VALUE.fullmatch, columns[i]))), 0)  # the tokens' column
        kept = _chosen(wanted, header, width) if wanted else _features(columns, header, own)
        features: dict[str, list[float]] = {}
        for row in rows:
            token = unicodedata.normalize("NFC", row.cell(own))
            cells = [row.cell(i) for i in kept]
            if not (token and cells and all(cells)):
                raise InputError(
                    f"line {row.line}: expected a token and {len(kept) or 'its'} features. Fill the cells."
                )
            if label(token) in ("total", "mean", "average") and row is rows[-1]:
                raise InputError(f"line {row.line}: '{token}' looks like a summary row. Remove it, or move it up.")
            values = [number(_SIGNS.get(cell.lower(), cell), row.line) for cell in cells]
            if features.setdefault(token, values) != values:
                raise InputError(f"line {row.line}: '{token}' has other features further up. Keep one of its rows.")
        return {"features": features} | ({"names": [header[i] for i in kept]} if header else {})


def _respaced(row: Row) -> Row:
    """In a table that was lined up by hand, spaces stand in for some of the separators."""
    cells = []
    for cell in row.cells:
        words = cell.split()
        if len(words) > 1 and all(map(_VALUE.fullmatch, words[1:])) and _is_data(" ".join(row.cells).split()):
            cells += words if any(map(_VALUE.fullmatch, row.cells)) or _VALUE.fullmatch(words[0]) else [cell]
        else:
            cells += re.split(r" {2,}", cell) if "  " in cell else [cell]
    return row._replace(cells=cells)


def _chosen(wanted: list[str | int], header: list[str], width: int) -> list[int]:
    places = {str(i + 1): i for i in range(width)} | {label(name): i for i, name in enumerate(header)}
    for column in wanted:
        if label(column) not in places:
            raise unknown("column", column, filter(None, header or places))
    return [places[label(column)] for column in wanted]


def _features(columns: list[list[str]], header: list[str], own: int) -> list[int]:
    """The filled columns, but for the tokens and any that numbers the rows."""
    kept = []
    for i, cells in enumerate(columns):
        if i == own or not any(cells):
            continue
        name = label(header[i]) if header else None
        distinct = all(cell.isdecimal() for cell in cells) and len(set(cells)) == len(cells) > 1
        if distinct and name is not None and _ROW_NUMBERS.fullmatch(name) and (i < own or name not in ("", "x", "n")):
            continue
        counting = distinct and len(cells) > 2 and max(map(int, cells)) - min(map(int, cells)) < len(cells)
        if counting or name in _COUNTS:
            raise InputError(
                f"column {i + 1} ({name or cells[0]}) seems to hold row numbers or counts, not a feature. List the "
                'features\' columns, as in columns = ["voiced", "high"] or columns = [3, 4].'
            )
        if name and not any(map(_VALUE.fullmatch, cells)):
            raise InputError(f"column {i + 1} ({name}) holds no numbers. List the features' columns under 'columns'.")
        kept.append(i)
    return kept


def _header_and_rows(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The data starts at the first row that is at least half numbers. The header is the row above it."""
    first = next((i for i, row in enumerate(rows) if _is_data(row.cells)), None)
    if first is None:
        raise InputError("found no row of numbers, expected a token and its features on each row.")
    above = rows[first - 1].cells if first else []
    header = above if len(above) >= len(rows[first].cells) - 1 else []
    return header, [row for row in rows[first:] if row.cells != header]


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    numbers = [cell for cell in filled if _VALUE.fullmatch(cell)]
    counting = numbers in ([str(n + start) for n in range(len(numbers))] for start in (0, 1)) and len(numbers) > 1
    missing = [cell for cell in filled[1:] if _MISSING.fullmatch(cell)]
    is_header = counting and label(cells[0]) in _TOKEN_HEADERS
    return 2 * (len(numbers) + len(missing)) >= len(filled) > 1 and bool(numbers) and not is_header
