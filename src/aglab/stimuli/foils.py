"""Illegal items matched to legal ones."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from aglab.errors import InputError
from aglab.stimuli.tokens import Item

_ATTEMPTS = 2_000


def foils(
    items: Sequence[Item], legal: Callable[[Item], bool], changes: int, random: np.random.Generator
) -> list[Item]:
    """For each item, an illegal one of its length: `changes` of its tokens give way to others from the set."""
    alphabet = sorted({token for item in items for token in item})
    return [_foil(item, alphabet, legal, changes, random) for item in items]


def _foil(
    item: Item, alphabet: list[str], legal: Callable[[Item], bool], changes: int, random: np.random.Generator
) -> Item:
    legal = functools.cache(legal)  # a short item has few changes, which are drawn again and again
    for _ in range(_ATTEMPTS if changes <= len(item) else 0):
        tokens = list(item)
        for place in random.choice(len(item), changes, replace=False):
            tokens[place] = alphabet[random.integers(len(alphabet))]
        if sum(new != old for new, old in zip(tokens, item)) == changes and not legal(tuple(tokens)):
            return type(item)(tokens)
    raise InputError(
        f"found no illegal string that differs from '{' '.join(item)[:60]}' in {changes} token(s). "
        "Set another number of 'changes', or list the foils under 'items'."
    )
