"""What the verbs are given."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from aglab.common.paths import Place
from aglab.errors import InputError, within
from aglab.experiment.experiment import Experiment
from aglab.simulation.archive import origin_of
from aglab.simulation.design import design_of
from aglab.simulation.materials import Materials

ExperimentLike = Experiment | Mapping[str, Any] | Place


def as_experiment(given: ExperimentLike, changes: Mapping[str, Any] | None = None) -> Experiment:
    """Always a copy, so that its files are read afresh."""
    if isinstance(given, Mapping):
        given = Experiment(**given)
    experiment = (given if isinstance(given, Experiment) else Experiment.from_file(given)).changed(changes or {})
    for factor in experiment.factors:
        if hidden := factor.always_sets & set(changes or {}):
            raise InputError(
                f"setting {min(hidden)} has no effect, since each {factor.name} sets it. Change it in the experiment."
            )
    return experiment


class Hearing(NamedTuple):
    """What one subject hears in some cells."""

    labels: dict[str, Any]  # their factors, but for those that only change the learner
    materials: Materials
    inputs: list[Path]


def hearings(experiment: Experiment, subject: int) -> list[Hearing]:
    kept = [each.name for each in experiment.factors if any(set(changes) - {"learner"} for _, changes in each.levels)]
    found = {}
    for cell in experiment.cells():
        labels = {name: cell.labels[name] for name in dict.fromkeys(["condition", *kept])}
        with within(experiment.place(labels)):
            if cell.procedure.saved and subject > cell.procedure.saved.subjects:
                raise InputError(f"there is no subject {subject}. The cohort has {cell.procedure.saved.subjects}.")
            origin = origin_of(cell, [subject])
            materials = Materials(design_of(cell.procedure), [subject], origin.seen if origin else None)
        found[*labels.values()] = Hearing(labels, materials, [each.path for each in cell.inputs])
    return list(found.values())


def items_of(materials: Materials, name: str) -> list[str]:
    """One subject's items of a set, as text."""
    return materials.texts(materials.spoken(materials.symbols([name], "all")))
