"""Could a learner pass a test without the rule? Comparing test sets on surface cues."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.analysis.cues import Exposure
from aglab.stimuli.tokens import Item

SEPARATES = 0.75  # a cue is flagged if it alone picks the right set in this share of pairs
_CUES = {"first": pl.String, "second": pl.String, "cue": pl.String, "first_mean": pl.Float64, "second_mean": pl.Float64}
_CUES |= {"accuracy": pl.Float64, "p": pl.Float64, "flagged": pl.Boolean}


def compare_sets(
    training: Mapping[Item, float],
    tests: Mapping[str, Sequence[Item]],
    features: Mapping[str, NDArray],
    names: Sequence[str],
) -> pl.DataFrame:
    """One row for each pair of test sets and cue.

    `accuracy` is how often the cue alone would win a forced choice between an item of each set, in whichever
    direction serves it better. `p` is from a Mann-Whitney test. A cue is flagged by either, because tests of
    two items a set can never be significant.
    """
    from scipy.stats import mannwhitneyu

    rows = []
    for cue, measure in Exposure(training).cues(features, names):
        values = {name: np.round([measure(item) for item in items], 10) for name, items in tests.items()}
        for (first, a), (second, b) in combinations(values.items(), 2):
            statistic, p = mannwhitneyu(a, b) if np.ptp([*a, *b]) else (len(a) * len(b) / 2, 1.0)
            accuracy = 0.5 + abs(statistic / len(a) / len(b) - 0.5)
            rows.append((first, second, cue, a.mean(), b.mean(), accuracy, p, bool(accuracy >= SEPARATES or p < 0.01)))
    return pl.DataFrame(rows, _CUES, orient="row").sort("first", "second", maintain_order=True)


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
