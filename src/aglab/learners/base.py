"""The protocol of a learner."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aglab.common.settings import Settings
from aglab.errors import InputError
from aglab.learners.lessons import Items, Lesson, Load, Random, Task
from aglab.learners.weights import Weights, beyond

_PIECE = 1 << 20  # outputs at a time: four megabytes


class Learner(Settings):
    """A kind of learner and its settings. It holds no weights: they are passed in and out.

    A subclass defines `start`, `train`, and one way to say how unfamiliar an item is. It can `score` the item
    directly. Or it can `predict` each token, and aglab then derives the error and all other measures from that.
    """

    groups: ClassVar[tuple[str, ...]] = ()
    """The groups of weights that a phase may freeze or reinitialize."""
    fixed_groups: ClassVar[tuple[str, ...]] = ()
    """Those among them that never learn, so that freezing them would mean nothing."""
    scores_tokens: ClassVar[bool] = False
    """Whether `score` gives an error for each marked token, and not one for each item."""
    error_unit: ClassVar[str | None] = None
    """The unit of what `score` gives, such as "nats". Errors are compared only between learners of one unit."""
    team: ClassVar[int] = 1
    """How many subjects share the memory that `memory` states."""
    places: ClassVar[tuple[str, ...]] = ()
    """The settings that say where its files are. They do not name results, since `digests` covers the contents."""
    pretrained: ClassVar[bool] = False
    """Whether it prefers some items before any training. Results then warn if an experiment lacks a control."""
    primed: ClassVar[bool] = False
    """Whether it prefers items that repeat a token, whatever it has heard. Results then warn of sets that differ so."""
    uses_codes: ClassVar[bool] = True
    """Whether the tokens' vectors matter to it. If not, the benchmark does not tune the encoding."""

    @abstractmethod
    def start(self, task: Task, random: Random) -> Weights:
        """An untrained cohort.

        Args:
            task: The subjects, the tokens and their vectors.
            random: `random("purpose")` gives one NumPy generator for each subject.

        Returns:
            Named arrays of numbers, whose first axis is the subject.
        """

    @abstractmethod
    def train(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
        """Learn from each part of the lesson in turn, and yield the weights after each.

        Args:
            weights: They may be changed in place. What is yielded need only stay valid until the next part.
            task: As for `start`.
            lesson: Iterate it for its parts, and a part for its trials.
        """

    def score(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[ArrayLike]:
        """Without learning, yield each item's error, which is lower for the familiar.

        Args:
            weights: They must not be changed.
            task: As for `start`.
            items: Iterate it for each item's subject, tokens and marks.
            carry: Whether each item starts from the state in which the one before it ended, and not from the state
                in the weights. It is true only in experiments with `reset = false`.

        Yields:
            Single numbers or arrays of them, in the order of the items. With `scores_tokens`, of the marked tokens.
        """
        raise NotImplementedError

    def predict(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        """Without learning, yield the outputs that predict the marked tokens. The arguments are those of `score`.

        Yields:
            Arrays of rows x `task.outputs`, with any number of rows, in the order of the marked tokens.
        """
        raise NotImplementedError

    @classmethod
    def predicts(cls) -> bool:
        """Whether its errors are derived from predictions. Of the two methods, the more recently overridden counts."""
        return next("predict" in vars(base) for base in cls.__mro__ if {"score", "predict"} & vars(base).keys())

    @classmethod
    def has_positions(cls) -> bool:
        """Whether it has an error for each token."""
        return cls.predicts() or cls.scores_tokens

    def output_function(self, localist: bool) -> str:
        """What `predict` gives: "softmax", "tanh", "logistic" or "linear". That decides the targets and the error."""
        return "softmax" if localist else "tanh"

    def check(self, task: Task, selective: bool) -> None:
        """Raise an InputError, before the run, for a task that this learner cannot do.

        Args:
            task: As for `start`, with one subject or more.
            selective: Whether some phase trains on only some positions of its items.
        """

    def located(self, folder: Path) -> Self:
        """The learner with its `places` found, for an experiment in this folder."""
        return self

    def digests(self, folder: Path) -> dict[str, str]:
        """Of what lies at its `places`, by a label for messages. Results are added to only while these stay."""
        return {}

    def rehearse(self, go_through: "GoThrough") -> list[dict[str, str]]:
        """Raise an InputError, before the run, for what shows only in the items that one subject really meets.

        Args:
            go_through: Takes the subject through the phases with a quick stand-in for this learner. After each, it
                yields the phase's name and the weights.

        Returns:
            The subject's rows of the table `texts`. Without any, no further subject is rehearsed.
        """
        return []

    def grow(self, weights: Weights, before: Task, task: Task, random: Random) -> Weights:
        """A saved cohort's weights, for a task with more tokens. The earlier tokens keep their numbers.

        By default that works if the shapes that `start` gives do not depend on the number of tokens.
        """
        smaller = self.start(before, random)
        if any(array.shape != smaller[name].shape for name, array in self.start(task, random).items()):
            raise InputError(
                f"{type(self).__name__} cannot take in new tokens. List them under 'vocabulary' when the cohort is "
                "first trained, or give the class a method `grow`."
            )
        return weights

    def diverged(self, weights: Weights, subjects: int) -> NDArray[np.bool_]:
        """For each subject, whether its weights have become useless. By default, if any is not finite."""
        return beyond(weights.values(), np.inf, subjects)

    def footprint(self, task: Task, tokens: int) -> int:
        """Roughly how many numbers one subject needs for lists of this many tokens. It limits a job's size."""
        return 64 * tokens + 96 * (task.inputs + task.outputs + 32)  # as for a network of 16 units

    def memory(self, task: Task, load: Load) -> float:
        """Roughly the bytes that even one subject needs. Past the limit, the experiment is refused beforehand."""
        return 0

    def effort(self, task: Task) -> float:
        """A guess at the nanoseconds that one trial takes. It only weights the progress bar and sizes jobs."""
        return 300

    @staticmethod
    def pieces(task: Task, rows: int) -> Iterator[slice]:
        """Stretches of rows whose outputs fit in a few megabytes."""
        step = 1 + _PIECE // task.outputs
        return (slice(first, first + step) for first in range(0, rows, step))

    def states(self, weights: Weights, task: Task, items: Items, carry: bool) -> NDArray:
        """The hidden state after every token: like `items.tokens`, with a last axis of units."""
        raise InputError(f"{type(self).__name__} has no hidden states to show.")

    def maps(self, weights: Weights, task: Task) -> Weights:
        """The weight matrices for display: subjects x sending units x receiving units."""
        return {name: array for name, array in weights.items() if array.ndim == 3}

    def bias_maps(self, weights: Weights, task: Task) -> Weights:
        """The biases for display: subjects x receiving units."""
        return {}


GoThrough = Callable[[Learner], Iterator[tuple[str, Weights]]]


class OnlineLearner(Learner):
    """A learner that can report on each trial as it learns.

    For any other, aglab alternates `score` or `predict` with `train`, a trial at a time. That is slower, and it
    cannot look inside a stream.
    """

    @abstractmethod
    def train_online(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[tuple[Weights, NDArray]]:
        """Learn exactly as `train` does. With the weights, yield what `score` or `predict` gives for the part's trials.

        An item is scored whole, before any of it is learned. In a stream, each token is scored before it is learned.
        The rows are in the order in which iterating the part gives the trials.
        """

    def refusal_online(self, only_streams: bool) -> str | None:
        """The setting that rules `train_online` out, in words, or None if there is none."""
        return None


class OneLoopLearner(OnlineLearner):
    """An online learner whose one training loop reports on the trials only if it is asked to."""

    @abstractmethod
    def learn(self, weights: Weights, task: Task, lesson: Lesson, online: bool) -> Iterator[tuple[Weights, NDArray]]:
        """As `train_online`. Unless `online`, what it yields beside the weights is ignored."""

    def train(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
        return (learned for learned, _ in self.learn(weights, task, lesson, online=False))

    def train_online(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[tuple[Weights, NDArray]]:
        return self.learn(weights, task, lesson, online=True)
