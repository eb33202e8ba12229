"""Training one cohort in memory, and loading a saved one."""

from collections.abc import Mapping
from typing import Any

from aglab.commands.cohort import Cohort, checked
from aglab.commands.inputs import ExperimentLike, as_experiment
from aglab.common.paths import Place, user_path
from aglab.errors import InputError, listing, unknown, within
from aglab.learners.base import Learner
from aglab.simulation import archive
from aglab.simulation.simulation import Simulation


def train(
    experiment: ExperimentLike,
    *,
    condition: str | None = None,
    through: str | None = None,
    set: Mapping[str, Any] | None = None,
) -> Cohort:
    """Take the subjects of one cell through the phases.

    Args:
        experiment: A TOML file, an Experiment or a dict.
        condition: Which one, if it has several.
        through: The last phase to run. Default: all.
        set: Keys to change, as in {"learner.units": 50}. A swept setting must be given one value.
    """
    experiment = as_experiment(experiment, set)
    conditions, *swept = experiment.factors
    known = [label for label, _ in conditions.levels]
    with within(experiment.name):
        if condition is None and len(known) > 1:
            raise InputError(
                f"a cohort is one condition. Choose one with --condition (condition= in Python): {listing(known)}."
            )
        if condition not in (None, *known):
            raise unknown("condition", condition, known)
        if several := [factor.name for factor in swept if len(factor.levels) > 1]:
            raise InputError(f"a cohort is one setting. Give {listing(several)} a value with --set (set= in Python).")
    cell = next(cell for cell in experiment.cells() if condition in (None, cell.labels["condition"]))
    with within(experiment.name):
        subjects = range(1, cell.subjects + 1)
        simulation = checked(Simulation(cell.procedure, cell.learner, subjects, archive.origin_of(cell, subjects)))
    return Cohort(simulation).run(through)


def load_cohort(path: Place, learner: type[Learner] | None = None) -> Cohort:
    """A saved cohort.

    Args:
        path: The file that `Cohort.save` wrote.
        learner: Its class, if that is your own. A file never decides what code is imported.
    """
    return Cohort(archive.load(user_path(path), learner))
