"""The forward pass that the SRN and the reservoirs share."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aglab.common.settings import Fraction
from aglab.kernels import forward
from aglab.kernels.simd import memory
from aglab.kernels.units import FUNCTIONS
from aglab.learners.base import Learner, Output, Units
from aglab.learners.lessons import Items, Load, Random, Task, Weights


class Trace(NamedTuple):
    """The state after items.tokens[s, t] is states[s, nodes[s, t]]. Subject s has counts[s] distinct states."""

    states: NDArray[np.float32]
    nodes: NDArray[np.int32]
    counts: NDArray[np.int32]


class Recurrent(Learner):
    """One recurrent layer and one layer of outputs. Rows of weights are padded with zeros to whole vectors."""

    units: Units
    """Hidden units."""
    output: Output | None = None
    """The output units. Default: softmax for localist tokens, tanh for features."""
    dropout: Fraction = 0.0
    """The chance that a hidden unit is withheld from the outputs at a training step."""

    @abstractmethod
    def dynamics(self) -> tuple[str, float]:
        """The hidden units' function and their leak rate."""

    @abstractmethod
    def readout_weights(self, weights: Weights) -> NDArray[np.float32]:
        """Subjects x hidden units x outputs."""

    def memory(self, task: Task, load: Load) -> float:
        """Three copies of the weights, and a state for each scored token."""
        return 4.0 * memory.padded(self.units) * (3 * (self.units + task.inputs + task.outputs) + load.scored)

    def trace(self, weights: Weights, task: Task, items: Items, carry: bool, last_too: bool = False) -> Trace:
        width, (function, leak) = memory.padded(self.units), self.dynamics()
        trace = Trace(
            memory.empty(task.subjects, items.tokens.shape[1] + 3, width),
            np.zeros(items.tokens.shape, np.int32),
            np.empty(task.subjects, np.int32),
        )
        forward.hidden_states(
            *trace, memory.empty(2, width), weights["input"], weights["recurrent"], weights["recurrent.bias"],
            weights["context"], self.units, FUNCTIONS.index(function), leak, task.padded_codes, task.runs, task.run,
            items.tokens, items.starts, carry, last_too,
        )  # fmt: skip
        return trace

    def predict(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        states, nodes, _ = self.trace(weights, task, items, carry)
        (subjects, places), readout = items.targets, self.readout_weights(weights)
        scratch = memory.empty(32, states.shape[2])
        for rows in self.pieces(task, len(subjects)):
            out = memory.empty(len(subjects[rows]), readout.shape[2])
            forward.outputs(
                out, scratch, states, nodes, subjects[rows], places[rows] - 1, readout, weights["output.bias"],
                self.units, FUNCTIONS.index(task.output), task.softmax_groups,
            )  # fmt: skip
            yield out[:, : task.outputs]

    def states(self, weights: Weights, task: Task, items: Items, carry: bool) -> NDArray:
        states, nodes, _ = self.trace(weights, task, items, carry, last_too=True)
        return np.take_along_axis(states[:, :, : self.units], nodes[:, :, None], axis=1)

    def maps(self, weights: Weights, task: Task) -> Weights:
        return {
            "input": weights["input"][:, :, : self.units],
            "recurrent": weights["recurrent"][:, : self.units, : self.units],
            "output": self.readout_weights(weights)[:, : self.units, : task.outputs],
        }


def uniform(random: Random, name: str, spread: float, shape: tuple[int, ...], padded: tuple[int, ...]) -> NDArray:
    """Weights within plus and minus `spread`, in the corner of a padded array, from a stream of their own."""
    streams = random(name)
    weights = memory.zeros(len(streams), *padded)
    for row, stream in zip(weights, streams):
        row[tuple(map(slice, shape))] = (2 * stream.random(shape, np.float32) - 1) * np.float32(spread)
    return weights


def dropout_clocks(random: Random, dropout: float, subjects: int) -> NDArray[np.int64]:
    """Where each subject's sequence of dropout masks starts."""
    return np.array([s.integers(2**62) for s in random("dropout")] if dropout else [0] * subjects, np.int64)
