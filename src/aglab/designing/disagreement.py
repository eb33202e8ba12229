"""Choosing the pairs that best tell some models apart.

A fit gives each model a slope of its own, so models that differ only in strength cannot be told apart. What counts is
how much of one model's predictions u over the trials is left once another's, v, have been scaled to them:

    left(u, v) = u.u - max(0, u.v)^2 / v.v

Predictions are chances less one half. Outside a choice, the rule has a criterion too, so u and v are centred. The
design makes the sum of sqrt(left) over all ordered pairs of models large, so that no two are neglected. Pairs are
added one at a time, each the best at that point, and then each is exchanged for the best other.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aglab.designing.choices import Pairs
from aglab.designing.evidence import Familiarity, on_trials

_CANDIDATES = 20_000
_PASSES = 3  # the first builds the design


def most_telling(models: Sequence[Familiarity], wanted: int, task: str, random: np.random.Generator) -> Pairs:
    sizes = [own.shape[1] for own in models[0]]
    numbers = random.choice(sizes[0] * sizes[1], min(sizes[0] * sizes[1], _CANDIDATES), replace=False)
    first, second = np.divmod(numbers, sizes[1])
    apart = [random.permutation(size)[: min(sizes)] for size in sizes]  # so that pairs without a common item suffice
    first, second = np.append(first, apart[0]), np.append(second, apart[1])

    # Candidates x trials of one pair x (models, and a constant). The chance less one half is tanh(logit / 2) / 2.
    chances = np.array([np.tanh(on_trials(each, (first, second), task) / 2).mean(axis=0) / 2 for each in models])
    trials = np.vstack([chances, np.ones(chances.shape[1])]).reshape(len(models) + 1, -1, len(first)).T
    products = np.einsum("ctu,ctv->cuv", trials, trials)

    chosen: list[int] = []
    for _ in range(_PASSES * wanted):
        if len(chosen) == wanted:
            chosen.pop(0)
        worth = _worth(products[chosen].sum(axis=0) + products, centred=task != "choice")
        worth[np.isin(first, first[chosen]) | np.isin(second, second[chosen])] = -np.inf
        chosen.append(int(worth.argmax()))
    return first[chosen], second[chosen]


def _worth(sums: NDArray, centred: bool) -> NDArray[np.float64]:
    """`sums` is designs x models x models of u.v, with the constant last."""
    products = sums[:, :-1, :-1]
    if centred:
        products = products - sums[:, :-1, -1:] * sums[:, -1:, :-1] / sums[:, -1:, -1:]
    squares = np.einsum("duu->du", products)
    left = squares[:, :, None] - products.clip(min=0) ** 2 / (squares[:, None, :] + 1e-12)
    return np.sqrt(left.clip(min=0)).sum(axis=(1, 2))
