"""A user's feature table: perhaps a header, then one token a row with its features."""

import re
import unicodedata
from pathlib import Path
from typing import Any

from aglab.errors import InputError, within
from aglab.tables import Row, label, number, read_rows

_SIGNS = {"+": "1", "-": "-1", "−": "-1", "–": "-1"}
_VALUE = re.compile(r"[-+−–]|[-+−]?[\d.,]+(e[-+]?\d+)?", re.IGNORECASE)
_TOKEN_HEADERS = ("", "token", "tokens", "syllable", "item", "word", "name", "phoneme", "letter", "symbol")


def read_features(path: Path, sheet: str | None, charset: str) -> dict[str, Any]:
    """The `features` and their `names` that stand for the file."""
    with within(path):
        header, rows = _header_and_rows(read_rows(path, sheet, charset))
        width = max(len(cells) for _, cells in rows)
        columns = [[cells[i] if i < len(cells) else "" for _, cells in rows] for i in range(width)]
        header = [""] * (width - len(header)) + header[:width] if header else []  # R leaves out the corner
        worded = [i for i, cells in enumerate(columns) if any(c and not _VALUE.fullmatch(c) for c in cells)]
        own = next((i for i in worded if not any(map(_VALUE.fullmatch, columns[i]))), 0)  # the tokens' column
        row_numbers = own > 0 and header[:1] == [""]
        kept = [i for i in range(row_numbers, width) if i != own and any(columns[i])]
        features: dict[str, list[float]] = {}
        for row, (line, _) in enumerate(rows):
            token, cells = unicodedata.normalize("NFC", columns[own][row]), [columns[i][row] for i in kept]
            if not (token and cells and all(cells)):
                raise InputError(f"line {line}: expected a token and {len(kept) or 'its'} features. Fill the cells.")
            if label(token) in ("total", "mean", "average") and line == rows[-1][0]:
                raise InputError(f"line {line}: '{token}' looks like a summary row. Remove it, or move it up.")
            values = [number(_SIGNS.get(cell, cell), line) for cell in cells]
            if features.setdefault(token, values) != values:
                raise InputError(f"line {line}: '{token}' has other features further up. Keep one of its rows.")
        return {"features": features} | ({"names": [header[i] for i in kept]} if header else {})


def _header_and_rows(rows: list[Row]) -> tuple[list[str], list[Row]]:
    """The data starts at the first row that is at least half numbers. The header is the row above it."""
    first = next((i for i, (_, cells) in enumerate(rows) if _is_data(cells)), None)
    if first is None:
        raise InputError("found no row of numbers, expected a token and its features on each row.")
    header = rows[first - 1][1] if first and len(rows[first - 1][1]) >= len(rows[first][1]) - 1 else []
    return header, [row for row in rows[first:] if row[1] != header]


def _is_data(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    numbers = [cell for cell in filled if _VALUE.fullmatch(cell)]
    counting = numbers in ([str(n + start) for n in range(len(numbers))] for start in (0, 1)) and len(numbers) > 2
    return 2 * len(numbers) >= len(filled) > 1 and not (counting and label(cells[0]) in _TOKEN_HEADERS)
