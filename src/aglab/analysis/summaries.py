"""Cohort means, gathered a piece of a table at a time."""

from collections.abc import Iterable

import polars as pl

from aglab.analysis import scores
from aglab.analysis.statistics import critical
from aglab.common.columns import factors_of
from aglab.common.measures import among


def summarize(pieces: Iterable[pl.DataFrame], *keys: str) -> pl.DataFrame:
    """For each cell, phase, set and `keys`: subjects, how many diverged, and each measure's mean over the
    others with the half-width of its 95% interval (`error`, `error_ci`, ...)."""
    partial = []
    for piece in pieces:
        groups = [*factors_of(piece), "phase", "set", *keys]
        measures = among(piece.columns)
        moments = []
        for name in measures:
            moments.append(pl.col(name).mean())
            moments.append(pl.col(name).var(ddof=0).alias(f"{name}_ci"))
            moments.append(pl.col(name).count().alias(f".{name} n"))
        subjects = scores.by_subject(piece, *keys).group_by(groups, maintain_order=True)
        partial.append(subjects.agg(pl.len().alias("subjects"), pl.col("diverged").sum(), *moments))
    # The variance over all pieces is the mean of their own variances, plus that of their means.
    merged = []
    for name in measures:
        n = pl.col(f".{name} n")
        mean = pl.col(name)
        variance = pl.col(f"{name}_ci")
        whole = (n * mean).sum() / n.sum()
        squared_error = (n * (variance + (mean - whole) ** 2)).sum() / n.sum() / (n.sum().cast(pl.Float64) - 1)
        merged += [whole.fill_nan(None).alias(name), squared_error.sqrt().fill_nan(None).alias(f"{name}_ci"), n.sum()]
    table = pl.concat(partial).group_by(groups, maintain_order=True).agg(pl.col("subjects", "diverged").sum(), *merged)
    for name in measures:
        factor = pl.Series(critical(table[f".{name} n"].to_numpy() - 1.0), nan_to_null=True)
        table = table.with_columns(pl.col(f"{name}_ci") * factor).drop(f".{name} n")
    empty = [name for name in measures if table[name].null_count() == len(table)]
    if "error" in empty:  # there are no scores at all, which says nothing of what the learner can give
        empty = [name for name in empty if name not in ("error", "correct")]
    return table.drop(empty, [f"{name}_ci" for name in empty])


def summarize_training(pieces: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """For each phase with a criterion: how many subjects reached it, and the mean trials with the rest at the cap."""
    rows = pl.concat(piece.filter(pl.col("reached").is_not_null()) for piece in pieces)
    fine = ~pl.col("diverged")
    return rows.group_by(*factors_of(rows), "phase", maintain_order=True).agg(
        subjects=pl.len(),
        reached=pl.col("reached").sum(),
        censored=(~pl.col("reached") & fine).sum(),
        diverged=pl.col("diverged").sum(),
        trials=pl.col("trials").filter(fine).mean(),
    )
