"""An experiment's keys as plain data, from a TOML file or from Python objects."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from aglab import limits
from aglab.common.paths import user_path
from aglab.errors import InputError, at_most, within
from aglab.experiment.factors import SETTABLE
from aglab.experiment.overrides import nest, override
from aglab.learners import registry
from aglab.learners.base import Learner
from aglab.spreadsheets.text import read_text


def read_table(path: Path, depth: int = 0) -> dict[str, Any]:
    with within(path):
        at_most(depth, limits.NESTING, "files that extend one another", "Does a file extend itself?")
        try:
            table = plain(tomllib.loads(read_text(path)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(
                f"this is not valid TOML: {error}. Check quotes (straight ones), brackets and commas there."
            ) from None
        if depth:  # its files lie beside it, not beside the file that extends it
            table = _anchored(table, path.resolve().parent)
        return extended(table, path.parent, depth)


def extended(table: dict[str, Any], folder: Path, depth: int) -> dict[str, Any]:
    """The table laid over the files that it extends, which are laid over one another in order."""
    parents, merged = table.pop("extends", []), dict[str, Any]()
    for parent in parents if isinstance(parents, list) else [parents]:
        merged = override(merged, read_table(folder / user_path(str(parent)), depth + 1))
    return override(merged, table) if parents else table


def _anchored(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    anchored = {key: _anchored(value, folder) if isinstance(value, dict) else value for key, value in table.items()}
    if isinstance(table.get("file"), str):
        anchored["file"] = str(folder / user_path(table["file"]))
    return anchored


def plain(value: Any, depth: int = 0, key: str = "") -> Any:
    """Python's ways to say the same (tuples, paths, NumPy, learner objects, dotted keys) as TOML's data."""
    if isinstance(value, str | int | float) and not isinstance(value, np.generic):
        return value
    at_most(depth, limits.NESTING, "tables and lists inside one another", "Flatten them.")
    if isinstance(value, Learner):
        return registry.describe(value)
    if isinstance(value, type) and issubclass(value, Learner):
        return registry.kind_of(value) if key == "kind" else {"kind": registry.kind_of(value)}
    if isinstance(value, Mapping):
        table: dict[str, Any] = {}
        for name, each in value.items():
            dotted = "." in str(name) and str(name).partition(".")[0] in SETTABLE and key not in ("where", "features")
            entry = {} if each is None else nest(name, each) if dotted else {str(name): each}
            for head, rest in entry.items():
                rest = plain(rest, depth + 1, head)
                table[head] = override(table[head], rest, ("conditions", "")) if head in table else rest
        return table
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple | range):
        return [plain(each, depth + 1, key) for each in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    raise InputError(f"{key}: found {value!r:.60}, expected text, a number, a list or a table. Put text in quotes.")
