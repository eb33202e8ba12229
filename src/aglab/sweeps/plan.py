"""Checking a whole experiment before any work starts, and cutting what is missing into jobs."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import polars as pl

from aglab.errors import listing, within
from aglab.experiment.experiment import Experiment
from aglab.experiment.procedure import Cell, Procedure
from aglab.learners import registry
from aglab.simulation import feasibility
from aglab.simulation.simulation import Simulation
from aglab.sweeps import placing
from aglab.sweeps.jobs import Job

_MOST_SUBJECTS = 64  # in one job
_MOST_NUMBERS = 32_000_000  # by the learner's own estimate
Done = Mapping[str, list[tuple[int, int]]]
"""For each cell's key, the first and last subject of each finished job."""


class Plan:
    """`cells` has a row for each cell: its labels, then the columns of columns.BOOKKEEPING.

    An experiment that is `proofread` has no typing slips, so its untrained tokens need no notice.
    """

    def __init__(self, experiment: Experiment, proofread: bool = False) -> None:
        self.experiment = experiment
        self.code: dict[str, str] = {}
        self._twins: dict[str, None] = {}
        self._untrained: set[str] = set()
        self._contrasts = list(experiment.questions.contrasts)
        self._bytes: dict[str, float] = {}  # the most that a job of each cell needs
        self._check_stimuli = lru_cache(maxsize=64)(self._check_procedure)
        for contrast in self._contrasts:
            factors = experiment.factors
            with within(experiment.name), within(f"contrasts.{contrast.title}"):
                placing.check_names(contrast, factors)
        self.cells = self._check_cells()
        for contrast in self._contrasts:
            with within(experiment.name), within(f"contrasts.{contrast.title}"):
                placing.check_cases(contrast, self.cells)
        self.questions = experiment.questions.model_copy(update={"contrasts": self._contrasts})
        self.notes = list(self._twins)
        if self._untrained and not proofread:
            self.notes.append(
                f"These tokens are tested but never trained: {listing(sorted(self._untrained), 30)}. "
                "If they are not meant to be new, check their spelling."
            )

    def _check_cells(self) -> pl.DataFrame:
        pieces, rows, described = [], list[dict[str, Any]](), set()
        for cell in self.experiment.cells():
            with within(self.experiment.place(cell.labels)):
                rows.append(cell.labels | self._check(cell))
            if cell.procedure.digest not in described:
                described.add(cell.procedure.digest)
                rows[-1][".description"] = json.dumps(cell.procedure.table, ensure_ascii=False)
            if len(rows) == 2000:
                pieces.append(pl.DataFrame(rows, infer_schema_length=None))
                rows.clear()
        pieces += [pl.DataFrame(rows, infer_schema_length=None)] if rows else []
        return pl.concat(pieces, how="vertical_relaxed").cast({".units": pl.Int64})

    def _check(self, cell: Cell) -> dict[str, Any]:
        simulation = self._simulation = Simulation(cell.procedure, cell.learner, [1])
        learner, task = cell.learner, simulation.task
        simulation.check_learner()
        load = feasibility.load_of(simulation.design)
        needed = feasibility.bytes_needed(learner, task, load)
        self._check_stimuli(cell.procedure)
        feasibility.check_subjects(simulation.design, cell.subjects)
        tokens = max(load.held, 3 * load.scored)  # a score takes more room than a state
        together = max(1, min(_MOST_SUBJECTS, _MOST_NUMBERS // learner.footprint(task, tokens)))
        self._bytes[cell.key] = max(needed, 4 * together * min(_MOST_NUMBERS, learner.footprint(task, tokens)))
        for number, contrast in enumerate(self._contrasts):
            if placing.concerns(contrast, cell.labels["condition"]):
                with within(f"contrasts.{contrast.title}"):
                    self._contrasts[number] = placing.placed(contrast, simulation)
        self.code |= cell.code
        return {
            ".cell": cell.key,
            ".subjects": cell.subjects,
            ".seed": cell.procedure.seed,
            ".learner": json.dumps(registry.describe(learner, complete=True)),
            ".procedure": cell.procedure.digest,
            ".description": None,
            ".effort": float(load.trials * learner.effort(task) + 100_000),
            ".together": together,
            ".scale": placing.scale_of(task),
            ".units": task.tokens if task.localist else None,
            ".tokens": load.heard,
        }

    def _check_procedure(self, procedure: Procedure) -> None:
        """Check the stimuli, and note what a reader must know of them."""
        design = self._simulation.design
        self._simulation.check_stimuli()
        design.check_streams(procedure.phases)
        if any(phase.teaches for phase in procedure.phases):
            self._untrained.update(design.untrained_tokens())
        if twins := [" = ".join(group) for group in design.codebook.twins]:
            self._twins[f"These tokens have the same vector, so none of them is ever correct: {listing(twins)}."] = None

    def missing(self, done: Done) -> pl.DataFrame:
        """A row for each run of subjects that is still to do: .row (of `cells`), .first, .last and their .effort."""
        rows, covered = [], dict[str, list[tuple[int, int]]]()
        repeated = set(self.cells.filter(pl.col(".cell").is_duplicated())[".cell"])
        for row, (key, subjects, effort) in enumerate(self.cells.select(".cell", ".subjects", ".effort").iter_rows()):
            first = 1
            for low, high in sorted([*done.get(key, ()), *covered.get(key, ()), (subjects + 1, subjects + 1)]):
                if first < min(low, subjects + 1):
                    rows.append((row, first, min(low - 1, subjects), effort))
                first = max(first, high + 1)
            if key in repeated:
                covered.setdefault(key, []).append((1, subjects))
        schema = {".row": pl.Int64, ".first": pl.Int64, ".last": pl.Int64, ".effort": pl.Float64}
        return pl.DataFrame(rows, schema, orient="row")

    def jobs(self, missing: pl.DataFrame, workers: int) -> Iterator[Job]:
        share = -(-int((missing[".last"] - missing[".first"] + 1).sum()) // workers)
        cells, row, together = enumerate(self.experiment.cells()), -1, self.cells[".together"]
        for wanted, first, last, effort in missing.iter_rows():
            while row < wanted:
                row, cell = next(cells)
            pieces = -(-(last - first + 1) // min(share, together[row]))
            size = -(-(last - first + 1) // pieces)
            for start in range(first, last + 1, size):
                yield Job(cell, range(start, min(start + size, last + 1)), effort, self._bytes[cell.key])
