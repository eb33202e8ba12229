"""What an encoding is asked to code, and the codes that it gives."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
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
    earlier: "Codebook | None"  # of a saved cohort that goes on. Its rows must stay as they are.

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
    named: int  # how many it names
    units: list[str]  # the names of the input units
    features: NDArray[np.float32] | None = None  # rows x features
    rows: NDArray[np.int32] | None = None  # each token's row, or -1 if it has none; None if token i has row i
    by_role: bool = False  # whether `rows` lists the roles, so that a spare token's row depends on the subject
    stand_ins: range = range(0)  # the rows that stand in for tokens that have none
    category: NDArray[np.int32] | None = None
    category_targets: bool = False  # whether category units are predicted as well as heard
    redraw: Callable[[np.random.Generator, NDArray | None], NDArray[np.float32]] | None = None
    """A subject's own features, from its random numbers and the features of its earlier rows."""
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
    def row_names(self) -> list[str]:
        """For each row: its token, or in brackets what it is for."""
        names = ["(unused)"] * self.size
        for number, row in enumerate(self.stand_ins, 1):
            names[row] = f"(unheard {number})"
        for place, row in enumerate(range(len(self.tokens)) if self.rows is None else self.rows.tolist()):
            if row >= 0:
                names[row] = f"(novel-{row})" if self.by_role and place >= self.named else self.tokens[place]
        return names

    @property
    def handed_down(self) -> list[str]:
        """The tokens that an experiment which goes on from this one must name. An inventory's others stay spare."""
        if self.localist or self.redraw:
            return [name for row, name in enumerate(self.row_names) if row not in self.stand_ins]
        return self.tokens[: self.named]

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
        if self.features is not None:
            for row, vector in enumerate(self.features):
                if row != self.start:
                    groups.setdefault(vector.tobytes(), []).append(self.row_names[row])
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
    return Codebook(list(table), len(named), units, np.array(list(table.values()), np.float32))


def rows_after(earlier: Codebook, names: Sequence[str], wanted: Sequence[str]) -> tuple[NDArray[np.int32], list[str]]:
    """A row for each of the `names`, or -1; and those of the `wanted` among them that need a new row."""
    row_of = {name: row for row, name in enumerate(earlier.row_names)}
    new = [name for name in dict.fromkeys(wanted) if name not in row_of]
    row_of |= {name: row for row, name in enumerate(new, earlier.size)}
    return np.array([row_of.get(name, -1) for name in names], np.int32), new


def in_earlier_rows(book: Codebook, earlier: Codebook) -> Codebook:
    """An inventory's codebook, with each token in the row that it had, and new ones after those."""
    assert book.features is not None and earlier.features is not None
    rows, _ = rows_after(earlier, book.tokens, book.tokens)
    features = np.vstack([earlier.features, book.features[rows >= earlier.size]])
    return replace(earlier, tokens=book.tokens, named=book.named, features=features, rows=rows)


def with_made_up_names(vocabulary: Vocabulary) -> list[str]:
    """The named tokens, then novel1, novel2, ... for an encoding that has no inventory of its own."""
    taken = set(vocabulary.named)
    numbered = (f"novel{n}" for n in range(1, len(vocabulary.roles) + 1))
    fresh = [name for name in numbered if name not in taken]
    return [*vocabulary.named, *fresh[: len(vocabulary.novel)]]
