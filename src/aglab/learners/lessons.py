"""What a learner is given: the task, items, and the parts of a lesson. Everything is for a whole cohort."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Weights = dict[str, NDArray]
"""All that a cohort has learned, as named arrays of numbers whose first axis is the subject.

A name's part before any dot is its group, such as "input", "recurrent" or "output". Phases can freeze and
reinitialize the groups that a learner lists in `groups`.
"""
Random = Callable[[str], list[np.random.Generator]]
"""For a named purpose, one random stream for each subject."""


@dataclass(frozen=True)
class Task:
    """How the cohort's tokens are coded. A token is a row number in these tables."""

    padded_codes: NDArray[np.float32]  # subjects x tokens x inputs, with zeros up to whole vectors
    padded_targets: NDArray[np.float32]
    inputs: int
    outputs: int
    output: str  # softmax, tanh, logistic or linear
    softmax_groups: NDArray[np.float32]  # rows of ones that mark the outputs that share a softmax
    runs: NDArray[np.int32]  # tokens x stretches: where each stretch of a token's non-zero inputs starts
    run: int  # the length of those stretches
    localist: bool
    reset: bool  # whether the state is cleared before each item

    @property
    def subjects(self) -> int:
        return self.padded_codes.shape[0]

    @property
    def tokens(self) -> int:
        return self.padded_codes.shape[1]

    @property
    def codes(self) -> NDArray[np.float32]:
        """Subjects x tokens x inputs."""
        return self.padded_codes[:, :, : self.inputs]

    @property
    def targets(self) -> NDArray[np.float32]:
        """Subjects x tokens x outputs."""
        return self.padded_targets[:, :, : self.outputs]


@dataclass(frozen=True)
class Load:
    """How much one subject meets in an experiment."""

    trials: int
    heard: float  # tokens in those trials, roughly
    listed: int  # the most trials in one list, over all its epochs
    held: int  # the most tokens of a training list whose states differ
    scored: int  # the most tokens that are scored at once
    longest: int  # the tokens of the longest trained item that is no stream
    longest_stream: int


@dataclass(frozen=True)
class Items:
    """Equally many items for each subject. Item i of subject s is tokens[s, starts[s, i] : starts[s, i + 1]]."""

    tokens: NDArray[np.int32]
    starts: NDArray[np.int32]
    marked: NDArray[np.bool_]  # like `tokens`: those to be predicted; never an item's first
    streams: NDArray[np.bool_]  # subjects x items: which are unbroken streams

    def __iter__(self) -> Iterator[tuple[int, NDArray[np.int32], NDArray[np.bool_]]]:
        """Subject, tokens and marks of every item, subject by subject."""
        for subject in range(len(self.starts)):
            for item in range(self.starts.shape[1] - 1):
                yield self.item(subject, item)

    def item(self, subject: int, item: int) -> tuple[int, NDArray[np.int32], NDArray[np.bool_]]:
        span = slice(*self.starts[subject, item : item + 2])
        return subject, self.tokens[subject, span], self.marked[subject, span]

    @cached_property
    def targets(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The subject and the place of every marked token."""
        subjects, places = np.nonzero(self.marked)
        return subjects.astype(np.int32), places.astype(np.int32)

    @cached_property
    def real(self) -> NDArray[np.bool_]:
        """Like `tokens`: which are tokens, and not the filling after a subject's last item."""
        return np.arange(self.tokens.shape[1]) < self.starts[:, -1:]

    @cached_property
    def numbers(self) -> NDArray[np.int64]:
        """Like `tokens`: the number of each token's item, counted on from one subject to the next."""
        lengths = np.diff(self.starts).ravel()
        numbers = np.zeros(self.tokens.shape, np.int64)
        numbers[self.real] = np.arange(len(lengths)).repeat(lengths)
        return numbers

    def present(self, tokens: int) -> NDArray[np.bool_]:
        """Subjects x tokens: whether a token occurs in the items."""
        found = np.zeros((len(self.tokens), tokens + 1), bool)
        found[np.arange(len(found))[:, None], np.where(self.real, self.tokens, tokens)] = True
        return found[:, :tokens]

    def take(self, order: NDArray[np.int32]) -> "Items":
        """The items in a given order (subjects x trials), repeats included."""
        first = np.take_along_axis(self.starts, order, axis=1)
        lengths = np.take_along_axis(self.starts, order + 1, axis=1) - first
        starts = np.zeros((len(order), order.shape[1] + 1), np.int32)
        np.cumsum(lengths, axis=1, out=starts[:, 1:])
        tokens = np.zeros((len(order), starts[:, -1].max()), np.int32)
        marked = np.zeros(tokens.shape, bool)
        for s, size in enumerate(starts[:, -1]):
            places = np.repeat(first[s] - starts[s, :-1], lengths[s]) + np.arange(size)
            tokens[s, :size], marked[s, :size] = self.tokens[s, places], self.marked[s, places]
        return Items(tokens, starts, marked, np.take_along_axis(self.streams, order, axis=1))


@dataclass(frozen=True)
class Part:
    """Trials `start` to `stop` of a list that is heard `epochs` times. A new list has start == 0."""

    items: Items
    order: NDArray[np.int32]  # subjects x trials in one epoch: numbers of items
    epochs: int
    start: int
    stop: int

    def __iter__(self) -> Iterator[tuple[int, NDArray[np.int32], NDArray[np.bool_]]]:
        """Subject, tokens and marks of every trial, subject by subject."""
        for subject, order in enumerate(self.trials()):
            for item in order:
                yield self.items.item(subject, item)

    def trials(self) -> NDArray[np.int32]:
        """Subjects x trials of this part: numbers of items."""
        return np.ascontiguousarray(self.order[:, np.arange(self.start, self.stop) % self.order.shape[1]])


@dataclass(frozen=True)
class Lesson:
    """One training phase, cut into parts. Where the cuts fall must not change what is learned."""

    parts: Iterator[Part]
    frozen: frozenset[str]  # groups of weights that must not change
    random: Random

    def __iter__(self) -> Iterator[Part]:
        return self.parts


def stack(subjects: Sequence[Weights]) -> Weights:
    """One cohort from single subjects' arrays. Shorter ones are padded with zeros along their first axis."""
    cohort = {}
    for name, sample in subjects[0].items():
        longest = max((each[name].shape for each in subjects), default=())
        cohort[name] = np.zeros((len(subjects), *longest), sample.dtype)
        for s, each in enumerate(subjects):
            cohort[name][s, ...][tuple(map(slice, each[name].shape))] = each[name]
    return cohort
