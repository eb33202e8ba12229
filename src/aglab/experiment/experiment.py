"""An experiment as the user describes it, and the cells that it stands for."""

import dataclasses
import json
import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Self

from aglab import limits
from aglab.common.paths import user_path
from aglab.errors import InputError, at_most, unknown, within
from aglab.experiment.factors import SETTABLE, Factor, named_levels, read_factors, refuse_hidden_levels
from aglab.experiment.loading import extended, plain, read_table
from aglab.experiment.overrides import DEFAULT, flatten, nest, override
from aglab.experiment.procedure import Cell, Procedure, digest
from aglab.experiment.questions import Questions
from aglab.experiment.resolving import resolve
from aglab.learners import registry
from aglab.learners.base import Learner

KEYS = ("subjects", *SETTABLE, "conditions", "sweep", "alternatives", *Questions.model_fields, "extends")
SUBJECTS = 16
ONLY_CONDITION = "main"


class Experiment:
    """An experiment. Its keyword arguments are the keys of an experiment file, with tables as dicts."""

    def __init__(self, **keys: Any) -> None:
        self.table: dict[str, Any] = extended(plain(keys), Path(), 0)
        self.name = ""  # the file, for messages
        self.folder = Path()
        self.inputs: set[Path] = set()
        self.files: dict[str, str] = {}  # a digest of what was read from each file so far
        self.readings: list[dict[str, Any]] | None = None  # combinations of alternatives to run; default: none
        self._classes: dict[str, type[Learner]] = {}
        self._code: dict[type[Learner], dict[str, str]] = {}

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        experiment = cls(**read_table(user_path(path)))
        experiment.name, experiment.folder = str(path), user_path(path).resolve().parent
        return experiment

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A copy with some keys set, such as {"learner.units": 50}. A setting that was swept no longer is."""
        table = self.table
        with within(self.name):
            for key, value in changes.items():
                change = plain(nest(key, value))
                table = override(table, nest(key, DEFAULT)) if isinstance(value, Learner) else table
                table = _unswept(override(table, change), [name for name, _ in flatten(change)])
        experiment = type(self)(**table)
        experiment.name, experiment.folder = self.name, self.folder
        return experiment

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
            for key in self.table:
                if key not in KEYS:
                    raise unknown("key", key, KEYS)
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
        base = {key: value for key, value in self.table.items() if key in (*SETTABLE, "subjects")}
        for reading, *levels in product(readings, *(factor.levels for factor in self.factors)):
            labels = dict(zip(columns, (label for label, _ in [*levels, *reading])))
            with within(self.place(labels)):
                table = base
                for _, changes in [*levels, *reading]:
                    table = override(table, changes)
                cell = self._cell(labels, dict(table))
            yield cell

    def place(self, labels: Mapping[str, Any]) -> str:
        """The file and the cell, for messages."""
        cell = ", ".join(f"{name} = {label}" for name, label in labels.items() if label != ONLY_CONDITION)
        return f"{self.name} ({cell})".strip() if cell else self.name

    def _cell(self, labels: dict[str, Any], table: dict[str, Any]) -> Cell:
        subjects = table.pop("subjects", SUBJECTS)
        if type(subjects) is not int or not 1 <= subjects <= limits.SUBJECTS:
            raise InputError(f"subjects: found {subjects!r}, expected a whole number from 1 to {limits.SUBJECTS:,}.")
        with within("learner"):
            learner = registry.build(table.pop("learner", {}), self._find)
        if type(learner) not in self._code:
            self._code[type(learner)] = registry.code_digests(type(learner))
        return Cell(labels, self._procedure(json.dumps(table)), learner, subjects, self._code[type(learner)])

    def _find(self, kind: str) -> type[Learner]:
        """A name is looked up once, so that an edit during a run cannot change its meaning."""
        if type(kind) is not str:  # it holds its class
            return registry.find(kind)
        if kind not in self._classes:
            self._classes[kind] = registry.find(kind, self.folder)
        return self._classes[kind]

    @cached_property
    def _procedure(self) -> Callable[[str], Procedure]:
        """Files are read once, however many learners meet them."""
        return lru_cache(maxsize=4096)(self._read_procedure)

    def _read_procedure(self, text: str) -> Procedure:
        procedure, files = resolve(json.loads(text), self.folder)
        for given, read in files:
            self.inputs.add((self.folder / user_path(given["file"])).resolve())
            contents = {key: value for key, value in read.items() if key != "unbroken"}
            self.files[f"the contents of {given['file']} ({digest(given)[:4]})"] = digest(contents)
        return procedure

    def __repr__(self) -> str:
        return f"Experiment({', '.join(f'{key}={value!r:.200}' for key, value in self.table.items())})"


def _unswept(table: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    sweep = table.get("sweep")
    if not isinstance(sweep, dict) or not set(keys) & dict(flatten(sweep)).keys():
        return table
    kept = {name: levels for name, levels in sweep.items() if name not in SETTABLE}
    swept = flatten({name: levels for name, levels in sweep.items() if name in SETTABLE})
    return table | {"sweep": plain({name: values for name, values in swept if name not in keys} | kept)}
