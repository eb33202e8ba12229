"""The results of an experiment, read from its folder."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from aglab.analysis.contrasts import test_contrasts
from aglab.analysis.summaries import summarize, summarize_training
from aglab.errors import InputError, listing, unknown
from aglab.formatting import readable_contrasts, readable_summary
from aglab.outputs import read_manifest, write_table
from aglab.questions import Questions
from aglab.sweeps.folder import KIND, labels_of, read_cells
from aglab.sweeps.reader import Reader

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Results:
    """Tables are Polars data frames, read when first asked for. `.to_pandas()` converts one."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder).resolve()
        self.manifest = read_manifest(Path(folder))
        if self.manifest["kind"] != KIND:
            inside = sorted(
                str(Path(folder, path.parent.relative_to(self.folder)))
                for path in self.folder.glob("experiments/**/aglab.json")
            )
            raise InputError(
                f"{folder} holds the output of 'aglab {self.manifest['kind']}', not one experiment. "
                f"Repeat that command for its report. Its experiments are in: {listing(inside)}."
            )
        self._cells, self._reader = read_cells(self.folder, self.manifest), Reader(self.folder)
        self._tables: dict[str, pl.DataFrame] = {}
        self._owner: object = None  # a temporary folder that must outlive this object

    def _view(self, cells: pl.DataFrame) -> Self:
        view = copy.copy(self)
        view._cells, view._tables = cells, {}
        return view

    def where(self, labels: dict[str, Any] | None = None, **named: Any) -> Self:
        """The results of some cells: `where(condition="ABA")` or `where({"learner.units": [10, 20]})`."""
        cells = self._cells
        for name, wanted in ((labels or {}) | named).items():
            if name not in labels_of(cells):
                raise unknown("factor", name, labels_of(cells))
            values, known = (
                wanted if isinstance(wanted, list) else [wanted],
                self._cells[name].unique(maintain_order=True).to_list(),
            )
            for value in (value for value in values if value not in known):
                raise unknown(f"value of {name}", value, map(str, known))
            cells = cells.filter(pl.col(name).is_in([each for each in known if each in values]))
        return self._view(cells)

    @property
    def cells(self) -> pl.DataFrame:
        """The conditions and swept values, one row a cell."""
        return self._cells.select(labels_of(self._cells))

    @cached_property
    def questions(self) -> Questions:
        return Questions.parse(self.manifest["questions"])

    def pieces(self, table: str = "trials") -> Iterator[pl.DataFrame]:
        """A table in order, in pieces of bounded size."""
        return self._reader.pieces(table, self._cells)

    def scan(self, table: str = "trials") -> pl.LazyFrame:
        """A table as a lazy frame, in no particular order."""
        return self._reader.scan(table, self._cells)

    def _table(self, name: str) -> pl.DataFrame:
        if name not in self._tables:
            self._tables[name] = pl.concat(self.pieces(name), rechunk=True)
        return self._tables[name]

    @property
    def trials(self) -> pl.DataFrame:
        """One row for each subject and test item."""
        return self._table("trials")

    @property
    def curves(self) -> pl.DataFrame:
        """One row for each subject, checkpoint and monitored set."""
        return self._table("curves")

    @property
    def positions(self) -> pl.DataFrame:
        """One row for each scored position, in tests with `by_position`."""
        return self._table("positions")

    @property
    def training(self) -> pl.DataFrame:
        """One row for each subject and training phase."""
        return self._table("training")

    def summary(self, table: str = "trials") -> pl.DataFrame:
        """Means over subjects for each cell, phase and set, with the half-widths of their 95% intervals."""
        if table == "training":
            return summarize_training(self.pieces(table))
        if (name := f"summary of {table}") not in self._tables:
            self._tables[name] = summarize(
                self.pieces(table), *{"curves": ["step"], "positions": ["position"]}.get(table, [])
            )
        return self._tables[name]

    def contrasts(self) -> pl.DataFrame:
        """The declared contrasts, tested in every cell."""
        if "contrasts" not in self._tables:
            self._tables["contrasts"] = test_contrasts(self.questions, self.pieces, self._cells)
        return self._tables["contrasts"]

    def notices(self) -> list[str]:
        """What a reader must know: missing or diverged networks, and tokens that cannot be told apart."""
        notices, wanted = list(self.manifest["notes"]), int(self._cells[".subjects"].sum())
        if missing := wanted - self._reader.finished(self._cells):
            notices.append(f"{missing:,} of {wanted:,} networks have not been run. Repeat the command to finish.")
        keys = [*labels_of(self._cells), "subject"]
        diverged = sum(piece.filter("diverged").n_unique(keys) for piece in self.pieces("training"))
        if diverged:
            notices.append(
                f"{diverged:,} of {wanted:,} networks diverged and have no scores. Try a lower learning_rate."
            )
        return notices

    def overview(self) -> str:
        networks, cells = int(self._cells[".subjects"].sum()), len(self._cells)
        return f"{networks:,} network{'s' * (networks > 1)}{f' in {cells:,} cells' * (cells > 1)}."

    def export(self, path: str | os.PathLike[str], table: str = "trials") -> None:
        """Write a table as .csv, .tsv or .parquet."""
        write_table(
            Path(path),
            self.contrasts() if table == "contrasts" else self.summary() if table == "summary" else self.pieces(table),
        )

    def report(self) -> Path:
        """Write report.html, summary.csv and contrasts.csv into the folder."""
        from aglab.report.run import PLOTTED_CELLS, write_report

        first = self._view(self._cells.head(PLOTTED_CELLS))
        tables = {name: first.summary(name) for name in ("curves", "positions")}
        tables |= {"trials": self.summary(), "training": self.summary("training"), "contrasts": self.contrasts()}
        write_table(self.folder / "summary.csv", tables["trials"])
        if len(tables["contrasts"]):
            write_table(self.folder / "contrasts.csv", tables["contrasts"])
        else:
            (self.folder / "contrasts.csv").unlink(missing_ok=True)  # of contrasts that the file no longer declares
        return write_report(self.folder, self.manifest, self.questions, self.overview(), self.notices(), tables)

    def plot_tests(self, measure: str = "error", ax: Axes | None = None) -> Axes:
        from aglab.report import plots

        return plots.set_means(self.summary(), measure, ax)

    def plot_curves(self, measure: str = "error", ax: Axes | None = None) -> Axes:
        from aglab.report import plots

        return plots.curves(self.summary("curves"), measure, "step", ax)

    def plot_positions(self, measure: str = "error", ax: Axes | None = None) -> Axes:
        from aglab.report import plots

        return plots.curves(self.summary("positions"), measure, "position", ax)

    def headline(self, rows: int = 40) -> list[pl.DataFrame]:
        """The tables that sum a run up: its tests (or else its last checkpoints), criteria and contrasts."""
        means = self.summary()
        if means.is_empty():
            means = self._view(self._cells.head(rows)).summary("curves")
            means = means.filter(pl.col("step") == pl.col("step").max().over(*labels_of(self._cells), "phase"))
        means = means.select(pl.exclude("^(activation|share|class_activation)(_ci)?$"))
        tables = [readable_summary(t.head(rows)) for t in (means, self.summary("training"))]
        return [table for table in [*tables, readable_contrasts(self.contrasts().head(rows))] if len(table)]

    def _repr_html_(self) -> str:
        from html import escape

        texts = "".join(f"<p>{escape(text)}</p>" for text in [self.overview(), *self.notices()])
        return texts + "".join(table._repr_html_() for table in self.headline())

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {self.overview()}>"
