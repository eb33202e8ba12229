"""Scores as rows of the result tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.kernels.scoring import MEASURES
from aglab.learners.lessons import Items
from aglab.simulation.probes import Probe, Scores
from aglab.simulation.training import Log
from aglab.stimuli.tokens import END, START

_WHO: dict[str, Any] = {"subject": pl.Int64, "phase": pl.String}
_WHAT: dict[str, Any] = {"set": pl.String, "trial": pl.Int64, "item": pl.String}
_MEASURES: dict[str, Any] = dict.fromkeys(MEASURES, pl.Float64)
_SCORED_ITEMS = _WHO | _WHAT | {"predicted": pl.String} | _MEASURES | {"diverged": pl.Boolean}
SCHEMAS: dict[str, dict[str, Any]] = {
    "trials": _SCORED_ITEMS,
    "endpoints": _SCORED_ITEMS,
    "curves": _WHO | {"step": pl.Int64, "set": pl.String} | _MEASURES | {"diverged": pl.Boolean},
    "positions": _WHO
    | {"set": pl.String, "trial": pl.Int64, "position": pl.Int64, "token": pl.String, "predicted": pl.String}
    | _MEASURES
    | {"diverged": pl.Boolean},
    "training": _WHO
    | {"trials": pl.Int64, "reached": pl.Boolean, "error_before": pl.Float64, "error_after": pl.Float64}
    | {"diverged": pl.Boolean},
}
ORIGIN = ".origin"  # stored beside a scored item, for contrasts: the item that it is a foil of
TIE = "(tie)"
Rows = dict[str, NDArray]
"""Some rows of a table, as columns. Text columns are arrays of objects."""


def stored_schema(table: str) -> dict[str, Any]:
    return SCHEMAS[table] | ({ORIGIN: pl.String} if "item" in SCHEMAS[table] else {})


def frame(schema: dict[str, Any], pieces: Sequence[Rows]) -> pl.DataFrame:
    """The pieces as one table, subject by subject. A diverged subject has no scores."""
    if not pieces:
        return pl.DataFrame(schema=schema)
    columns = {name: np.concatenate([piece[name] for piece in pieces]) for name in schema}
    order = columns["subject"].argsort(kind="stable") if len(pieces) > 1 else slice(None)
    if (diverged := columns["diverged"]).any():
        for name in {*MEASURES, "predicted", "error_after"} & set(columns):
            columns[name][diverged] = None if name == "predicted" else np.nan
    return pl.DataFrame(
        [
            pl.Series(
                name,
                column[order].tolist() if column.dtype == object else column[order],
                schema[name],
                nan_to_null=True,
            )
            for name, column in columns.items()
        ]
    )


def _joined(words: NDArray, sizes: NDArray) -> NDArray:
    """Consecutive groups of words, each joined by spaces."""
    if len(words) == len(sizes):
        return words
    listed, ends = words.tolist(), sizes.cumsum().tolist()
    return np.array([" ".join(listed[start:end]) for start, end in zip([0, *ends], ends)], object)


def spelled(items: Items, tokens: Sequence[str]) -> NDArray:
    """Every subject's items as text, without markers."""
    subjects = len(items.tokens)
    if subjects > 1 and (items.tokens == items.tokens[0]).all() and (items.starts == items.starts[0]).all():
        first = Items(items.tokens[:1], items.starts[:1], items.marked[:1], items.streams[:1])
        return np.tile(spelled(first, tokens), subjects)
    words = np.array(tokens, object)
    markers = (words == START) | (words == END)
    shown = items.real & ~markers[items.tokens]
    return _joined(words[items.tokens[shown]], np.bincount(items.numbers[shown], minlength=items.streams.size))


def _rows(subjects: Sequence[int], phase: str, owner: NDArray, diverged: NDArray, measures: NDArray | None) -> Rows:
    rows = {
        "subject": np.asarray(subjects)[owner],
        "phase": np.full(len(owner), phase, object),
        "diverged": diverged[owner],
    }
    return rows if measures is None else rows | dict(zip(MEASURES, measures.reshape(len(owner), -1).T.astype(float)))


def test_rows(
    subjects: Sequence[int], phase: str, tokens: Sequence[str], probe: Probe, scores: Scores, diverged: NDArray
) -> Rows:
    means, counts = probe.by_item(scores), probe.counts.ravel()
    diverged = diverged | np.isnan(means[:, :, 0]).any(axis=1)
    return _rows(subjects, phase, np.arange(len(subjects)).repeat(sum(probe.sizes)), diverged, means) | {
        "set": np.tile(np.array(probe.sets, object).repeat(probe.sizes), len(subjects)),
        "trial": np.tile(np.concatenate([np.arange(size) + 1 for size in probe.sizes]), len(subjects)),
        "item": spelled(probe.items, tokens),
        ORIGIN: probe.origins(),
        "predicted": _joined(np.array([*tokens, TIE], object)[probe.predicted_tokens(scores)], counts),
    }


def position_rows(trials: Rows, tokens: Sequence[str], probe: Probe, scores: Scores) -> Rows:
    """The rows of a test, spread over their scored positions."""
    words, counts, items = np.array([*tokens, TIE], object), probe.counts.ravel(), probe.items
    rows = {name: trials[name].repeat(counts) for name in ("subject", "phase", "set", "trial", "diverged")}
    return rows | dict(zip(MEASURES, scores.measures.T.astype(float))) | {
        "position": items.targets[1] - items.starts[:, :-1].ravel().repeat(counts) + int(START not in tokens),
        "token": words[items.tokens[items.targets]],
        "predicted": words[probe.predicted_tokens(scores)],
    }  # fmt: skip


def curve_rows(subjects: Sequence[int], phase: str, sets: Sequence[str], log: Log, diverged: NDArray) -> Rows:
    curves = np.stack(log.curves, axis=1)  # subjects x steps x sets x measures
    diverged = diverged | np.isnan(curves[..., MEASURES.index("error")]).any(axis=(1, 2))
    owner = np.arange(len(subjects)).repeat(len(log.steps) * len(sets))
    return _rows(subjects, phase, owner, diverged, curves) | {
        "step": np.tile(np.repeat(log.steps, len(sets)), len(subjects)),
        "set": np.tile(np.array(sets, object), len(subjects) * len(log.steps)),
    }


def training_rows(subjects: Sequence[int], phase: str, log: Log, criterion: bool, diverged: NDArray) -> Rows:
    reached = (log.reached & ~diverged).astype(object) if criterion else np.full(len(subjects), None)
    before, after = log.errors or np.full((2, len(subjects)), np.nan)
    rows = _rows(subjects, phase, np.arange(len(subjects)), diverged, None)
    return rows | {"trials": log.trials, "reached": reached, "error_before": before, "error_after": after}
