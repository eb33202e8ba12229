"""One number a subject, from the result tables."""

from collections.abc import Sequence

import polars as pl

from aglab.analysis.statistics import ROUNDING
from aglab.common.columns import factors_of
from aglab.common.measures import MEASURES, among
from aglab.errors import InputError, refuse_unknown, unknown


def by_subject(table: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Mean measures for each subject, phase and set."""
    groups = table.group_by(*factors_of(table), "subject", "phase", "set", *keys, maintain_order=True)
    return groups.agg(pl.col(among(table.columns)).mean(), pl.col("diverged").any())


def last_checkpoint(curves: pl.DataFrame) -> pl.DataFrame:
    return curves.filter(pl.col("step") == pl.col("step").max().over(*factors_of(curves), "subject", "phase")).drop(
        "step"
    )


def side_by_side(
    table: pl.DataFrame, column: str, first: str, second: str, measure: str, keys: Sequence[str]
) -> pl.DataFrame:
    """For each combination of `keys`: the mean measure where `column` is `first`, and where it is `second`."""
    rows = table.filter(pl.col(column).is_in([first, second]))
    return rows.group_by(keys, maintain_order=True).agg(
        pl.col("diverged").any(),
        first=pl.col(measure).filter(pl.col(column) == first).mean(),
        second=pl.col(measure).filter(pl.col(column) == second).mean(),
    )


def discrimination_index(familiar: pl.Expr, other: pl.Expr) -> pl.Expr:
    """(other - familiar) / (|other| + |familiar|): 0 is no discrimination, and 1 the most."""
    gap = other - familiar
    size = other.abs() + familiar.abs()
    return pl.when(gap.abs() <= ROUNDING * size).then(0.0).otherwise(gap / size)


def wins(familiar: pl.Expr, other: pl.Expr) -> pl.Expr:
    """1 if the first error is the lower, 0 if the second is, and a half if they differ by rounding at most."""
    return (discrimination_index(familiar, other).sign() + 1) / 2


def wins_against_all(is_other: pl.Expr, subject: Sequence[str]) -> pl.Expr:
    """For each item: the share of its pairs with the opposite set that the familiar set wins.

    By ranks, since the pairs may be very many. The errors are cut to five digits, so that rounding makes a tie.
    """
    error = pl.col("error").round_sig_figs(5)
    opposite_and_lower = error.rank().over(subject) - error.rank().over(*subject, is_other)
    share = opposite_and_lower / (pl.len().over(subject) - pl.len().over(*subject, is_other))
    return pl.when(is_other).then(share).otherwise(1 - share).fill_nan(None)


def discrimination(trials: pl.DataFrame, familiar: str, other: str) -> pl.DataFrame:
    """For each subject, (other - familiar) / (|other| + |familiar|) on mean errors: 0 is none, and 1 the most.

    Args:
        trials: The table of that name, or some of its rows.
        familiar: The set that should have the lower error.
        other: The set that it is compared with.
    """
    _check_sets(trials, familiar, other)
    both = side_by_side(trials, "set", familiar, other, "error", [*factors_of(trials), "subject", "phase"])
    index = discrimination_index(pl.col("first"), pl.col("second"))
    return both.with_columns(discrimination=index).drop("first", "second")


def forced_choice(trials: pl.DataFrame, familiar: str, other: str, pairs: str = "in-order") -> pl.DataFrame:
    """For each subject, the share of pairs in which the item of `familiar` has the lower error. A tie counts half.

    Args:
        trials: The table of that name, or some of its rows.
        familiar: The set that should be chosen.
        other: The set of its foils.
        pairs: "in-order" pairs the first item with the first, and so on. Under "all", every item meets every other.
    """
    _check_sets(trials, familiar, other)
    keys = [*factors_of(trials), "subject", "phase"]
    rows = trials.filter(pl.col("set").is_in([familiar, other]))
    is_other = pl.col("set") == other
    if pairs == "all":
        rows = rows.with_columns(choice=wins_against_all(is_other, keys))
    elif pairs == "in-order":
        sizes = rows.group_by(keys).agg(
            (is_other.sum() - (~is_other).sum().cast(pl.Int64)).abs().alias(".gap"), pl.len().alias(".all")
        )
        if len(sizes.filter(pl.col(".gap") > 0, pl.col(".gap") < pl.col(".all"))):
            raise InputError(f'{familiar} and {other} differ in size and cannot be paired. Pass pairs="all".')
        rows = side_by_side(rows, "set", familiar, other, "error", [*keys, "trial"])
        rows = rows.with_columns(choice=wins(pl.col("first"), pl.col("second")))
    else:
        raise unknown("way to pair", pairs, ["in-order", "all"])
    return rows.group_by(keys, maintain_order=True).agg(pl.col("diverged").any(), pl.col("choice").mean())


def _check_sets(trials: pl.DataFrame, *names: str) -> None:
    known = trials["set"].unique(maintain_order=True).to_list()
    for name in names:
        if known and name not in known:
            raise unknown("set", name, known)


def trials_to_criterion(curves: pl.DataFrame, level: float, measure: str = "activation") -> pl.DataFrame:
    """The first step at which the measure reaches the level (for error, falls to it).

    A subject that never gets there is kept, as `censored`, at its last step. A diverged one has no value.

    Args:
        curves: The table of that name, or some of its rows.
        level: The criterion.
        measure: One of the table's.
    """
    refuse_unknown("measure", [measure], curves.columns)
    falls = measure in MEASURES and MEASURES[measure].lower_is_familiar
    passed = pl.col(measure) <= level if falls else pl.col(measure) >= level
    first = pl.col("step").filter(passed).min()
    diverged = pl.col("diverged").any()
    return curves.group_by(*factors_of(curves), "subject", "phase", "set", maintain_order=True).agg(
        trials=pl.when(~diverged).then(first.fill_null(pl.col("step").max())),
        censored=first.is_null() & ~diverged,
        diverged=diverged,
    )
