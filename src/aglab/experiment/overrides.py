"""Overrides: the one mechanism behind conditions, sweeps, alternatives, `extends` and `--set`."""

import tomllib
from collections.abc import Iterator, Mapping
from typing import Any

from aglab import limits
from aglab.errors import InputError, unknown

DEFAULT = "default"  # as a value, it removes the key
_LEVEL_DEPTH = {"conditions": 1, "sweep": 2, "alternatives": 2}
_SOURCES = {"pattern", "items", "file", "stream", "part_words", "foils", "sets"}


def override(base: Any, changes: Any, path: tuple[str, ...] = ()) -> Any:
    """`base` with `changes` laid over it. Tables merge, phases go by their names, and anything else is replaced."""
    if not isinstance(changes, Mapping):
        return changes
    if path == ("phases",) and isinstance(base, list):
        phases = {phase.get("name"): phase for phase in base if isinstance(phase, Mapping)}
        for name in (name for name in changes if name not in phases and changes[name] != DEFAULT):
            raise unknown("phase", name, map(str, phases))
        kept = (phase for phase in base if changes.get(phase.get("name")) != DEFAULT)
        return [override(phase, changes.get(phase.get("name"), {}), (*path, "")) for phase in kept]
    if path == ("encoding",) and isinstance(base, str) and not {"file", "features", "kind"} & set(changes):
        base = {"kind": base}
    merged = dict(base) if isinstance(base, Mapping) and not _replaces(base, changes, path) else {}
    for key, value in changes.items():
        stored = len(path) > _LEVEL_DEPTH.get(path[0] if path else "", len(path))  # it is to act later, in a cell
        if stored or value != DEFAULT:
            merged[key] = override(merged.get(key), value, (*path, key))
        else:
            merged.pop(key, None)
    return merged


def _replaces(base: Mapping, changes: Mapping, path: tuple[str, ...]) -> bool:
    """A set or a grammar with another source, an encoding of another kind, and a mixture start afresh."""
    if len(path) == 2 and path[0] == "stimuli":
        other_grammar = "grammar" in changes and "grammar" not in base and "foils" not in base
        return other_grammar or bool(_SOURCES & set(changes) - set(base))
    if len(path) == 2 and path[0] == "grammars":
        return bool({"file", "rules", "transitions"} & set(changes) - set(base))
    if path == ("encoding",):
        return bool({"file", "features"} & set(changes) - set(base)) or changes.get(
            "kind", base.get("kind")
        ) != base.get("kind")
    return path == ("phases", "", "train")


def nest(path: str, value: Any) -> dict[str, Any]:
    """The override that sets a dotted key."""
    keys = path.split(".")
    if len(keys) > limits.NESTING or not all(keys):
        raise InputError(f"cannot read the key '{path[:60]}'. Write it like learner.units.")
    for key in reversed(keys):
        value = {key: value}
    return value


def flatten(table: Mapping, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Dotted keys and the values at their ends."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, (*path, key))
        else:
            yield ".".join((*path, key)), value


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
