"""What a learner is given: the task, items, and the parts of a lesson. Everything is for a whole cohort."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from aglab.kernels.arguments import Coding, Record, Sequences
from aglab.kernels.simd import memory

Random = Callable[[str], list[np.random.Generator]]
"""For a named purpose, one generator of random numbers for each subject."""
Trial = tuple[int, NDArray[np.int32], NDArray[np.bool_]]
"""A subject's row, an item's tokens, and which of those are marked."""


@dataclass(frozen=True)
class Task:
    """How the cohort's tokens are coded. A token is a row number in these tables."""

    codes: NDArray[np.float32]  # subjects x tokens x inputs
    targets: NDArray[np.float32]  # subjects x tokens x outputs
    output: str  # softmax, tanh, logistic or linear
    localist: bool
    reset: bool  # whether the state is cleared before each item
    spell: Callable[[], NDArray[np.object_]] = field(repr=False)
    for_kernels: Coding = field(repr=False)  # the same tables, for aglab's compiled learners

    @property
    def subjects(self) -> int:
        return self.codes.shape[0]

    @property
    def tokens(self) -> int:
        return self.codes.shape[1]

    @property
    def inputs(self) -> int:
        return self.codes.shape[2]

    @property
    def outputs(self) -> int:
        return self.targets.shape[2]

    @cached_property
    def spellings(self) -> NDArray[np.object_]:
        """Subjects x tokens: each token as text. One that stands in for untrained tokens is "(unheard 1)" and so on."""
        return self.spell()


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
    online: int  # the tokens that are scored while they are learned
    shown: int  # the tokens at which every output is recorded


@dataclass(frozen=True)
class Items:
    """Equally many items for each subject. Item i of subject s is tokens[s, starts[s, i] : starts[s, i + 1]]."""

    tokens: NDArray[np.int32]
    starts: NDArray[np.int32]
    marked: NDArray[np.bool_]  # like `tokens`: those to be predicted; never an item's first
    streams: NDArray[np.bool_]  # subjects x items: which are unbroken streams
    spell: Callable[[], NDArray[np.object_]] | None = field(default=None, repr=False)

    def __iter__(self) -> Iterator[Trial]:
        """Subject, tokens and marks of every item, subject by subject."""
        for subject in range(len(self.starts)):
            for item in range(self.count):
                yield self.item(subject, item)

    def item(self, subject: int, item: int) -> Trial:
        span = slice(*self.starts[subject, item : item + 2])
        return subject, self.tokens[subject, span], self.marked[subject, span]

    def spelled(self) -> Iterator[tuple[int, list[str], NDArray[np.bool_]]]:
        """Like iterating, with the tokens as text. Here untrained tokens have their own spellings too."""
        for subject, starts in enumerate(self.starts.tolist()):
            for start, stop in pairwise(starts):
                yield subject, self.spellings[subject, start:stop].tolist(), self.marked[subject, start:stop]

    @cached_property
    def spellings(self) -> NDArray[np.object_]:
        """Like `tokens`, as text."""
        assert self.spell
        return self.spell()

    @property
    def count(self) -> int:
        """The number of items that each subject has."""
        return self.starts.shape[1] - 1

    @property
    def for_kernels(self) -> Sequences:
        return Sequences(self.tokens, self.starts, self.marked.view(np.uint8), self.streams)

    @cached_property
    def marks(self) -> NDArray[np.int64]:
        """Subjects x items: how many tokens are marked."""
        before = np.zeros((len(self.marked), self.marked.shape[1] + 1), np.int64)
        np.cumsum(self.marked, axis=1, out=before[:, 1:])
        return np.diff(np.take_along_axis(before, self.starts, axis=1))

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
        places = np.zeros((len(order), starts[:, -1].max()), np.int64)  # in the flattened arrays
        for s, size in enumerate(starts[:, -1]):
            shifts = s * self.tokens.shape[1] + first[s] - starts[s, :-1]
            places[s, :size] = np.repeat(shifts, lengths[s]) + np.arange(size)
        real = np.arange(places.shape[1]) < starts[:, -1:]
        return Items(
            tokens=self.tokens.take(places) * real,
            starts=starts,
            marked=self.marked.take(places) & real,
            streams=np.take_along_axis(self.streams, order, axis=1),
            spell=lambda: self.spellings.take(places),
        )


@dataclass(frozen=True)
class Part:
    """Trials `start` to `stop` of a list that is heard `epochs` times. A new list has start == 0."""

    items: Items
    order: NDArray[np.int32]  # subjects x trials in one epoch: numbers of items
    epochs: int
    start: int
    stop: int

    def __iter__(self) -> Iterator[Trial]:
        """Subject, tokens and marks of every trial, subject by subject."""
        for subject, order in enumerate(self.trials()):
            for item in order:
                yield self.items.item(subject, item)

    def spelled(self) -> Iterator[tuple[int, list[str], NDArray[np.bool_]]]:
        """Like iterating, with the tokens as text."""
        return self.items.take(self.trials()).spelled()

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


def record_for(part: Part, task: Task, wanted: bool) -> Record:
    """Room for the outputs at a part's marked tokens, subject after subject; or no room, if they are not wanted."""
    breadth = memory.padded(task.outputs)
    if not wanted:
        return Record(np.empty((0, breadth), np.float32), np.zeros(task.subjects, np.int64))
    rows = np.take_along_axis(part.items.marks, part.trials(), axis=1).sum(axis=1)
    return Record(memory.empty(int(rows.sum()), breadth), rows.cumsum() - rows)
