"""How often the model behind simulated responses is found again, with one choice of items or another."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.analysis.rules import rule_for_totals
from aglab.designing.choices import Pairs
from aglab.designing.evidence import Familiarity, on_trials, responses

DATA_SETS = 100
_TIE = 1e-3  # nats
Chooser = Callable[[], list[Pairs]]  # the pairs of each version, for one data set


def recovery(
    versions: Sequence[Mapping[str, Familiarity]],
    designs: Mapping[str, Chooser],
    task: str,
    each: int,
    random: np.random.Generator,
) -> pl.DataFrame:
    """Only the response rule is fitted, and ratings count as yes or no. `each` is the responses to a trial.

    `found` is the share of data sets in which the true model is likeliest, with ties shared. `lead` is its mean log
    likelihood less that of the best other.
    """
    task = "choice" if task == "choice" else "yes-no"
    models = list(versions[0])
    rows = []
    for design, choose in designs.items():
        for place, truth in enumerate(models):
            found = []
            leads = []
            for _ in range(DATA_SETS):
                chosen = choose()
                logits = [_over_versions(versions, model, chosen, task) for model in models]
                people = logits[place][np.arange(each) % len(logits[place])]
                fits = _log_likelihoods(logits, responses(people, task, random).sum(axis=0), each, task)
                best = fits > fits.max() - _TIE
                found.append(best[place] / best.sum())
                leads.append(fits[place] - np.delete(fits, place).max())
            rows.append((design, truth, DATA_SETS, np.mean(found), np.mean(leads)))
    return pl.DataFrame(rows, ["items", "simulated", "data_sets", "found", "lead"], orient="row")


def _over_versions(versions: Sequence[Mapping[str, Familiarity]], model: str, pairs: list[Pairs], task: str) -> NDArray:
    blocks = [on_trials(version[model], own, task) for version, own in zip(versions, pairs)]
    networks = min(map(len, blocks))
    return np.hstack([block[:networks] for block in blocks])


def _log_likelihoods(logits: list[NDArray], counts: NDArray, each: int, task: str) -> NDArray[np.float64]:
    rule = rule_for_totals(task, counts, each)
    return np.array([rule.fit(-own).log_likelihoods[0] for own in logits])
