"""The figures of one experiment's page. A set has one colour in all of them, and errors of one unit share an axis."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from aglab.common.columns import Cells
from aglab.report import plots
from aglab.report.style import CHANCE, COLORS, grid, legend, literal, panels

Styles = Mapping[str, Any]  # for each set, its look


def guessing(table: pl.DataFrame) -> float | None:
    """The error of a learner that finds all tokens equally likely, if the rows' cells agree on it."""
    if (
        table[Cells.SCALE].unique().to_list() != ["nats"]
        or table[Cells.UNITS].n_unique() > 1
        or not table[Cells.UNITS][0]
    ):
        return None
    return float(np.log(table[Cells.UNITS][0]))


def tests(summary: pl.DataFrame, subjects: pl.DataFrame, names: list[str], styles: Styles) -> Figure:
    """`names` are the columns that label a row."""
    rows = summary.n_unique(names)
    figure, (axes,) = panels(height=1.1 + 0.2 * rows + 0.14 * len(summary))
    plots.set_means(summary, "error", axes, summary[Cells.SCALE][0], subjects, names, styles)
    if chance := guessing(summary):
        axes.axvline(chance, **CHANCE)
    return figure


def curves(summary: pl.DataFrame, names: list[str], along: str, label: str, styles: Styles) -> Figure:
    """A panel for each cell."""
    cells = summary.partition_by(names or "phase", as_dict=True)
    one_unit = summary[Cells.SCALE].n_unique() == 1
    figure, every = grid(len(cells), across=2, sharey=one_unit) if len(cells) > 1 else panels(height=3.4)
    handles: dict[str, Any] = {}
    for axes, (key, table) in zip(every, cells.items()):
        sets = {name: own for (name,), own in table.partition_by("set", as_dict=True).items()}
        handles |= dict(zip(sets, plots.draw_lines(axes, sets.values(), "error", along, map(styles.__getitem__, sets))))
        if table["error"].is_null().all():
            axes.text(0.5, 0.5, "diverged", ha="center", transform=axes.transAxes)
        if chance := guessing(table):
            axes.axhline(chance, **CHANCE)
        axes.set(xlabel=label, ylabel=literal(plots.axis_label("error", table[Cells.SCALE][0]), 26))
        axes.set_title(literal(plots.name_of(names, key), 36), fontsize=10)
    legend(figure, list(handles.values()), list(handles), loc="outside upper center", ncols=min(4, len(handles)))
    return figure


def differences(contrasts: pl.DataFrame, labels: list[str], quantity: str) -> Figure:
    figure, (axes,) = panels(height=1 + 0.36 * len(contrasts))
    for row, (middle, low, high) in enumerate(contrasts.select("difference", "low", "high").iter_rows()):
        if middle is None:
            axes.text(0.01, row, "untested", va="center", size=9, transform=axes.get_yaxis_transform())
        else:
            bars = None if low is None else [[max(0, middle - low)], [max(0, high - middle)]]
            axes.errorbar(middle, row, xerr=bars, fmt="o", color=COLORS[-1], markersize=4, capsize=2)
    axes.axvline(0, **CHANCE)
    axes.set_yticks(range(len(labels)), [literal(label, 44) for label in labels])
    axes.set(xlabel=literal(quantity, 50), ylim=(len(labels) - 0.5, -0.5))
    return figure
