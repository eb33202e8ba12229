"""The results of an experiment, read from its folder."""

from __future__ import annotations

import copy
import shutil
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from aglab.analysis.contrasts import test_contrasts
from aglab.analysis.scores import by_subject
from aglab.analysis.summaries import summarize, summarize_training
from aglab.common.columns import TEXT_COLUMNS, Cells, factors_of
from aglab.common.formatting import readable_contrasts, readable_summary
from aglab.common.manifests import RUN, Command, read_manifest
from aglab.common.measures import MEASURES, Needs
from aglab.common.paths import Place, user_path
from aglab.common.settings import flatten
from aglab.common.writing import cannot_write, write_table
from aglab.errors import InputError, listing, refuse_unknown, unknown
from aglab.experiment.questions import Questions
from aglab.report import words
from aglab.results import folder as layout
from aglab.results import overwriting
from aglab.results.reader import Reader
from aglab.version import __version__

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ALONG = {"trials": [], "endpoints": [], "curves": ["step"], "online": ["step"], "positions": ["position"]}
"""What a table's summary has beside the cell, the phase and the set."""
_OF_UNITS = (Needs.LOCALIST_UNITS, Needs.CLASSES)


class TemporaryFolder:
    """It is removed with its last reference."""

    def __init__(self) -> None:
        self.path = Path(mkdtemp(prefix="aglab-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


class Results:
    """The results in a folder. Tables are Polars data frames, read when first asked for; `.to_pandas()` converts one.

    Args:
        folder: One that `run` wrote.
    """

    def __init__(self, folder: Place) -> None:
        given = user_path(folder)
        self.folder = given.resolve()
        self.manifest = read_manifest(given)
        if self.manifest["kind"] != RUN.kind:
            inside = sorted(str(path.parent) for path in given.glob("experiments/**/aglab.json"))
            raise InputError(
                f"{folder} holds the output of '{Command.of(self.manifest)}', not one experiment. "
                f"Repeat that command for its report. Its experiments are in: {listing(inside)}."
            )
        layout.is_recorded(given, self.manifest)
        self._stored = layout.read_cells(self.folder, self.manifest)
        self._reader = Reader(self.folder, self.manifest.get("columns", ()))
        self._cells = self._stored  # those that this object shows
        self._tables: dict[str, pl.DataFrame] = {}
        self._of_folder: dict[str, pl.DataFrame] = {}  # shared by all views
        self._temporary: TemporaryFolder | None = None

    def _view(self, cells: pl.DataFrame) -> Self:
        view = copy.copy(self)
        view._cells = cells
        view._tables = {}
        return view

    def owning(self, folder: TemporaryFolder) -> Self:
        """The same results. Their folder then lasts as long as they or any view of them."""
        view = self._view(self._cells)
        view._temporary = folder
        return view

    def as_planned(self, cells: pl.DataFrame) -> Self:
        """The cells and subjects that a run asked for. The folder may hold more."""
        stored = self._stored[layout.places_in(self._stored, cells)]
        return self._view(stored.with_columns(cells[Cells.SUBJECTS]))

    def where(self, labels: dict[str, Any] | None = None, **named: Any) -> Self:
        """The results of some cells: `where(condition="ABA")` or `where({"learner.units": [10, 20]})`."""
        cells = self._cells
        for name, wanted in ((labels or {}) | named).items():
            if name not in factors_of(cells):
                raise unknown("factor", name, factors_of(cells))
            values = wanted if isinstance(wanted, list) else [wanted]
            known = self._cells[name].unique(maintain_order=True).to_list()
            if strange := [value for value in values if value not in known]:
                raise unknown(f"value of {name}", strange[0], map(str, known))
            cells = cells.filter(pl.col(name).is_in([each for each in known if each in values]))
        return self._view(cells)

    @property
    def cells(self) -> pl.DataFrame:
        """The conditions and swept values, one row a cell."""
        return self._cells.select(factors_of(self._cells))

    @property
    def factors(self) -> list[str]:
        """The columns with which every table starts: `condition`, and then the swept settings."""
        return factors_of(self._cells)

    @cached_property
    def questions(self) -> Questions:
        return layout.read_questions(self.folder, self.manifest)

    def pieces(self, table: str = "trials") -> Iterator[pl.DataFrame]:
        """A table in order, in pieces of bounded size."""
        return self._reader.pieces(table, self._cells)

    def scan(self, table: str = "trials") -> pl.LazyFrame:
        """A table as a lazy frame, in no particular order."""
        if self._temporary:  # the frame could outlast the files
            return self._table(table).lazy()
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
    def endpoints(self) -> pl.DataFrame:
        """One row for each subject and monitored item, at a phase's last checkpoint."""
        return self._table("endpoints")

    @property
    def positions(self) -> pl.DataFrame:
        """One row for each scored position, in tests with `by_position`."""
        return self._table("positions")

    @property
    def online(self) -> pl.DataFrame:
        """One row for each trial of a phase with `online`, or for each of its scored positions."""
        return self._table("online")

    @property
    def outputs(self) -> pl.DataFrame:
        """One row for each output unit at each scored position, in tests with `outputs`."""
        return self._table("outputs")

    @property
    def training(self) -> pl.DataFrame:
        """One row for each subject and training phase."""
        return self._table("training")

    @property
    def texts(self) -> pl.DataFrame:
        """One row for each phase of a language model's cell: its revision, and what subject 1 read."""
        recorded = self.manifest.get("texts", {})
        rows = [{Cells.KEY: key} | row for key, own in recorded.items() for row in own]
        table = pl.DataFrame(rows, dict.fromkeys([Cells.KEY, *TEXT_COLUMNS], pl.String))
        cells = self._cells.select(*self.factors, Cells.KEY)
        return cells.join(table, Cells.KEY, maintain_order="left_right", suffix=" (read)").drop(Cells.KEY)

    def summary(self, table: str = "trials") -> pl.DataFrame:
        """Means over subjects for each cell, phase and set, with the half-widths of their 95% intervals."""
        if table == "training":
            return summarize_training(self.pieces(table))
        if (name := f"summary of {table}") not in self._tables:
            refuse_unknown("table to summarize", [table], [*_ALONG, "training"])
            self._tables[name] = summarize(self.pieces(table), *_ALONG[table])
        return self._tables[name]

    def contrasts(self) -> pl.DataFrame:
        """The declared contrasts that concern these cells. They are tested and corrected over the whole folder."""
        return self._concerned().drop(".contrast", ".rows", strict=False)

    def in_words(self, most: int = 100) -> list[str]:
        """A sentence for each of the first contrasts, with its t, degrees of freedom and interval."""
        table = self._concerned()
        return words.sentences(table.head(most), self.questions, len(self.numbered_contrasts())) if len(table) else []

    def _concerned(self) -> pl.DataFrame:
        table = self.numbered_contrasts()
        if table.is_empty():
            return table
        shown = pl.element().is_in(layout.places_in(self._stored, self._cells).implode())
        inside = pl.col(".rows").list.eval(shown)
        pooling = [number for number, each in enumerate(self.questions.contrasts) if each.pooled_factor]
        concerned = inside.list.all() | (inside.list.any() & pl.col(".contrast").is_in(pooling))
        return table.filter(concerned)

    def numbered_contrasts(self) -> pl.DataFrame:
        """Those of the whole folder, with the working columns of `test_contrasts`."""

        def read(table: str, places: pl.Series) -> Iterator[pl.DataFrame]:
            cells = self._stored[places].select(places.alias("row"), Cells.KEY, Cells.SUBJECTS)
            return self._reader.pieces(table, cells, origins=True)

        if "contrasts" not in self._of_folder:
            families = self.manifest.get("families", [])
            self._of_folder["contrasts"] = test_contrasts(self.questions, read, self._stored, families)
        return self._of_folder["contrasts"]

    @property
    def _networks(self) -> int:
        return int(self._cells[Cells.SUBJECTS].sum())

    def missing(self) -> int:
        """How many networks have not been run."""
        return self._networks - self._reader.finished(self._cells)

    def notices(self) -> list[str]:
        """What a reader must know, such as missing or diverged networks and tokens that were never trained."""
        notices = list(self.manifest["notes"])
        wanted = self._networks
        if (version := layout.computed_by(self.manifest)) != __version__:
            notices.append(f"These scores were computed by aglab {version}, under that version's defaults.")
        if missing := self.missing():
            notices.append(f"{missing:,} of {wanted:,} networks have not been run. Repeat the command to finish.")
        if self.questions.contrasts and (stored := int(self._stored[Cells.SUBJECTS].sum())) > wanted:
            notices.append(f"Contrasts are tested and corrected over all the {stored:,} networks in the folder.")
        keys = [*factors_of(self._cells), "subject"]
        diverged = sum(piece.filter("diverged").n_unique(keys) for piece in self.pieces("training"))
        if diverged:
            notices.append(
                f"{diverged:,} of {wanted:,} networks diverged and have no scores. Try a lower learning_rate."
            )
        elif self.scan().filter("diverged").head(1).collect().height:
            notices.append("Some subjects gave a test item a score that is not finite. They count as diverged.")
        return notices

    def overview(self) -> str:
        networks = self._networks
        cells = len(self._cells)
        noun = "networks" if networks > 1 else "network"
        return f"{networks:,} {noun} in {cells:,} cells." if cells > 1 else f"{networks:,} {noun}."

    def export(self, path: Place, table: str = "trials") -> None:
        """Write a table as .csv, .tsv or .parquet. An existing file is replaced only if it is such an export."""
        target = user_path(path)
        keys = dict(flatten(self.manifest["experiment"])) | self.manifest["fixed"]
        read = [
            user_path(value)
            for key, value in keys.items()
            if key.endswith((".file", "cohort")) and isinstance(value, str)
        ]
        # The folder does not know where its experiment lies, so any file of an input's name counts as that input.
        inputs = [target.parent / each.name for each in read]
        overwriting.refuse_to_destroy(target, overwriting.is_results, factors_of(self._stored), inputs)
        made = {"contrasts": self.contrasts, "summary": self.summary, "texts": lambda: self.texts}
        write_table(target, made[table]() if table in made else self.pieces(table))

    def report(self) -> Path:
        """Write report.html, summary.csv and contrasts.csv, for the whole folder."""
        from aglab.report.pages.run import PLOTTED_CELLS, PLOTTED_SUBJECTS, write_report

        whole = self if self._networks == self._stored[Cells.SUBJECTS].sum() else self._view(self._stored)
        first = whole._view(whole._cells.head(PLOTTED_CELLS))
        tables = {name: first.summary(name) for name in ("curves", "online", "positions")}
        tables |= {"trials": whole.summary(), "training": whole.summary("training"), "contrasts": whole.contrasts()}
        tables["texts"] = first.texts
        notices = whole.notices()
        notices += self._keep("summary.csv", tables["trials"], overwriting.is_summary)
        notices += self._keep("contrasts.csv", tables["contrasts"], overwriting.is_contrasts)
        few = first._view(first._cells.with_columns(pl.col(Cells.SUBJECTS).clip(upper_bound=PLOTTED_SUBJECTS)))
        tables["subjects"] = pl.concat(map(by_subject, few.pieces("trials")))
        tables["heard"] = pl.concat(few.pieces("training")).group_by("phase").agg(pl.max("trials").alias(".trials"))
        tables |= {"cells": self._stored, "contrasts": whole.numbered_contrasts()}
        procedures = layout.procedures_of(self._stored, PLOTTED_CELLS, self.manifest)
        return write_report(self.folder, self.manifest, self.questions, whole.overview(), notices, tables, procedures)

    def _keep(self, name: str, table: pl.DataFrame, kind: overwriting.Kind) -> list[str]:
        """Write a table into the folder, beside any file of that name that is the user's own. Gives notices."""
        path = self.folder / name
        while not overwriting.may_replace(path, kind, factors_of(self._stored)):
            path = path.with_stem(f"{path.stem}-aglab")
        if not table.width:  # the experiment no longer declares contrasts
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise cannot_write(path, error) from None
            return []
        write_table(path, table)
        return [] if path.name == name else [f"{name} is your own file, so aglab's table is in {path.name}."]

    def plot_tests(self, measure: str = "error", ax: Axes | None = None) -> Axes:
        """Each tested set's mean of a measure, with its 95% interval. It is drawn on `ax`, or else on new axes."""
        from aglab.report import plots

        return self._with_unit(plots.set_means(self.summary(), measure, ax), measure, "xlabel")

    def plot_curves(self, measure: str = "error", ax: Axes | None = None) -> Axes:
        """The monitored sets at each checkpoint."""
        from aglab.report import plots

        return self._with_unit(plots.curves(self.summary("curves"), measure, "step", ax), measure)

    def plot_online(self, measure: str = "error", ax: Axes | None = None) -> Axes:
        """The means of the trials up to each checkpoint, in phases with `online`."""
        from aglab.report import plots

        return self._with_unit(plots.curves(self.summary("online"), measure, "step", ax), measure)

    def plot_positions(self, measure: str = "error", ax: Axes | None = None) -> Axes:
        """The tested sets at each position, in tests with `by_position`."""
        from aglab.report import plots

        return self._with_unit(plots.curves(self.summary("positions"), measure, "position", ax), measure)

    def _with_unit(self, axes: Axes, measure: str, axis: str = "ylabel") -> Axes:
        from aglab.report import plots

        axes.set(**{axis: plots.axis_label(measure, " or ".join(self._cells[Cells.SCALE].unique(maintain_order=True)))})
        return axes

    def headline(self, rows: int = 40) -> list[pl.DataFrame]:
        """The tables that sum a run up: its tests (or else its last checkpoints), criteria and contrasts."""
        means = self.summary()
        for table in ("curves", "online"):
            if means.is_empty():
                means = self._view(self._cells.head(rows)).summary(table)
                means = means.filter(pl.col("step") == pl.col("step").max().over(*self.factors, "phase"))
        detailed = [each.name for each in MEASURES.values() if each.needs in _OF_UNITS and not each.on_request]
        means = means.drop(detailed, [f"{name}_ci" for name in detailed], strict=False)
        tables = [readable_summary(t.head(rows)) for t in (means, self.summary("training"))]
        return [table for table in [*tables, readable_contrasts(self.contrasts().head(rows))] if len(table)]

    def _repr_html_(self) -> str:
        from html import escape

        texts = "".join(f"<p>{escape(text)}</p>" for text in [self.overview(), *self.notices()])
        return texts + "".join(table._repr_html_() for table in self.headline())

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: {self.overview()}>"
