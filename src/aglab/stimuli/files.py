"""Picking a set's items out of a user's file."""

import re
from collections import Counter
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any

from aglab.errors import InputError, listing, within
from aglab.spreadsheets import layout
from aglab.spreadsheets.cells import Row, label, number, refuse_converted, refuse_thousands, whole
from aglab.spreadsheets.layout import Column, Table
from aglab.spreadsheets.rows import is_table, read_lines, read_rows
from aglab.stimuli.reading import FileSettings
from aglab.stimuli.splitting import Splitter, cuts_into_letters
from aglab.stimuli.texts import Entry, Text, items_of
from aglab.stimuli.tokens import SPLIT_HINT

_ALL = "*"  # as `column`
_LABEL = re.compile(r"[GU]|[UN]G|[AB]{3}|(?i:(un)?gram+(atical)?|(il)?legal|true|false|old|new|(in)?correct)")
_NO_GROUP = ("", "na", "nan", "null", "none")  # how programs write a missing trial number
_ROW_A_TOKEN = (
    'If each row holds one token, join the rows with group = "column" or join = true; if each column does, list '
    'them, as in column = ["a", "b", "c"].'
)


def read_items(settings: FileSettings, path: Path, splitter: Splitter) -> dict[str, Any]:
    """The `items` and any `weights`, or the lists `by_subject`, that stand for a set's file."""
    with within(path):
        table = _table(settings, path)
        rows = table.rows[: max(0, len(table.rows) - (settings.footer or 0))]
        skipped = set(settings.skip or ())
        table = replace(table, rows=[row for row in rows if row.line not in skipped])
        if layout.LAST in settings.where:
            table = table.with_last_cells_aligned()
        columns = _item_columns(settings, table)
        for column in [*settings.where, *_listed(settings.group), *_listed(settings.subject)]:
            table = replace(table, rows=_filled_down(table.rows, table.index(column), columns, settings.fill_down))
        chosen = _chosen_rows(settings, table)
        if settings.subject is None:
            entries = _entries(settings, table, chosen, columns)
        else:
            entries = _participants_entries(settings, table, chosen, columns)
        if settings.skip is None:
            layout.refuse_notes([(text.line or 0, text.text) for entry in entries for text in entry.texts[:1]])
        items = [(item, entry) for item, entry in items_of(entries, settings, splitter) if item]
        if not items:
            raise InputError(f"column {settings.column!r} holds no items. Name another column.")
        _check_split(settings, items)
        _check_odd_one(settings, table, items)
        if settings.subject is not None:
            lists: dict[str, list[list[str]]] = {}
            for item, entry in items:
                lists.setdefault(entry.participant, []).append(item)
            return {"by_subject": lists}
        found: dict[str, Any] = {"items": [item for item, _ in items]}
        if settings.weight is not None:
            found["weights"] = [entry.weight for _, entry in items]
        return found


def _listed(columns: Column | list[Column] | None) -> list[Column]:
    if columns is None or columns == _ALL:
        return []
    return columns if isinstance(columns, list) else [columns]


def _other_columns(settings: FileSettings) -> list[Column]:
    return [*_listed(settings.group), *_listed(settings.weight), *_listed(settings.subject), *settings.where]


def _table(settings: FileSettings, path: Path) -> Table:
    columns = _listed(settings.column) + _other_columns(settings)
    if not columns and settings.column is None and not is_table(path):
        settings.forbid("sheet", where="on a text file")
        lines = read_lines(path, settings.charset)
        _refuse_tabular(lines, settings)
        return layout.under_unnamed_header(lines, settings.header)
    names = layout.names_among(columns)
    rows = read_rows(path, settings.sheet, settings.charset, names[0] if names else "")
    if settings.column is None and settings.split not in (",", ";", "\t", "|"):
        widest = max(rows[:50], key=lambda row: len(row.cells))
        raise InputError(
            'say which column holds the items: column = "its header", or column = 1 if there is no header, or '
            f'column = "*" if each row is an item. The table starts with: {listing(widest.cells)}.'
        )
    if not names:
        return layout.under_unnamed_header(rows, settings.header)
    settings.forbid("header", where="when columns are given by their headers")
    return layout.under_named_header(rows, columns)


def _refuse_tabular(rows: list[Row], settings: FileSettings) -> None:
    """Lines with tabs between phrases, a column of numbers beside words, or a label after a word."""
    lines = [row.cells[0] for row in rows]
    words = [line.replace('"', "").split() for line in lines[1:] or lines]
    if settings.header is not None or min(map(len, words)) < 2:
        return
    numeric = any(all(each[i].isdecimal() for each in words) for i in (0, -1))
    worded = all(not "".join(each).isdecimal() for each in words)
    lasts = {each[-1] for each in words}
    few_lasts = len(lasts) <= 3 and lasts.isdisjoint(word for each in words for word in each[:-1])
    in_pairs = settings.split != "spaces" and all(len(each) == 2 for each in words)
    in_pairs &= len(lasts) < len(words) or any(len(each[0]) != len(each[-1]) for each in words)  # else, two words
    labelled = few_lasts and (in_pairs or all(map(_LABEL.fullmatch, lasts)))
    is_numbered = all(each[0][-1] in ".):" for each in words)
    tabbed = all("\t" in line and " " in line for line in lines)
    if (tabbed or (numeric and worded) or labelled) and not is_numbered:
        raise InputError(
            f"the lines look like a table with labels or numbers ('{lines[-1][:40]}'). Name the items' column, as "
            f'in column = 1, or column = "*" for all but row numbers and labels, and choose a label by its column, as '
            f'in where = {{ 2 = "0" }}, or where = {{ -1 = "0" }} for the last word. '
            f"{SPLIT_HINT} If each line is one item after all, set header = false."
        )


def _item_columns(settings: FileSettings, table: Table) -> list[int]:
    if listed := _listed(settings.column):
        return [table.index(column) for column in listed]
    others = {table.index(column) for column in _other_columns(settings)} | table.row_names
    return [index for index in range(max((len(row.cells) for row in table.rows), default=0)) if index not in others]


def _chosen_rows(settings: FileSettings, table: Table) -> list[Row]:
    rows = table.rows
    for column, wanted in settings.where.items():
        index = table.index(column)
        labels = {label(each) for each in (wanted if isinstance(wanted, list) else [wanted])}
        found = dict.fromkeys(row.cell(index) for row in rows)
        matching = {text for text in found if label(text) in labels}
        rows = [row for row in rows if row.cell(index) in matching]
        if not rows:
            raise InputError(f"no row has {wanted!r} in column '{column}'. Its labels are: {listing(found)}.")
    return rows


def _filled_down(rows: list[Row], index: int, columns: list[int], fill: bool | None) -> list[Row]:
    """People write a label once, above its rows, and a CSV file saved from merged cells is like that too."""
    if fill is None:
        used = [row for row in rows if any(map(row.text, columns))]
        labels = [row.text(index) for row in used if row.text(index)]
        repeated = any(one.text(index) == other.text(index) != "" for one, other in pairwise(used))
        is_flag = len(set(labels)) == 1 < len(labels)  # one mark, on the rows that have some property
        if len(labels) < len(used) and used[0].text(index) and not (repeated or is_flag):
            raise InputError(
                f"column {index + 1} has each label once, with empty cells below it. Set fill_down = true if a label "
                "holds for those rows too, or fill_down = false if they have none."
            )
    if not fill:
        return rows
    filled = []
    latest = ""
    for row in rows:
        latest = row.cell(index) or latest
        cells = row.cells + [""] * (index + 1 - len(row.cells))
        filled.append(row._replace(cells=[*cells[:index], latest, *cells[index + 1 :]]))
    return filled


def _entries(settings: FileSettings, table: Table, rows: list[Row], columns: list[int]) -> list[Entry]:
    group = settings.group
    runs = [[row] for row in rows] if group is None else _groups(table, rows, table.index(group))
    runs = [kept for run in runs if (kept := [row for row in run if any(map(row.cell, columns))])]
    if runs:
        _refuse_totals([row for run in runs for row in run], settings)
    if settings.join and runs:
        runs = [[row for run in runs for row in run]]
    weight = None if settings.weight is None else table.index(settings.weight)
    if weight is not None:
        refuse_thousands([(run[0].cell(weight), run[0].line) for run in runs])
    return [
        Entry(
            [text for row in run for text in _texts(row, columns, settings)],
            None if weight is None else number(run[0].cell(weight), run[0].line),
            grouped=group is not None,
        )
        for run in runs
    ]


def _participants_entries(settings: FileSettings, table: Table, chosen: list[Row], columns: list[int]) -> list[Entry]:
    """Each participant's rows are read as a table of their own."""
    assert settings.subject is not None
    index = table.index(settings.subject)
    lines = {row.line for row in chosen}
    own_rows: dict[str, list[Row]] = {}
    for row in table.rows:
        if not row.text(index) and row.line in lines and any(map(row.text, columns)):
            raise InputError(
                f"line {row.line}: the row has no participant. Fill the cell, or set fill_down = true if it is the one "
                "above."
            )
        own_rows.setdefault(label(row.text(index)), []).append(row)
    entries = []
    for rows in own_rows.values():
        if used := [row for row in rows if row.line in lines]:
            participant = whole(used[0].cell(index))
            own = _entries(settings, replace(table, rows=rows), used, columns)
            entries += [entry._replace(participant=participant) for entry in own]
    return entries


def _refuse_totals(rows: list[Row], settings: FileSettings) -> None:
    *above, last = rows
    if settings.footer is None and layout.is_total(last):
        raise layout.like_a_summary(last.line, last.cells)
    if settings.skip is None:
        capitalized = [row for row in above if row.cells[0][:1].isupper()]  # in lower case, "sum" is a syllable
        if subtotals := [(row.line, " ".join(row.cells)) for row in capitalized if layout.is_total(row)]:
            raise layout.like_notes(subtotals)


def _groups(table: Table, chosen: list[Row], column: int) -> list[list[Row]]:
    """Runs of one value in the whole table, since numbers may start again in each block. Then their chosen rows."""
    lines = {row.line for row in chosen}
    keyed = [(label(row.cell(column) if row.line in lines else row.text(column)), row) for row in table.rows]
    keyed = [(key, row) for key, row in keyed if row.line in lines or key not in _NO_GROUP]
    runs = [list(run) for key, run in groupby(keyed, lambda each: each[0]) if key not in _NO_GROUP]
    return [[row for _, row in run if row.line in lines] for run in runs]


def _texts(row: Row, columns: list[int], settings: FileSettings) -> list[Text]:
    texts = [text for text in map(row.cell, columns) if text]
    for text in texts:
        refuse_converted(text, row.line)
        if "\n" in text:
            raise InputError(
                f"line {row.line}: the item runs over several lines. Is a closing quotation mark missing above?"
            )
    if len(texts) > 1 and texts[-1] in ("NA", "NaN") and "drop" not in settings.model_fields_set:
        raise InputError(
            f"line {row.line}: the row ends in {texts[-1]}, as programs write a missing value. Set "
            f'drop = "{texts[-1]}" to leave it out. If it is a token, set drop = [].'
        )
    if len(columns) > 1 or settings.group is not None or settings.join or cuts_into_letters(settings.split):
        texts = [whole(text) for text in texts]
    return [Text(text, row.line) for text in texts]


def _check_odd_one(settings: FileSettings, table: Table, items: list[tuple[list[str], Entry]]) -> None:
    """An item that alone shares no token with any other may be a header, a total or a note."""
    in_items = Counter(token for item, _ in items for token in set(item))
    apart = [place for place, (item, _) in enumerate(items) if all(in_items[token] == 1 for token in item)]
    if len(apart) != 1 or len(items) < 3:
        return
    texts = items[apart[0]][1].texts
    line = texts[0].line or 0
    cells = [each.text for each in texts]
    if line == table.rows[0].line and not table.header and settings.header is None and settings.group is None:
        raise layout.like_a_header(line, cells)
    if line == table.rows[-1].line and settings.footer is None and cells[0].istitle() and len(items) > 3:
        raise layout.like_a_summary(line, cells)
    lengths = Counter(len(item) for item, _ in items)
    capitals = sum(entry.texts[0].text[0].isupper() for _, entry in items)
    stands_out = lengths[len(items[apart[0]][0])] == 1 or (capitals == 1 and cells[0][0].isupper())
    decided = {table.rows[0].line: settings.header, table.rows[-1].line: settings.footer}.get(line)
    if stands_out and len(items) > 4 and settings.skip is None and decided is None:
        raise layout.like_notes([(line, cells[0])])


def _check_split(settings: FileSettings, items: list[tuple[list[str], Entry]]) -> None:
    if "split" not in settings.model_fields_set and all(len(item) == 1 for item, _ in items):
        (token,), entry = items[0]
        raise InputError(
            f"line {entry.texts[0].line}: '{token[:40]}' is a single token, like every item, so the items seem not to "
            f"be split. {SPLIT_HINT} {_ROW_A_TOKEN}"
        )
    has_lower_case = any(token.islower() for item, _ in items for token in item)
    is_odd = has_lower_case and "drop" not in settings.model_fields_set
    for item, entry in items:
        if len(entry.texts) == 1 and entry.texts[0].text == "NA":
            raise InputError(
                f"line {entry.texts[0].line}: the whole item is NA, as R writes a missing value. Leave such rows "
                "out with 'where' or 'group', or with drop = \"NA\"."
            )
        if is_odd and "NA" in item:
            raise InputError(
                f'line {entry.texts[0].line}: the item holds NA, as R writes a missing value. Set drop = "NA" to '
                "leave it out. If it is a token, set drop = []."
            )
