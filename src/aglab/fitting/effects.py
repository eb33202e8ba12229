"""The contrast that a fitted model predicts, and the variances in the data that would hide it."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.analysis.power import Sources, estimated
from aglab.analysis.statistics import means
from aglab.errors import InputError, refuse_unknown
from aglab.experiment.fits import Power
from aglab.experiment.phases import names
from aglab.fitting.predictions import as_first_written
from aglab.fitting.solution import Solution
from aglab.participants.covariates import SIDE_BIAS
from aglab.participants.trials import Trials
from aglab.spreadsheets.cells import label

_ONE_SIDED = 0.25


class Sides(NamedTuple):
    of_trials: NDArray[np.int64]  # 0 or 1; or -1 for a trial that is on neither
    description: str


def named_sides(trials: Trials, settings: Power) -> Sides | None:
    """Those that the file decides, without any fit."""
    compare = settings.compare
    if not compare and trials.data.task == "choice":
        return Sides(np.zeros_like(trials.who), "the share of choices of the item against one half")
    for column in [] if compare else names(trials.data.by)[:1]:
        levels = as_first_written(trials.sheet[column]).filter(trials.fitted).unique(maintain_order=True).to_list()
        compare = {column: levels} if len(levels) == 2 else {}
    for column, (first, second) in compare.items():
        if label(first) == label(second):
            raise InputError("'compare' needs two different labels.")
        of_trials = -1 + trials.sheet.matching({column: first}) + 2 * trials.sheet.matching({column: second})
        return Sides(of_trials, f"{first} against {second} in the column {column}")
    return None


def predicted_contrast(solution: Solution, settings: Power) -> tuple[Sources, str]:
    """Also a sentence that says what it is."""
    trials = solution.problem.trials
    name = settings.model or solution.best
    refuse_unknown("fitted model", [name], solution.fits)
    fit = solution.fits[name]
    assert fit.errors is not None
    errors = fit.errors.mean(axis=0)[fit.rule.observed.columns]
    sides = named_sides(trials, settings)
    if sides is None:
        description = f"the trials that {name} finds more familiar against the rest"
        sides = Sides((errors > np.median(errors[trials.fitted])).astype(np.int64), description)

    is_log = trials.data.task == "time" and trials.data.log
    values = {
        "observed": trials.responses / trials.out_of,
        "predicted": fit.predicted(),
        "without": fit.rule.predict(None, fit.fitted, 0),  # what the baselines and covariates alone predict
    }
    if is_log:
        values = {key: np.log(each) for key, each in values.items()}
    is_single = trials.data.task == "choice" and not settings.compare
    if is_single and not _item_is_the_answer(trials, values["predicted"] - values["without"]):
        values = {key: np.where(errors > 0, 1 - each, each) for key, each in values.items()}
        sides = sides._replace(description=f"the share of choices of the item that {name} prefers against one half")
    items = trials.item_texts + "|" + trials.foil_texts if trials.foils else trials.item_texts
    rows = pl.DataFrame({"side": sides.of_trials, "who": trials.who, "item": items, **values})
    rows = rows.filter(trials.fitted & (sides.of_trials >= 0)).sort("side", maintain_order=True)
    if rows["side"].n_unique() < 2 - is_single:
        raise InputError(f"there are no responses on one side of {sides.description}. Name others under 'compare'.")

    def contrast(column: str) -> float:
        of_people = rows.group_by("side", "who", maintain_order=True).agg(pl.col(column).mean())
        first, *others = means(of_people, column, ["side"])["mean"]
        return first - (others[0] if others else 0.5)

    own = contrast("predicted") - contrast("without")
    sources = estimated(own, rows.with_columns(value=pl.col("observed") - pl.col("without")))
    if trials.data.task == "time" and sources.groups > 1:
        raise InputError("each participant has a baseline of their own, so no model predicts times between groups.")
    unit = " in log time" if is_log else ""
    rest = f", of which the rule's other terms give {round(contrast('without'), 3) + 0:g}" if trials.covariates else ""
    return sources, (
        f"The contrast is {sides.description}. {name} predicts a difference of {own:.3g}{unit}, which is taken "
        f"as the true effect. The data show {contrast('observed'):.3g}{rest}."
    )


def _item_is_the_answer(trials: Trials, pulls: NDArray) -> bool:
    """In a choice. If it is only the first alternative, a model's pulls towards it and away from it cancel out."""
    pulls = pulls[trials.fitted]
    return SIDE_BIAS not in trials.covariates and pulls.mean() >= _ONE_SIDED * np.abs(pulls).mean()
