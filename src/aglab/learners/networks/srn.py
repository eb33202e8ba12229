"""The simple recurrent network."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aglab.common.settings import Count, Fraction, NonNegative
from aglab.kernels import srn
from aglab.kernels.simd import memory
from aglab.kernels.units import FUNCTIONS
from aglab.learners.base import STREAM_WINDOW, Units
from aglab.learners.lessons import Lesson, Load, Random, Task, Weights
from aglab.learners.networks.recurrent import Recurrent, dropout_clocks, uniform

_PARAMETERS = ("input", "recurrent", "output", "recurrent.bias", "output.bias")  # in the kernel's order
_PLASTIC = {"input": srn.INPUT, "recurrent": srn.RECURRENT, "output": srn.OUTPUT}
_DEFER_FROM = 64  # units; below this, updating at once is quicker
_HEAVIEST = 32  # a whole item weighs at most this many steps: a longer sum of gradients would overshoot
_ENDLESS = 2**31


class SRN(Recurrent):
    """Elman's simple recurrent network, trained by backpropagation through time.

        h(t) = f(x(t) W_input + h(t-1) W_recurrent + b)        y(t) = g(h(t) W_output + c)

    The loss is summed over a window of steps. After each window: v = momentum * v - learning_rate * gradient,
    and W += v.
    """

    groups = ("input", "recurrent", "output")

    units: Units = 25
    """Hidden units."""
    learning_rate: NonNegative = 0.05
    """The size of a gradient step."""
    momentum: Fraction = 0.0
    """The share of the previous step that is added to the next."""
    activation: Literal["logistic", "tanh"] = "logistic"
    """The hidden units' function."""
    weight_range: NonNegative = 0.5
    """Weights and biases start uniformly within plus and minus this."""
    backprop_steps: Count | None = None
    """Steps in a window; 1 is Elman's rule. Default: the whole item, or 8 steps in a stream."""

    def dynamics(self) -> tuple[str, float]:
        return self.activation, 1.0

    def readout_weights(self, weights: Weights) -> NDArray[np.float32]:
        return memory.copy(weights["output"].transpose(0, 2, 1))

    def memory(self, task: Task, load: Load) -> float:
        window = (
            min(self.backprop_steps, max(load.longest, load.longest_stream)) if self.backprop_steps else load.longest
        )
        return super().memory(task, load) + 4.0 * window * (4 * self.units + task.outputs)

    def start(self, task: Task, random: Random) -> Weights:
        n, width, breadth = self.units, memory.padded(self.units), memory.padded(task.outputs)
        shapes = [(task.inputs, n), (n, n), (task.outputs, n), (n,), (task.outputs,)]
        padded = [(task.inputs, width), (width, width), (breadth, width), (width,), (breadth,)]
        weights = {
            name: uniform(random, name, self.weight_range, shape, room)
            for name, shape, room in zip(_PARAMETERS, shapes, padded)
        }
        if self.momentum:
            weights |= {f"{name}.velocity": np.zeros_like(weights[name]) for name in _PARAMETERS}
        return weights | {"context": memory.zeros(task.subjects, width)}

    def train(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
        subjects, width, breadth = task.subjects, memory.padded(self.units), memory.padded(task.outputs)
        offsets = np.cumsum([0, *(weights[name][0].size for name in _PARAMETERS)], dtype=np.int32)
        parameters, velocity = (
            memory.empty(subjects, offsets[-1]),
            memory.zeros(subjects if self.momentum else 0, offsets[-1]),
        )
        spans = {name: slice(*offsets[i : i + 2]) for i, name in enumerate(_PARAMETERS)}
        for name, span in spans.items():
            parameters[:, span] = weights[name].reshape(subjects, -1)
            if self.momentum and name.partition(".")[0] not in lesson.frozen:
                velocity[:, span] = weights[f"{name}.velocity"].reshape(subjects, -1)
        held, n_held = memory.zeros(subjects, 2 * srn.HELD, width), np.zeros(subjects, np.int32)
        live = memory.zeros(1, width)
        live[0, : self.units] = 1
        whole = self.backprop_steps or _ENDLESS  # the window in an item
        window = self.backprop_steps or STREAM_WINDOW  # and in a stream
        heaviest = _ENDLESS if self.backprop_steps else _HEAVIEST
        plastic = sum(bit for group, bit in _PLASTIC.items() if group not in lesson.frozen)
        clocks = dropout_clocks(lesson.random, self.dropout, subjects)
        defer = self.units >= _DEFER_FROM and not self.momentum and window <= STREAM_WINDOW
        for part in lesson:
            items = part.items
            if part.start == 0:
                rows = int(np.minimum(np.diff(items.starts), np.where(items.streams, window, whole)).max()) + 2
                work, errors = memory.zeros(4, rows, width), memory.zeros(rows, breadth)
            srn.train(
                parameters, velocity, offsets, weights["context"], held, n_held, clocks, work, errors, live,
                self.units, task.outputs, FUNCTIONS.index(self.activation), FUNCTIONS.index(task.output),
                task.softmax_groups, task.padded_codes, task.padded_targets, task.runs, task.run, items.tokens,
                items.starts, items.marked, items.streams, part.order, part.start, part.stop, task.reset, whole,
                window, heaviest, self.learning_rate, self.momentum, self.dropout, plastic, defer,
            )  # fmt: skip
            shown = parameters
            if n_held.any():  # on a copy, so that a checkpoint does not move the moment at which they are applied
                shown = memory.copy(parameters)
                srn.apply_held(shown, offsets, held, n_held, self.units)
            for name, span in spans.items():
                weights[name].reshape(subjects, -1)[:] = shown[:, span]
                if self.momentum and name.partition(".")[0] not in lesson.frozen:
                    weights[f"{name}.velocity"].reshape(subjects, -1)[:] = velocity[:, span]
            yield weights
