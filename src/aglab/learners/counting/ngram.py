"""Smoothed n-grams: transition probabilities."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aglab.common.settings import Positive
from aglab.learners.counting.counting import Counting, marked_places
from aglab.learners.lessons import Items, Lesson, Random, Task, Weights, stack


class NGram(Counting):
    """Counts of n-grams within items, smoothed toward shorter contexts.

        P(w | context) = (count(context, w) + smoothing * P(w | shorter context)) / (count(context) + smoothing)

    The shortest context is the empty one, and below it all tokens are equally likely.
    """

    order: Annotated[int, Field(ge=1, le=4, strict=True)] = 2
    """Tokens in an n-gram: 2 gives transition probabilities."""
    smoothing: Positive = 1.0
    """How many observations the shorter context is worth."""

    def start(self, task: Task, random: Random) -> Weights:
        return {name: np.zeros((task.subjects, 0), np.int64) for name in ("output.grams", "output.counts")}

    def _contexts(self, task: Task, items: Items, s: int) -> tuple[NDArray, list[NDArray]]:
        """A subject's marked places, and their contexts of each length as numbers; -1 where too short."""
        places, heard = marked_places(items, s)
        contexts = [np.zeros(len(places), np.int64)]
        for back in range(1, self.order):
            longer = contexts[-1] * (task.tokens + 1) + items.tokens[s, np.maximum(places - back, 0)] + 1
            contexts.append(np.where(heard >= back, longer, -1))
        return places, contexts

    def train(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
        for part in lesson:
            tables = []
            for s, trials in enumerate(part.trials() if not lesson.frozen else ()):
                places, contexts = self._contexts(task, part.items, s)
                owners = np.searchsorted(part.items.starts[s], places, "right") - 1
                times = np.bincount(trials, minlength=part.items.starts.shape[1])[owners]
                new = [context * task.tokens + part.items.tokens[s, places] for context in contexts]
                grams = np.concatenate([weights["output.grams"][s], *new])
                counts = np.concatenate([weights["output.counts"][s], *[times] * self.order])
                real = (grams >= 0) & (counts > 0)
                distinct, which = np.unique(grams[real], return_inverse=True)
                tables.append({"output.grams": distinct, "output.counts": np.bincount(which, counts[real]).astype(int)})
            weights = stack(tables) if tables else weights
            yield weights

    def predict(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        from scipy.sparse import csr_array

        size = task.tokens
        for s, (grams, counts) in enumerate(zip(weights["output.grams"], weights["output.counts"])):
            known, rows = np.unique(np.append(grams // size, np.iinfo(np.int64).max), return_inverse=True)
            table = csr_array((counts, (rows[:-1], grams % size)), (len(known), size))  # the last row is empty
            places, contexts = self._contexts(task, items, s)
            for piece in self.pieces(task, len(places)):
                chances: NDArray | float = 1 / size
                for context in (each[piece] for each in contexts):
                    found = np.searchsorted(known, context)
                    seen = table[np.where(known[found] == context, found, len(known) - 1)].toarray()
                    chances = (seen + self.smoothing * chances) / (seen.sum(axis=1, keepdims=True) + self.smoothing)
                yield np.asarray(chances)
