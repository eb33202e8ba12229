"""Overrides: the one mechanism behind conditions, sweeps, alternatives, `extends` and `--set`."""

import tomllib
from collections.abc import Mapping
from typing import Any

from aglab import limits
from aglab.errors import InputError, refuse_unknown
from aglab.stimuli.sources import SOURCES, source_key

DEFAULT = "default"  # as a value, it removes the key
_LEVEL_DEPTH = {
    "conditions": 1,
    "models": 1,
    "sweep": 2,
    "alternatives": 2,
}  # below so many names, a table is a level's changes
KeyPath = tuple[str, ...]


def override(base: Any, changes: Any, path: KeyPath = ()) -> Any:
    """`base` with `changes` laid over it. Tables merge, phases go by their names, and anything else is replaced."""
    if not isinstance(changes, Mapping):
        return changes
    if path and len(path) > _LEVEL_DEPTH.get(path[0], len(path)):
        return merged(base, changes)  # these changes act later, in a cell, so "default" must stay in them
    if path == ("phases",) and isinstance(base, list):
        return _override_phases(base, changes)
    if path == ("encoding",) and isinstance(base, str) and not {"file", "features", "kind"} & set(changes):
        base = {"kind": base}
    table = dict(base) if isinstance(base, Mapping) and not _starts_afresh(base, changes, path) else {}
    for key, value in changes.items():
        if value == DEFAULT:
            table.pop(key, None)
        else:
            table[key] = override(table.get(key), value, (*path, key))
    return table


def merged(base: Any, changes: Any) -> Any:
    """Tables merge, and anything else is replaced. No key or value has a meaning here."""
    if not isinstance(changes, Mapping):
        return changes
    table = dict(base) if isinstance(base, Mapping) else {}
    for key, value in changes.items():
        table[key] = merged(table.get(key), value)
    return table


def _override_phases(phases: list[Any], changes: Mapping[str, Any]) -> list[Any]:
    named = {str(phase.get("name")): phase for phase in phases if isinstance(phase, Mapping)}
    refuse_unknown("phase", [name for name, change in changes.items() if change != DEFAULT], named)
    changed = []
    for phase in phases:
        name = str(phase.get("name")) if isinstance(phase, Mapping) else ""
        if name not in changes:
            changed.append(phase)
        elif changes[name] != DEFAULT:
            changed.append(override(phase, changes[name], ("phases", name)))
    return changed


def _starts_afresh(base: Mapping, changes: Mapping, path: KeyPath) -> bool:
    """Whether nothing of `base` is kept.

    That is so for a set or a grammar with another source, an encoding of another kind, a mixture, and participants.
    """
    new_keys = set(changes) - set(base)
    match path:
        case ("stimuli", _):
            return bool(new_keys & SOURCES.keys() - ({"grammar"} if source_key(base) == "foils" else set()))
        case ("grammars", _):
            return bool(new_keys & {"file", "rules", "transitions"})
        case ("encoding",):
            other_kind = "kind" in changes and changes["kind"] != base.get("kind")
            return other_kind or bool(new_keys & {"file", "features"})
        case ("phases", _, "train") | ("stimuli", _, "by_subject"):
            return True
    return False


def nest(path: str, value: Any) -> dict[str, Any]:
    """The override that sets a dotted key."""
    keys = path.split(".")
    if len(keys) > limits.NESTING or not all(keys):
        raise InputError(f"cannot read the key '{path[:60]}'. Write it like learner.units.")
    for key in reversed(keys):
        value = {key: value}
    return value


def parse_assignment(text: str) -> tuple[str, Any]:
    """`learner.units=50` as a key and a value. A value that is not TOML is taken as text."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals or not key or not value:
        raise InputError(f"cannot read --set '{text[:60]}'. Write it like --set learner.units=50.")
    try:
        return key, tomllib.loads(f"value = {value.lower() if value in ('True', 'False') else value}")["value"]
    except (ValueError, RecursionError) as error:
        if value[0] in "[{\"'":
            raise InputError(f"cannot read the value in --set '{text[:60]}': {error}. Write it as in TOML.") from None
        return key, value
