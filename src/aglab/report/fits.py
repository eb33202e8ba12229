"""Plots of a fit. Each takes tables of `aglab.fit`, and returns its figure."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from aglab.report.style import CHANCE, GREY, grid, legend, literal, looks, panels

PEOPLE = "people"


def _bars(table: pl.DataFrame, middle: str, low: str, high: str) -> np.ndarray:
    return table.select(below=pl.col(middle) - pl.col(low), above=pl.col(high) - pl.col(middle)).to_numpy().T.clip(0)


def gains(comparison: pl.DataFrame, models: list[str], unit: str) -> Figure:
    """The first row of `comparison` is the ceiling, and the row without a gain is chance."""
    ceiling = comparison["over_chance"][0]
    table = comparison[1:].filter(pl.col("model") != "chance")
    figure, (axes,) = panels(height=1.2 + 0.32 * len(table))
    styles = dict(zip(models, looks()))
    for row, name in enumerate(table["model"]):
        color, _, marker = styles.get(name, (GREY, None, "x"))
        bars = _bars(table[row], "over_chance", "over_chance_low", "over_chance_high")
        axes.errorbar(table["over_chance"][row], row, xerr=bars, fmt=marker, color=color, capsize=3)
    handles = {"chance": axes.axvline(0, color="black", linewidth=0.8)}
    if ceiling is not None:
        handles["noise ceiling"] = axes.axvline(ceiling, color=GREY, linestyle="--")
    axes.set_yticks(range(len(table)), [literal(name, 30) for name in table["model"]])
    axes.set(xlabel=f"Log likelihood of left-out {unit}, over chance (nats)", ylim=(len(table) - 0.5, -0.5))
    legend(axes, list(handles.values()), list(handles), loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def by_condition(means: pl.DataFrame, response: str, chance: float | None = None) -> Figure:
    people, *models = means.partition_by("source", maintain_order=True)
    rows = np.arange(len(people))
    figure, (axes,) = panels(height=1.3 + len(people) * (0.22 + 0.04 * len(models)))
    bars = _bars(people, "mean", "low", "high")
    handles: list = [axes.errorbar(people["mean"], rows, xerr=bars, fmt="o", color="black", markersize=5, capsize=2)]
    for rank, (table, (color, _, marker)) in enumerate(zip(models, looks()), 1):
        heights = rows + 0.5 * rank / len(models)
        handles += axes.plot(table["mean"], heights, marker, color=color, markersize=5, fillstyle="none")
    if chance is not None:
        axes.axvline(chance, **CHANCE)
    axes.set_yticks(rows, [literal(level, 40) for level in people["level"]])
    axes.set(xlabel=response, ylim=(len(people) - 0.2, -0.5))
    if response.startswith("Share"):  # the interval of a few people can reach far past what a share can be
        axes.set_xlim(np.clip(axes.get_xlim(), -0.03, 1.03).tolist())
    legend(
        axes, handles, means["source"].unique(maintain_order=True).to_list(), loc="upper left", bbox_to_anchor=(1, 1)
    )
    return figure


def by_item(means: pl.DataFrame, response: str) -> Figure:
    people, *models = means.partition_by("source", maintain_order=True)
    figure, every = grid(len(models), sharex=True, sharey=True)
    sizes = 4 + 18 * people["n"].to_numpy() / people["n"].to_numpy().max()
    for axes, table, (color, _, marker) in zip(every, models, looks()):
        axes.scatter(
            table["mean"],
            people["mean"],
            sizes,
            color,
            marker=marker,
            alpha=0.5,
            linewidths=0,
            rasterized=len(people) > 2000,
        )
        axes.axline((table["mean"][0], table["mean"][0]), slope=1, color=GREY, linewidth=0.8)
        axes.set_title(literal(table["source"][0], 24), fontsize=10)
    figure.supxlabel(f"{response}: model", fontsize=10)
    figure.supylabel("People", fontsize=10)
    return figure


def over_time(means: pl.DataFrame, response: str, chance: float | None = None) -> Figure:
    people, *models = means.partition_by("source", maintain_order=True)
    trials = people["level"].cast(pl.Int64)
    figure, (axes,) = panels()
    bars = _bars(people, "mean", "low", "high")
    handles: list = [axes.errorbar(trials, people["mean"], yerr=bars, fmt="o", color="black", markersize=4, capsize=2)]
    for table, (color, dash, _) in zip(models, looks()):
        handles += axes.plot(trials, table["mean"], color=color, linestyle=dash)
    if chance is not None:
        axes.axhline(chance, **CHANCE)
    axes.set(xlabel="Trial", ylabel=response)
    axes.locator_params(axis="x", integer=True)
    legend(
        axes, handles, means["source"].unique(maintain_order=True).to_list(), loc="upper left", bbox_to_anchor=(1, 1)
    )
    return figure


def profiles(tried: pl.DataFrame, settings: pl.DataFrame, models: list[str]) -> Figure:
    tables = tried.partition_by("model", "setting", maintain_order=True)
    figure, every = grid(len(tables))
    styles = dict(zip(models, looks()))
    for axes, table in zip(every, tables):
        model, setting, is_log = table.row(0)[:3]
        low, high = settings.filter(model=model, setting=setting).select("low", "high").row(0)
        axes.axvspan(low, high, color=GREY, alpha=0.15, linewidth=0)
        axes.plot(table["value"], table["behind"], styles[model][2], color=styles[model][0], markersize=3)
        axes.set(xscale="log" if is_log else "linear", xlabel=literal(setting, 28))
        axes.set_ylim(min(-5, axes.get_ylim()[0]), max(0.5, axes.get_ylim()[1]))
        axes.set_title(literal(model, 24), fontsize=10)
    figure.supylabel("Nats behind the best", fontsize=10)
    return figure


def power(table: pl.DataFrame, each_group: bool) -> Figure:
    figure, every = panels(1, 2, sharey=True)
    curves = table.partition_by("items", maintain_order=True)
    titles = {"power": "For these items", "power_over_items": "For items like these"}
    for axes, (column, title) in zip(every, titles.items()):
        axes.axhline(0.8, color=GREY, linewidth=0.8)
        handles = []
        for own, (color, dash, marker) in zip(curves, looks()):
            handles += axes.plot(
                own["participants"], own[column], color=color, linestyle=dash, marker=marker, markersize=4
            )
        axes.set(xlabel="Participants in each group" if each_group else "Participants", ylim=(0, 1.03))
        axes.set_title(title, fontsize=10)
    every[0].set_ylabel("Power")
    legend(every[1], handles, [f"{own['items'][0]} items" for own in curves], loc="upper left", bbox_to_anchor=(1, 1))
    return figure
