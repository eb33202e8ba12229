"""What the models make of the pools' items, and how simulated participants respond to that."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aglab.analysis.statistics import ROUNDING
from aglab.designing.choices import Pairs
from aglab.designing.versions import Version
from aglab.errors import InputError, within
from aglab.experiment.experiment import Experiment
from aglab.fitting.problem import model_tables
from aglab.fitting.spaces import space_of, with_whole_numbers
from aglab.results.results import TemporaryFolder
from aglab.sweeps.plan import Plan
from aglab.sweeps.running import Site

Familiarity = tuple[NDArray[np.float64], NDArray[np.float64]]
"""For each pool, networks x items, in logits: minus the error, centred and scaled over both pools."""


def familiarities(
    experiment: Experiment, version: Version, models: Sequence[str], sensitivity: float, site: Site
) -> dict[str, Familiarity]:
    """A model stands at the middle of its ranges, and at the first of its listed values."""
    phases = version.table["phases"][: len(version.phases)]
    test: dict[str, Any] = {"name": version.test, "test": list(version.pools), "score": version.phases[-1].score}
    test |= {} if version.keys.get("reset", True) else {"independent": True}
    own = dict(experiment.factors[0].levels)[version.condition]
    keys = {key: experiment.table[key] for key in ("learner", "subjects") if key in experiment.table}
    bare = Experiment.located(version.table | keys | {"phases": [*phases[:-1], test]}, "", experiment.folder)
    tables = model_tables(experiment)
    found = {}
    for name in models:
        with within(f"models.{name}"):
            steps = [{key: own[key] for key in ("learner", "subjects") if key in own}]
            steps.append(_at_centre(tables[name], bare, version.test))
            found[name] = _familiarity(bare.with_changes(steps), version, sensitivity, site)
    return found


def _at_centre(table: Mapping[str, Any], experiment: Experiment, test: str) -> dict[str, Any]:
    def placed(changes: dict[str, Any]) -> dict[str, Any]:
        if "score" in changes:
            phases = changes.get("phases", {}) | {test: {"score": changes["score"]}}
            return {key: value for key, value in changes.items() if key != "score"} | {"phases": phases}
        return changes

    def check(changes: dict[str, Any]) -> None:
        experiment.cell({}, [placed(changes)])

    space = with_whole_numbers(space_of(table), table, check)
    return placed(space.changes(space.centres()[0], table))


def _familiarity(experiment: Experiment, version: Version, sensitivity: float, site: Site) -> Familiarity:
    folder = TemporaryFolder()
    trials = site.run({folder.path: Plan(experiment)})[folder.path].trials.filter(phase=version.test)
    if trials["diverged"].any():
        raise InputError("some networks diverged. Lower the learning rate.")
    subjects = trials["subject"].n_unique()
    errors = np.hstack([trials.filter(set=name)["error"].to_numpy().reshape(subjects, -1) for name in version.pools])
    centred = errors - errors.mean(axis=1, keepdims=True)
    is_flat = centred.std() <= ROUNDING * np.abs(errors).max()  # then its differences are only rounding
    logits = 0 * centred if is_flat else -sensitivity * centred / centred.std()
    first, second = np.split(logits, [len(version.sets[version.pools[0]])], axis=1)
    return first, second


def on_trials(familiarity: Familiarity, pairs: Pairs, task: str) -> NDArray[np.float64]:
    """Networks x trials: the logit of choosing each pair's first item; or of a yes to each first and each second."""
    first, second = (own[:, places] for own, places in zip(familiarity, pairs))
    return first - second if task == "choice" else np.hstack([first, second])


def responses(logits: NDArray, task: str, random: np.random.Generator) -> NDArray[np.int64]:
    """The response rules of a fit, without lapses or biases: 1 or 0, or a rating from 1 to 7."""
    felt = logits + random.logistic(size=logits.shape)
    return (np.rint(4 + felt).clip(1, 7) if task == "rating" else felt > 0).astype(np.int64)
