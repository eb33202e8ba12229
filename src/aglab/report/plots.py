"""Plots of cohort means. Each takes a table from analysis.summaries and returns its axes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from aglab.common.columns import factors_of
from aglab.common.measures import MEASURES
from aglab.errors import InputError, refuse_unknown
from aglab.report.style import legend, literal, looks, tidy

_DERIVED = {"choice": "Share of choices", "discrimination": "Discrimination index", "trials": "Trials"}


def varying(summary: pl.DataFrame, through: str = "set") -> list[str]:
    """Those of the factors, the phase and (if `through` says so) the set that tell its rows apart."""
    names = [*factors_of(summary), "phase", *(["set"] if through == "set" else [])]
    return [name for name in names if summary[name].n_unique() > 1]


def name_of(names: Sequence[str], values: Sequence[object]) -> str:
    named = ("condition", "phase", "set")
    return ", ".join(
        str(v) if n in named or isinstance(v, str) else f"{n.rpartition('.')[2]} {v}" for n, v in zip(names, values)
    )


def _numbers(summary: pl.DataFrame, measure: str) -> tuple[np.ndarray, np.ndarray]:
    if summary.is_empty():
        raise InputError(
            "there is nothing to plot. Curves need 'monitor' or 'online', and positions need 'by_position', in a phase."
        )
    refuse_unknown("measure", [measure], [name for name in MEASURES if name in summary.columns])
    margin = summary[f"{measure}_ci"].cast(pl.Float64)  # one subject has none, and then no band or bar is drawn
    return summary[measure].to_numpy(), margin.to_numpy()


def axis_label(measure: str, unit: str | None = None) -> str:
    """`unit` is that of errors."""
    label = MEASURES[measure].label if measure in MEASURES else _DERIVED[measure]
    return f"{label} ({unit})" if unit and measure == "error" else label


def draw_lines(axes: Axes, tables: Iterable[pl.DataFrame], measure: str, along: str, styles: Iterable[Any]) -> list:
    handles = []
    for table, (color, dash, marker) in zip(tables, styles):
        table = table.sort(along)
        mean, margin = _numbers(table, measure)
        handles += axes.plot(
            table[along], mean, color=color, linestyle=dash, marker=marker if len(table) < 12 else None
        )
        axes.fill_between(table[along], mean - margin, mean + margin, color=color, alpha=0.2, linewidth=0)
    axes.locator_params(axis="x", integer=True)
    return handles


def lines(
    series: Mapping[str, pl.DataFrame], measure: str, along: str = "step", axes: Axes | None = None, loc: str = "best"
) -> Axes:
    """One line for each named table, with its 95% band."""
    axes = tidy(axes)
    handles = draw_lines(axes, series.values(), measure, along, looks())
    axes.set(xlabel=along.capitalize(), ylabel=axis_label(measure))
    if any(series):
        legend(
            axes,
            handles,
            list(series),
            **({"loc": "upper left", "bbox_to_anchor": (1, 1)} if len(series) > 4 else {"loc": loc}),
        )
    return axes


def curves(summary: pl.DataFrame, measure: str = "error", along: str = "step", axes: Axes | None = None) -> Axes:
    """A line for each cell, phase and set.

    Args:
        summary: From `Results.summary`, of curves, online or positions; or some of its rows.
        measure: The column to draw.
        along: The column of the horizontal axis: "step" or "position".
        axes: Where to draw. Default: on new axes.
    """
    _numbers(summary, measure)
    names = varying(summary) or ["set"]
    groups = summary.partition_by(names, as_dict=True)
    return lines({name_of(names, key): table for key, table in groups.items()}, measure, along, axes)


def set_means(
    summary: pl.DataFrame,
    measure: str = "error",
    axes: Axes | None = None,
    unit: str | None = None,
    subjects: pl.DataFrame | None = None,
    names: list[str] | None = None,
    styles: Mapping[str, Any] | None = None,
) -> Axes:
    """A row for each cell and phase, and in it a point for each set with its 95% interval.

    Args:
        summary: From `Results.summary`, or some of its rows.
        measure: The column to draw.
        axes: Where to draw. Default: on new axes.
        unit: That of the errors.
        subjects: Single subjects' means, to be drawn behind.
        names: The columns that label a row. Default: those that vary.
        styles: For each set, its colour, dash and marker.
    """
    _numbers(summary, measure)
    axes = tidy(axes)
    names = names or varying(summary, "phase") or ["phase"]
    rows = summary.select(names).unique(maintain_order=True)
    sets = summary.partition_by("set", as_dict=True)
    styles = styles or {name: look for (name,), look in zip(sets, looks())}
    handles = []
    for rank, ((name,), table) in enumerate(sets.items()):
        color, _, marker = styles[name]
        heights = rows.with_columns((pl.int_range(pl.len()) + 0.7 * ((rank + 0.5) / len(sets) - 0.5)).alias(".y"))
        table = table.join(heights, names, maintain_order="left", nulls_equal=True)
        mean, margin = _numbers(table, measure)
        if subjects is not None:
            keys = [*factors_of(table), "phase", "set"]
            own = subjects.join(table.select(*keys, ".y"), keys, maintain_order="left", nulls_equal=True)
            spread = 0.4 / len(sets) * (own["subject"].to_numpy() * 0.618 % 1 - 0.5)
            axes.plot(own[measure], own[".y"] + spread, ".", color=color, alpha=0.35, markersize=6, markeredgewidth=0)
        handles.append(axes.errorbar(mean, table[".y"], xerr=margin, fmt=marker, color=color, markersize=5, capsize=2))
        for height in table.filter(pl.col(measure).is_null())[".y"]:
            axes.text(0.01, height, "no score", color=color, va="center", size=8, transform=axes.get_yaxis_transform())
    axes.set_yticks(range(len(rows)), [literal(name_of(names, key), 40) for key in rows.iter_rows()])
    axes.set(xlabel=axis_label(measure, unit), ylim=(len(rows) - 0.5, -0.5))
    legend(axes, handles, [key[0] for key in sets], loc="upper left", bbox_to_anchor=(1, 1))
    return axes
