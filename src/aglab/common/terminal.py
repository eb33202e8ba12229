"""What the terminal shows: a progress bar and tables. Users' text is never read as markup."""

import time

import polars as pl
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from aglab.common.formatting import cell_text, printable
from aglab.sweeps import runner

_LOG_EVERY = 30  # seconds between lines of progress when the output is not a terminal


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


class Bar(runner.Progress):
    def begin(self, effort: float, networks: int, kept: int) -> None:
        console = Console(stderr=True)
        self._live = console.is_terminal or console.is_jupyter
        columns = (
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
            TextColumn("left"),
        )
        self._bar = Progress(
            *columns, console=console, transient=True, speed_estimate_period=3600, refresh_per_second=4
        )
        self._task, self._logged = self._bar.add_task(f"{networks:,} networks", total=effort), time.monotonic()
        if kept:
            self.note(f"{kept:,} networks are already done; {networks:,} to go.")
        if self._live:
            self._bar.start()

    def advance(self, effort: float) -> None:
        self._bar.advance(self._task, effort)
        if not self._live and time.monotonic() - self._logged > _LOG_EVERY:
            task, self._logged = self._bar.tasks[0], time.monotonic()
            self.note(f"{task.description}: {task.percentage:.0f}% done, about {task.time_remaining or 0:.0f} s left")

    def note(self, text: str) -> None:
        say(text, error=True)

    def end(self) -> None:
        if self._live:
            self._bar.stop()
