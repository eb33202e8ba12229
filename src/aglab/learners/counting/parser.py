"""PARSER, the chunking model of Perruchet & Vinter (1998)."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from aglab.common.settings import Count, NonNegative, Positive
from aglab.errors import InputError
from aglab.kernels import chunking
from aglab.learners.counting.counting import Counting, marked_places
from aglab.learners.lessons import Items, Lesson, Random, Task, Weights

_CHUNKS, _LONGEST = 1000, 24  # the lexicon's room, and the tokens in a chunk


class Parser(Counting):
    """Chunks grow by being perceived together, and fade by decay and interference.

    PARSER itself predicts nothing. Here a token is expected in proportion to `smoothing` plus the weights of
    the chunks that begin with the last tokens heard and go on with it.
    """

    span: Count = 3
    """A percept takes in from 1 to this many units, at random."""
    threshold: Positive = 1.0
    """The weight at which a chunk is perceived as one unit. A new chunk weighs 1."""
    gain: NonNegative = 0.5
    """What a known chunk gains when it is perceived."""
    decay: NonNegative = 0.05
    """What every chunk loses with each percept."""
    interference: NonNegative = 0.005
    """What a chunk also loses when a percept shares a token with it."""
    smoothing: Positive = 1.0
    """The weight of every token in a prediction."""

    def check(self, task: Task, selective: bool) -> None:
        super().check(task, selective)
        if selective:
            raise InputError("parser perceives whole items and cannot train on some positions. Remove 'learn'.")

    def start(self, task: Task, random: Random) -> Weights:
        return {
            "output.chunks": np.zeros((task.subjects, _CHUNKS, 1 + _LONGEST), np.int32),
            "output.weights": np.zeros((task.subjects, _CHUNKS), np.float32),
        }

    def train(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
        streams, bounds = lesson.random("percepts"), np.zeros(_LONGEST + 2, np.int32)
        for part in lesson:
            heard = part.items.take(part.trials())
            for s, stream in enumerate(streams if not lesson.frozen else ()):
                spans = (1 + stream.random(heard.starts[s, -1]) * min(self.span, _LONGEST)).astype(np.int32)
                chunking.parse(
                    weights["output.chunks"][s], weights["output.weights"][s], bounds, heard.tokens[s], heard.starts[s],
                    spans, self.threshold, self.gain, self.decay, self.interference,
                )  # fmt: skip
            yield weights

    def predict(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        for s, (chunks, strengths) in enumerate(zip(weights["output.chunks"], weights["output.weights"])):
            places, heard = marked_places(items, s)
            live = strengths[: np.count_nonzero(strengths)]
            for rows in self.pieces(task, len(places)):
                out = np.full((len(places[rows]), task.tokens), self.smoothing, np.float32)
                chunking.continuations(out, chunks, live, items.tokens[s], places[rows], heard[rows])
                yield out / out.sum(axis=1, keepdims=True)
