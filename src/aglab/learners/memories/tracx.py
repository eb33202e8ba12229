"""TRACX, the recursive autoencoder of French, Addyman & Mareschal (2011).

It follows run_TRACX.m in the authors' code, github.com/InfantLab/TRACX-matlab.
"""

from collections.abc import Iterator
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aglab.common.settings import NonNegative
from aglab.errors import InputError
from aglab.kernels import tracx
from aglab.kernels.simd import memory
from aglab.learners.counting.counting import row_of
from aglab.learners.lessons import Items, Lesson, Load, Random, Task
from aglab.learners.memories.listener import OnlineListener, ZeroToOne
from aglab.learners.networks.network import uniform
from aglab.learners.weights import Weights
from aglab.stimuli.tokens import START

_WEIGHT_RANGE = 0.5  # weights and biases start within plus and minus this


class TRACX(OnlineListener):
    """An autoencoder of pairs, which takes a pair that it reproduces well as one chunk.

    Vectors are rows. A token's code and the hidden state h have equally many units, so either fits on the left:

        x = [left, the token's code]
        h = tanh(x W_input + b)
        y = tanh(h W_output + c)
        error = max |x - y|

    If the error after learning is under `criterion`, the next left is h. Otherwise it is this token's code.
    Learning is backpropagation, with 0.1 added to the slope of tanh:

        d_y = (x - y) (1.1 - y^2)            W_output += learning_rate h' d_y
        d_h = (d_y W_output') (1.1 - h^2)    W_input += learning_rate x' d_h
    """

    groups = ("input", "output")
    takes_features = True

    learning_rate: NonNegative = 0.04
    """The size of a step of backpropagation."""
    criterion: NonNegative = 0.4
    """The error under which a pair is a chunk. Errors lie between 0 and 2."""
    reinforcement: ZeroToOne = 0.25
    """The chance of learning from a pair whose left is a chunk. Any other pair is always learned."""
    presentations: Annotated[int, Field(ge=1, le=100, strict=True)] = 6
    """How often an item is gone through on each trial. A stream is gone through once."""
    reading: Literal["whole", "parsed"] = "whole"
    """Whether a test joins all of an item's tokens into one chunk, or heeds `criterion`, as it does in a stream."""

    def check(self, task: Task, selective: bool) -> None:
        super().check(task, selective)
        if not task.localist and np.abs(task.codes).max() > 1:
            raise InputError("TRACX reproduces features with tanh units. Scale the features to lie between -1 and 1.")

    def start(self, task: Task, random: Random) -> Weights:
        units = task.inputs
        width = memory.padded(units)
        return {
            "input": uniform(random, "input", _WEIGHT_RANGE, (2, units, units), (2, width, width)),
            "input.bias": uniform(random, "input.bias", _WEIGHT_RANGE, (units,), (width,)),
            "output": uniform(random, "output", _WEIGHT_RANGE, (units, 2, units), (width, 2, width)),
            "output.bias": uniform(random, "output.bias", _WEIGHT_RANGE, (2, units), (2, width)),
        }

    def learn(self, weights: Weights, task: Task, lesson: Lesson, online: bool) -> Iterator[tuple[Weights, NDArray]]:
        generators = lesson.random("reinforcement")
        rule = self._rule(task, lesson.frozen)
        activity = _activity(task)
        for part in lesson:
            items = part.items.take(part.trials())
            errors = np.zeros(items.tokens.shape, np.float32)
            for s, generator in enumerate(generators):
                draws = generator.random((items.starts[s, -1], self.presentations), np.float32)
                tracx.learn(errors[s], _network(weights, task, s), activity, rule, items.for_kernels, s, draws, online)
            yield weights, errors[items.marked]

    def score(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        rule = self._rule(task, frozenset(self.groups))
        activity = _activity(task)
        errors = np.zeros(items.tokens.shape, np.float32)
        for s in range(task.subjects):
            tracx.score(errors[s], _network(weights, task, s), activity, rule, items.for_kernels, s)
        yield errors[items.marked]

    def _rule(self, task: Task, frozen: frozenset[str]) -> tracx.Rule:
        return tracx.Rule(
            criterion=self.criterion,
            reinforcement=self.reinforcement,
            input_rate=0.0 if "input" in frozen else self.learning_rate,
            output_rate=0.0 if "output" in frozen else self.learning_rate,
            presentations=self.presentations,
            reads_whole=self.reading == "whole",
            start=row_of(START, task),
        )

    def grow(self, weights: Weights, before: Task, task: Task, random: Random) -> Weights:
        """A new unit would be -1 in the code of every known token, and so would upset all that was learned."""
        if task.inputs != before.inputs:
            raise InputError(
                "TRACX cannot take in new tokens. List them under 'vocabulary' when the cohort is first trained."
            )
        return weights

    def maps(self, weights: Weights, task: Task) -> Weights:
        units = task.inputs
        return {
            "input": weights["input"][:, :, :units, :units].reshape(-1, 2 * units, units),
            "output": weights["output"][:, :units, :, :units].reshape(-1, units, 2 * units),
        }

    def bias_maps(self, weights: Weights, task: Task) -> Weights:
        units = task.inputs
        return {
            "input.bias": weights["input.bias"][:, :units],
            "output.bias": weights["output.bias"][:, :, :units].reshape(-1, 2 * units),
        }

    def footprint(self, task: Task, tokens: int) -> int:
        return super().footprint(task, tokens) + _numbers(task)

    def memory(self, task: Task, load: Load) -> float:
        return 4.0 * (_numbers(task) + self.presentations * load.longest_stream)

    def effort(self, task: Task) -> float:
        return 300 + 5 * self.presentations * task.inputs**2


def _numbers(task: Task) -> int:
    """In three copies of one subject's weights."""
    return 3 * 4 * memory.padded(task.inputs) ** 2


def _network(weights: Weights, task: Task, s: int) -> tracx.Network:
    """Views of one subject's weights. A localist code is +1 at the token's own unit and -1 at the others."""
    width = memory.padded(task.inputs)
    codes = memory.zeros(task.tokens, width)
    codes[:, : task.inputs] = 2 * task.codes[s] - 1 if task.localist else task.codes[s]
    return tracx.Network(
        codes=codes,
        input=weights["input"][s],
        input_bias=weights["input.bias"][s],
        output=weights["output"][s].reshape(width, 2 * width),
        output_bias=weights["output.bias"][s].reshape(2 * width),
        units=task.inputs,
    )


def _activity(task: Task) -> tracx.Activity:
    width = memory.padded(task.inputs)
    return tracx.Activity(
        pair=memory.zeros(2, width),
        hidden=memory.zeros(width),
        output=memory.zeros(2 * width),
        hidden_delta=memory.zeros(width),
        output_delta=memory.zeros(2 * width),
    )
