"""Response rules: from a learner's errors to the chances of a person's responses. Fitting one retrains nothing."""

import numpy as np
from numpy.typing import NDArray

from aglab.analysis.rules.base import Observations, Rule
from aglab.analysis.rules.categories import CategoryRule
from aglab.analysis.rules.times import TimeRule


def rule_for(observed: Observations, samples: NDArray) -> Rule:
    return (TimeRule if observed.task == "time" else CategoryRule)(observed, samples)


def rule_for_totals(task: str, totals: NDArray, out_of: float) -> Rule:
    """For one total in each column of the errors, each of `out_of` responses, with no participants or covariates."""
    columns = len(totals)
    observed = Observations(
        task=task,
        responses=totals.astype(float),
        out_of=np.full(columns, float(out_of)),
        who=np.zeros(columns, np.int64),
        columns=np.arange(columns),
        covariates=np.empty((columns, 0)),
        names=[],
        levels=np.array([0.0, 1.0]),
        log=False,
    )
    return rule_for(observed, np.ones((1, columns), bool))
