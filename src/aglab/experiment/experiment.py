"""An experiment as the user describes it, and the cells that it stands for."""

import dataclasses
import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, reduce
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from aglab import limits
from aglab.common.paths import user_path
from aglab.common.settings import Settings, flatten
from aglab.errors import InputError, at_most, refuse_unknown, within
from aglab.experiment import saved
from aglab.experiment.cells import Cell
from aglab.experiment.factors import SETTABLE, Factor, named_levels, read_factors, refuse_hidden_levels
from aglab.experiment.loading import as_data, extended, read_table
from aglab.experiment.overrides import DEFAULT, nest, override
from aglab.experiment.procedure import Procedure
from aglab.experiment.questions import Questions
from aglab.experiment.resolving import Input, resolve
from aglab.learners import registry
from aglab.learners.base import Learner

SUBJECTS = 16
ONLY_CONDITION = "main"


class Outline(Settings):
    """The keys of an experiment that are neither its procedure nor its questions."""

    subjects: Annotated[int, Field(ge=1, le=limits.SUBJECTS, strict=True)] | None = None
    """Networks in each condition and setting. Default: 16, or one for each participant's list, or a cohort's own."""
    learner: dict[str, Any] = {}
    """A `kind`, or `module:Class`, and its settings. Default: an SRN."""
    conditions: dict[str, Any] = {}
    """Named tables of changes."""
    sweep: dict[str, Any] = {}
    """Settings with lists of values, or named factors; every combination is run."""
    alternatives: dict[str, Any] = {}
    """Written like `sweep`, and run only by `aglab robustness`."""
    data: dict[str, Any] = {}
    """Participants' responses, for `aglab fit`."""
    models: dict[str, Any] = {}
    """Named tables of changes, for `aglab fit`. A range, as in { from = 0.1, to = 100 }, or a list is searched."""
    fit: dict[str, Any] = {}
    """How `aglab fit` compares them."""
    power: dict[str, Any] = {}
    """What `aglab power` asks."""
    design: dict[str, Any] = {}
    """What `aglab design` chooses."""
    extends: str | list[str] = []
    """A file, or a list of files, whose keys this one starts from."""


KEYS = (*Outline.model_fields, *Procedure.model_fields, *Questions.model_fields)


class Experiment:
    """An experiment. Its keyword arguments are the keys of an experiment file, with tables as dicts.

    Example:
        Experiment(stimuli={"heard": {"items": ["a b c"]}}, phases=[{"name": "listening", "train": "heard"}])

    Attributes:
        table: The keys as plain data. Conditions and sweeps change them, so they are validated cell by cell.
        name: The file, for messages.
        folder: Where its files and learners are looked for.
    """

    def __init__(self, **keys: Any) -> None:
        self.table: dict[str, Any] = extended(as_data(keys), Path(), 0)
        self.name = ""
        self.folder = Path()
        self.readings: list[dict[str, Any]] | None = None  # combinations of alternatives to run; default: none
        self._classes: dict[str, type[Learner]] = {}
        self._code: dict[type[Learner], dict[str, str]] = {}

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """The experiment in a TOML file."""
        return cls.located(read_table(user_path(path)), str(path), user_path(path).resolve().parent)

    @classmethod
    def located(cls, table: Mapping[str, Any], name: str, folder: Path) -> Self:
        """The experiment of these keys, as if they stood in a file of this name and folder."""
        experiment = cls(**table)
        experiment.name = name
        experiment.folder = folder
        return experiment

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some keys set, such as {"learner.units": 50}. A setting that was swept no longer is."""
        table = self.table
        with within(self.name):
            for key, value in changes.items():
                change = as_data(nest(key, value))
                if isinstance(value, Learner):  # it replaces the learner, and does not merge with it
                    table = override(table, nest(key, DEFAULT))
                table = _unswept(override(table, change), [name for name, _ in flatten(change)])
        return self.located(table, self.name, self.folder)

    def with_changes(self, changes: Sequence[Mapping[str, Any]]) -> Self:
        """A copy with these tables laid over it one after another, as a condition's is."""
        return self.located(reduce(override, changes, self.table), self.name, self.folder)

    def under(self, readings: Sequence[Mapping[str, Any]]) -> Self:
        """A copy that is run once for each distinct reading: a level of every factor in `alternatives`."""
        experiment = self.changed({})
        own = dict.fromkeys(tuple((f.name, reading[f.name]) for f in self.alternatives) for reading in readings)
        experiment.readings = [dict(reading) for reading in own]
        return experiment

    @cached_property
    def questions(self) -> Questions:
        with within(self.name):
            return Questions.parse({key: self.table[key] for key in Questions.model_fields if key in self.table})

    @cached_property
    def factors(self) -> list[Factor]:
        """The conditions, then the swept settings."""
        with within(self.name):
            refuse_unknown("key", self.table, KEYS)
            with within("conditions"):
                conditions = named_levels("conditions", self.table.get("conditions") or {ONLY_CONDITION: {}})
            with within("sweep"):
                factors = [
                    dataclasses.replace(conditions, name="condition"),
                    *read_factors(self.table.get("sweep", {})),
                ]
                refuse_hidden_levels(factors)
            return factors

    @cached_property
    def alternatives(self) -> list[Factor]:
        with within(self.name), within("alternatives"):
            return read_factors(self.table.get("alternatives", {}))

    def cells(self) -> Iterator[Cell]:
        """Every condition at every setting. Each is validated when it is reached."""
        chosen = {factor.name: dict(factor.levels) for factor in self.alternatives}
        readings = [[(label, chosen[name][label]) for name, label in each.items()] for each in self.readings or [{}]]
        columns = [factor.name for factor in self.factors] + (list(chosen) if self.readings else [])
        with within(self.name):
            if len(set(columns)) < len(columns):
                raise InputError("a setting stands under both 'sweep' and 'alternatives'. Keep it in one.")
            count = math.prod(len(factor.levels) for factor in self.factors) * len(readings)
            at_most(count, limits.CELLS, "combinations of conditions and swept values", "Sweep fewer values.")
        for reading, *levels in product(readings, *(factor.levels for factor in self.factors)):
            labels = dict(zip(columns, (label for label, _ in [*levels, *reading])))
            yield self.cell(labels, [changes for _, changes in [*levels, *reading]])

    def cell(self, labels: dict[str, Any], changes: Sequence[Mapping[str, Any]]) -> Cell:
        """The cell that these changes make, one after another."""
        table = {key: value for key, value in self.table.items() if key in (*SETTABLE, "subjects")}
        with within(self.place(labels)):
            for change in changes:
                table = override(table, change)
            return self._cell(labels, dict(table))

    def place(self, labels: Mapping[str, Any]) -> str:
        """The file and the cell, for messages."""
        cell = ", ".join(f"{name} = {label}" for name, label in labels.items() if label != ONLY_CONDITION)
        return f"{self.name} ({cell})".strip() if cell else self.name

    def _cell(self, labels: dict[str, Any], table: dict[str, Any]) -> Cell:
        subjects = Outline.parse({"subjects": table.pop("subjects")}).subjects if "subjects" in table else None
        settings = table.pop("learner", {})
        if "cohort" in table:
            with within("cohort"):
                header = saved.read_header(saved.path_of(table["cohort"], self.folder))
        with within("learner"):
            if "cohort" in table:
                learner = saved.learner_of(header, settings, self._find, self.folder)
            else:
                learner = registry.build(settings, self._find)
            files = learner.digests(self.folder)
            learner = learner.located(self.folder)
        if type(learner) not in self._code:
            self._code[type(learner)] = registry.code_digests(type(learner))
        procedure, inputs = self._resolve(json.dumps(table))
        code = self._code[type(learner)] | files
        return Cell(labels, procedure, learner, _subjects(subjects, procedure), code, inputs)

    def _find(self, kind: str) -> type[Learner]:
        """A name is looked up once, so that an edit during a run cannot change its meaning."""
        if type(kind) is not str:  # it holds its class
            return registry.find(kind)
        if kind not in self._classes:
            self._classes[kind] = registry.find(kind, self.folder)
        return self._classes[kind]

    @cached_property
    def _resolve(self) -> Callable[[str], tuple[Procedure, list[Input]]]:
        """From a procedure as JSON. Files are read once, however many learners meet them."""
        return lru_cache(maxsize=4096)(lambda text: resolve(json.loads(text), self.folder))

    def __getstate__(self) -> dict[str, Any]:
        """Another process reads the files for itself."""
        return {key: value for key, value in vars(self).items() if key != "_resolve"}

    def __repr__(self) -> str:
        return f"Experiment({', '.join(f'{key}={value!r:.200}' for key, value in self.table.items())})"


def _subjects(given: int | None, procedure: Procedure) -> int:
    cohort = procedure.saved
    if cohort and procedure.participants == cohort.participants:
        subjects = given or cohort.subjects
    else:
        subjects = given or len(procedure.participants) or SUBJECTS
    if cohort and subjects > cohort.subjects:
        raise InputError(
            f"subjects: {subjects:,} are needed, but the cohort has {cohort.subjects:,}. Use fewer, or save more."
        )
    return subjects


def _unswept(table: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    sweep = table.get("sweep")
    if not isinstance(sweep, dict) or not set(keys) & dict(flatten(sweep)).keys():
        return table
    kept = {name: levels for name, levels in sweep.items() if name not in SETTABLE}
    swept = flatten({name: levels for name, levels in sweep.items() if name in SETTABLE})
    return table | {"sweep": as_data({name: values for name, values in swept if name not in keys} | kept)}
