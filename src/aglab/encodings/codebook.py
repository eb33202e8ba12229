"""The vectors of a vocabulary."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Codebook:
    """Every token that a subject could meet: those the experiment names, then the spare ones.

    A localist codebook has no `features`: token i is unit i, and it may also turn on unit `category[i]`.
    """

    tokens: list[str]
    units: list[str]
    features: NDArray[np.float32] | None = None  # tokens x units
    category: NDArray[np.int32] | None = None
    category_targets: bool = False  # whether category units are predicted as well as heard
    redraw: Callable[[np.random.Generator], NDArray[np.float32]] | None = None  # a subject's own features

    @property
    def localist(self) -> bool:
        return self.features is None

    @cached_property
    def twins(self) -> list[list[str]]:
        """Groups of tokens that have the same vector."""
        groups: dict[bytes, list[str]] = {}
        for token, vector in zip(self.tokens, () if self.features is None else self.features):
            groups.setdefault(vector.tobytes(), []).append(token)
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
    return Codebook(list(table), units, np.array(list(table.values()), np.float32).reshape(-1, len(units)))
