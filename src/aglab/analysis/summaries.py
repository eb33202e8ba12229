"""Cohort means, gathered a piece of a table at a time."""

from collections.abc import Iterable

import polars as pl

from aglab.analysis import scores
from aglab.analysis.statistics import critical


def summarize(pieces: Iterable[pl.DataFrame], *keys: str) -> pl.DataFrame:
    """For each cell, phase, set and `keys`: subjects, how many diverged, and each measure's mean over the
    others with the half-width of its 95% interval (`error`, `error_ci`, ...)."""
    partial, groups = [], []
    for piece in pieces:
        groups = [*scores.labels(piece), "phase", "set", *keys]
        moments = [
            moment
            for name in scores.MEASURES
            for moment in (
                pl.col(name).mean(),
                pl.col(name).var(ddof=0).alias(f"{name}_ci"),
                pl.col(name).count().alias(f".{name} n"),
            )
        ]
        subjects = scores.by_subject(piece, *keys).group_by(groups, maintain_order=True)
        partial.append(subjects.agg(pl.len().alias("subjects"), pl.col("diverged").sum(), *moments))
    merged = []
    for name in scores.MEASURES:
        n, mean, variance = pl.col(f".{name} n"), pl.col(name), pl.col(f"{name}_ci")
        whole = (n * mean).sum() / n.sum()
        squared_error = (n * (variance + (mean - whole) ** 2)).sum() / n.sum() / (n.sum().cast(pl.Float64) - 1)
        merged += [whole.fill_nan(None).alias(name), squared_error.sqrt().fill_nan(None).alias(f"{name}_ci"), n.sum()]
    table = pl.concat(partial).group_by(groups, maintain_order=True).agg(pl.col("subjects", "diverged").sum(), *merged)
    for name in scores.MEASURES:
        factor = pl.Series(critical(table[f".{name} n"].to_numpy() - 1.0), nan_to_null=True)
        table = table.with_columns(pl.col(f"{name}_ci") * factor).drop(f".{name} n")
        if name not in ("error", "correct") and table[name].null_count() == len(table):
            table = table.drop(name, f"{name}_ci")
    return table


def summarize_training(pieces: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """For each phase with a criterion: how many subjects reached it, and the mean trials with the rest at the cap."""
    rows = pl.concat(piece.filter(pl.col("reached").is_not_null()) for piece in pieces)
    fine = ~pl.col("diverged")
    return rows.group_by(*scores.labels(rows), "phase", maintain_order=True).agg(
        subjects=pl.len(),
        reached=pl.col("reached").sum(),
        censored=(~pl.col("reached") & fine).sum(),
        diverged=pl.col("diverged").sum(),
        trials=pl.col("trials").filter(fine).mean(),
    )
