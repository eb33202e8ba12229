"""The power of a contrast, from stated numbers or from a fit."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.analysis.power import Sources, power_table, stated
from aglab.commands.fit import fit_into
from aglab.commands.inputs import ExperimentLike, as_experiment
from aglab.common.manifests import Command, lock_folder
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_table
from aglab.errors import InputError, refuse_unknown, within
from aglab.experiment.fits import Power
from aglab.fitting.effects import named_sides, predicted_contrast
from aglab.fitting.problem import Problem
from aglab.report.stored import publish
from aglab.results.outcome import Outcome, default_folder
from aglab.results.overwriting import refuse_inputs
from aglab.sweeps.running import Site, Where

_FILES = ("power.csv", "report.html", "figures", "fit")


def power(
    experiment: ExperimentLike,
    out: Place | None = None,
    *,
    set: Mapping[str, Any] | None = None,
    **where: Unpack[Where],
) -> Outcome:
    """The power of a contrast, by the numbers of participants and items.

    Args:
        experiment: A TOML file, an Experiment or a dict. Its [power] table states an accuracy and a spread; or else
            its [models] are fitted to its [data].
        out: The folder for power.csv and report.html, and for any fit. Default: one under results/.
        set: Keys to change, as in {"power.alpha": 0.01}.
        **where: For a fit: `workers`, `executor`, `scheduler`, `wait` and `progress`, as for `run`.
    """
    site = Site(**where)
    experiment = as_experiment(experiment, set)
    name = Path(experiment.name).stem or "experiment"
    folder = user_path(out or default_folder(name, "power"))
    place = f"{experiment.name}: power".removeprefix(": ")
    problem = None
    with within(place):
        settings = Power.parse(experiment.table.get("power", {}))
        if settings.accuracy is not None:
            sources = stated(settings)
            notices = [f"The stated effect is {sources.effect:.3g}."]
        elif not experiment.table.get("data"):
            raise InputError("give 'accuracy' and 'spread', or add a [data] table to take them from a fit.")
    if settings.accuracy is None:
        problem = Problem(experiment.changed({"fit.each": False, "fit.recovery": False}))
        refuse_inputs([folder / each for each in _FILES], problem.inputs)
        with within(place):
            refuse_unknown("model", filter(None, [settings.model]), [model.name for model in problem.models])
            named_sides(problem.trials, settings)

    with lock_folder(folder, Command("power"), _FILES):
        if problem:
            solution, fitted = fit_into(folder / "fit", problem, site)
            with within(place):
                sources, sentence = predicted_contrast(solution, settings)
            notices = [*fitted.notices, sentence]
        notices.append(_described(sources))
        table = power_table(sources, settings.participants, settings.items, settings.alpha)
        write_table(folder / "power.csv", table)
        report = publish(
            "power",
            folder,
            title=experiment.questions.title or name,
            alpha=settings.alpha,
            groups=sources.groups,
            notices=notices,
            table=table,
        )
    return Outcome(table, report, {"sources": pl.DataFrame([sources._asdict()])}, notices=notices)


def _described(sources: Sources) -> str:
    people = (sources.people / sources.groups) ** 0.5
    items, noise = ((variance / sources.sides) ** 0.5 for variance in (sources.items, sources.noise))
    whose = "people's effects" if sources.sides > sources.groups else "people"
    counts = "Participants are counted in each of two groups. " if sources.groups > 1 else ""
    counts += "Items are counted on each side of the contrast. " if sources.sides > 1 else ""
    return f"{counts}Standard deviations: {people:.2g} of {whose}, {items:.2g} of items, {noise:.2g} of single trials."
