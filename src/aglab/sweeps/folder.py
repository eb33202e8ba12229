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

from aglab.errors import InputError, listing
from aglab.experiment.factors import SETTABLE
from aglab.experiment.overrides import flatten
from aglab.outputs import ANOTHER_FOLDER, write_manifest, writing
from aglab.sweeps.plan import Plan
from aglab.version import __version__

KIND = "run"
NAMES = ("parts", "plans", "report.html", "summary.csv", "contrasts.csv", "figures")


def labels_of(cells: pl.DataFrame) -> list[str]:
    return [name for name in cells.columns if not name.startswith(".")]


def read_cells(folder: Path, manifest: dict[str, Any]) -> pl.DataFrame:
    path = folder / "plans" / manifest.get("cells", "missing")
    try:
        return pl.read_parquet(path.read_bytes())
    except (OSError, pl.exceptions.PolarsError):
        raise InputError(f"{path} is missing or damaged. Run the same command again to restore it.") from None


def refuse_changes(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Results may be added to, but only under the same experiment and the same aglab."""
    if "fixed" not in manifest:
        return
    old, new = manifest["fixed"], _fixed(plan)
    changes = [
        f"{key} was {old.get(key, 'not set')!s:.40} and is {new.get(key, 'not set')!s:.40}"
        for key in sorted({*old, *new})
        if old.get(key) != new.get(key)
    ]
    changes += [
        f"{key} changed" for key, value in _growing(plan).items() if manifest["growing"].get(key, value) != value
    ]
    if changes:
        raise InputError(
            f"{folder} holds results of a different experiment: {'; '.join(changes[:6])}. Nothing was changed. "
            f"{ANOTHER_FOLDER} Or undo the change: subjects, conditions and swept values can be added in place."
        )


def record(folder: Path, manifest: dict[str, Any], plan: Plan) -> None:
    """Note the plan in the folder. Cells of earlier runs stay listed, after the plan's own."""
    cells, labels = plan.cells, labels_of(plan.cells)
    if "cells" in manifest:
        with suppress(InputError):  # a lost list is rebuilt from this plan
            both = pl.concat([cells, read_cells(folder, manifest)], how="vertical_relaxed")
            cells = both.with_columns(pl.col(".subjects").max().over(labels)).unique(
                labels, keep="first", maintain_order=True
            )
    cells.write_parquet(buffer := io.BytesIO())
    name = f"{hashlib.sha256(buffer.getvalue()).hexdigest()[:16]}.parquet"
    with writing(folder / "plans" / name) as temporary:
        temporary.write_bytes(buffer.getvalue())
    libraries = {library.__name__: library.__version__ for library in (np, numba, pl)}
    write_manifest(
        folder, KIND, versions={"aglab": __version__, "python": platform.python_version(), **libraries},
        name=Path(plan.experiment.name).stem, experiment=plan.experiment.table, cells=name, notes=list(plan.notes),
        questions=plan.questions.model_dump(mode="json", exclude_unset=True),
        fixed=_fixed(plan), growing=manifest.get("growing", {}) | _growing(plan),
    )  # fmt: skip


def _fixed(plan: Plan) -> dict[str, Any]:
    """What must stay as it is."""
    table = {key: value for key, value in plan.experiment.table.items() if key in SETTABLE}
    if isinstance(phases := table.get("phases"), list):
        table |= {
            "phases": {each.get("name"): each for each in phases},
            "the order of phases": [each.get("name") for each in phases],
        }
    drawn = [name for name, members in table.get("classes", {}).items() if isinstance(members, dict)]
    facts = {"aglab's version": __version__, "the list of factors": listing(labels_of(plan.cells), 1000)}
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
