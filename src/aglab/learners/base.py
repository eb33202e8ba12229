"""The protocol of a learner."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

from numpy.typing import NDArray
from pydantic import Field

from aglab import limits
from aglab.common.settings import Settings
from aglab.errors import InputError
from aglab.learners.lessons import Items, Lesson, Load, Random, Task, Weights

Units = Annotated[int, Field(ge=1, le=limits.UNITS, strict=True)]
Output = Literal["softmax", "tanh", "logistic", "linear"]
STREAM_WINDOW = 8  # by default a stream is learned in windows of this many steps, and any other item whole


class Learner(Settings):
    """A kind of learner and its settings. It holds no weights: they are passed in and out."""

    groups: ClassVar[tuple[str, ...]] = ()
    """The groups of weights that a phase may freeze or reinitialize."""
    team: ClassVar[int] = 1
    """How many subjects share the memory that `memory` states."""

    @abstractmethod
    def start(self, task: Task, random: Random) -> Weights:
        """An untrained cohort."""

    @abstractmethod
    def train(self, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
        """Learn from each part of the lesson in turn, and yield the weights after each.

        The given arrays may be changed in place. What is yielded need only stay valid until the next part.
        """

    @abstractmethod
    def predict(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        """Without learning, yield the outputs that predict the marked tokens, in order, as rows x outputs.

        Rows may come in pieces of any size. With `carry`, each item starts from the state in which the one
        before it ended; otherwise from the state in the weights.
        """

    def output_function(self, localist: bool) -> str:
        """What the outputs are, which decides the targets and the error."""
        function = getattr(self, "output", None) or ("softmax" if localist else "tanh")
        if function == "softmax" and not localist:
            raise InputError('softmax outputs need the localist encoding. Use output = "tanh" with features.')
        return function

    def check(self, task: Task, selective: bool) -> None:
        """Raise an InputError, before the run, for a task that this learner cannot do.

        `selective` says whether some phase trains on only some positions of its items.
        """

    def footprint(self, task: Task, tokens: int) -> int:
        """Roughly how many numbers one subject needs for lists of this many tokens. It limits a job's size."""
        units = getattr(self, "units", 16) + 16
        return units * (2 * tokens + 3 * (units + task.inputs + task.outputs))

    def memory(self, task: Task, load: Load) -> float:
        """Roughly the bytes that even one subject needs. Past the limit, the experiment is refused beforehand."""
        return 0

    @staticmethod
    def pieces(task: Task, rows: int) -> Iterator[slice]:
        """Stretches of rows whose outputs fit in a few megabytes."""
        step = 1 + (1 << 20) // task.outputs
        return (slice(first, first + step) for first in range(0, rows, step))

    def effort(self, task: Task) -> float:
        """A guess at the nanoseconds that one trial takes. It only weights the progress bar."""
        return 300 + getattr(self, "units", 0) ** 2 / 25

    def states(self, weights: Weights, task: Task, items: Items, carry: bool) -> NDArray:
        """The hidden state after every token: like `items.tokens`, with a last axis of units."""
        raise InputError(f"{type(self).__name__} has no hidden states to show.")

    def maps(self, weights: Weights, task: Task) -> Weights:
        """The weight matrices for display: subjects x sending units x receiving units."""
        return {name: array for name, array in weights.items() if array.ndim == 3}
