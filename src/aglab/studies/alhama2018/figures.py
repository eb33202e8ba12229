"""The figures of Alhama & Zuidema (2018)."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from aglab import Results
from aglab.analysis.summaries import summarize
from aglab.report.plots import lines
from aglab.report.style import COLORS, GREY, MARKERS, legend, panels

from .measures import GRAMMARS, at_footnote_7, by_grammar, by_setting, last_quarter, outcomes

_FILLS = {
    "significant": (COLORS[0], ""),
    "reversed": (COLORS[4], "//"),
    "not significant": ("#e4e4e4", ""),
    "diverged": ("white", "xx"),
}


def _significance(results: Results, title: str) -> Figure:
    figure, (axes,) = panels(height=2.6)
    tests = {test: outcomes(results, test) for test in ("original", "extended")}
    bars = {
        f"{g}, {test} test": table.filter(condition=g)["outcome"].fill_null("diverged")
        for g in GRAMMARS
        for test, table in tests.items()
    }
    left = np.zeros(len(bars))
    handles = {}
    for outcome, (color, hatch) in _FILLS.items():
        shares = np.array([(found == outcome).mean() for found in bars.values()])
        if shares.any() or outcome != "diverged":
            handles[outcome] = axes.barh(
                list(bars), shares, left=left, color=color, hatch=hatch, edgecolor="#333333", linewidth=0.5
            )
            texts = [f"{each:.0%}" if each >= 0.06 else "" for each in shares]
            box = {"facecolor": color, "linewidth": 0, "pad": 1}
            axes.bar_label(
                handles[outcome],
                texts,
                label_type="center",
                fontsize=8,
                color="white" if color == COLORS[0] else "black",
                bbox=box,
            )
        left += shares
    axes.set(xlim=(0, 1), xlabel=f"Share of the {len(tests['extended']) // 2} settings of {title}")
    axes.invert_yaxis()
    legend(axes, list(handles.values()), list(handles), loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    return figure


def figure_1(srn: Results) -> Figure:
    """Figure 1. The SRN: settings at which accuracy on consistent items is significantly higher than on inconsistent
    ones, significantly lower (reversed), or neither. Two-sided t tests over 16 subjects, at .05."""
    return _significance(srn, "the SRN")


def figure_3(esn: Results) -> Figure:
    """Figure 3. The same for the plain echo state network."""
    return _significance(esn, "the ESN")


def figure_5(delay_line: Results) -> Figure:
    """Figure 5. The same for the delay-line network."""
    return _significance(delay_line, "the delay line")


def figure_7(novelty: Results) -> Figure:
    """Figure 7. The delay line's accuracy on 25 novel triplets during novelty exposure, at footnote 7's setting:
    the cohort's mean with its 95% band, and subject 1 as the paper's single run. Chance is one in the number of
    syllables met so far."""
    figure, both = panels(1, 2, 7, 3.3, sharey=True)
    for axes, grammar in zip(both, GRAMMARS):
        curves = at_footnote_7(novelty.curves).filter(condition=grammar)
        lines({"": summarize([curves], "step")}, "correct", axes=axes)
        one = curves.filter(subject=1)
        axes.plot(one["step"], one["correct"], color=COLORS[1], linewidth=0.7)
        axes.plot(one["step"], 1 / (16 + 2 * one["step"]), color="black", linestyle="--", linewidth=1)
        axes.axhline(0.5, color=GREY, linestyle=":", linewidth=1)
        axes.set(title=grammar, xlabel="Iteration", ylim=(-0.02, 1.02))
        axes.label_outer()
    figure.legend(
        axes.lines,
        ["mean of the cohort", "subject 1", "chance", "50%"],
        loc="outside lower center",
        ncols=4,
        frameon=False,
    )
    return figure


def figure_8(novelty: Results, novelty_esn: Results) -> Figure:
    """Figure 8. Accuracy over the last quarter of the iterations at footnote 7's setting, with (a) and without (b) the
    delay line. Bars are means with 95% intervals; points are subjects."""
    figure, both = panels(1, 2, 6, 3.1, sharey=True)
    for axes, results, title in zip(both, (novelty, novelty_esn), ("(a) Delay line", "(b) Plain ESN")):
        curves = at_footnote_7(last_quarter(results))
        for x, (grammar, mean) in enumerate(zip(GRAMMARS, by_grammar(curves))):
            subjects = (
                curves.filter(condition=grammar).group_by("subject", maintain_order=True).agg(pl.col("correct").mean())
            )
            value = mean.value or 0.0
            axes.bar(x, value, 0.6, yerr=value - (mean.low or value), color=COLORS[x], alpha=0.4, capsize=4)
            axes.plot(
                x + np.linspace(-0.22, 0.22, len(subjects)),
                subjects["correct"],
                MARKERS[x],
                color=COLORS[x],
                markersize=3,
                clip_on=False,
            )
        axes.set(title=title, xticks=[0, 1], xticklabels=GRAMMARS, ylabel="Accuracy", ylim=(0, 1.02))
        axes.label_outer()
    return figure


def figure_grid(novelty: Results, novelty_esn: Results) -> Figure:
    """Beyond the paper: Figure 8's measure at every setting of the grid, by input scaling. Each point is one setting's
    accuracy in its worse grammar."""
    figure, both = panels(1, 2, 6.5, 3.1, sharey=True)
    for axes, results, title in zip(both, (novelty, novelty_esn), ("Delay line", "Plain ESN")):
        groups = by_setting(last_quarter(results)).partition_by("learner.input_scaling", as_dict=True)
        for x, table in enumerate(groups.values()):
            axes.plot(
                x + np.linspace(-0.3, 0.3, len(table) + 2)[1:-1],
                table["worse"],
                "o",
                color=COLORS[0],
                markersize=2.5,
                alpha=0.7,
            )
        axes.axhline(0.5, color=GREY, linestyle=":", linewidth=1)
        axes.set_xticks(range(len(groups)), [f"{key[0]:g}" for key in groups])
        axes.set(title=title, xlabel="Input scaling", ylabel="Accuracy in the worse grammar", ylim=(-0.02, 1.02))
        axes.label_outer()
    return figure


def figure_novelty_significance(novelty: Results) -> Figure:
    """Beyond the paper: the analysis of Figure 5 after novelty exposure, which the authors left out for its cost."""
    return _significance(novelty, "the delay line with novelty")
