"""How much of the differences between a study's cells a learner explains.

With k cells, people's means y, their standard errors s, and the predictions of a rule with two parameters:

    total       = sum (y - mean y)^2 / (k - 1)
    left        = sum (y - predicted)^2 / (k - 2)
    explained   = (total - left) / (total - mean s^2)

Dividing by k - 2 takes off what any two parameters gain by luck. The true model then leaves `mean s^2` on average, and
explains 1. The share is kept between 0 and 1.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aglab.analysis.human_cells import CellErrors
from aglab.analysis.rules import rule_for_totals
from aglab.experiment.means import Human

_PARAMETERS = 2
_RESPONSES = 1000.0  # in each cell, so that all cells weigh alike
DRAWS = 2000
_COHORTS = 24


class Score(NamedTuple):
    predicted: NDArray[np.float64]  # for each cell
    explained: float
    rmse: float
    draws: NDArray[np.float64]  # `explained` under fresh sampling errors in people's means


def predicted_means(human: Human, errors: NDArray | None) -> NDArray[np.float64]:
    """The response rule, fitted to the cells. `errors` is any number x cells; without it, people's grand mean."""
    means = np.array([cell.mean for cell in human.means])
    if errors is None:
        return np.full(len(means), means.mean())
    out_of = 1.0 if human.task == "time" else _RESPONSES
    rule = rule_for_totals(human.task, means * out_of, out_of)
    return rule.predict(errors, rule.fit(errors), 0)


def score(human: Human, errors: NDArray | None, random: np.random.Generator) -> Score:
    means = np.array([cell.mean for cell in human.means])
    predicted = predicted_means(human, errors)
    misses = means - predicted

    # Each draw adds the sampling error again, so it has twice as much. A refitted rule would absorb that part of it
    # which lies along a constant and the predictions.
    noise = random.normal(size=(DRAWS, len(means))) * [cell.se for cell in human.means]
    along = np.linalg.qr(np.column_stack([np.ones(len(means)), predicted]))[0]
    draws = _share(means + noise, misses + noise - noise @ along @ along.T, 2 * human.unexplained)
    if not np.ptp(predicted):
        draws[:] = 0
    return Score(predicted, float(_share(means, misses, human.unexplained)), float(np.sqrt((misses**2).mean())), draws)


def simulation_noise(human: Human, errors: CellErrors, random: np.random.Generator) -> float:
    """The standard deviation of the share from one simulated cohort to another, by the bootstrap."""
    means = np.array([cell.mean for cell in human.means])
    shares = []
    for _ in range(_COHORTS):
        other = errors.resampled(random)
        predicted = predicted_means(human, other.pooled if other.differ else None)
        shares.append(_share(means, means - predicted, human.unexplained))
    return float(np.std(shares, ddof=1))


def _share(means: NDArray, misses: NDArray, unexplained: float) -> NDArray[np.float64]:
    """Cells are the last axis."""
    total = means.var(axis=-1, ddof=1)
    left = (misses**2).sum(axis=-1) / (means.shape[-1] - _PARAMETERS)
    explainable = np.maximum(total - unexplained, 1e-9 * total)
    return np.clip((total - left) / explainable, 0, 1)
