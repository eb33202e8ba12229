"""One number a subject, from the result tables. `by` names the columns that tell cells apart."""

from collections.abc import Sequence
from typing import get_args

import polars as pl

from aglab.settings import Measure

MEASURES: tuple[str, ...] = get_args(Measure)


def labels(table: pl.DataFrame) -> list[str]:
    """The condition and the swept settings: the columns before `subject`."""
    return table.columns[: table.columns.index("subject")]


def by_subject(table: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """Mean measures for each subject, phase and set."""
    groups = table.group_by(*labels(table), "subject", "phase", "set", *keys, maintain_order=True)
    return groups.agg(pl.col(*MEASURES).mean(), pl.col("diverged").any())


def last_checkpoint(curves: pl.DataFrame) -> pl.DataFrame:
    return curves.filter(pl.col("step") == pl.col("step").max().over(*labels(curves), "subject", "phase")).drop("step")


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


def discrimination(trials: pl.DataFrame, familiar: str, other: str) -> pl.DataFrame:
    """(other - familiar) / (other + familiar) on mean errors: 0 is no discrimination, and 1 the most."""
    both = side_by_side(trials, "set", familiar, other, "error", [*labels(trials), "subject", "phase"])
    a, b = pl.col("first"), pl.col("second")
    return both.with_columns(discrimination=pl.when(a == b).then(0.0).otherwise((b - a) / (b + a))).drop(
        "first", "second"
    )


def forced_choice(trials: pl.DataFrame, familiar: str, other: str, pairs: str = "in-order") -> pl.DataFrame:
    """The share of pairs in which the item of `familiar` has the lower error. A tie counts as half."""
    keys = [*labels(trials), "subject", "phase"]
    if pairs == "in-order":
        both = side_by_side(trials, "set", familiar, other, "error", [*keys, "trial"])
        choice = (((pl.col("second") - pl.col("first")).sign() + 1) / 2).mean()
    else:  # by ranks, since the pairs themselves may be very many
        both, others = trials.filter(pl.col("set").is_in([familiar, other])), pl.col("set") == other
        n = others.sum().cast(pl.Float64)
        wins = pl.col("error").rank().filter(others).sum() - n * (n + 1) / 2
        choice = pl.when(~pl.col("diverged").any()).then(wins / n / (pl.len() - n)).fill_nan(None)
    return both.group_by(keys, maintain_order=True).agg(pl.col("diverged").any(), choice=choice)


def trials_to_criterion(curves: pl.DataFrame, level: float, measure: str = "activation") -> pl.DataFrame:
    """The first step at which the measure reaches the level (for error, falls to it).

    A subject that never gets there is kept, as `censored`, at its last step. A diverged one has no value.
    """
    passed = pl.col(measure) <= level if measure == "error" else pl.col(measure) >= level
    first, diverged = pl.col("step").filter(passed).min(), pl.col("diverged").any()
    return curves.group_by(*labels(curves), "subject", "phase", "set", maintain_order=True).agg(
        trials=pl.when(~diverged).then(first.fill_null(pl.col("step").max())),
        censored=first.is_null() & ~diverged,
        diverged=diverged,
    )
