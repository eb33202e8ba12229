"""The columns of the result tables.

Every table is its factors (`condition`, then the swept settings) followed by columns of aglab's own. So a factor may
not have the name of one of those.
"""

from collections.abc import Collection
from typing import Any

import polars as pl

from aglab.common.measures import MEASURES
from aglab.errors import InputError

_WHO: dict[str, Any] = {"subject": pl.Int64, "participant": pl.String, "phase": pl.String}
_ITEM: dict[str, Any] = {"set": pl.String, "trial": pl.Int64, "item": pl.String}
_POSITION: dict[str, Any] = {"position": pl.Int64, "token": pl.String}
_STEP: dict[str, Any] = {"step": pl.Int64}
_DIVERGED: dict[str, Any] = {"diverged": pl.Boolean}
_MEANS: dict[str, Any] = dict.fromkeys(MEASURES, pl.Float64) | _DIVERGED
_SCORES: dict[str, Any] = {"predicted": pl.String} | _MEANS
_IN_A_TEST: dict[str, Any] = _WHO | {"set": pl.String, "trial": pl.Int64} | _POSITION
_TRAINING: dict[str, Any] = {"trials": pl.Int64, "reached": pl.Boolean}
TABLES: dict[str, dict[str, Any]] = {
    "trials": _WHO | _ITEM | _SCORES,
    "endpoints": _WHO | _ITEM | _SCORES,
    "curves": _WHO | _STEP | {"set": pl.String} | _MEANS,
    "online": _WHO | _STEP | _ITEM | _POSITION | _SCORES,
    "positions": _IN_A_TEST | _SCORES,
    "outputs": _IN_A_TEST | {"output_unit": pl.String, "output_value": pl.Float64} | _DIVERGED,
    "training": _WHO | _TRAINING | {"error_before": pl.Float64, "error_after": pl.Float64} | _DIVERGED,
}
OPTIONAL = ("participant", *(name for name, measure in MEASURES.items() if measure.on_request))
"""The columns that a table has only if the experiment calls for them."""
TEXT_COLUMNS = ("phase", "model", "revision", "text", "items", "note")  # of what a language model's first subject read
ORIGIN = ".origin"  # stored beside a scored item, for contrasts: the item that it is a foil of


def schema_of(table: str, optional: Collection[str], origins: bool = False) -> dict[str, Any]:
    """A table's own columns and their types, with these of the optional ones."""
    schema = {name: kind for name, kind in TABLES[table].items() if name not in OPTIONAL or name in optional}
    if origins and "item" in schema:
        schema[ORIGIN] = pl.String
    return schema


class Cells:
    """The own columns of the table of cells, which sweeps/plan.py fills in. Their names are part of the format."""

    KEY = ".cell"  # a digest of all that decides the cell's results
    SUBJECTS = ".subjects"
    SEED = ".seed"
    LEARNER = ".learner"  # every setting, as JSON
    PROCEDURE = ".procedure"  # a digest
    DESCRIPTION = ".description"  # the resolved procedure as JSON, in the first row that has it
    EFFORT = ".effort"  # nanoseconds a subject, roughly
    TOGETHER = ".together"  # the most subjects in one job
    SCALE = ".scale"  # the unit of its errors
    UNITS = ".units"  # localist tokens
    TOKENS = ".tokens"  # heard by a subject, roughly


CONTRAST_COLUMNS = (
    *("contrast", "set", "phase", "measure", "n_first", "n_second", "n_items", "first", "second", "difference"),
    *("low", "high", "effect_size", "t", "df", "p", "test", "over", "p_subjects", "p_items", "diverged", "censored"),
    *("heard_first", "heard_second", "expect", "p_corrected", "p_subjects_corrected", "result", "supported", "note"),
)
_DERIVED = ("condition", "subjects", "choice", "discrimination", *(f"{name}_ci" for name in MEASURES))
_SHOWN = ("d", "p over subjects", "trials heard")
_OF_AUDITS = ("cue", "pairs", "first_mean", "second_mean", "accuracy", "flagged", "intended", "problem")
OF_READINGS = ("id", "verdict", "learned", "estimate", "low", "high", "measured")
TAKEN = frozenset(CONTRAST_COLUMNS).union(*TABLES.values(), _DERIVED, _SHOWN, _OF_AUDITS, OF_READINGS)
_FIRST_OWN = (Cells.KEY, "subject", "phase")  # of the cells, of subjects' rows, and of summaries


def factors_of(table: pl.DataFrame) -> list[str]:
    """The factors of a table of cells, subjects or means: the columns before its own.

    `condition` and settings such as `learner.units` are known by their names too, wherever a user has moved them.
    """
    columns = table.columns
    first_own = next(columns.index(name) for name in _FIRST_OWN if name in columns)
    moved = [name for name in columns[first_own:] if name == "condition" or name.startswith(("learner.", "phases."))]
    return columns[:first_own] + moved


def check_factor_name(name: str) -> None:
    """Names with a leading dot are kept for working columns, and Polars reads * and ^...$ as patterns."""
    if name in TAKEN and name not in OPTIONAL:
        raise taken_name(name)
    if name in ("", "*") or name.startswith((".", "^")):
        raise InputError(f"a factor cannot be called '{name}'. Begin its name with a letter.")


def taken_name(name: str) -> InputError:
    return InputError(f"'{name}' is a column of the results. Give the factor another name, such as '{name} type'.")
