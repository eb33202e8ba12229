"""What the LSTM, the GRU and the Transformer share: Adam, and windows that can hold a batch of items."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aglab.common.settings import Count, NonNegative
from aglab.kernels.simd import memory
from aglab.kernels.windows import Cutting, Trials
from aglab.learners.lessons import Lesson, Load, Part, Random, Task
from aglab.learners.networks.network import ENDLESS, STREAM_WINDOW, Network, Units, uniform
from aglab.learners.weights import Weights, beyond, group_of

Shapes = dict[str, tuple[int, ...]]
MOMENTS = ("mu", "nu")  # Adam's m and v for the weights "name" are stored as "name/mu" and "name/nu"


class Batched(Network):
    """The loss is summed over a window of steps, and there is one update for each window.

    Matrices are stored as receiving x sending units. The inputs and the outputs are padded to whole vectors.
    """

    units: Units = 32
    """Hidden units."""
    learning_rate: NonNegative = 0.01
    """The size of a step."""
    optimizer: Literal["adam", "sgd"] = "adam"
    """Adam with its usual constants, or plain gradient descent."""
    batch: Count = 1
    """Consecutive items that share a window. With `reset = false`, gradients cross from one to the next."""
    backprop_steps: Count | None = None
    """Steps in a window. Default: the whole batch, or 8 steps if it holds a stream."""

    @abstractmethod
    def hidden_shapes(self, inputs: int) -> Shapes:
        """One subject's weights below the outputs."""

    @abstractmethod
    def state_size(self) -> int:
        """The numbers that are carried from one step to the next."""

    def shapes(self, task: Task) -> Shapes:
        breadth = memory.padded(task.outputs)
        output = {"output.weight": (breadth, self.units), "output.bias": (breadth,)}
        return self.hidden_shapes(memory.padded(task.inputs)) | output

    def start(self, task: Task, random: Random) -> Weights:
        """Weights are uniform within 1 / sqrt(units), and a Transformer's preferences for distances within 1."""
        weights = {
            name: uniform(random, name, 1.0 if name.endswith("distance") else self.units**-0.5, shape, shape)
            for name, shape in self.shapes(task).items()
        }
        if self.optimizer == "adam":
            weights |= {f"{name}/{moment}": np.zeros_like(weights[name]) for name in weights for moment in MOMENTS}
            weights |= {f"{group}.updates": np.zeros(task.subjects, np.int32) for group in self.groups}
        return weights | {"context": np.zeros((task.subjects, self.state_size()), np.float32)}

    def diverged(self, weights: Weights, subjects: int) -> NDArray[np.bool_]:
        """Adam's moments and a carried state may be huge beside sound weights, and need only be finite."""
        learned = {name: array for name, array in weights.items() if "/" not in name and name != "context"}
        return super().diverged(learned, subjects) | beyond(weights.values(), np.inf, subjects)

    def cutting(self) -> Cutting:
        item_window = self.backprop_steps or ENDLESS
        return Cutting(min(self.batch, ENDLESS), item_window, self.backprop_steps or STREAM_WINDOW, last_apart=False)

    def whole_batches(self, lesson: Lesson, task: Task) -> Iterator[tuple[Part, Trials]]:
        """Each part, with the trials to learn now. A batch that a part leaves open waits for the next part."""
        for part in lesson:
            if part.start == 0:
                done = 0
            ends_list = part.stop == part.order.shape[1] * part.epochs
            stop = part.stop if ends_list else part.stop // self.batch * self.batch
            yield part, Trials(part.order, done, stop, task.reset)
            done = stop

    def longest_windows(self, part: Part, task: Task) -> NDArray[np.int64]:
        """For each subject, the most steps that a window of the part's list can have."""
        items = part.items
        steps = np.diff(items.starts).astype(np.int64) - task.reset
        batch = min(self.batch, part.order.shape[1] * part.epochs)
        if self.backprop_steps:
            return np.minimum(batch * steps.max(axis=1), self.backprop_steps)
        whole = batch * np.where(items.streams, 0, steps).max(axis=1)
        return np.maximum(whole, STREAM_WINDOW * items.streams.any(axis=1))

    def longest_window(self, load: Load) -> int:
        """The same, estimated before the run."""
        longest = max(load.longest, load.longest_stream if self.backprop_steps else STREAM_WINDOW)
        steps = min(self.batch, load.listed) * longest
        return min(steps, self.backprop_steps or steps)

    def refusal_online(self, only_streams: bool) -> str | None:
        """The outputs are those of the training windows, so each window must be a whole item or part of a stream."""
        if self.batch > 1:
            return f"batch = {self.batch}"
        if self.backprop_steps and not only_streams:
            return f"backprop_steps = {self.backprop_steps} beside items that are no streams"
        return None

    def readout_weights(self, weights: Weights) -> NDArray[np.float32]:
        return memory.copy(weights["output.weight"].transpose(0, 2, 1))

    def maps(self, weights: Weights, task: Task) -> Weights:
        matrices = {}
        for name, array in weights.items():
            if name.endswith(("weight", "_ih", "_hh")):
                inputs = task.inputs if group_of(name) == "input" else None
                outputs = task.outputs if group_of(name) == "output" else None
                matrices[name] = np.swapaxes(array[:, :outputs, :inputs], 1, 2)
        return matrices

    def bias_maps(self, weights: Weights, task: Task) -> Weights:
        found = {name: weights[name] for name in self.shapes(task) if name.endswith(("bias", "bias_n", "distance"))}
        return found | {"output.bias": found["output.bias"][:, : task.outputs]}
