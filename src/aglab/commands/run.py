"""Running experiments."""

import shutil
import weakref
from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, TypedDict, Unpack

from aglab.common.paths import Place, user_path
from aglab.errors import InputError
from aglab.experiment.experiment import Experiment
from aglab.results.folder import NAMES
from aglab.results.overwriting import refuse_inputs
from aglab.results.results import Results
from aglab.sweeps.cluster import WAIT, cluster_pool
from aglab.sweeps.executors import Pool, local_pool
from aglab.sweeps.plan import Plan
from aglab.sweeps.runner import Progress, run_plans

Source = Experiment | Mapping[str, Any] | Place


class Where(TypedDict, total=False):
    """Where jobs run. The default is a thread on each of this computer's cores."""

    workers: int | None
    executor: Executor | None
    scheduler: str | None
    wait: float | None  # seconds for which a scheduler may be without workers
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


def _pool(where: Where) -> AbstractContextManager[Pool]:
    workers, scheduler, wait = where.get("workers"), where.get("scheduler"), where.get("wait")
    if workers is not None and not 1 <= workers <= 100_000:
        raise InputError(f"workers: found {workers}, expected a number from 1 up.")
    if scheduler is None:
        if wait is not None:
            raise InputError("'wait' has no effect without a scheduler. Remove it.")
        return local_pool(workers, where.get("executor"))
    if where.get("executor") is not None:
        raise InputError("give an executor or a scheduler, not both.")
    return cluster_pool(scheduler, workers, WAIT if wait is None else wait)


def run_all(plans: Mapping[Path, Plan], **where: Unpack[Where]) -> dict[Path, Results]:
    """Run checked experiments under one progress bar. The results are those of the cells that were asked for."""
    if unknown := set(where) - set(Where.__annotations__):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    progress = Progress()
    if where.get("progress"):
        from aglab.common.terminal import Bar

        progress = Bar()
    with _pool(where) as pool:
        run_plans(plans, pool, progress)
    return {folder: Results(folder)._as_planned(plan.cells) for folder, plan in plans.items()}


def run(
    experiment: Source, out: Place | None = None, *, set: Mapping[str, Any] | None = None, **where: Unpack[Where]
) -> Results:
    """Run an experiment: a TOML file, an Experiment or a dict.

    With `out`, results and report.html are kept there, and only what is missing is computed. Without it they
    last as long as the returned object. `set` changes keys, as in {"learner.units": 50}.
    """
    plan = Plan(as_experiment(experiment, set))
    if out is None:
        temporary = _Temporary()
        results = run_all({temporary.path: plan}, **where)[temporary.path]
        results._owner = temporary
        return results
    folder = user_path(out)
    refuse_inputs([folder / name for name in NAMES], plan.experiment.inputs)
    results = run_all({folder: plan}, **where)[folder]
    results.report()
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
