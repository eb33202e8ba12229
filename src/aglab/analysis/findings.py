"""Whether a cohort matches a human finding."""

from dataclasses import dataclass

import polars as pl

from aglab.analysis.scores import discrimination
from aglab.analysis.statistics import compare
from aglab.experiment.questions import FLOOR, Effect, Finding


@dataclass(frozen=True)
class Match:
    matches: bool
    text: str
    diverged: int


def effect_by_subject(trials: pl.DataFrame, effect: Effect) -> pl.DataFrame:
    rows = trials.filter(phase=effect.phase)
    if effect.condition is not None:
        rows = rows.filter(
            pl.col("condition").is_in([effect.condition] if isinstance(effect.condition, str) else effect.condition)
        )
    lost = pl.col("diverged").any()
    each = discrimination(rows, *effect.sets).group_by("subject", maintain_order=True)
    return each.agg(lost, value=pl.when(~lost).then(pl.col("discrimination").mean()))


def judge(finding: Finding, trials: pl.DataFrame) -> Match:
    """An effect is present if its 95% interval lies above zero and its mean is at least the floor. So is a
    difference between two effects, which is what a human null is scored as."""
    own = effect_by_subject(trials, finding.effect).rename({"value": "first"})
    alone = compare(own.with_columns(second=0.0)).row(0, named=True)
    if finding.exceeds is None:
        return Match(_present(alone), _text(alone), int(own["diverged"].sum()))
    both = own.join(effect_by_subject(trials, finding.exceeds).rename({"value": "second"}), "subject")
    gap = compare(both).row(0, named=True)
    text = f"{gap['first']:.3f} against {gap['second']:.3f}; difference {_text(gap)}" if gap["n_first"] else _text(gap)
    diverged = int((both["diverged"] | both["diverged_right"]).sum())
    return Match(_present(gap) and _present(alone), text, diverged)


def _present(row: dict) -> bool:
    return row["low"] is not None and row["low"] > 0 and row["difference"] >= FLOOR


def _text(row: dict) -> str:
    return row["note"] if row["low"] is None else f"{row['difference']:.3f} [{row['low']:.3f}, {row['high']:.3f}]"
