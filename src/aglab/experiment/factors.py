"""Conditions, sweeps and alternatives, read as factors whose levels are overrides."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aglab.common.columns import check_factor_name
from aglab.common.settings import flatten
from aglab.errors import InputError, refuse_unknown, unknown, within
from aglab.experiment.overrides import nest
from aglab.experiment.procedure import Procedure

SETTABLE = (*Procedure.model_fields, "learner")


@dataclass(frozen=True)
class Factor:
    """A column of the results, and the override behind each of its values."""

    name: str
    levels: list[tuple[Any, dict[str, Any]]]

    @property
    def always_sets(self) -> set[str]:
        return set.intersection(*({key for key, _ in flatten(changes)} for _, changes in self.levels))


def refuse_hidden_levels(factors: list[Factor]) -> None:
    """A later factor that always sets a key would silently undo an earlier one."""
    owners: dict[str, str] = {}
    for factor in factors:
        if hidden := factor.always_sets & set(owners):
            key = min(hidden)
            raise InputError(f"'{key}' is also set by '{owners[key]}', which would have no effect. Keep one.")
        owners |= {key: factor.name for _, changes in factor.levels for key, _ in flatten(changes)}


def named_levels(name: str, table: Any) -> Factor:
    if not isinstance(table, Mapping) or not all(isinstance(changes, Mapping) for changes in table.values()):
        raise InputError(f"each entry must be a table of changes, such as [{name}.first] with learner.units = 10.")
    for level, changes in table.items():
        with within(level):
            refuse_unknown("key", changes, [*SETTABLE, "subjects"])
    return Factor(name, [(level, dict(changes)) for level, changes in table.items()])


def read_factors(table: Any) -> list[Factor]:
    """`learner.units = [10, 20]` is a factor. So is a table of named overrides under any other name."""
    if not isinstance(table, Mapping):
        raise InputError("write a table of settings and their values, such as learner.units = [10, 20].")
    factors = []
    for key, value in table.items():
        if key in SETTABLE:
            factors += [_values(name, values) for name, values in flatten({key: value})]
        elif isinstance(value, Mapping) and value and all(isinstance(each, Mapping) for each in value.values()):
            check_factor_name(key)
            with within(key):
                factors.append(named_levels(key, value))
        else:
            raise unknown("key", key, SETTABLE)
    return factors


def _values(name: str, values: Any) -> Factor:
    if not isinstance(values, list) or not values:
        raise InputError(f"{name}: found {values!r}, expected a list of values such as [1, 2].")
    kinds = {type(value) for value in values}
    labels = values if len(kinds) == 1 and kinds <= {int, float, bool, str} else list(map(_text, values))
    labels = [float(value) for value in values] if kinds == {int, float} else labels
    if len(set(labels)) < len(labels):
        raise InputError(f"{name}: a value stands twice. List each once.")
    return Factor(name, [(label, nest(name, value)) for label, value in zip(labels, values)])


def _text(value: Any) -> str:
    return str(value) if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
