"""Checking a whole experiment before any work starts, and cutting what is missing into jobs."""

import json
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import polars as pl

from aglab.errors import InputError, listing, unknown, within
from aglab.experiment.description import Experiment
from aglab.experiment.materials import LIST_TRIALS
from aglab.experiment.phases import names
from aglab.experiment.procedure import Cell, Procedure
from aglab.experiment.simulation import Simulation
from aglab.learners import registry
from aglab.questions import Contrast
from aglab.sweeps.jobs import Job

_MOST_SUBJECTS = 64  # in one job
_MOST_NUMBERS = 32_000_000  # by the learner's own estimate
Done = Mapping[str, list[tuple[int, int]]]
"""For each cell's key, the first and last subject of each finished job."""


class Plan:
    """`cells` has a row for each cell: its labels, then bookkeeping columns whose names start with a dot."""

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.notes: dict[str, None] = {}
        self.code: dict[str, str] = {}
        self._contrasts = list(experiment.questions.contrasts)
        self._measure = lru_cache(maxsize=64)(self._measure_procedure)
        self._check_conditions()
        pieces, rows, described = [], list[dict[str, Any]](), set()
        for cell in experiment.cells():
            with within(experiment.place(cell.labels)):
                rows.append(cell.labels | self._check(cell))
            if cell.procedure.digest not in described:
                described.add(cell.procedure.digest)
                rows[-1][".description"] = json.dumps(cell.procedure.table, ensure_ascii=False)
            if len(rows) == 2000:
                pieces.append(pl.DataFrame(rows, infer_schema_length=None))
                rows.clear()
        pieces += [pl.DataFrame(rows, infer_schema_length=None)] if rows else []
        self.cells = pl.concat(pieces, how="vertical_relaxed")
        self.questions = experiment.questions.model_copy(update={"contrasts": self._contrasts})

    def _check_conditions(self) -> None:
        conditions = [label for label, _ in self.experiment.factors[0].levels]
        with within(self.experiment.name), within("contrasts"):
            for name in {name for each in self._contrasts for name in each.conditions or []} - set(conditions):
                raise unknown("condition", name, conditions)

    def _check(self, cell: Cell) -> dict[str, Any]:
        simulation, learner = Simulation(cell.procedure, cell.learner, [1]), cell.learner
        simulation.check_learner()
        self._simulation = simulation
        trials, tokens = self._measure(cell.procedure)
        for number, contrast in enumerate(self._contrasts):
            if cell.labels["condition"] in (contrast.conditions or [cell.labels["condition"]]):
                with within(f"contrasts.{contrast.title}"):
                    self._contrasts[number] = _placed(contrast, simulation)
        if code := registry.code_digest(type(learner)):
            self.code[f"the source of {registry.kind_of(type(learner))}"] = code
        return {
            ".cell": cell.key,
            ".subjects": cell.subjects,
            ".seed": cell.procedure.seed,
            ".learner": json.dumps(registry.describe(learner, complete=True)),
            ".procedure": cell.procedure.digest,
            ".description": None,
            ".effort": float(trials * learner.effort(simulation.task) + 100_000),
            ".together": max(1, min(_MOST_SUBJECTS, _MOST_NUMBERS // learner.footprint(simulation.task, tokens))),
        }

    def _measure_procedure(self, procedure: Procedure) -> tuple[int, int]:
        """Check the stimuli; give a subject's trials in all, and the most tokens that it holds at once."""
        design = self._simulation.design
        self._simulation.check_stimuli()
        if twins := [" = ".join(group) for group in design.codebook.twins]:
            self.notes[f"These tokens have the same vector, so none of them is ever correct: {listing(twins)}."] = None
        trials, tokens = 0, 0
        for phase in procedure.phases:
            items = [item for name in [*names(phase.train), *phase.scored_sets] for item in design.sets(1)[name].items]
            size = sum(map(len, items))
            if phase.train:
                trials += design.trials(phase)
                size = (
                    size
                    if procedure.reset
                    else max(size, size * min(design.list_length(phase) * phase.epochs, LIST_TRIALS) // len(items))
                )
            tokens = max(tokens, size + (len(items) * 8 * (phase.test is not None)))
        return trials, tokens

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
                yield Job(cell, range(start, min(start + size, last + 1)), effort)


def _placed(contrast: Contrast, simulation: Simulation) -> Contrast:
    """The contrast with its phase filled in, if this procedure can answer it."""
    wanted, phases = {*(contrast.sets or []), *names(contrast.set)}, simulation.procedure.phases
    if contrast.phase is not None and contrast.phase not in [phase.name for phase in phases]:
        raise unknown("phase", contrast.phase, (phase.name for phase in phases))
    for name in wanted - set(simulation.procedure.stimuli):
        raise unknown("set", name, simulation.procedure.stimuli)
    phases = [phase for phase in phases if contrast.phase in (None, phase.name)]
    if contrast.measure == "trials":
        if not (fitting := [phase for phase in phases if phase.until]):
            raise InputError("measure = \"trials\" needs a phase with 'until'. Add one.")
    else:
        fitting = [phase for phase in phases if phase.scored_sets and wanted <= set(phase.scored_sets)]
        fitting = [phase for phase in fitting if phase.test or contrast.measure != "choice"]
        if not fitting:
            raise InputError(f"no phase scores {listing(sorted(wanted))}. Put them in one 'test' phase.")
    simulation.check_measure(contrast.measure)
    if contrast.measure == "choice" and contrast.pairs == "in-order":
        sizes = [len(simulation.design.sets(1)[name].items) for name in contrast.sets or []]
        if sizes[0] != sizes[1]:
            raise InputError(f'the sets have {sizes[0]} and {sizes[1]} items and cannot be paired. Set pairs = "all".')
    return contrast if contrast.phase else contrast.model_copy(update={"phase": fitting[-1].name})
