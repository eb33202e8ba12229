"""A cohort's errors on the trials of each cell of a human study."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.analysis.statistics import means_by
from aglab.errors import InputError
from aglab.experiment.means import Human, Mean
from aglab.experiment.phases import names

_QUANTILES = (np.arange(200) + 0.5) / 200  # these stand for a cell's errors, however many it has
_SUBJECT = ["condition", "subject"]


class CellErrors(NamedTuple):
    """In a choice, these are the item's error less the foil's."""

    pooled: NDArray[np.float64]  # any number x cells: what a response rule averages over
    by_subject: NDArray[np.float64]  # subjects x cells: means

    def resampled(self, random: np.random.Generator) -> "CellErrors":
        """As if the subjects had been drawn again. Each cell's errors move along with their mean."""
        drawn = self.by_subject[random.integers(len(self.by_subject), size=len(self.by_subject))]
        return CellErrors(self.pooled + drawn.mean(axis=0) - self.by_subject.mean(axis=0), drawn)

    @property
    def differ(self) -> bool:
        """Whether the cells differ by more than the subjects' noise, which a free slope would scale up as well.

        It is a repeated-measures F test at 5%, with Greenhouse and Geisser's correction.
        """
        from scipy.special import fdtrc

        subjects = len(self.by_subject)
        centred = self.by_subject - self.by_subject.mean(axis=1, keepdims=True)
        effects = centred.mean(axis=0)
        products = (centred - effects).T @ (centred - effects)
        if subjects < 2 or not np.trace(products):
            return True
        ratio = subjects * (subjects - 1) * (effects**2).sum() / np.trace(products)
        df = np.trace(products) ** 2 / (products**2).sum()
        return bool(fdtrc(df, df * (subjects - 1), ratio) < 0.05)


def cell_errors(human: Human, rows: pl.DataFrame, sets: Mapping[str, list[str]]) -> CellErrors:
    """The errors in each cell.

    Args:
        human: The cells.
        rows: The trials and online tables, one below the other.
        sets: The items of the sets that are named under `ending`.
    """
    if any(cell.lag for cell in human.means):
        stream = [*_SUBJECT, "phase", "trial"]
        rows = rows.with_columns(lag=pl.col("position").diff().over(*stream, "token"))
    by_set = rows.partition_by("set", as_dict=True)
    subjects = rows["subject"].n_unique()
    pooled = []
    by_subject = []
    for cell in human.means:
        own = _rows_of(cell, by_set.get((cell.set,), rows.clear()), sets)
        if cell.against:
            others = _rows_of(cell, by_set.get((cell.against,), rows.clear()), sets)
            own = _differences(cell, own, others) if human.task == "choice" else _less(own, others)
        errors = own["error"].to_numpy().astype(float)
        pooled.append([errors.mean()] if human.task == "time" else np.quantile(errors, _QUANTILES))
        by_subject.append(means_by(own["subject"].to_numpy() - 1, errors, subjects, errors.mean()))
    return CellErrors(np.array(pooled).T, np.array(by_subject).T)


def _rows_of(cell: Mean, rows: pl.DataFrame, sets: Mapping[str, list[str]]) -> pl.DataFrame:
    if cell.ending and len(rows):
        rows = rows.filter(_ends_one_of(sets[cell.ending] if isinstance(cell.ending, str) else cell.ending))
    if cell.lag and len(rows):
        rows = rows.filter(pl.col("lag").is_between(cell.lag[0], cell.lag[1]))
    if cell.condition:
        rows = rows.filter(pl.col("condition").is_in(names(cell.condition)))
    if cell.phase:
        rows = rows.filter(phase=cell.phase)
    if rows.is_empty():
        raise InputError(f"human.means: no scored trial belongs to '{cell.title}'. Check its keys.")
    return rows


def _ends_one_of(items: list[str]) -> pl.Expr:
    """For the rows of streams, which are in order."""
    found = pl.lit(False)
    for length in {len(item.split()) for item in items}:
        tokens = [pl.col("token").shift(back) for back in reversed(range(length))]
        is_inside = pl.col("position").diff(length - 1) == length - 1
        found |= is_inside & pl.concat_str(tokens, separator=" ").is_in([" ".join(item.split()) for item in items])
    return found


def _differences(cell: Mean, items: pl.DataFrame, foils: pl.DataFrame) -> pl.DataFrame:
    """Every item against every foil of its length, within each subject."""
    length = pl.col("item").str.count_matches(" ")
    items, foils = (each.select(*_SUBJECT, "phase", "error", length=length) for each in (items, foils))
    pairs = items.join(foils, [*_SUBJECT, "phase", "length"])
    if pairs.is_empty():
        raise InputError(f"human.means: no foil of '{cell.title}' is as long as one of its items. Match their lengths.")
    return pairs.with_columns(pl.col("error") - pl.col("error_right"))


def _less(rows: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    """Each error less the same subject's mean among the others."""
    means = others.group_by("subject").agg(other=pl.col("error").mean())
    return rows.join(means, "subject").with_columns(pl.col("error") - pl.col("other"))
