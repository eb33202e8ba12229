"""Fitting models to participants' data."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.commands.inputs import ExperimentLike, as_experiment
from aglab.common.manifests import Command, lock_folder, write_manifest
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_tables
from aglab.experiment.procedure import with_defaults
from aglab.fitting import individuals, lists, predictions, recovery, tables
from aglab.fitting.problem import Problem, model_tables
from aglab.fitting.solution import Solution, solve
from aglab.fitting.store import Store
from aglab.learners import registry
from aglab.report import methods
from aglab.report.stored import publish
from aglab.results.outcome import Outcome, default_folder
from aglab.results.overwriting import refuse_inputs
from aglab.sweeps.plan import rehearsed
from aglab.sweeps.running import Site, Where
from aglab.version import __version__

_ALWAYS = ("fits", "comparison", "differences", "settings", "rules", "predictions", "means")
_ON_REQUEST = ("participants", "recovery", "recovered")
_FILES = (*(f"{name}.csv" for name in _ALWAYS + _ON_REQUEST), "report.html", "figures", "scores")


def fit(
    experiment: ExperimentLike,
    out: Place | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    **where: Unpack[Where],
) -> Outcome:
    """Fit an experiment's [models] to its [data], and compare them on data that were left out.

    Args:
        experiment: A TOML file, an Experiment or a dict.
        out: The folder for fits.csv, predictions.csv, the other tables and report.html. Scores that it has from an
            earlier fit are not computed again. Default: one under results/.
        set: Keys to change, as in {"fit.recovery": True}.
        **where: `workers`, `executor`, `scheduler`, `wait` and `progress`, as for `run`.

    Returns:
        Its `table` is fits.csv, and its `details` are all the tables by name.
    """
    site = Site(**where)
    problem = Problem(as_experiment(experiment, set))
    folder = user_path(out or default_folder(Path(problem.experiment.name).stem or "experiment", "fit"))
    return fit_into(folder, problem, site)[1]


def fit_into(folder: Path, problem: Problem, site: Site) -> tuple[Solution, Outcome]:
    experiment = problem.experiment
    refuse_inputs([folder / name for name in _FILES], problem.inputs)
    with lock_folder(folder, Command("fit"), _FILES), site.pool() as pool:
        progress = site.listener()
        store = Store(folder / "scores", pool, progress)
        progress.begin(_searches(problem), "Fitting")
        try:
            solution = solve(problem, store)
            made = _tables(solution, store)
        finally:
            progress.end()
        store.forget_others()
        write_tables(folder, made, _ALWAYS + _ON_REQUEST)
        manifest = {"kind": "fit", "versions": {"aglab": __version__}, "experiment": experiment.table}
        texts = _texts(solution)
        write_manifest(folder, manifest | ({"texts": texts} if texts else {}))
        notices = [problem.trials.account(), *problem.notes, *tables.conclusions(solution)]
        notices += [f"{name} is {rows[0]['model']} at revision {rows[0]['revision']}." for name, rows in texts.items()]
        report = publish(
            "fit",
            folder,
            title=experiment.questions.title or Path(experiment.name).stem or "experiment",
            data=problem.trials.data,
            settings=problem.settings,
            networks={model.name: (model.networks, model.lists.own) for model in problem.models},
            ceiling=solution.ceiling.cells if solution.ceiling else None,
            notices=notices,
            tables={name: made[name] for name in made if name != "predictions"}
            | {"profiles": tables.profiles(solution)},
            methods=_methods(solution),
        )
    return solution, Outcome(made["fits"], report, made, notices=notices)


def _methods(solution: Solution) -> list[str]:
    """The first condition stands for the exposure, and each model is described at its best setting."""
    problem = solution.problem
    trials = problem.trials
    cells = {
        model.name: next(iter(model.cells(solution.fits[model.name].point).values()))
        for model in problem.models
        if model.name in solution.fits
    }
    models = {name: registry.describe(cell.learner, complete=True) for name, cell in cells.items()}
    procedure = with_defaults(next(iter(problem.plain.cells(()).values())).procedure.table)
    of_data = (lists.TRIALS, lists.FOILS, lists.EXPOSURE)
    procedure["phases"] = [phase for phase in procedure["phases"] if phase["name"] not in of_data]
    procedure["stimuli"] = {name: own for name, own in procedure["stimuli"].items() if name not in of_data}
    tables = {name: table for name, table in model_tables(problem.experiment).items() if name in cells}
    counts = len(trials.everyone), int(trials.fitted.sum())
    return methods.of_fit(
        counts, models, tables, procedure, list(problem.plain.lists.groups), trials.data, problem.settings
    )


def _texts(solution: Solution) -> dict[str, list[dict[str, str]]]:
    """For each language model at its best setting, what the first subject of the first condition read."""
    texts = {}
    for model in solution.problem.models:
        if fitted := solution.fits.get(model.name):
            first, *_ = model.cells(fitted.point).values()
            texts[model.name] = rehearsed(replace(first, subjects=1))
    return {name: rows for name, rows in texts.items() if rows}


def _searches(problem: Problem) -> int | None:
    """None for a plain fit: its few searches end together, so their number says nothing about the time left."""
    settings = problem.settings
    more = len(problem.models) * recovery.data_sets(settings.recovery) + settings.each * len(problem.trials.everyone)
    return len(problem.models) + more if more else None


def _tables(solution: Solution, store: Store) -> dict[str, pl.DataFrame]:
    made = {
        "fits": tables.fits(solution),
        "comparison": tables.comparison(solution),
        "differences": tables.differences(solution),
        "settings": tables.settings(solution),
        "rules": tables.rules(solution),
        "predictions": predictions.predictions(solution, store),
        "means": predictions.beside_people(solution),
    }
    if solution.problem.settings.each:
        made["participants"] = individuals.fit_each(solution.problem, store)
    if solution.problem.settings.recovery:
        made |= recovery.recover(solution, store)
    return made
