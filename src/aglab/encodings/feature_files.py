"""A user's feature table: a header, then one token a row with its features."""

import unicodedata
from pathlib import Path
from typing import Any

from aglab.errors import InputError, within
from aglab.tables import label, number, read_rows

_SIGNS = {"+": "1", "-": "-1", "−": "-1", "–": "-1"}


def read_features(path: Path, sheet: str | None, charset: str) -> dict[str, Any]:
    """The `features` and their `names` that stand for the file."""
    with within(path):
        rows = read_rows(path, sheet, charset)
        width = max(len(cells) for _, cells in rows)
        while len(rows) > 1 and len(rows[0][1]) < max(width - 1, 2) and not _has_values(rows[0][1]):
            rows.pop(0)  # a title
        skip = int(all(not cells[0] for _, cells in rows))
        skip = skip or int(not rows[0][1][0] and [c[0] for _, c in rows[1:]] == _counting(rows) and _words(rows))
        rows, width = [(line, cells[skip:]) for line, cells in rows], width - skip
        if width < 2:
            raise InputError("found one column, expected a token and its features on each row.")
        header = [] if _has_values(rows[0][1]) and label(rows[0][1][0]) not in _HEADERS else rows.pop(0)[1]
        features: dict[str, list[float]] = {}
        for line, cells in rows:
            if cells == header:
                continue
            token = unicodedata.normalize("NFC", cells[0])
            if len(cells) != width or not token:
                raise InputError(f"line {line}: expected a token and {width - 1} features. Fill the empty cells.")
            values = [number(_SIGNS.get(cell, cell), line) for cell in cells[1:]]
            if features.setdefault(token, values) != values:
                raise InputError(f"line {line}: '{token}' has other features further up. Keep one of its rows.")
        return {"features": features} | ({"names": header[1 - width :]} if len(header) >= width - 1 else {})


_HEADERS = ("", "token", "tokens", "syllable", "item", "word", "name", "phoneme", "letter", "symbol")


def _has_values(cells: list[str]) -> bool:
    return len(cells) > 1 and all(cell and not cell.strip("0123456789+-−–.,") for cell in cells[1:2])


def _counting(rows: list) -> list[str]:
    first = int(rows[1][1][0] == "1") if len(rows) > 1 else 0
    return [str(n) for n in range(first, first + len(rows) - 1)]


def _words(rows: list) -> bool:
    """Whether the second column holds text, so that a first column of row numbers is not the tokens."""
    return not all(_has_values(cells) for _, cells in rows[1:])
