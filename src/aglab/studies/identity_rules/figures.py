"""The figures of the identity-rules study."""

import polars as pl
from matplotlib.figure import Figure

from aglab import Outcome, Results
from aglab.analysis.summaries import summarize
from aglab.common.columns import factors_of
from aglab.report.plots import set_means
from aglab.report.style import COLORS, GREY, panels

from .claims import GRAMMARS, heard_rule
from .scorecard import matched


def _accuracies(trials: pl.DataFrame, rows: str, grammar: str) -> pl.DataFrame:
    """A summary with a row of the plot for each level of `rows`, and a point for each grammar."""
    own = trials.select(
        rows,
        pl.exclude(rows, *factors_of(trials), "phase", "set"),
        phase=pl.lit(""),
        set=grammar,
    )
    return summarize([own])


def figure_schedules(reservoir_schedules: Results, network_schedules: Results) -> Figure:
    """Question 1. Accuracy on held-out triplets under seven schedules with equal numbers of updates; 95% intervals."""
    models = pl.concat([reservoir_schedules.trials, network_schedules.trials]).partition_by("model", as_dict=True)
    figure, every = panels(1, len(models), 8.5, 3.3, sharey=True, sharex=True)
    for axes, ((model,), trials) in zip(every, models.items()):
        set_means(_accuracies(trials, "schedule", "condition"), "correct", axes).set(
            title=model, xlim=(-0.08, 1.08), xticks=[0, 0.5, 1]
        )
        axes.grid(axis="y", color="#eeeeee")
        if axes is not every[-1] and (box := axes.get_legend()):
            box.remove()
    return figure


def _routes(summary: pl.DataFrame, target: float) -> Figure:
    figure, (axes,) = panels(height=2.4)
    set_means(summary, "correct", axes).set(xlim=(0, 1.03))
    axes.axvline(target, color=GREY, linestyle=":", linewidth=1)
    return figure


def figure_complete(complete: Results) -> Figure:
    """Question 2. Accuracy on all 380 held-out triplets by three routes. The dotted line is what the claim asks."""
    return _routes(_accuracies(complete.trials, "route", "condition"), 0.99)


def figure_neutral(neutral: Results) -> Figure:
    """Question 3. Accuracy on the rule that a copy heard in 48 triplets, by route. The claim asks for the line."""
    return _routes(_accuracies(heard_rule(neutral).filter(pl.col("set").is_in(GRAMMARS)), "condition", "set"), 0.95)


def figure_people(scorecard: Outcome) -> Figure | None:
    """Question 4. Human findings matched by each learner, at the best of its four settings on the first seven
    studies."""
    table = matched(scorecard.table)
    if table.is_empty():
        return None
    figure, both = panels(1, 2, 7.5, 1.0 + 0.25 * len(table), sharey=True)
    halves = [("chosen", "Studies used to choose", GREY), ("held_out", "Held-out studies", COLORS[0])]
    for axes, (column, title, color) in zip(both, halves):
        axes.bar_label(axes.barh(table["learner"], table[column], color=color), padding=3, fontsize=9)
        most = table[f"of_{column}"][0]
        axes.set(xlim=(0, most), xlabel=f"Findings matched, of {most}", title=title)
        axes.locator_params(axis="x", integer=True)
    both[0].invert_yaxis()
    return figure
