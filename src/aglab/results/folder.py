"""What a results folder says about its experiment."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from aglab.common.columns import Cells, factors_of
from aglab.common.manifests import Command, damaged
from aglab.errors import InputError
from aglab.experiment import format_1
from aglab.experiment.procedure import with_defaults
from aglab.experiment.questions import Questions
from aglab.version import __version__

NAMES = ("parts", "plans", "report.html", "summary.csv", "contrasts.csv", "figures")
_ENTRIES = {"versions": dict, "name": str, "experiment": dict, "cells": str, "notes": list}
_ENTRIES |= {"questions": dict, "fixed": dict, "growing": dict}
VERSION = "aglab's version"


def is_recorded(folder: Path, manifest: dict[str, Any]) -> bool:
    """Whether a run has noted its plan yet. If it has, the manifest must be whole."""
    if set(manifest) <= {"format", *Command._fields}:
        return False
    entries = _ENTRIES | ({"families": list} if manifest["format"] > 1 else {})
    entries |= {"columns": list} if manifest["format"] > 2 else {}
    for key, kind in entries.items():
        if not isinstance(manifest.get(key), kind):
            raise damaged(folder, f"it lacks '{key}'")
    if "aglab" not in manifest["versions"]:
        raise damaged(folder, "it lacks the version")
    return True


def read_questions(folder: Path, manifest: dict[str, Any]) -> Questions:
    try:
        return Questions.parse(manifest["questions"])
    except InputError as error:
        raise damaged(folder, str(error).partition(". ")[0]) from None


def read_cells(folder: Path, manifest: dict[str, Any]) -> pl.DataFrame:
    """The table of cells. Its file is named after its checksum."""
    path = folder / "plans" / manifest.get("cells", "missing")
    with suppress(OSError, ValueError):
        if name_of(contents := path.read_bytes()) == path.name:
            cells = pl.read_parquet(contents)
            return _from_format_1(cells) if manifest["format"] == 1 else cells
    raise InputError(f"{path} is missing or damaged. Run the same command again to restore it.")


def name_of(contents: bytes) -> str:
    return f"{hashlib.sha256(contents).hexdigest()[:16]}.parquet"


def _from_format_1(cells: pl.DataFrame) -> pl.DataFrame:
    """Format 1 does not record the unit of a cell's errors, but its settings tell nats from squared errors."""
    encodings = {}
    for digest, text in cells.select(Cells.PROCEDURE, Cells.DESCRIPTION).drop_nulls().iter_rows():
        encoding = json.loads(text).get("encoding", {})
        encodings[digest] = encoding.get("kind", "localist")
    scales = []
    for digest, learner in cells.select(Cells.PROCEDURE, Cells.LEARNER).iter_rows():
        softmax = encodings.get(digest) == "localist" and json.loads(learner).get("output") in (None, "softmax")
        scales.append("nats" if softmax else "squared error")
    unknown = pl.lit(None, pl.Int64).alias(Cells.UNITS), pl.lit(None, pl.Float64).alias(Cells.TOKENS)
    return cells.with_columns(pl.Series(Cells.SCALE, scales), *unknown)


def procedures_of(cells: pl.DataFrame, first: int, manifest: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """By their digests, those of the first cells, with the defaults that they were run under."""
    wanted = pl.col(Cells.PROCEDURE).is_in(cells[Cells.PROCEDURE].head(first).implode())
    rows = cells.filter(wanted).select(Cells.PROCEDURE, Cells.DESCRIPTION).drop_nulls().iter_rows()
    implied = format_1.DEFAULTS if manifest["format"] == 1 else {}
    return {digest: with_defaults(implied | json.loads(text)) for digest, text in rows}


def places_in(stored: pl.DataFrame, cells: pl.DataFrame) -> pl.Series:
    """For each of `cells`, the number of the stored cell that has its labels, or null."""
    labels = factors_of(cells)
    both = pl.concat([stored.select(labels), cells.select(labels)], how="vertical_relaxed")
    known = both.head(len(stored)).with_row_index(".place").unique(labels, keep="first")
    return both.tail(len(cells)).join(known, labels, how="left", maintain_order="left")[".place"]


def computed_by(manifest: dict[str, Any]) -> str:
    """The version of aglab that computed the folder's results."""
    return str(manifest.get("fixed", {}).get(VERSION, __version__))
