"""The figures of Willits (2013). Bands are 95% intervals over subjects."""

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from aglab import Results
from aglab.report.plots import lines
from aglab.report.style import panels

from .claims import MIXTURES, RULES, SPANS


def _draw(axes: Axes, series: dict[str, pl.DataFrame], measure: str = "activation", title: str = "") -> None:
    lines(series, measure, axes=axes, loc="lower right").set(
        xlabel="Training trials", ylim=(0, 1.02), title=title, xmargin=0
    )


def figure_2(distance: Results) -> Figure:
    """Figure 2. Activation of the correct B in networks trained and tested on one span. Bands are 95% intervals."""
    figure, (axes,) = panels()
    _draw(axes, {span: distance.summary("curves").filter(condition=span, set=span) for span in SPANS})
    return figure


def figure_3(distance: Results) -> Figure:
    """Figure 3. Activation of the correct B on span-3 items, by training condition."""
    figure, (axes,) = panels()
    _draw(
        axes, {name: distance.summary("curves").filter(condition=name, set="span 3") for name in ("span 3", *MIXTURES)}
    )
    return figure


def figure_5(rules: Results) -> Figure:
    """Figure 5. Learning new items in the second phase, after the same rule, the other rule, and two controls."""
    figure, both = panels(1, 2, 7.5, 3.3, sharey=True)
    curves = rules.summary("curves")
    for axes, rule in zip(both, RULES):
        series = {f"after {first}": curves.filter(condition=first, phase=f"then {rule}") for first in RULES}
        series["untrained"] = curves.filter(condition=rule, phase="from scratch")
        if rule == "ABA":
            series["after no repetition"] = curves.filter(condition="no repetition", phase="then ABA")
        _draw(axes, series, title=f"New {rule} items")
        axes.label_outer()
    return figure


def figure_7(categories: Results) -> Figure:
    """Figure 7. Activation of the correct third item (left) and of all items of its category (right)."""
    figure, both = panels(1, 2, 7.5, 3.3)
    series = {
        key[0]: table for key, table in categories.summary("curves").partition_by("condition", as_dict=True).items()
    }
    for axes, measure, title in zip(both, ("activation", "class_activation"), ("The item", "Its category")):
        _draw(axes, series, measure, title)
    return figure
