"""The pairs that a design may choose from, and what each costs.

Cues are in units of their standard deviation over both pools. A pair's cost is

    the mean over the matched cues of |first - second|
    - the mean over the intended cues of how far they differ in the pools' own direction, up to 2
    - for a crossed cue, how far the nearer item lies from the threshold, up to 1
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aglab.errors import InputError

_ALL_UP_TO = 400_000  # pairs that are weighed. Past that, they are near neighbours and a random sample.
_NEIGHBOURS = 5
_KEPT = 2400  # for the solver, and so many more for each pair that is wanted:
_KEPT_EACH = 30
_JITTER = 1e-3  # so that the seed chooses among equals


class Roles(NamedTuple):
    """Which cues are what."""

    matched: NDArray[np.bool_]
    intended: NDArray[np.bool_]
    crossed: int | None


class Candidates(NamedTuple):
    """Arrays have a row for each pair."""

    first: NDArray[np.int64]  # places in the pools
    second: NDArray[np.int64]
    gaps: NDArray[np.float64]  # x matched cues: first - second
    high: NDArray[np.bool_]  # whether the crossed cue is
    cost: NDArray[np.float64]
    complete: bool  # whether these are all the pairs that there are


def candidates(a: NDArray, b: NDArray, roles: Roles, wanted: int, random: np.random.Generator) -> Candidates:
    """`a` and `b` are the pools' items x cues."""
    spread = np.vstack([a, b]).std(axis=0)
    a, b = (pool / np.where(spread > 1e-9, spread, 1) for pool in (a, b))
    complete = len(a) * len(b) <= _ALL_UP_TO
    if complete:
        first, second = np.divmod(np.arange(len(a) * len(b)), len(b))
    else:
        first, second = _some_pairs(a[:, roles.matched], b[:, roles.matched], random)

    high = np.zeros(len(first), bool)
    cost = _JITTER * random.random(len(first))
    if roles.crossed is not None:
        threshold = _threshold(a[:, roles.crossed], b[:, roles.crossed], wanted // 2)
        above = np.stack([a[first, roles.crossed], b[second, roles.crossed]]) - threshold
        high = above[0] > 0
        cost -= np.abs(above).min(axis=0).clip(max=1)
        alike = high == (above[1] > 0)
        first, second, high, cost = first[alike], second[alike], high[alike], cost[alike]
    gaps = a[:, roles.matched][first] - b[:, roles.matched][second]
    cost += np.abs(gaps).sum(axis=1) / max(1, gaps.shape[1])
    for cue in np.flatnonzero(roles.intended):
        direction = 1 if a[:, cue].mean() >= b[:, cue].mean() else -1
        cost -= (direction * (a[first, cue] - b[second, cue])).clip(max=2) / roles.intended.sum()

    most = _KEPT + _KEPT_EACH * wanted
    if len(cost) <= most:
        return Candidates(first, second, gaps, high, cost, complete)
    # Balance hangs only on which item wins each cue. So the cheapest pairs of every such pattern are kept, beside the
    # cheapest pairs of every item.
    patterns = np.column_stack([np.sign(gaps), high]) @ random.random(gaps.shape[1] + 1)
    kept = [_cheapest_of_each(groups, cost, most // 3) for groups in (first, second, patterns.round(12))]
    kept.append(_without_sharing(first, second, high, cost, wanted))
    rows = np.unique(np.concatenate(kept))
    return Candidates(first[rows], second[rows], gaps[rows], high[rows], cost[rows], complete=False)


def _some_pairs(a: NDArray, b: NDArray, random: np.random.Generator) -> tuple[NDArray, NDArray]:
    from scipy.spatial import KDTree

    numbers = [random.integers(len(a) * len(b), size=_ALL_UP_TO // 2)]
    if a.shape[1]:
        in_b = KDTree(b).query(a, range(1, min(_NEIGHBOURS, len(b)) + 1))[1]
        in_a = KDTree(a).query(b, range(1, min(_NEIGHBOURS, len(a)) + 1))[1]
        numbers.append((np.arange(len(a))[:, None] * len(b) + in_b).ravel())
        numbers.append((in_a * len(b) + np.arange(len(b))[:, None]).ravel())
    return np.divmod(np.unique(np.concatenate(numbers)), len(b))


def _threshold(a: NDArray, b: NDArray, wanted: int) -> float:
    """The value that leaves most items in the emptiest of the four cells."""
    values = np.unique([*a, *b])
    between = (values[1:] + values[:-1]) / 2
    below = [np.searchsorted(np.sort(pool), between) for pool in (a, b)]
    fewest = np.min([below[0], below[1], len(a) - below[0], len(b) - below[1]], axis=0)
    if fewest.max(initial=0) < wanted:
        raise InputError(
            f"each pool needs {wanted} items that are high on the crossed cue and {wanted} that are low, but at best "
            f"{fewest.max(initial=0)} are. Lower 'items', or widen the pools."
        )
    return float(between[fewest.argmax()])


def _cheapest_of_each(groups: NDArray, cost: NDArray, most: int) -> NDArray[np.int64]:
    """The cheapest row of each group, then the second cheapest of each, and so on."""
    order = np.lexsort((cost, groups))
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return order[np.lexsort((cost[order], ranks))[:most]]


def _without_sharing(first: NDArray, second: NDArray, high: NDArray, cost: NDArray, wanted: int) -> NDArray[np.int64]:
    """Enough cheap pairs at each level that have no item in common, so that there is always some design."""
    rows = []
    for level in np.unique(high):
        free = high == level
        for _ in range(wanted):
            if free.any():
                rows.append(row := np.where(free, cost, np.inf).argmin())
                free &= (first != first[row]) & (second != second[row])
    return np.array(rows)
