"""What a results folder says about its experiment, and whether a new run may add to it."""

import hashlib
import io
import json
import platform
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
import polars as pl

from aglab.common.columns import labels_of
from aglab.common.writing import ANOTHER_FOLDER, damaged, write_manifest, writing
from aglab.errors import InputError, listing
from aglab.experiment import format_1
from aglab.experiment.factors import SETTABLE
from aglab.experiment.overrides import flatten
from aglab.experiment.questions import Questions
from aglab.sweeps.plan import Plan
from aglab.version import __version__

KIND = "run"
NAMES = ("parts", "plans", "report.html", "summary.csv", "contrasts.csv", "figures")
_ENTRIES = {"versions": dict, "name": str, "experiment": dict, "cells": str, "notes": list}
_ENTRIES |= {"questions": dict, "fixed": dict, "growing": dict}
_VERSION = "aglab's version"


def is_recorded(folder: Path, manifest: dict[str, Any]) -> bool:
    """Whether a run has noted its plan yet. If it has, the manifest must be whole."""
    if set(manifest) <= {"format", "kind"}:
        return False
    entries = _ENTRIES | ({"families": list} if manifest["format"] > 1 else {})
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
        if _name_of(contents := path.read_bytes()) == path.name:
            cells = pl.read_parquet(contents)
            return _from_format_1(cells) if manifest["format"] == 1 else cells
    raise InputError(f"{path} is missing or damaged. Run the same command again to restore it.")


def _name_of(contents: bytes) -> str:
    return f"{hashlib.sha256(contents).hexdigest()[:16]}.parquet"


def _from_format_1(cells: pl.DataFrame) -> pl.DataFrame:
    """Format 1 does not record the unit of a cell's errors, but its settings tell nats from squared errors."""
    encodings = {}
    for digest, text in cells.select(".procedure", ".description").drop_nulls().iter_rows():
        encoding = json.loads(text).get("encoding", {})
        encodings[digest] = encoding.get("kind", "localist")
    scales = []
    for digest, learner in cells.select(".procedure", ".learner").iter_rows():
        softmax = encodings.get(digest) == "localist" and json.loads(learner).get("output") in (None, "softmax")
        scales.append("nats" if softmax else "squared error")
    unknown = pl.lit(None, pl.Int64).alias(".units"), pl.lit(None, pl.Float64).alias(".tokens")
    return cells.with_columns(pl.Series(".scale", scales), *unknown)


def places_in(stored: pl.DataFrame, cells: pl.DataFrame) -> pl.Series:
    """For each of `cells`, the number of the stored cell that has its labels, or null."""
    labels = labels_of(cells)
    both = pl.concat([stored.select(labels), cells.select(labels)], how="vertical_relaxed")
    known = both.head(len(stored)).with_row_index(".place").unique(labels, keep="first")
    return both.tail(len(cells)).join(known, labels, how="left", maintain_order="left")[".place"]


def computed_by(manifest: dict[str, Any]) -> str:
    """The version of aglab that computed the folder's results."""
    return str(manifest.get("fixed", {}).get(_VERSION, __version__))


def refuse_changes(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Results may be added to, or analysed again, but only under the same experiment."""
    if not is_recorded(folder, manifest):
        return
    old, new = manifest["fixed"], _fixed(plan) | {_VERSION: manifest["fixed"].get(_VERSION)}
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


def record(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Note the plan in the folder. Cells of earlier runs stay listed, after the plan's own."""
    cells = plan.cells
    if "cells" in manifest:
        with suppress(InputError):  # a lost list is rebuilt from this plan
            cells = _merged(cells, read_cells(folder, manifest))
    cells.write_parquet(buffer := io.BytesIO())
    name = _name_of(buffer.getvalue())
    with writing(folder / "plans" / name) as temporary:
        temporary.write_bytes(buffer.getvalue())
    libraries = {library.__name__: library.__version__ for library in (np, numba, pl)}
    write_manifest(
        folder,
        KIND,
        versions={"aglab": __version__, "python": platform.python_version(), **libraries},
        cells=name,
        notes=list(dict.fromkeys([*plan.notes, *manifest.get("notes", [])])),
        fixed=_fixed(plan),
        growing=manifest.get("growing", {}) | _growing(plan),
        **_asked(plan),
    )


def record_questions(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Note what the plan asks of the results, and leave all that describes them as it is, their format too."""
    write_manifest(folder, **manifest | _asked(plan))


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
    labels = labels_of(new)
    keys = [".cell", *(name for name in labels if new.schema[name] == old.schema[name])]
    earlier = old.group_by(keys).agg(pl.col(".subjects").max().alias(".earlier"))
    new = new.join(earlier, keys, how="left", maintain_order="left")
    new = new.with_columns(pl.max_horizontal(".subjects", ".earlier").alias(".subjects")).drop(".earlier")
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
    facts = {_VERSION: __version__, "the list of factors": listing(labels_of(plan.cells), 1000)}
    return dict(flatten(table)) | facts | {"the order of novel classes": drawn}


def _growing(plan: Plan) -> dict[str, str]:
    """What may be added, but not changed."""
    experiment = plan.experiment
    levels = {
        f"{factor.name} {label}": json.dumps({k: v for k, v in changes.items() if k != "subjects"}, sort_keys=True)
        for factor in [*experiment.factors, *experiment.alternatives]
        if factor.name.partition(".")[0] not in SETTABLE
        for label, changes in factor.levels
    }
    return levels | experiment.files | plan.code
