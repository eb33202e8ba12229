"""What a verb returns, unless that is the results of one experiment."""

from dataclasses import dataclass, field
from html import escape
from pathlib import Path

import polars as pl

from aglab.results.results import Results


@dataclass(frozen=True)
class Outcome:
    """What a command found.

    Attributes:
        table: The main table, as in the folder's CSV file.
        report: The path of report.html.
        details: Further tables, by name.
        results: The `Results` of each experiment that was run.
        notices: What a reader must know.
    """

    table: pl.DataFrame
    report: Path
    details: dict[str, pl.DataFrame] = field(default_factory=dict)
    results: dict[str, Results] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)

    def _repr_html_(self) -> str:
        with pl.Config(tbl_rows=100, fmt_str_lengths=400):
            return "".join(f"<p>{escape(text)}</p>" for text in self.notices) + self.table._repr_html_()


def default_folder(*words: object) -> Path:
    """Where output goes when the user does not say."""
    return Path("results", "-".join(str(word) for word in words if word))
