"""Plots of what is inside one network. The tables of states are those of Cohort.states."""

import numpy as np
import polars as pl
import polars.selectors as cs
from matplotlib.axes import Axes
from numpy.typing import NDArray

from aglab.errors import InputError
from aglab.report.style import GREY, legend, literal, looks, tidy

_UNITS = cs.starts_with("unit_")
_NAMED = 40  # the most tokens that are written out


def components(states: pl.DataFrame, axes: Axes | None = None) -> Axes:
    """The first two principal components, marked by position in short items and by token in long ones."""
    x = np.pad(states.select(_UNITS).to_numpy().astype(float), [(0, 0), (0, 1)])
    x -= x.mean(axis=0)
    variances, directions = (each[..., ::-1] for each in np.linalg.eigh(x.T @ x))
    earlier = [pl.col("token").shift(back).over("subject", "trial") for back in (2, 1, 0)]
    context = pl.concat_str(earlier, separator=" ", ignore_nulls=True)
    points = states.select("token", "position", context=context, x=x @ directions[:, 0], y=x @ directions[:, 1])
    by = "position" if states["position"].n_unique() <= 12 else "token"
    axes = tidy(axes)
    groups = dict(list(points.partition_by(by, as_dict=True).items())[:_NAMED])
    handles = [
        axes.scatter(group["x"][:500], group["y"][:500], s=18, color=color, marker=marker, alpha=0.6, linewidths=0)
        for group, (color, _, marker) in zip(groups.values(), looks())
    ]
    centres = points.group_by("context" if by == "position" else "token", maintain_order=True).agg(
        pl.col("x", "y").mean()
    )
    room = np.ptp(points.select("x", "y").to_numpy(), axis=0) * [0.2, 0.04]
    named = list[tuple[float, float]]()
    for name, *place in centres.head(500).iter_rows():
        if not any((np.abs(np.subtract(place, other)) <= room).all() for other in named):  # no name covers another
            axes.annotate(literal(name), (place[0], place[1]), (4, 4), textcoords="offset points", fontsize=8)
            named.append((place[0], place[1]))
    axes.margins(x=0.15)
    if by == "position":
        legend(axes, handles, [f"position {key[0]}" for key in groups], loc="upper left", bbox_to_anchor=(1, 1))
    share = variances / (variances.sum() or 1)
    axes.set(xlabel=f"Component 1 ({share[0]:.0%} of variance)", ylabel=f"Component 2 ({abs(share[1]):.0%})")
    return axes


def clusters(states: pl.DataFrame, axes: Axes | None = None) -> Axes:
    """Average-linkage clustering of the mean state after each of the commonest tokens."""
    from scipy.cluster.hierarchy import dendrogram, linkage

    means = states.group_by("token", maintain_order=True).agg(pl.len(), _UNITS.mean())
    means = means.sort("len", descending=True, maintain_order=True).head(_NAMED)
    if len(means) < 2:
        raise InputError("clustering needs two or more different tokens.")
    axes = tidy(axes)
    tree = linkage(means.select(_UNITS).to_numpy(), "average")
    labels = [literal(token) for token in means["token"]]
    dendrogram(tree, labels=labels, orientation="right", ax=axes, link_color_func=lambda _: GREY, leaf_font_size=9)
    axes.set_xlabel("Distance between mean hidden states")
    return axes


def weight_map(weights: NDArray, rows: list[str], columns: list[str], axes: Axes | None = None) -> Axes:
    """A matrix of sending by receiving units. Units are named where names are given and few."""
    axes = tidy(axes)
    limit = float(np.abs(weights).max()) or 1.0
    image = axes.imshow(weights, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    axes.figure.colorbar(image, ax=axes, label="Weight")
    if 0 < len(rows) <= _NAMED:
        axes.set_yticks(range(len(rows)), map(literal, rows), fontsize=7)
    if 0 < len(columns) <= _NAMED:
        axes.set_xticks(range(len(columns)), map(literal, columns), fontsize=7, rotation=90)
    axes.set(xlabel="Receiving unit", ylabel="Sending unit")
    return axes
