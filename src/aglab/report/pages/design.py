"""The page of a design."""

from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from aglab.common.formatting import readable_balance, readable_found
from aglab.experiment.designs import Designing
from aglab.report import methods
from aglab.report.page import Page
from aglab.report.style import CHANCE, GREY, legend, literal, looks, panels


def write_page(
    folder: Path,
    title: str,
    settings: Designing,
    seed: int,
    pools: dict[str, list[int]],
    trials: dict[str, dict[str, tuple[int, int]]],
    notices: list[str],
    tables: dict[str, pl.DataFrame],
) -> Path:
    """`pools` has their sizes in each condition, and `trials` each phase's items and tokens of streams."""
    balance = tables["balance"]
    page = Page(folder, f"Design: {title}")
    page.text(*notices, kind="notice")
    page.heading("Balance")
    caption = (
        f"The share of pairs in which the item of '{settings.sets[0]}' has more of a cue than that of "
        f"'{settings.sets[1]}'. Ties count half. At the dotted line a cue says nothing; the band is the tolerance."
    )
    page.figure("balance", _wins(balance, settings.tolerance), caption)
    page.table(readable_balance(balance))
    if "recovery" in tables:
        page.heading("What these items gain")
        page.text(
            f"{tables['recovery']['data_sets'][0]} data sets of {settings.participants} participants were simulated "
            "from each model, and each model's response rule was fitted to them. The table says how often the "
            "simulated model was the likeliest (to about ± 10 points), and in brackets its mean lead over the best "
            "other, in nats. The models stand at the middle of their ranges, and the simulated people are alike."
        )
        page.table(readable_found(tables["recovery"]))
    page.heading("Pairs")
    first, second = (tables["items"].filter(set=name) for name in settings.sets)
    labels = [name for name in ("condition", "level") if name in first.columns and first[name].n_unique() > 1]
    pairs = first.select(*labels, pl.col("trial").alias("pair"), pl.col("item").alias(f"from {settings.sets[0]}"))
    page.table(pairs.with_columns(second["item"].alias(f"from {settings.sets[1]}")))
    page.heading("Participants")
    page.table(
        tables["participants"]
        .group_by("condition", "list_name", maintain_order=True)
        .agg(pl.len().alias("participants"))
    )
    page.heading("Methods")
    page.text(methods.of_design(settings, seed, pools, trials, balance))
    return page.write()


def _wins(balance: pl.DataFrame, tolerance: float) -> Figure:
    intended = set(balance.filter(status="intended")["cue"])
    cues = balance["cue"].unique(maintain_order=True).to_list()
    labels = [name for name in ("condition", "level") if name in balance.columns and balance[name].n_unique() > 1]
    groups = balance.partition_by(labels or "condition", as_dict=True)
    figure, (axes,) = panels(height=1 + len(cues) * (0.22 + 0.02 * min(len(groups), 8)))
    axes.axvspan(0.5 - tolerance, 0.5 + tolerance, color=GREY, alpha=0.15, linewidth=0)
    axes.axvline(0.5, **CHANCE)
    handles = []
    for rank, (own, (color, _, marker)) in enumerate(zip(groups.values(), looks())):
        heights = [cues.index(cue) + 0.6 * ((rank + 0.5) / len(groups) - 0.5) for cue in own["cue"]]
        handles += axes.plot(own["wins"], heights, marker, color=color, markersize=4)
    axes.set_yticks(range(len(cues)), [literal(f"{cue} (intended)" if cue in intended else cue) for cue in cues])
    axes.set(xlabel="Share of pairs that the cue wins", xlim=(-0.03, 1.03), ylim=(len(cues) - 0.5, -0.5))
    if labels:
        legend(axes, handles, [", ".join(key) for key in groups], loc="upper left", bbox_to_anchor=(1, 1))
    return figure
