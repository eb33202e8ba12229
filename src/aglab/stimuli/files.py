"""Picking a set's items out of a user's file."""

from itertools import groupby
from pathlib import Path
from typing import Any

from aglab.errors import InputError, listing, unknown, within
from aglab.stimuli.settings import Column, StimulusSet
from aglab.stimuli.tokens import SPLIT_HINT, split_item
from aglab.tables import WORKBOOKS, Row, label, number, read_rows, read_text

_NO_GROUP = ("", "na")  # how R writes a missing trial number
_ROW_A_TOKEN = 'If each row holds one token, join the rows with group = "column" or join = true.'


def read_items(settings: StimulusSet, path: Path) -> dict[str, Any]:
    """The `items`, and the `weights` if any, that stand for a set's file."""
    with within(path):
        rows, header = _table(settings, path)

        def cell(column: Column, cells: list[str]) -> str:
            index = _index(column, header)
            return cells[index] if index < len(cells) else ""

        for column, wanted in settings.where.items():
            labels = {label(each) for each in (wanted if isinstance(wanted, list) else [wanted])}
            found = dict.fromkeys(cell(column, cells) for _, cells in rows)
            rows = [row for row in rows if label(cell(column, row[1])) in labels]
            if not rows:
                raise InputError(f"no row has {wanted!r} in column '{column}'. Its labels are: {listing(found)}.")
        groups = [[row] for row in rows if cell(settings.column or 1, row[1])]
        if settings.join:
            groups = [[row for (row,) in groups]] if groups else []
        elif (group := settings.group) is not None:
            runs = groupby(rows, lambda row: label(cell(group, row[1])))
            groups = [list(run) for key, run in runs if key not in _NO_GROUP]
        if not groups:
            raise InputError(f"column '{settings.column}' holds no items. Name another column.")
        items = [_item(settings, [(n, cell(settings.column or 1, cells)) for n, cells in run]) for run in groups]
        _check_split(settings, items, [run[0][0] for run in groups])
        if settings.weight is None:
            return {"items": items}
        return {"items": items, "weights": [number(cell(settings.weight, run[0][1]), run[0][0]) for run in groups]}


def _item(settings: StimulusSet, texts: list[tuple[int, str]]) -> list[str]:
    parts = []
    for line, text in texts:
        with within(f"line {line}"):
            if "\n" in text:
                raise InputError("the item runs over several lines. Is a closing quotation mark missing above?")
            parts.append(split_item(text, settings.split))
    if settings.group is not None and len(set(parts)) == 1 and len(parts[0]) == len(parts):
        return list(parts[0])  # the whole item, repeated on the row of each of its tokens
    return [token for part in parts for token in part]


def _table(settings: StimulusSet, path: Path) -> tuple[list[Row], list[str]]:
    """The rows below the header, and the header."""
    columns = [settings.column, settings.group, settings.weight, *settings.where]
    columns = [column for column in columns if column is not None]
    if not columns and path.suffix.lower() not in (".csv", ".tsv", *WORKBOOKS):
        return _lines(settings, path), []
    rows = read_rows(
        path, settings.sheet, settings.charset, settings.column if isinstance(settings.column, str) else ""
    )
    widest = max(rows[:50], key=lambda row: len(row[1]))[1]
    if settings.column is None:
        raise InputError(
            f'say which column holds the items: column = "its header", or column = 1 if there is no header. '
            f"The table starts with: {listing(widest)}."
        )
    names = {label(column) for column in columns if isinstance(column, str) and not column.isdecimal()}
    if not names:
        return _below_unnamed_header(settings, rows), []
    settings.forbid("header", "when columns are given by their headers")
    headers = [row for row in rows[:50] if names <= set(map(label, row[1]))]
    if not headers:
        best = max(rows[:50], key=lambda row: (len(names & set(map(label, row[1]))), len(row[1])))[1]
        raise unknown("column", min(names - set(map(label, best))), filter(None, best))
    line, cells = max(headers, key=lambda row: len(row[1]))
    header = [label(cell) for cell in cells]
    if twice := [name for name in names if header.count(name) > 1]:
        raise InputError(f"line {line}: two columns are called '{twice[0]}'. Rename one.")
    return [row for row in rows if row[0] > line and list(map(label, row[1])) != header], header


def _below_unnamed_header(settings: StimulusSet, rows: list[Row]) -> list[Row]:
    """Without names to go by, the first row is data, unless its shape or its lack of numbers casts doubt."""
    (line, first), rest = rows[0], [cells for _, cells in rows[1:]]
    if settings.header is None and rest:
        numeric = [i for i in range(len(first)) if all(cells[i : i + 1] and cells[i].isdecimal() for cells in rest)]
        if len(first) < min(map(len, rest)) or any(not first[i].isdecimal() for i in numeric) or _titled(first):
            raise InputError(
                f"line {line} ({listing(first, 4)}) looks like a header or a title. "
                "Set header = true to skip it, or header = false to read it as an item."
            )
    return rows[1:] if settings.header else rows


def _titled(cells: list[str]) -> bool:
    usual = {"item", "word", "string", "stimulus", "stimuli", "sequence", "token", "foil", "syllable"}
    return any(label(cell).removesuffix("s") in usual or label(cell) in usual for cell in cells)


def _lines(settings: StimulusSet, path: Path) -> list[Row]:
    settings.forbid("sheet", "on a text file")
    lines = enumerate(read_text(path, settings.charset).split("\n"), 1)
    rows = [(line, [text.strip()]) for line, text in lines if text.strip()]
    if not rows:
        raise InputError("the file is empty.")
    if _tabular([text for _, (text,) in rows], settings):
        raise InputError(
            f"the lines look like a table with labels or numbers ('{rows[-1][1][0][:40]}'). Name the items' column, as "
            f'in column = 1, and choose a label with where = {{ 2 = "0" }}. {SPLIT_HINT} If each line is one item '
            "after all, set header = false."
        )
    return _below_unnamed_header(settings, rows)


def _tabular(lines: list[str], settings: StimulusSet) -> bool:
    """Whether the lines have tabs between phrases, a column of numbers beside words, or a label after a word."""
    words = [line.split() for line in lines[1:] or lines]
    if settings.header is not None or min(map(len, words)) < 2:
        return False
    numeric = [all(each[i].isdecimal() for each in words) for i in (0, -1)]
    worded = all(not "".join(each).isdecimal() for each in words)
    labelled = settings.split != "spaces" and all(len(each) == 2 for each in words) and len({w[1] for w in words}) <= 3
    return all("\t" in line and " " in line for line in lines) or (any(numeric) and worded) or labelled


def _index(column: Column, header: list[str]) -> int:
    return header.index(label(column)) if label(column) in header and isinstance(column, str) else int(column) - 1


def _check_split(settings: StimulusSet, items: list[list[str]], lines: list[int]) -> None:
    if "split" not in settings.model_fields_set and all(len(item) == 1 for item in items):
        raise InputError(
            f"line {lines[0]}: '{items[0][0][:40]}' is a single token, like every item, so the items seem not to "
            f"be split. {SPLIT_HINT} {_ROW_A_TOKEN}"
        )
    if ["NA"] in items:
        raise InputError(
            f"line {lines[items.index(['NA'])]}: the whole item is NA, as R writes a missing value. Leave such rows "
            "out with 'where' or 'group'."
        )
