"""Put a script's tables into a page: python benchmarks/online.py | python tools/write_rows.py docs/performance.md

A table goes into the one that has the same header. If the page's has more columns, those keep their cells. A row takes
the place of the one with the same labels, or else is added; other rows stay.
"""

import sys
from itertools import groupby
from pathlib import Path

Table = list[list[str]]


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in line.strip()[1:-1].split("|")]


def pieces(text: str) -> list[Table | str]:
    """The tables, and the text between them."""
    found: list[Table | str] = []
    for is_table, lines in groupby(text.splitlines(keepends=True), lambda line: line.startswith("|")):
        own = list(lines)
        found.append([_cells(line) for line in own] if is_table else "".join(own))
    return found


def merge(new: Table, tables: list[Table]) -> None:
    header, rule, *rows = new
    fitting = [table for table in tables if table[0][: len(header)] == header]
    if not fitting:
        sys.exit(f"The page has no table with the header {header}.")
    table = min(fitting, key=lambda each: len(each[0]))
    labels = 2 if header[1] == "Learner" else 1
    for row in rows:
        old = next((each for each in table[2:] if each[:labels] == row[:labels]), None)
        if old is None:
            table.append(row + [""] * (len(table[0]) - len(rule)))
        else:
            old[: len(row)] = row


def as_text(table: Table) -> str:
    header, rule, *rows = table
    lines = ["|" + "|".join(f" {cell} " if cell else " " for cell in row) + "|" for row in [header, *rows]]
    return "\n".join([lines[0], f"|{'|'.join(rule)}|", *lines[1:], ""])


if __name__ == "__main__":
    path = Path(sys.argv[1])
    page = pieces(path.read_text("utf-8"))
    for given in pieces(sys.stdin.read()):
        if isinstance(given, list):
            merge(given, [each for each in page if isinstance(each, list)])
    path.write_text("".join(each if isinstance(each, str) else as_text(each) for each in page), "utf-8")
