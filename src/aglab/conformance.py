"""A check that a learner keeps the protocol's promises."""

from typing import Any

import polars as pl

from aglab.errors import InputError
from aglab.experiment.description import Experiment
from aglab.experiment.simulation import Simulation
from aglab.learners.base import Learner


def check_learner(learner: Learner | type[Learner] | dict[str, Any]) -> None:
    """Raise an AssertionError that names the first promise broken. Tasks that the learner refuses are skipped."""
    _require(
        _conforms(learner, {}) | _conforms(learner, {"encoding": "random"}),
        "it takes neither localist nor random codes",
    )
    _conforms(learner, {"reset": False})


def _require(kept: bool, otherwise: str) -> None:
    if not kept:
        raise AssertionError(f"The learner does not conform: {otherwise}.")


def _conforms(learner: Any, task: dict[str, Any]) -> bool:
    experiment = Experiment(
        learner=learner,
        stimuli={"heard": {"items": ["a b c", "d e f a", "b c"]}, "other": {"items": ["c b a", "f e d b", "b a"]}},
        phases=[
            {"name": "train", "train": "heard", "repeats": 4, "epochs": 15},
            {"name": "test", "test": ["heard", "other"]},
        ],
        **task,
    )

    def trials(subjects: tuple[int, ...] = (1, 2, 3), **changes: Any) -> pl.DataFrame:
        (cell,) = experiment.changed(changes).cells()
        simulation = Simulation(cell.procedure, cell.learner, subjects)
        simulation.check_learner()
        for phase in cell.procedure.phases:
            simulation.run(phase)
        return simulation.table("trials")

    def error(table: pl.DataFrame) -> float:
        return table.filter(set="heard").select(pl.col("error").mean()).item()

    try:
        usual = trials()
    except InputError:
        return False
    _require(not usual["diverged"].any(), "it diverges on a tiny task")
    _require(usual.equals(trials()), "two runs differ; draw all random numbers from the streams that it is given")
    _require(usual.filter(subject=2).equals(trials((2,))), "a subject's result depends on the rest of the cohort")
    watched = trials(phases={"train": {"monitor": "other", "checkpoints": 7}})
    _require(
        usual.equals(watched),
        "monitoring changes the result; predict must change nothing, nor may the cuts between parts",
    )
    untrained = trials(phases={"train": "default"})
    _require(error(usual) < error(untrained), "training does not lower the error on the training items")
    if not task.get("reset", True):
        return True
    mirrored = trials(phases={"test": {"test": ["other", "heard"]}})
    _require(usual.sort("subject", "item").equals(mirrored.sort("subject", "item")), "the order of test items matters")
    opening = trials(phases={"test": {"score": [2]}}, stimuli={"other": {"items": ["a b f", "d e a a", "b c e"]}})
    same = (opening.filter(set="heard")["error"] - opening.filter(set="other")["error"]).abs() < 1e-5
    _require(same.all(), "a prediction depends on tokens that come after it")
    if groups := list(next(experiment.cells()).learner.groups):
        frozen = trials(phases={"train": {"freeze": groups}})
        _require(frozen["error"].equals(untrained["error"]), "it learns while all its groups are frozen")
    return True
