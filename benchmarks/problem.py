"""An experiment's initial weights and training lists as plain arrays, so that a peer does the very same work."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

import aglab
from aglab.simulation.schedules import schedule
from aglab.simulation.simulation import Simulation


@dataclass(frozen=True)
class Problem:
    learner: Any
    reset: bool
    softmax: bool
    codes: np.ndarray  # tokens x features
    weights: dict[str, np.ndarray]  # each subjects x ...
    items: np.ndarray  # lists x subjects x items x tokens
    orders: np.ndarray  # lists x subjects x trials
    epochs: int
    every: int  # trials between monitorings, or 0
    trained: np.ndarray  # the output weights that aglab ends with

    @property
    def updates(self) -> int:
        """Predicted tokens, over all subjects."""
        return self.orders.size * self.epochs * (self.items.shape[3] - 1)


def problem_of(experiment: aglab.Experiment) -> Problem:
    (cell,) = experiment.cells()
    simulation, phase = Simulation(cell.procedure, cell.learner, range(1, cell.subjects + 1)), cell.procedure.phases[0]
    raw, task, learner = simulation.state.weights, simulation.task, cell.learner
    weights = {name: np.array(array) for name, array in raw.items()}
    if "output" in raw:
        weights = {name: np.array(array) for name, array in learner.maps(raw, task).items()}
        weights |= {
            "b": raw["recurrent.bias"][:, : weights["input"].shape[2]],
            "c": raw["output.bias"][:, : task.outputs],
        }
    items, orders = [], []
    for _, same_items in groupby(list(schedule(simulation.materials, phase)), lambda each: id(each.items)):
        lists = list(same_items)
        items.append(lists[0].items.tokens.reshape(cell.subjects, lists[0].items.count, -1))
        orders.append(np.hstack([each.order for each in lists]))
    simulation.run(phase)
    final = learner.maps(simulation.state.weights, task)
    every = phase.checkpoints if isinstance(phase.checkpoints, int) else 0
    return Problem(
        learner, task.reset, task.output == "softmax", np.array(task.codes[0]), weights, np.array(items),
        np.array(orders),
        lists[0].epochs, every, final.get("output", final.get("output.weight")),
    )  # fmt: skip
