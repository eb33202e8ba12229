"""Noting a plan in its results folder, and deciding whether a later one may add to that."""

import io
import json
import platform
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
import polars as pl

from aglab.common.columns import Cells, factors_of
from aglab.common.manifests import ANOTHER_FOLDER, RUN, write_manifest
from aglab.common.settings import flatten
from aglab.common.writing import writing
from aglab.errors import InputError, listing
from aglab.experiment import format_1
from aglab.experiment.factors import SETTABLE
from aglab.experiment.resolving import portable
from aglab.results.folder import VERSION, computed_by, is_recorded, name_of, places_in, read_cells
from aglab.results.reader import Reader
from aglab.sweeps.plan import Plan
from aglab.version import __version__


def refuse_changes(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Results may be added to, or analysed again, but only under the same experiment."""
    if not is_recorded(folder, manifest):
        return
    old = _portable(manifest["fixed"])
    new = _portable(_fixed(plan)) | {VERSION: old.get(VERSION)}
    if manifest["format"] == 1:
        implied = list(format_1.DEFAULTS.items())
        new = {key: value for key, value in new.items() if key in old or (key, value) not in implied}
    changes = [
        f"{key} was {old.get(key, 'not set')!s:.40} and is {new.get(key, 'not set')!s:.40}"
        for key in sorted({*old, *new})
        if old.get(key) != new.get(key)
    ]
    growing = _growing(plan)
    if computed_by(manifest) != __version__:  # a learner's compiled code is compared only within one version
        growing = {key: value for key, value in growing.items() if not key.startswith("the code of ")}
    changes += [f"{key} changed" for key, value in growing.items() if manifest["growing"].get(key, value) != value]
    if changes:
        raise InputError(
            f"{folder} holds results of a different experiment: {'; '.join(changes[:6])}. Nothing was changed. "
            f"{ANOTHER_FOLDER} Or undo the change: subjects, conditions and swept values can be added in place."
        )


def refuse_to_mix_versions(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Another version's results can be analysed again, provided that they are all there."""
    stored = read_cells(folder, manifest)
    places = places_in(stored, plan.cells)
    if not places.has_nulls():
        wanted = stored[places].with_columns(plan.cells[Cells.SUBJECTS])
        if Reader(folder).finished(wanted) == wanted[Cells.SUBJECTS].sum():
            return
    raise InputError(
        f"{folder} holds results of aglab's version {computed_by(manifest)}, and this is {__version__}. They "
        f"can be analysed again, but no networks can be added. Nothing was changed. {ANOTHER_FOLDER}"
    )


def record(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Note the plan in the folder. Cells of earlier runs stay listed, after the plan's own."""
    cells = plan.cells
    if "cells" in manifest:
        with suppress(InputError):  # a lost list is rebuilt from this plan
            cells = _merged(cells, read_cells(folder, manifest))
    cells.write_parquet(buffer := io.BytesIO())
    name = name_of(buffer.getvalue())
    with writing(folder / "plans" / name) as temporary:
        temporary.write_bytes(buffer.getvalue())
    libraries = {library.__name__: library.__version__ for library in (np, numba, pl)}
    contents = {
        "kind": RUN.kind,
        "versions": {"aglab": __version__, "python": platform.python_version(), **libraries},
        "cells": name,
        "columns": sorted(plan.optional_columns.union(manifest.get("columns", []))),
        "notes": list(dict.fromkeys([*plan.notes, *manifest.get("notes", [])])),
        "fixed": _fixed(plan),
        "growing": manifest.get("growing", {}) | _growing(plan),
    }
    if texts := manifest.get("texts", {}) | plan.texts:
        contents["texts"] = texts
    write_manifest(folder, contents | _asked(plan))


def record_questions(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Note what the plan asks of the results, and leave all that describes them as it is, their format too."""
    write_manifest(folder, manifest | _asked(plan))


def _asked(plan: Plan) -> dict[str, Any]:
    experiment = plan.experiment
    return {
        "name": Path(experiment.name).stem,
        "experiment": experiment.table,
        "questions": plan.questions.model_dump(mode="json", exclude_unset=True),
        "families": [factor.name for factor in experiment.alternatives if experiment.readings],
    }


def _merged(new: pl.DataFrame, old: pl.DataFrame) -> pl.DataFrame:
    """Each cell once, with the most subjects that it has had.

    A swept value can be spelled anew when others join it, as 1.0 beside text. The cell's key still identifies it.
    """
    labels = factors_of(new)
    keys = [Cells.KEY, *(name for name in labels if new.schema[name] == old.schema[name])]
    earlier = old.group_by(keys).agg(pl.col(Cells.SUBJECTS).max().alias(".earlier"))
    new = new.join(earlier, keys, how="left", maintain_order="left")
    new = new.with_columns(pl.max_horizontal(Cells.SUBJECTS, ".earlier").alias(Cells.SUBJECTS)).drop(".earlier")
    both = pl.concat([new, old.join(new, keys, how="anti", maintain_order="left")], how="vertical_relaxed")
    return both.unique(labels, keep="first", maintain_order=True)


def _fixed(plan: Plan) -> dict[str, Any]:
    """What must stay as it is."""
    table = {key: value for key, value in plan.experiment.table.items() if key in SETTABLE}
    if isinstance(phases := table.get("phases"), list):
        table |= {
            "phases": {each.get("name"): each for each in phases},
            "the order of phases": [each.get("name") for each in phases],
        }
    drawn = [name for name, members in table.get("classes", {}).items() if isinstance(members, dict)]
    facts = {VERSION: __version__, "the list of factors": listing(factors_of(plan.cells), 1000)}
    return dict(flatten(table)) | facts | {"the order of novel classes": drawn}


def _portable(fixed: dict[str, Any]) -> dict[str, Any]:
    """A project may be moved. What its files hold is compared apart."""
    endings = (".file", "cohort", "learner.model")
    is_file = {key for key, value in fixed.items() if key.endswith(endings) and isinstance(value, str)}
    return fixed | {key: portable(fixed[key]) for key in is_file}


def _growing(plan: Plan) -> dict[str, str]:
    """What may be added, but not changed."""
    experiment = plan.experiment
    levels = {
        f"{factor.name} {label}": json.dumps({k: v for k, v in changes.items() if k != "subjects"}, sort_keys=True)
        for factor in [*experiment.factors, *experiment.alternatives]
        if factor.name.partition(".")[0] not in SETTABLE
        for label, changes in factor.levels
    }
    return levels | plan.digests
