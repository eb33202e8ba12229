"""Tested contrasts as sentences."""

from typing import Any

import numpy as np
import polars as pl

from aglab.analysis.statistics import two_sided
from aglab.common.formatting import cell_text
from aglab.experiment.questions import Contrast, Questions

_MEASURES = {
    "error": "mean error",
    "correct": "accuracy",
    "choice": "share of choices",
    "discrimination": "discrimination index",
    "trials": "number of trials",
}


def sentences(contrasts: pl.DataFrame, questions: Questions, among: int) -> list[str]:
    """One for each row of `Results.numbered_contrasts`, which has `among` rows in all."""
    labels = contrasts.columns[1 : contrasts.columns.index("phase")]
    corrected = "corrected " if among > 1 and questions.correction != "none" else ""
    return [_sentence(row, labels, questions, corrected) for row in contrasts.iter_rows(named=True)]


def label_of(row: dict[str, Any], labels: list[str]) -> str:
    """The contrast, and the cell that it was tested in."""
    where = [f"{name} = {row[name]}" for name in labels if row[name] not in (None, "main")]
    return row["contrast"] + (f" ({', '.join(where)})" if where else "")


def _sentence(row: dict[str, Any], labels: list[str], questions: Questions, corrected: str) -> str:
    text = f"{label_of(row, labels)}: "
    is_floor = _is_raised(row)
    notes = [row["note"], "so few items allow no smaller p, so no t is given" if is_floor else ""]
    notes += [
        f"{row['censored']} subjects never met the criterion, and count at their cap" if row.get("censored") else ""
    ]
    notes += [f"{row['diverged']} subjects diverged" if row["diverged"] else ""]
    note = f" Note: {'; '.join(filter(None, notes))}." if any(notes) else ""
    if row["difference"] is None:
        return f"{text}untested.{note}"
    text += f"{_values(row, questions.contrasts[row['.contrast']])}, a difference of {cell_text(row['difference'])}"
    if row["low"] is not None:
        text += f", {100 * (1 - questions.alpha):g}% CI [{cell_text(row['low'])}, {cell_text(row['high'])}]"
    if row["t"] is not None and row["df"] is not None and not is_floor:
        text += f", t({round(row['df'], 1):g}) = {row['t']:.2f}"
    if row["p_corrected"] is not None:
        text += f", {corrected}{_p(row['p_corrected'])} over {row['over']}"
    if row["p_subjects_corrected"] is not None and (row["p_corrected"] is None or "these items" in row["result"]):
        text += f", {corrected}{_p(row['p_subjects_corrected'])} over subjects alone"
    return f"{text}. Result: {row['result']}.{note}"


def _is_raised(row: dict[str, Any]) -> bool:
    """Whether p is not that of t: see `over_items` in analysis/items.py."""
    if None in (row["t"], row["df"], row["p"]):
        return False
    return bool(row["p"] > 1.001 * two_sided(np.array(row["t"]), np.array(row["df"])) + 1e-300)


def _values(row: dict[str, Any], contrast: Contrast) -> str:
    measure = _MEASURES.get(row["measure"], row["measure"].replace("_", " "))
    first, second = (cell_text(row[name]) for name in ("first", "second"))
    if contrast.conditions:
        is_gap = contrast.sets and row["measure"] not in ("choice", "discrimination")
        measure = f"gap between the sets in {measure}" if is_gap else measure
        one, other = (" and ".join(side) for side in contrast.sides)
        return f"the {measure} was {first} in {one} and {second} in {other}"
    assert contrast.sets
    if row["measure"] in ("choice", "discrimination"):
        return f"the {measure} for {contrast.sets[0]} was {first}, against {second} by chance"
    return f"the {measure} was {first} for {contrast.sets[0]} and {second} for {contrast.sets[1]}"


def _p(p: float) -> str:
    return "p < .001" if p < 0.001 else f"p = {p:.3f}".replace("= 0.", "= .")
