"""Values and tables as people read them, on a page or in a terminal."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, count

import polars as pl

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")  # not tabs and line breaks


def printable(text: str) -> str:
    """Control characters as their escapes: they would steer a terminal, and an SVG file may not hold them."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def distinct(names: Iterable[str], key: Callable[[str], str] = str) -> list[str]:
    """The names, with a number after each whose key an earlier one has."""
    found: dict[str, str] = {}
    for name in names:
        numbered = chain([name], (f"{name} ({number})" for number in count(2)))
        free = next(each for each in numbered if key(each) not in found)
        found[key(free)] = free
    return list(found.values())


def slug(name: str) -> str:
    """A name as part of a file name."""
    words = re.sub(r"\W+", "-", name).strip("-") or "unnamed"
    return words if len(words) <= 80 else f"{words[:40]}-{words[-39:]}"


def cell_text(value: object) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    text = str(value)
    return printable(text if len(text) <= 600 else f"{text[:600]} …")


def readable_summary(summary: pl.DataFrame) -> pl.DataFrame:
    """Means joined with their intervals, without columns that say nothing."""
    for name in [name for name in summary.columns if f"{name}_ci" in summary.columns]:
        pairs = summary.select(name, f"{name}_ci").iter_rows()
        texts = [None if m is None else f"{m:.3f}" + ("" if ci is None else f" ± {ci:.3f}") for m, ci in pairs]
        summary = summary.with_columns(pl.Series(name, texts, pl.String)).drop(f"{name}_ci")
    return _informative(summary)


def readable_contrasts(contrasts: pl.DataFrame) -> pl.DataFrame:
    if contrasts.is_empty():
        return contrasts
    rows = contrasts.select("difference", "low", "high").iter_rows()
    intervals = [cell_text(d) + ("" if low is None else f" [{low:.3g}, {high:.3g}]") for d, low, high in rows]
    shown = contrasts.select(
        *contrasts.columns[: contrasts.columns.index("phase") + (contrasts["phase"].n_unique() > 1)],
        "measure",
        "result",
        "first",
        "second",
        pl.Series("difference", intervals),
        pl.col("effect_size").alias("d"),
        pl.col("p_subjects_corrected").alias("p over subjects"),
        pl.col("p_corrected").alias("p"),
        *_trials_heard(contrasts),
        *(name for name in ("diverged", "censored", "note") if name in contrasts.columns),
    )
    return _informative(shown)


def _trials_heard(contrasts: pl.DataFrame) -> list[pl.Series]:
    if "heard_first" not in contrasts.columns:
        return []
    rows = contrasts.select("heard_first", "heard_second").iter_rows()
    texts = ["" if first is None or second is None else f"{first:,.0f} vs {second:,.0f}" for first, second in rows]
    return [pl.Series("trials heard", texts)]


def _informative(table: pl.DataFrame) -> pl.DataFrame:
    idle = {"condition": "main", "diverged": 0, "censored": 0, "note": ""}
    return table.drop(name for name in table.columns if name in idle and (table[name].drop_nulls() == idle[name]).all())
