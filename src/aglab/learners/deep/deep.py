"""The settings of the learners that run on JAX. JAX is imported only when one of them runs."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import model_validator

from aglab.common.settings import Count, NonNegative
from aglab.errors import InputError
from aglab.learners.lessons import Items, Lesson, Load, Random, Task
from aglab.learners.networks.network import STREAM_WINDOW, Network, Units
from aglab.learners.weights import Weights, group_of


class Deep(Network):
    """A recurrent cell and a layer of outputs, trained by backpropagation through time.

    The loss is summed over a window of steps, and there is one update for each window.
    """

    team = 8  # a processor computes so many side by side

    units: Units = 32
    """Hidden units."""
    learning_rate: NonNegative = 0.01
    """The size of a step."""
    optimizer: Literal["adam", "sgd"] = "adam"
    """Adam with Optax's defaults, or plain gradient descent."""
    batch: Count = 1
    """Consecutive items that share a window. With `reset = false`, gradients cross from one to the next."""
    backprop_steps: Count | None = None
    """Steps in a window. Default: the whole batch, or 8 steps if it holds a stream."""

    @model_validator(mode="after")
    def _installed(self) -> Self:
        if not all(find_spec(name) for name in ("jax", "equinox", "optax")):
            raise InputError(f'{type(self).__name__} needs JAX. In aglab\'s folder, run: pip install ".[deep]"')
        return self

    @abstractmethod
    def cell(self, inputs: int, key: Any) -> Any:
        """One subject's cell (see compiled.py)."""

    def effort(self, task: Task) -> float:
        return 5_000 + 10 * self.units**2

    def memory(self, task: Task, load: Load) -> float:
        """A whole team is computed, however few subjects there are. The factors were measured."""
        longest = max(load.longest, load.longest_stream if self.backprop_steps else STREAM_WINDOW)
        window = min(self.backprop_steps or math.inf, min(self.batch, load.listed) * longest)
        weights = self.units * (task.inputs + task.outputs) + self.core_size()
        a_step = 12 * self.state_size() + 4 * (task.inputs + task.outputs)
        return 4.0 * (self.team * (9 * weights + window * a_step) + load.scored * self.units)

    def core_size(self) -> int:
        """About how many weights lie between the inputs and the outputs."""
        return 4 * self.units**2

    def state_size(self) -> int:
        return self.units

    def start(self, task: Task, random: Random) -> Weights:
        from aglab.learners.deep import teams

        return teams.start(self, task, random)

    def learn(self, weights: Weights, task: Task, lesson: Lesson, online: bool) -> Iterator[tuple[Weights, NDArray]]:
        from aglab.learners.deep import teams

        return teams.learn(self, weights, task, lesson, online)

    def refusal_online(self, only_streams: bool) -> str | None:
        """The outputs are those of the training windows, so each window must be a whole item or part of a stream."""
        if self.batch > 1:
            return f"batch = {self.batch}"
        if self.backprop_steps and not only_streams:
            return f"backprop_steps = {self.backprop_steps} beside items that are no streams"
        return None

    def predict(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        from aglab.learners.deep import teams

        states = self.states(weights, task, items, carry)
        subjects, places = items.targets
        for s in range(task.subjects):
            hidden = states[s, places[subjects == s] - 1]
            for rows in self.pieces(task, len(hidden)):
                yield teams.outputs(weights, task, s, hidden[rows])

    def states(self, weights: Weights, task: Task, items: Items, carry: bool) -> NDArray:
        from aglab.learners.deep import teams

        return teams.states(self, weights, task, items, carry)

    def maps(self, weights: Weights, task: Task) -> Weights:
        matrices = {}
        for name, array in weights.items():
            if name.endswith(("weight", "_ih", "_hh")):
                inputs = task.inputs if group_of(name) == "input" else None
                outputs = task.outputs if group_of(name) == "output" else None
                matrices[name] = np.swapaxes(array[:, :outputs, :inputs], 1, 2)
        return matrices
