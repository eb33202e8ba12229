"""Claims, and the evidence from which their verdicts are computed."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from aglab.analysis.scores import labels
from aglab.analysis.statistics import compare, means
from aglab.experiment.questions import FLOOR


@dataclass(frozen=True)
class Estimate:
    """A number with its 95% interval. It is above or below a level only if the whole interval is."""

    value: float | None
    low: float | None = None
    high: float | None = None
    diverged: int = 0
    floor: float = 0.0  # nearer to zero than this, the number is negligible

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
        spec, lost = spec or ".2f", f" ({self.diverged} diverged)" if self.diverged else ""
        if self.value is None:
            return f"no value{lost}"
        return f"{self.value:{spec}}" + ("" if self.low is None else f" [{self.low:{spec}}, {self.high:{spec}}]") + lost


def mean_of(table: pl.DataFrame, measure: str) -> Estimate:
    """Over subjects, each of which first has its rows averaged."""
    subjects = _subjects(table, measure)
    mean, low, high = means(subjects, measure).select("mean", "low", "high").row(0)
    floor = FLOOR if measure == "discrimination" else 0.0
    return Estimate(mean, low, high, subjects[measure].null_count(), floor)


def difference(first: pl.DataFrame, second: pl.DataFrame, measure: str) -> Estimate:
    """First minus second, paired by subject."""
    both = (
        _subjects(first, measure)
        .rename({measure: "first"})
        .join(_subjects(second, measure).rename({measure: "second"}), "subject")
    )
    gap, low, high, size = compare(both).select("difference", "low", "high", "size").row(0)
    return Estimate(gap, low, high, len(both) - len(both.drop_nulls()), FLOOR * (size or 0))


def _subjects(table: pl.DataFrame, measure: str) -> pl.DataFrame:
    return table.group_by("subject", maintain_order=True).agg(pl.col(measure).mean())


@dataclass(frozen=True)
class Evidence:
    """A claim holds if all its `parts` do, fails if none does, and otherwise holds partly."""

    parts: list[bool]
    measured: str
    estimate: Estimate  # the one number that a specification curve shows
    learned: bool = True

    @property
    def verdict(self) -> str:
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
    statement: str, *, source: str, paper: str, quantity: str
) -> Callable[[Callable[..., Evidence | None]], Claim]:
    """`paper` is what the source reports; `quantity` names the evidence's estimate."""
    return lambda function: Claim(function, statement, source, paper, quantity)


def learned(training: pl.DataFrame) -> bool:
    """Whether, in some cell, most subjects' error on the training sets fell by a tenth. Needs `learning_check`."""
    fell = (pl.col("error_after") < 0.9 * pl.col("error_before")).fill_null(False)
    cells = training.group_by(*labels(training), "phase").agg(share=fell.mean())
    return bool((cells["share"] > 0.5).any())
