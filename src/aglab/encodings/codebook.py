"""What an encoding is asked to code, and the codes that it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Vocabulary:
    """The tokens of an experiment.

    A novel token is spelled differently for each subject, so it goes by its role, such as the first novel member
    of class C. Only `trained` may shape a learner: then nothing that is merely tested can move a score.
    """

    named: list[str]
    novel: list[str]  # roles, in the order in which a subject's spare tokens are handed out
    trained: list[str] | None  # the named tokens and roles that the learner is built for; None for all
    silent: list[str]  # markers and pauses
    classes: Mapping[str, Sequence[str]]
    fold: bool  # whether tokens are in lower case

    @property
    def roles(self) -> list[str]:
        """A named token is its own role."""
        return [*self.named, *self.novel]


@dataclass(frozen=True)
class Codebook:
    """Every token that a subject could meet, and the row of the learner's tables that stands for it.

    A localist codebook has no `features`: row i is unit i, and it may also turn on unit `category[i]`.
    """

    tokens: list[str]  # those that the experiment names, then the spare ones
    units: list[str]  # the names of the input units
    features: NDArray[np.float32] | None = None  # rows x features
    rows: NDArray[np.int32] | None = None  # each role's row, or -1 if it has none; None if token i has row i
    unheard: int = 0  # the last rows, which stand in for tokens that have none
    category: NDArray[np.int32] | None = None
    category_targets: bool = False  # whether category units are predicted as well as heard
    redraw: Callable[[np.random.Generator], NDArray[np.float32]] | None = None  # a subject's own features
    start: int | None = None  # the row of <start>, if it has the last input unit to itself

    @property
    def localist(self) -> bool:
        return self.features is None

    @property
    def size(self) -> int:
        """The number of rows."""
        if self.features is not None:
            return len(self.features)
        return len(self.units if self.category is None else self.category)

    @property
    def outputs(self) -> int:
        if self.localist:
            return len(self.units) if self.category_targets else self.size
        return len(self.units) - (self.start is not None)

    @cached_property
    def unreachable_error(self) -> NDArray[np.float32]:
        """For each row, half the squares of the features that have no output unit, and so are predicted as 0."""
        if self.features is None:
            return np.zeros(self.size, np.float32)
        return 0.5 * (self.features[:, self.outputs :] ** 2).sum(axis=1)

    @cached_property
    def twins(self) -> list[list[str]]:
        """Groups of tokens that have the same vector."""
        groups: dict[bytes, list[str]] = {}
        for row, vector in enumerate(() if self.features is None else self.features):
            if row != self.start:
                groups.setdefault(vector.tobytes(), []).append(self.tokens[row])
        return [group for group in groups.values() if len(group) > 1]


def from_table(
    named: Sequence[str], vector: Callable[[str], Sequence[float]], inventory: Sequence[str], units: list[str]
) -> Codebook:
    """Spare tokens come from the inventory. None has the vector of another token, so novel means unheard."""
    table = {token: tuple(vector(token)) for token in named}
    taken = set(table.values())
    for token in inventory:
        if (features := tuple(vector(token))) not in taken:
            table[token] = features
            taken.add(features)
    return Codebook(list(table), units, np.array(list(table.values()), np.float32))


def with_made_up_names(vocabulary: Vocabulary) -> list[str]:
    """The named tokens, then novel1, novel2, ... for an encoding that has no inventory of its own."""
    taken = set(vocabulary.named)
    numbered = (f"novel{n}" for n in range(1, len(vocabulary.roles) + 1))
    fresh = [name for name in numbered if name not in taken]
    return [*vocabulary.named, *fresh[: len(vocabulary.novel)]]
