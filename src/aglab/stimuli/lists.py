"""A list of items with their weights, and choosing from such lists."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aglab.stimuli.tokens import Item


@dataclass(frozen=True)
class ItemList:
    """`weights` say how often each item comes when items are drawn again and again. None means equally often.

    A grammar whose alternatives are all equally likely still makes short strings more often than long ones.
    Nobody asked for those weights, so they are `implied`, and a use that takes each item once may ignore them.
    """

    items: list[Item]
    weights: list[float] | None = None
    implied: bool = False
    origins: list[Item | None] | None = None  # for each foil, the item that it was made from

    @property
    def has_stated_weights(self) -> bool:
        return self.weights is not None and not self.implied

    def relative_weights(self) -> NDArray[np.float64]:
        """The weights, scaled so that the items that can be drawn weigh 1 on average."""
        if self.weights is None:
            return np.ones(len(self.items))
        weights = np.array(self.weights)
        return weights * (np.count_nonzero(weights) / weights.sum())

    def take(self, places: Iterable[int]) -> "ItemList":
        places = list(places)
        weights = None if self.weights is None else [self.weights[place] for place in places]
        origins = None if self.origins is None else [self.origins[place] for place in places]
        return ItemList([self.items[place] for place in places], weights, self.implied, origins)

    @property
    def all_origins(self) -> list[Item | None]:
        return self.origins or [None] * len(self.items)

    def chances(self, replace: bool) -> NDArray[np.float64] | None:
        """Each item's chance in a sample, or None if all are equal."""
        if self.weights is None or (self.implied and not replace):
            return None
        return np.divide(self.weights, sum(self.weights))


def pooled(parts: Sequence[ItemList]) -> ItemList:
    """The lists as one. Each has a share by its number of items, and its own weights divide that share."""
    items = [item for part in parts for item in part.items]
    origins = [each for part in parts for each in part.all_origins] if any(part.origins for part in parts) else None
    if all(part.weights is None for part in parts):
        return ItemList(items, origins=origins)
    weights = np.concatenate([part.relative_weights() for part in parts])
    implied = not any(part.has_stated_weights for part in parts)
    return ItemList(items, weights.tolist(), implied, origins)
