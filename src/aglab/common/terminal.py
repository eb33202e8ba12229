"""What the terminal shows: text and tables. Users' text is never read as markup."""

import polars as pl
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from aglab.common.formatting import cell_text, printable


def say(text: object = "", error: bool = False) -> None:
    Console(stderr=error).print(Text(printable(str(text))), soft_wrap=True)


def show(table: pl.DataFrame, most: int = 40) -> None:
    """In a terminal the table is wrapped to its width; piped, each row stays on one line."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True, padding=(0, 1, 0, 0))
    for name, kind in table.schema.items():
        grid.add_column(Text(printable(name)), justify="right" if kind.is_numeric() else "left", overflow="fold")
    for row in table.head(most).iter_rows():
        grid.add_row(*(Text(cell_text(value)) for value in row))
    console = Console() if Console().is_terminal else Console(width=2000)
    with console.capture() as captured:
        console.print(grid)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))
    say(f"... the first {most} rows.\n" if len(table) > most else "")
