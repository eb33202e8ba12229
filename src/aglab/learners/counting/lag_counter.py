"""A deliberately shallow learner, which a model of people should be able to beat."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from aglab.learners.counting.counting import Counting, marked_places
from aglab.learners.lessons import Items, Lesson, Random, Task
from aglab.learners.weights import Weights

_LAGS = (1, 2)


class LagCounter(Counting):
    """Counts which token comes one and two steps after each token, and how often it is the same one again.

        strength(w) = sum over lags of  P(w | the token at that lag) + copying * P(repeat at that lag) * [w is it]

    The first probability has one added to every count. The output is the strengths divided by their sum.
    """

    copying: bool = True
    """Whether repetition is counted."""

    def start(self, task: Task, random: Random) -> Weights:
        return {"output.counts": np.zeros((task.subjects, len(_LAGS), task.tokens, task.tokens))}

    def train(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
        for part in lesson:
            if lesson.frozen:
                yield weights
                continue
            for s, trials in enumerate(part.trials()):
                tokens = part.items.tokens[s]
                places, before = marked_places(part.items, s)
                times = np.bincount(trials, minlength=part.items.count).repeat(part.items.marks[s])
                for counts, lag in zip(weights["output.counts"][s], _LAGS):
                    reached = places[before >= lag]
                    np.add.at(counts, (tokens[reached - lag], tokens[reached]), times[before >= lag])
            yield weights

    def predict(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        for s in range(task.subjects):
            places, before = marked_places(items, s)
            strengths = np.zeros((len(places), task.tokens))
            for counts, lag in zip(weights["output.counts"][s], _LAGS):
                rows = np.flatnonzero(before >= lag)
                earlier = items.tokens[s, places[rows] - lag]
                smoothed = counts[earlier] + 1
                strengths[rows] += smoothed / smoothed.sum(axis=1, keepdims=True)
                strengths[rows, earlier] += self.copying * np.trace(counts) / (counts.sum() + 1)
            yield strengths / strengths.sum(axis=1, keepdims=True)
