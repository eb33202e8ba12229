"""The names of the columns that stand beside an experiment's factors, and that no factor may therefore have."""

from typing import get_args

import polars as pl

from aglab.common.settings import Measure
from aglab.errors import InputError

# In the table of cells, after the factors. sweeps/plan.py fills them in.
BOOKKEEPING = (
    *(".cell", ".subjects", ".seed", ".learner", ".procedure", ".description", ".effort", ".together"),
    *(".scale", ".units", ".tokens"),
)
CONTRAST_COLUMNS = (
    *("contrast", "set", "phase", "measure", "n_first", "n_second", "n_items", "first", "second", "difference"),
    *("low", "high", "effect_size", "t", "df", "p", "test", "over", "p_subjects", "p_items", "diverged", "censored"),
    *("heard_first", "heard_second", "expect", "p_corrected", "p_subjects_corrected", "result", "supported", "note"),
)
_OF_TABLES = (
    *("condition", "subject", "phase", "set", "item", "step", "trial", "trials", "position", "token", "predicted"),
    *("reached", "error_before", "error_after", "subjects", "choice", "discrimination"),
    *(f"{measure}{ending}" for measure in get_args(Measure) for ending in ("", "_ci")),
)
_SHOWN = ("d", "p over subjects", "trials heard")
_OF_AUDITS = ("cue", "pairs", "first_mean", "second_mean", "accuracy", "flagged", "problem")
_OF_READINGS = ("id", "verdict", "learned", "estimate", "measured")
TAKEN = frozenset([*CONTRAST_COLUMNS, *_OF_TABLES, *_SHOWN, *_OF_AUDITS, *_OF_READINGS])


def labels_of(cells: pl.DataFrame) -> list[str]:
    """The factors in a table of cells: `condition`, and then the swept settings."""
    return [name for name in cells.columns if name not in BOOKKEEPING]


def check_factor_name(name: str) -> None:
    """Names with a leading dot are kept for working columns, and Polars reads * and ^...$ as patterns."""
    if name in TAKEN:
        raise InputError(f"'{name}' is a column of the results. Give the factor another name, such as '{name} type'.")
    if name in ("", "*") or name.startswith((".", "^")):
        raise InputError(f"a factor cannot be called '{name}'. Begin its name with a letter.")
