"""The specification curve: a claim's estimate under every reading, above the choices that make each."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from aglab.analysis.robustness import choices_of
from aglab.report.style import COLORS, GREY, legend, literal, panels

_LOOKS = {
    "holds": (COLORS[0], "o"),
    "partly": (COLORS[4], "D"),
    "fails": (COLORS[1], "x"),
    "nothing learned": ("#aaaaaa", "+"),
}


def specification_curve(readings: pl.DataFrame, choices: Mapping[str, Sequence[object]], quantity: str) -> Figure:
    """The first row of `readings` is the primary reading."""
    levels = [(choice, level) for choice in choices_of(readings) for level in choices[choice]]
    table = readings.with_row_index(".given").sort("estimate", nulls_last=True, maintain_order=True)
    table = table.with_row_index(".rank")
    table = table.with_columns(verdict=pl.when("learned").then("verdict").otherwise(pl.lit("nothing learned")))
    lower = 0.5 + 0.15 * len(levels)
    figure, (top, bottom) = panels(2, 1, 7.5, 2.8 + lower, sharex=True, height_ratios=[2.2, lower])
    groups = {look: table.filter(verdict=look) for look in _LOOKS if look in table["verdict"]}
    handles = []
    for look, rows in groups.items():
        color, marker = _LOOKS[look]
        x = rows[".rank"].to_numpy() + 1
        top.vlines(x, rows["low"].to_numpy(), rows["high"].to_numpy(), color=color, alpha=0.4, linewidth=0.8)
        handles += top.plot(x, rows["estimate"].to_numpy(), marker, color=color, markersize=3.5)
        for height, (choice, level) in enumerate(levels):
            chosen = x[(rows[choice] == level).to_numpy()]
            bottom.plot(chosen, np.full(len(chosen), height), "|", color=color, markersize=6, markeredgewidth=1.3)
    for axes in (top, bottom):
        primary = axes.axvline(table[".given"].to_list().index(0) + 1, color=GREY, linestyle=":", linewidth=1)
    for height, (choice, level) in enumerate(levels):
        if height and level == choices[choice][0]:
            bottom.axhline(height - 0.5, color="#dddddd", linewidth=0.6)
    legend(
        top,
        [*handles, primary],
        [*groups, "primary"],
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=5,
        columnspacing=0.8,
        handletextpad=0.2,
    )
    top.set_ylabel(literal(quantity, 28), fontsize=9)
    bottom.set_yticks(range(len(levels)), [literal(f"{choice}: {level}", 60) for choice, level in levels], fontsize=8)
    bottom.set(xlabel="Readings, in the order of their estimates", ylim=(len(levels) - 0.4, -0.6))
    bottom.locator_params(axis="x", integer=True)
    return figure
