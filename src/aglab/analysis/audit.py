"""Could a learner pass a test without the rule? Comparing test sets on surface cues."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.analysis.cues import Exposure
from aglab.stimuli.tokens import Item

SEPARATES = 0.75  # a cue is flagged if it alone picks the right set in this share of pairs
_CUES: dict[str, Any] = {"first": pl.String, "second": pl.String, "pairs": pl.String, "cue": pl.String}
_CUES |= {"first_mean": pl.Float64, "second_mean": pl.Float64, "accuracy": pl.Float64, "p": pl.Float64}
_CUES |= {"flagged": pl.Boolean, "intended": pl.Boolean}


def compare_sets(
    values: Mapping[str, Mapping[str, NDArray]], pairings: Callable[[str, str], Iterable[str]], intended: Sequence[str]
) -> pl.DataFrame:
    """One row for each pair of test sets, way in which the test pairs their items, and cue.

    `values` are those of `cue_values`. `accuracy` is how often the cue alone would win the forced choice, in whichever
    direction serves it better. A cue is flagged by that or by `p`, because tests of two items a set can never be
    significant.
    """
    rows = []
    for first, second in combinations(values, 2):
        for pairs in pairings(first, second):
            for cue, a in values[first].items():
                b = values[second][cue]
                wins, p = _in_order(a, b) if pairs == "in-order" else _all_pairs(a, b)
                accuracy = max(wins, 1 - wins)
                flagged = bool(accuracy >= SEPARATES or p < 0.01) and cue not in intended
                rows.append((first, second, pairs, cue, a.mean(), b.mean(), accuracy, p, flagged, cue in intended))
    return pl.DataFrame(rows, _CUES, orient="row").sort("first", "second", "pairs", maintain_order=True)


def item_cues(name: str, items: Sequence[Item], values: Mapping[str, NDArray]) -> pl.DataFrame:
    """A row for each item of a set, with a column for each cue."""
    return pl.DataFrame({"set": name, "trial": range(1, len(items) + 1), "item": list(map(" ".join, items)), **values})


def share_won(a: NDArray, b: NDArray) -> float:
    """The share of matched pairs in which the first is larger, with ties as halves."""
    return float(np.sign(a - b).mean() + 1) / 2


def _all_pairs(a: NDArray, b: NDArray) -> tuple[float, float]:
    """The share of all pairs in which the first is larger, with ties as halves, and Mann and Whitney's p."""
    from scipy.stats import mannwhitneyu

    if not np.ptp([*a, *b]):
        return 0.5, 1.0
    statistic, p = mannwhitneyu(a, b)
    return statistic / len(a) / len(b), p


def _in_order(a: NDArray, b: NDArray) -> tuple[float, float]:
    """The same for matched pairs, and the p of a sign test."""
    from scipy.stats import binomtest

    larger = int((a > b).sum())
    unequal = int((a != b).sum())
    return share_won(a, b), binomtest(larger, unequal).pvalue if unequal else 1.0


def suspect_items(
    training: Mapping[Item, float],
    tests: Mapping[str, Sequence[Item]],
    labelled: Mapping[str, tuple[Sequence[Item], bool]],
    legal: Callable[[Item], bool],
) -> pl.DataFrame:
    """Test items that were trained on, and items whose set's label the grammar contradicts."""
    exposure = Exposure(training)
    rows = [
        (name, " ".join(item), "occurs in training")
        for name, items in tests.items()
        for item in dict.fromkeys(items)
        if item in exposure.comparable(len(item))
    ]
    rows += [
        (name, " ".join(item), f"labelled {'legal, but illegal' if label else 'illegal, but legal'} in the grammar")
        for name, (items, label) in labelled.items()
        for item in dict.fromkeys(items)
        if legal(item) != label
    ]
    return pl.DataFrame(rows, dict.fromkeys(("set", "item", "problem"), pl.String), orient="row")
