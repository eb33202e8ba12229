"""The forward pass that the SRN and the reservoirs share."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from aglab.kernels import forward
from aglab.kernels.forward import HiddenLayer, OutputLayer, Trace
from aglab.kernels.simd import memory
from aglab.kernels.units import FUNCTIONS
from aglab.learners.lessons import Items, Load, Random, Task
from aglab.learners.networks.network import Network
from aglab.learners.weights import Weights

_OVERHANG = 3  # `dots` reads rows in fours, so up to three must exist past the last state
_TOGETHER = 32  # states whose outputs are one matrix product


class Recurrent(Network):
    """One recurrent layer and one layer of outputs. Rows of weights are padded with zeros to whole vectors."""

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
        width = memory.padded(self.units)
        function, leak = self.dynamics()
        layer = HiddenLayer(
            input=weights["input"],
            recurrent=weights["recurrent"],
            bias=weights["recurrent.bias"],
            context=weights["context"],
            units=self.units,
            f=FUNCTIONS.index(function),
            leak=leak,
        )
        trace = Trace(
            states=memory.empty(task.subjects, items.tokens.shape[1] + _OVERHANG, width),
            nodes=np.zeros(items.tokens.shape, np.int32),
            counts=np.empty(task.subjects, np.int32),
        )
        scratch = memory.empty(2, width)
        forward.hidden_states(trace, layer, task.for_kernels, items.for_kernels, carry, last_too, scratch)
        return trace

    def predict(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        trace = self.trace(weights, task, items, carry)
        layer = OutputLayer(
            weights=self.readout_weights(weights),
            bias=weights["output.bias"],
            units=self.units,
            g=FUNCTIONS.index(task.output),
            groups=task.for_kernels.groups,
        )
        subjects, places = items.targets
        scratch = memory.empty(_TOGETHER, memory.padded(self.units))
        for rows in self.pieces(task, len(subjects)):
            out = memory.empty(len(subjects[rows]), memory.padded(task.outputs))
            forward.outputs(out, trace, layer, subjects[rows], places[rows] - 1, scratch)
            yield out[:, : task.outputs]

    def states(self, weights: Weights, task: Task, items: Items, carry: bool) -> NDArray:
        trace = self.trace(weights, task, items, carry, last_too=True)
        return np.take_along_axis(trace.states[:, :, : self.units], trace.nodes[:, :, None], axis=1)

    def maps(self, weights: Weights, task: Task) -> Weights:
        return {
            "input": weights["input"][:, :, : self.units],
            "recurrent": weights["recurrent"][:, : self.units, : self.units],
            "output": self.readout_weights(weights)[:, : self.units, : task.outputs],
        }


def dropout_clocks(random: Random, dropout: float, subjects: int) -> NDArray[np.int64]:
    """Where each subject's sequence of dropout masks starts."""
    if not dropout:
        return np.zeros(subjects, np.int64)
    return np.array([generator.integers(2**62) for generator in random("dropout")], np.int64)
