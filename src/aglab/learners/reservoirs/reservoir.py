"""What echo state networks share: a fixed recurrent layer, and a readout that learns."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from aglab.common.settings import NonNegative, Positive, Proportion
from aglab.kernels.simd import memory
from aglab.learners.base import Units
from aglab.learners.lessons import Items, Lesson, Load, Part, Random, Task, Weights
from aglab.learners.networks.recurrent import Recurrent, dropout_clocks, uniform
from aglab.learners.reservoirs.readouts import Descent, Ridge

_HELD = 32_000_000  # numbers in the states of one item
_SETTLED = 1e-6  # an epoch that ends this close to the state in which it began will repeat its states


class Reservoir(Recurrent):
    """h(t) = (1 - leak_rate) h(t-1) + leak_rate tanh(x(t) W_input + h(t-1) W_recurrent);  y(t) = g(h(t) W_output)"""

    groups = ("input", "recurrent", "output")

    units: Units = 200
    """Units in the reservoir."""
    spectral_radius: NonNegative = 0.9
    """The size of the recurrent weights."""
    input_scaling: Positive = 1.0
    """The size of the input weights."""
    leak_rate: Proportion = 1.0
    """The share of the state that is renewed at each step."""
    readout: Literal["gradient", "ridge"] = "gradient"
    """One gradient step a token, or ridge regression on all that was heard so far."""
    learning_rate: NonNegative = 0.01
    """gradient: the size of a step."""
    ridge: Positive = 0.01
    """ridge: the penalty on squared weights."""
    weight_range: NonNegative = 0.05
    """gradient: output weights start uniformly within plus and minus this."""

    @model_validator(mode="after")
    def _one_readout(self) -> Self:
        unused = "learning_rate weight_range output dropout" if self.readout == "ridge" else "ridge"
        self.forbid(unused, f"with the {self.readout} readout")
        return self

    @abstractmethod
    def wire(self, w_input: NDArray, w_recurrent: NDArray, random: Random) -> None:
        """Fill in the fixed weights: subjects x inputs x units, and subjects x units x units."""

    def dynamics(self) -> tuple[str, float]:
        return "tanh", self.leak_rate

    def effort(self, task: Task) -> float:
        return 30.0 if task.reset and not self.dropout else self.units

    def memory(self, task: Task, load: Load) -> float:
        held = max(load.longest, self._segment()) if load.longest_stream > self._segment() else load.held
        sums = 32.0 * self.units * (self.units + task.outputs) if self.readout == "ridge" else 0
        return super().memory(task, load) + 4.0 * memory.padded(self.units) * held + sums

    def _segment(self) -> int:
        """The most tokens of one item whose states are held at once."""
        return _HELD // memory.padded(self.units)

    def output_function(self, localist: bool) -> str:
        return "linear" if self.readout == "ridge" else super().output_function(localist)

    def readout_weights(self, weights: Weights) -> NDArray[np.float32]:
        return weights["output"]

    def start(self, task: Task, random: Random) -> Weights:
        subjects, n = task.subjects, self.units
        width, breadth = memory.padded(n), memory.padded(task.outputs)
        spread = self.weight_range if self.readout == "gradient" else 0.0
        weights = {
            "input": memory.zeros(subjects, task.inputs, width),
            "recurrent": memory.zeros(subjects, n, width),
            "recurrent.bias": memory.zeros(subjects, width),
            "output": uniform(random, "output", spread, (n, task.outputs), (n, breadth)),
            "output.bias": memory.zeros(subjects, breadth),
            "context": memory.zeros(subjects, width),
        }
        self.wire(weights["input"][:, :, :n], weights["recurrent"][:, :, :n], random)
        if self.readout == "ridge":
            weights["output.sums"] = np.zeros((subjects, n, n + task.outputs))
        return weights

    def train(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
        """A list's states are computed once. A carried state has them computed each epoch until they settle."""
        fit: Descent | Ridge
        if self.readout == "ridge":
            fit = Ridge(weights, task, self.units, self.ridge)
        else:
            clocks = dropout_clocks(lesson.random, self.dropout, task.subjects)
            fit = Descent(weights, task, self.units, self.learning_rate, self.dropout, clocks)
        traced: Items | None = None
        context, everyone = weights["context"], np.arange(task.subjects)
        for part in lesson:
            size, position = part.order.shape[1], part.start
            if np.diff(part.items.starts).max() > self._segment():
                learner = None if "output" in lesson.frozen else fit
                context = self._in_segments(weights | {"context": context}, task, part, learner)
                position = part.stop
            elif position == 0:
                items, order = (part.items, part.order) if task.reset else _in_order(part)
                settled, opening, end = np.full(task.subjects, task.reset), context, 0
            while position < part.stop:
                if position == end:
                    if position:
                        settled = settled | (np.abs(context - opening).max(axis=1) < _SETTLED)
                        opening = np.where(settled[:, None], opening, context)
                    if traced is not items or not settled.all():
                        trace, traced = self.trace(weights | {"context": opening}, task, items, not task.reset), items
                    fit.begin(trace, items, order, position, settled, part.epochs - position // size)
                    end = part.epochs * size if settled.all() else position + size
                stop = min(part.stop, end)
                if "output" not in lesson.frozen:
                    fit.advance(position, stop)
                if not task.reset:
                    last = items.starts[:, (stop - 1) % size + 1] - 1
                    context = trace.states[everyone, trace.nodes[everyone, last]]
                position = stop
            yield weights | {"context": context} | ({} if "output" in lesson.frozen else fit.current())

    def _in_segments(self, weights: Weights, task: Task, part: Part, fit: Descent | Ridge | None) -> NDArray:
        """Learn very long items a stretch at a time, each as a list of its own. Gives the state that is carried on."""
        everyone, once = np.arange(task.subjects), np.zeros((task.subjects, 1), np.int32)
        context = weights["context"]
        for trial in part.trials().T:
            heard = [part.items.item(s, item)[1:] for s, item in enumerate(trial)]
            context = weights["context"] if task.reset else context
            for first in range(0, max(len(tokens) for tokens, _ in heard), self._segment()):
                stretch = _stretch(heard, first, self._segment() + 1)  # its last token opens the next one too
                trace = self.trace(weights | {"context": context}, task, stretch, carry=True)
                if fit:
                    fit.begin(trace, stretch, once, 0, np.zeros(task.subjects, bool), 1)
                    fit.advance(0, 1)
                taken = np.minimum(stretch.starts[:, 1], self._segment())
                after = trace.states[everyone, trace.nodes[everyone, np.maximum(taken - 1, 0)]]
                context = memory.copy(np.where(taken[:, None] > 0, after, context))
        return weights["context"] if task.reset else context


def _stretch(heard: list[tuple[NDArray, NDArray]], first: int, size: int) -> Items:
    """One item for each subject: up to `size` of its tokens, with their marks. It may be empty."""
    items = Items(
        tokens=np.zeros((len(heard), size), np.int32),
        starts=np.zeros((len(heard), 2), np.int32),
        marked=np.zeros((len(heard), size), bool),
        streams=np.ones((len(heard), 1), bool),
    )
    for s, (tokens, marked) in enumerate(heard):
        length = items.starts[s, 1] = len(tokens[first : first + size])
        items.tokens[s, :length] = tokens[first : first + size]
        items.marked[s, 1:length] = marked[first + 1 : first + size]
    return items


def _in_order(part: Part) -> tuple[Items, NDArray[np.int32]]:
    order = np.tile(np.arange(part.order.shape[1], dtype=np.int32), (len(part.order), 1))
    return part.items.take(part.order), order
