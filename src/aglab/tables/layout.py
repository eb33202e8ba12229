"""Finding a table among a file's rows: its header, and the rows of data between title and total."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from aglab.errors import InputError, listing, unknown
from aglab.tables.cells import Row, label

Column = str | int  # a header, or a number from 1
_TOP = 50  # rows in which a header is looked for
_HEADINGS = re.compile(r"(item|word|string|stimul(us|i)|sequence|token|foil|syllable|slot|position)s?[ _]?\d*")
_TITLES = re.compile(r"\b(items|words|strings|stimuli|list|training|experiment|condition|exported|version)\b|:$|^#")
_TOTAL = re.compile(r"(grand )?totals?:?|(sum|mean|average|count):?")


@dataclass(frozen=True)
class Table:
    header: list[str]  # as labels; empty if the columns go by number
    rows: list[Row]

    def index(self, column: Column) -> int:
        if isinstance(column, str) and label(column) in self.header:
            return self.header.index(label(column))
        return int(column) - 1


def is_name(column: Column) -> bool:
    return isinstance(column, str) and not column.isdecimal()


def under_named_header(rows: list[Row], columns: Sequence[Column]) -> Table:
    """The header is the widest row near the top that has all the named columns. Repeats of it are left out."""
    names = {label(column) for column in columns if is_name(column)}
    fitting = [row for row in rows[:_TOP] if names <= set(map(label, row.cells))]
    if not fitting:
        best = max(rows[:_TOP], key=lambda row: (len(names & set(map(label, row.cells))), len(row.cells))).cells
        raise unknown("column", min(names - set(map(label, best))), filter(None, best))
    top = max(fitting, key=lambda row: len(row.cells))
    header = [label(cell) for cell in top.cells]
    if twice := [name for name in names if header.count(name) > 1]:
        raise InputError(f"line {top.line}: two columns are called '{twice[0]}'. Rename one.")
    below = [row for row in rows if row.line > top.line and not _repeats(row, header)]
    return Table(["", *header] if _lacks_corner(top, below) else header, below)


def _repeats(row: Row, header: list[str]) -> bool:
    return len(row.cells) == len(header) and all(label(cell) == name for cell, name in zip(row.cells, header))


def _lacks_corner(header: Row, rows: list[Row]) -> bool:
    """R writes each row's name in front of it, and no header above those."""
    all_wider = all(row.width > header.width for row in rows)
    if not all_wider or not any(len(row.cells) > header.width for row in rows):
        return False
    firsts = [row.cells[0] for row in rows]
    if all(first.isdecimal() for first in firsts) and len(set(firsts)) == len(firsts):
        return True
    raise InputError(
        f"line {header.line}: the header has fewer cells than the rows, so it is unclear which column has which name. "
        "Give the columns by number, as in column = 2, with header = true."
    )


def under_unnamed_header(rows: list[Row], header: int | None) -> Table:
    """Without names to go by, the first row is data, unless it is unlike the rest. `header` is how many to skip."""
    if header is None and len(rows) > 1 and _heads(rows[0], rows[1:]):
        raise InputError(
            f"line {rows[0].line} ({listing(rows[0].cells, 4)}) looks like a header or a title. Set header = true to "
            "skip it (or the number of such rows), or header = false to read it as an item."
        )
    return Table([], rows[header or 0 :])


def _heads(first: Row, rest: list[Row]) -> bool:
    if any(_HEADINGS.fullmatch(label(cell)) for cell in first.cells):
        return True
    for index, cell in enumerate(first.cells):
        if not cell.isdecimal() and all("".join(row.cells[index : index + 1]).isdecimal() for row in rest):
            return True
    if len(first.cells) == 1 < min(len(row.cells) for row in rest):
        return True
    words, others = (set(" ".join(cell for row in part for cell in row.cells).split()) for part in ([first], rest))
    set_apart = rest[0].line > first.line + 1 and rest[-1].line - rest[0].line == len(rest) - 1 > 0
    return not words <= others and (set_apart or bool(_TITLES.search(label(" ".join(first.cells)))))


def refuse_total(row: Row) -> None:
    """For the last row that is used. Sum or mean could be a token, so those count only beside a number."""
    labels = [label(cell) for cell in row.cells]
    has_number = any(re.fullmatch(r"[\d.,]+", each) for each in labels)
    for match in filter(None, map(_TOTAL.fullmatch, labels)):
        if has_number or not match[2]:
            raise InputError(
                f"line {row.line} ({listing(row.cells, 4)}) looks like a summary. Set footer = 1 to skip it, or "
                "footer = 0 to read it as an item."
            )
