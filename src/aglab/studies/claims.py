"""Claims, and the evidence from which their verdicts are computed."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from aglab.analysis.statistics import compare, means
from aglab.common.columns import factors_of
from aglab.errors import InputError
from aglab.experiment.questions import FLOOR


@dataclass(frozen=True)
class Estimate:
    """A number with its 95% interval. It is above or below a level only if the whole interval is."""

    value: float | None
    low: float | None = None
    high: float | None = None
    diverged: int = 0
    floor: float = 0.0  # nearer to zero than this, the number is negligible
    too_few: bool = False  # whether fewer than two subjects have a value, so that there is no interval

    @property
    def positive(self) -> bool:
        """Significantly, and not negligibly."""
        return self.above(0) and self.reaches(self.floor)

    @property
    def negative(self) -> bool:
        return self.below(0) and not self.exceeds(-self.floor)

    def within(self, bound: float) -> bool:
        """Equivalence: the whole interval lies within the bound on either side of zero."""
        return self.above(-bound) and self.below(bound)

    def above(self, level: float) -> bool:
        return self.low is not None and self.low > level

    def below(self, level: float) -> bool:
        return self.high is not None and self.high < level

    def exceeds(self, level: float | None) -> bool:
        """By the number alone."""
        return self.value is not None and level is not None and self.value > level

    def reaches(self, level: float) -> bool:
        return self.value is not None and self.value >= level

    def __format__(self, spec: str) -> str:
        spec = spec or ".2f"
        lost = f" ({self.diverged} diverged)" if self.diverged else ""
        if self.value is None:
            return f"no value{lost}"
        interval = "" if self.low is None else f" [{self.low:{spec}}, {self.high:{spec}}]"
        return f"{self.value:{spec}}{interval}{lost}"


def mean_of(table: pl.DataFrame, measure: str) -> Estimate:
    """A column's mean over subjects, each of which first has its rows averaged.

    Args:
        table: Rows of a result table, such as `results.trials.filter(set="legal")`.
        measure: The column.
    """
    subjects = _subjects(table, measure)
    mean, low, high = means(subjects, measure).select("mean", "low", "high").row(0)
    floor = FLOOR if measure == "discrimination" else 0.0
    return Estimate(mean, low, high, subjects[measure].null_count(), floor, too_few=low is None)


def difference(first: pl.DataFrame, second: pl.DataFrame, measure: str) -> Estimate:
    """The mean of `first` minus that of `second`, paired by subject. The arguments are as for `mean_of`."""
    both = (
        _subjects(first, measure)
        .rename({measure: "first"})
        .join(_subjects(second, measure).rename({measure: "second"}), "subject")
    )
    gap, low, high, size = compare(both).select("difference", "low", "high", "size").row(0)
    return Estimate(gap, low, high, len(both) - len(both.drop_nulls()), FLOOR * (size or 0), too_few=low is None)


def _subjects(table: pl.DataFrame, measure: str) -> pl.DataFrame:
    if table.is_empty():
        raise InputError("the table has no rows. Check the names of the phase, set and condition in its filter.")
    if "participant" in table.columns and not table["participant"].has_nulls():  # those with one list count as one
        subjects = table.group_by("subject", "participant", maintain_order=True).agg(pl.col(measure).mean())
        table = subjects.with_columns(pl.col("subject").min().over("participant"))
    return table.group_by("subject", maintain_order=True).agg(pl.col(measure).mean())


@dataclass(frozen=True)
class Evidence:
    """A claim holds if all its parts do, fails if none does, and otherwise holds partly.

    It is untested if its estimate has no value, or if it would fail but the estimate rests on one subject.

    Args:
        parts: Whether each part of its test passed.
        measured: The numbers behind that, in words.
        estimate: The one number that a specification curve shows.
        learned: False if the networks learned nothing, so that robustness counts this reading apart.
    """

    parts: list[bool]
    measured: str
    estimate: Estimate = Estimate(None)
    learned: bool = True

    def __post_init__(self) -> None:
        if not isinstance(self.parts, list | tuple) or not self.parts:
            raise TypeError("Evidence needs a list of one or more parts, each true or false")
        if strange := [part for part in self.parts if not isinstance(part, bool | np.bool_)]:
            raise TypeError(f"a part of the Evidence is {strange[0]!r:.40}, and not true or false")
        if not isinstance(self.estimate, Estimate):
            raise TypeError("the estimate must be an Estimate, as mean_of and difference give, or Estimate(number)")

    @property
    def verdict(self) -> str:
        if self.estimate.too_few and (self.estimate.value is None or not any(self.parts)):
            return "untested"
        return "holds" if all(self.parts) else "partly" if any(self.parts) else "fails"


@dataclass(frozen=True)
class Claim:
    """The function's parameters name the experiments that it needs; its docstring states the test."""

    function: Callable[..., Evidence | None]  # None: the claim makes no sense under this reading
    statement: str
    source: str
    paper: str
    quantity: str

    @property
    def id(self) -> str:
        return self.function.__name__.replace("_", "-")

    @property
    def test(self) -> str:
        return " ".join((self.function.__doc__ or "").split())

    @property
    def experiments(self) -> list[str]:
        return needs(self.function)

    def __call__(self, results: Mapping[str, Any]) -> Evidence | None:
        return self.function(*(results[name] for name in self.experiments))


def needs(function: Callable[..., Any]) -> list[str]:
    """The experiments that a function's parameters name."""
    return [name.replace("_", "-") for name in inspect.signature(function).parameters]


def claim(
    statement: str, *, source: str = "", paper: str = "", quantity: str = "Estimate"
) -> Callable[[Callable[..., Evidence | None]], Claim]:
    """Mark a function in a study's claims.py as a claim.

    Its parameters name the experiments whose Results it gets, and its docstring states the test. It returns Evidence,
    or None if the claim makes no sense under the reading at hand.

    Args:
        statement: The claim in a sentence.
        source: Where it is made, such as "Figure 2".
        paper: What the source reports.
        quantity: What the evidence's estimate is, for the axis of a specification curve.
    """
    if not isinstance(statement, str):
        raise TypeError('write the claim in a sentence, as in @claim("Longer spans are harder.")')

    def mark(function: Callable[..., Evidence | None]) -> Claim:
        if isinstance(function.__globals__.get(function.__name__), Claim) and function.__module__ != "__main__":
            raise TypeError(f"two claims are called {function.__name__}. Give each function its own name")
        return Claim(function, statement, source, paper, quantity)

    return mark


def checked(training: pl.DataFrame) -> bool:
    """Whether some phase had `learning_check`. Diverged subjects have no errors either way."""
    return training["error_before"].count() > 0 or training["diverged"].any()


def learned(training: pl.DataFrame) -> bool:
    """Whether, in some cell, most subjects' error on the training sets fell by a tenth. Needs `learning_check`."""
    if not checked(training):
        raise InputError("no phase records whether it lowered the error. Set learning_check = true in one that trains.")
    fell = (pl.col("error_after") < pl.col("error_before") - 0.1 * pl.col("error_before").abs()).fill_null(False)
    cells = training.group_by(*factors_of(training), "phase").agg(share=fell.mean())
    return bool((cells["share"] > 0.5).any())
