"""The simple recurrent network."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aglab.common.settings import Count, Fraction, NonNegative
from aglab.kernels import output_layer, srn, windows
from aglab.kernels.simd import memory
from aglab.kernels.units import FUNCTIONS
from aglab.learners.lessons import Items, Lesson, Load, Random, Task, record_for
from aglab.learners.networks.network import ENDLESS, STREAM_WINDOW, Units, dropout_clocks, uniform
from aglab.learners.networks.recurrent import Recurrent
from aglab.learners.weights import Weights, group_of

_PARAMETERS = ("input", "recurrent", "output", "recurrent.bias", "output.bias")  # in the kernel's order
_DEFER_FROM = 64  # units; below this, updating at once is quicker
_HEAVIEST = 32  # a whole item weighs at most this many steps: a longer sum of gradients would overshoot


class SRN(Recurrent):
    """Elman's simple recurrent network, trained by backpropagation through time.

        h(t) = f(x(t) W_input + h(t-1) W_recurrent + b)        y(t) = g(h(t) W_output + c)

    The loss is summed over a window of steps. After each window: v = momentum * v - learning_rate * gradient,
    and W += v. kernels/srn.py derives the gradient.
    """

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
        window = load.longest
        if self.backprop_steps:
            window = min(self.backprop_steps, max(load.longest, load.longest_stream))
        return super().memory(task, load) + 4.0 * window * (4 * self.units + task.outputs)

    def start(self, task: Task, random: Random) -> Weights:
        n = self.units
        width = memory.padded(n)
        breadth = memory.padded(task.outputs)
        shapes = {  # and the same with padding
            "input": ((task.inputs, n), (task.inputs, width)),
            "recurrent": ((n, n), (width, width)),
            "output": ((task.outputs, n), (breadth, width)),
            "recurrent.bias": ((n,), (width,)),
            "output.bias": ((task.outputs,), (breadth,)),
        }
        weights = {name: uniform(random, name, self.weight_range, *shapes[name]) for name in _PARAMETERS}
        if self.momentum:
            weights |= {f"{name}.velocity": np.zeros_like(weights[name]) for name in _PARAMETERS}
        return weights | {"context": memory.zeros(task.subjects, width)}

    def bias_maps(self, weights: Weights, task: Task) -> Weights:
        sizes = {"recurrent.bias": self.units, "output.bias": task.outputs}
        return {name: weights[name][:, :size] for name, size in sizes.items()}

    def learn(self, weights: Weights, task: Task, lesson: Lesson, online: bool) -> Iterator[tuple[Weights, NDArray]]:
        rule = self._rule(lesson.frozen)
        hidden = self._hidden()
        outputs = self.output_units(task)
        cutting = self._cutting()
        networks = self._networks(weights, task, lesson)
        coasting = [name for name in _PARAMETERS if self.momentum and group_of(name) not in lesson.frozen]
        parameters = _named(networks.parameters, networks.offsets, weights)
        velocities = _named(networks.velocity, networks.offsets, weights) if coasting else {}
        for name in coasting:
            velocities[name][:] = weights[f"{name}.velocity"]
        for part in lesson:
            if part.start == 0:
                scratch = self._scratch(task, part.items, cutting)
            trials = windows.Trials(part.order, part.start, part.stop, task.reset)
            record = record_for(part, task, online)
            items = part.items.for_kernels
            srn.train(networks, hidden, outputs, task.for_kernels, items, trials, cutting, rule, scratch, record)

            shown = parameters
            if rule.defer:  # on a copy, so that a checkpoint does not move the moment at which updates are applied
                copy = networks._replace(parameters=memory.copy(networks.parameters))
                srn.apply_held(copy, self.units)
                shown = _named(copy.parameters, networks.offsets, weights)
            for name, array in shown.items():
                weights[name][:] = array
            for name in coasting:
                weights[f"{name}.velocity"][:] = velocities[name]
            yield weights, record.outputs[:, : task.outputs]

    def _rule(self, frozen: frozenset[str]) -> srn.Rule:
        return srn.Rule(
            rate=self.learning_rate,
            momentum=self.momentum,
            heaviest=ENDLESS if self.backprop_steps else _HEAVIEST,
            learns_input="input" not in frozen,
            learns_recurrent="recurrent" not in frozen,
            learns_output="output" not in frozen,
            defer=self.units >= _DEFER_FROM and not self.momentum and self._cutting().stream_window <= STREAM_WINDOW,
        )

    def _cutting(self) -> windows.Cutting:
        steps = self.backprop_steps
        return windows.Cutting(
            batch=1, item_window=steps or ENDLESS, stream_window=steps or STREAM_WINDOW, last_apart=True
        )

    def _hidden(self) -> srn.Hidden:
        live = memory.zeros(1, memory.padded(self.units))
        live[0, : self.units] = 1
        return srn.Hidden(self.units, FUNCTIONS.index(self.activation), live)

    def _networks(self, weights: Weights, task: Task, lesson: Lesson) -> srn.Networks:
        """Each subject's parameters in one row, at no velocity."""
        offsets = np.cumsum([0, *(weights[name][0].size for name in _PARAMETERS)], dtype=np.int32)
        parameters = memory.empty(task.subjects, offsets[-1])
        for name, array in _named(parameters, offsets, weights).items():
            array[:] = weights[name]
        return srn.Networks(
            parameters=parameters,
            velocity=memory.zeros(task.subjects if self.momentum else 0, offsets[-1]),
            offsets=offsets,
            context=weights["context"],
            held=memory.zeros(task.subjects, 2 * srn.HELD, memory.padded(self.units)),
            n_held=np.zeros(task.subjects, np.int64),
            clocks=dropout_clocks(lesson.random, self.dropout, task.subjects),
        )

    def _scratch(self, task: Task, items: Items, cutting: windows.Cutting) -> srn.Scratch:
        sizes = np.where(items.streams, cutting.stream_window, cutting.item_window)
        rows = int(np.minimum(np.diff(items.starts), sizes).max()) + 1
        return srn.Scratch(
            window=np.empty((windows.ROWS, rows), np.int32),
            units=memory.zeros(output_layer.SHEETS, rows, memory.padded(self.units)),
            outputs=memory.zeros(rows, memory.padded(task.outputs)),
        )


def _named(rows: NDArray, offsets: NDArray, like: Weights) -> Weights:
    """Views of the arrays that lie one after another in each subject's row."""
    spans = zip(_PARAMETERS, offsets.tolist(), offsets[1:].tolist())
    return {name: rows[:, start:stop].reshape(like[name].shape) for name, start, stop in spans}
