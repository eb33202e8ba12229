"""Running experiments."""

import os
import shutil
import weakref
from collections.abc import Mapping
from concurrent.futures import Executor
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, TypedDict, Unpack

from aglab.errors import InputError
from aglab.experiment.description import Experiment
from aglab.results import Results
from aglab.sweeps.executors import open_pool
from aglab.sweeps.plan import Plan
from aglab.sweeps.runner import Progress, run_plans

Place = str | os.PathLike[str]
Source = Experiment | Mapping[str, Any] | Place


class Where(TypedDict, total=False):
    """Where jobs run. The default is a thread on each of this computer's cores."""

    workers: int | None
    executor: Executor | None
    scheduler: str | None
    progress: bool


def as_experiment(source: Source, changes: Mapping[str, Any] | None = None) -> Experiment:
    """Always a copy, so that its files are read afresh."""
    if isinstance(source, Mapping):
        source = Experiment(**source)
    experiment = (source if isinstance(source, Experiment) else Experiment.from_file(source)).changed(changes or {})
    for factor in experiment.factors:
        for key in factor.always_sets & set(changes or {}):
            raise InputError(
                f"setting {key} has no effect, since each {factor.name} sets it. Change it in the experiment."
            )
    return experiment


def run_all(plans: Mapping[Path, Plan], **where: Unpack[Where]) -> list[Results]:
    """Run checked experiments under one progress bar. The results are those of the cells that were asked for."""
    if unknown := set(where) - set(Where.__annotations__):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    progress = Progress()
    if where.get("progress"):
        from aglab.terminal import Bar

        progress = Bar()
    with open_pool(where.get("workers"), where.get("executor"), where.get("scheduler")) as pool:
        run_plans(plans, pool, progress)
    return [Results(folder)._view(plan.cells) for folder, plan in plans.items()]


def run(
    experiment: Source, out: Place | None = None, *, set: Mapping[str, Any] | None = None, **where: Unpack[Where]
) -> Results:
    """Run an experiment: a TOML file, an Experiment or a dict.

    With `out`, results and report.html are kept there, and only what is missing is computed. Without it they
    last as long as the returned object. `set` changes keys, as in {"learner.units": 50}.
    """
    plan = Plan(as_experiment(experiment, set))
    if out is None:
        folder = _Temporary()
        (results,) = run_all({folder.path: plan}, **where)
        results._owner = folder
        return results
    (results,) = run_all({Path(out): plan}, **where)
    whole = Results(out)  # more, if the folder has cells or subjects that this run did not ask for
    (results if whole.overview() == results.overview() else whole).report()
    return results


class _Temporary:
    def __init__(self) -> None:
        self.path = Path(mkdtemp(prefix="aglab-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def load(folder: Place) -> Results:
    """The results in a folder."""
    return Results(folder)


def export(folder: Place, path: Place, table: str = "trials") -> None:
    """Write a table of a results folder as .csv, .tsv or .parquet."""
    Results(folder).export(path, table)
