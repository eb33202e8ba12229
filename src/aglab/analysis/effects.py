"""A contrast's value for each subject, and how much of it each item is responsible for.

The rows that come in have one subject's `value` and `error` on one `item` (a hash of its text), with the `trial`
of the item and whether it is of the `second` set. CASE tells comparisons apart, and SUBJECT a subject in a cell.
"""

import polars as pl

from aglab.analysis import scores
from aglab.experiment.questions import Contrast

CASE = ["case", "set"]
SUBJECT = [*CASE, "side", "row", "subject"]
ALONE, FIRST_OF_PAIR, SECOND_OF_PAIR, PAIR = range(4)  # what a share belongs to

_SECOND = pl.col("second")


def by_subject(contrast: Contrast, rows: pl.DataFrame) -> pl.DataFrame:
    """For each subject in each cell: what is compared (`a` and `b`), and the `size` beside which a gap is judged.

    `error_a` and `error_b` are the mean errors behind them.
    """
    means = {
        f"{prefix}{name}": pl.col(column).filter(which).mean()
        for prefix, column in [("", "value"), ("error_", "error")]
        for name, which in [("a", ~_SECOND), ("b", _SECOND)]
    }
    table = rows.group_by(SUBJECT).agg(pl.col("diverged", "censored").any(), **means)
    a = pl.col("a")
    b = pl.col("b")
    if contrast.measure == "choice":
        wins = _wins(contrast, rows).group_by(SUBJECT).agg(a=pl.col("value").mean())
        return table.drop("a").join(wins, SUBJECT, how="left").with_columns(b=0.5, size=1.0)
    if contrast.measure == "discrimination":
        return table.with_columns(a=scores.discrimination_index(a, b), b=0.0, size=1.0)
    return table.with_columns(size=a.abs() + b.abs() if contrast.sets else 2 * a.abs())


def item_shares(contrast: Contrast, rows: pl.DataFrame) -> pl.DataFrame:
    """How far each item moves its subject's value from what the rest of its set would give.

    A row has a `key`, its `role` and its `share`. A pair's share is entered for each of its items and for the pair.
    """
    if contrast.paired:
        pairs = _wins(contrast, rows) if contrast.measure == "choice" else _gaps(contrast, rows)
        return _of_pairs(pairs)
    if contrast.measure == "choice":  # a share of all pairs is the mean of either set's own shares (DeLong's method)
        slope = pl.lit(1.0)
        rows = _wins(contrast, rows)
    else:
        slope = _slope(contrast)
    rows = rows.with_columns(slope=slope).drop_nulls("value")
    shares = rows.with_columns(share=pl.col("slope") * _deviation(["item"]), key="item", role=ALONE)
    return shares.select(*SUBJECT, "second", "key", "role", "share")


def _slope(contrast: Contrast) -> pl.Expr:
    """The derivative of the subject's value by the mean of the row's set."""
    if contrast.measure != "discrimination":
        return pl.when(_SECOND).then(-1.0).otherwise(1.0)
    a, b = (pl.col("value").filter(which).mean().over(SUBJECT) for which in (~_SECOND, _SECOND))
    # Of (b - a) / (|a| + |b|). Where the two have opposite signs it is 1 or -1, and does not move.
    slope = pl.when(_SECOND).then(2 * a.abs()).otherwise(-2 * b.abs()) / (a + b) ** 2
    return pl.when(a * b >= 0).then(slope).otherwise(0.0).fill_nan(0)


def _deviation(items: list[str]) -> pl.Expr:
    """A value's part in its set's mean, scaled so that the squares sum to that mean's variance over items."""
    own = [*SUBJECT, "second"]
    cohort = [*CASE, "row", "second"]
    value = pl.col("value")
    kinds, all_kinds = (pl.min_horizontal(pl.col(name).n_unique().over(by) for name in items) for by in (own, cohort))
    within_subject = (value - value.mean().over(own)) * (kinds / (kinds - 1)).sqrt()
    across_subjects = (value - value.mean().over(cohort)) * (all_kinds / (all_kinds - 1)).sqrt()
    deviation = pl.when(kinds > 1).then(within_subject).when(all_kinds > 1).then(across_subjects).otherwise(0.0)
    return deviation / pl.len().over(own)


def _in_pairs(rows: pl.DataFrame) -> pl.DataFrame:
    """One row a trial, with the second set's columns under names that end in _other."""
    return rows.filter(~_SECOND).join(rows.filter(_SECOND), [*SUBJECT, "trial"], suffix="_other", maintain_order="left")


def _gaps(contrast: Contrast, rows: pl.DataFrame) -> pl.DataFrame:
    pairs = _in_pairs(rows.with_columns(pl.col("value") * _slope(contrast)))
    return pairs.with_columns(pl.col("value") + pl.col("value_other"))


def _wins(contrast: Contrast, rows: pl.DataFrame) -> pl.DataFrame:
    """For each pair, or for each item against the whole other set: how often the first set wins."""
    if contrast.paired:
        return _in_pairs(rows).with_columns(value=scores.wins(pl.col("error"), pl.col("error_other")))
    return rows.with_columns(value=scores.wins_against_all(_SECOND, SUBJECT))


def _of_pairs(pairs: pl.DataFrame) -> pl.DataFrame:
    """Two pairs vary together if they share an item. Those that share both are so counted twice, and PAIR undoes it."""
    one = pl.col("item")
    other = pl.col("item_other")
    pairs = pairs.drop_nulls("value").with_columns(share=_deviation(["item", "item_other"]))
    keys = {
        FIRST_OF_PAIR: one,
        SECOND_OF_PAIR: pl.when(one == other).then(other.hash()).otherwise(other),
        PAIR: one.xor(other.hash()) + other.xor(one.hash()),  # the same whichever item comes first
    }
    return pl.concat(
        pairs.select(*SUBJECT, "second", key.alias("key"), pl.lit(role).alias("role"), "share")
        for role, key in keys.items()
    )
