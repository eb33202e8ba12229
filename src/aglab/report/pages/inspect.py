"""The page about the inside of one network."""

from pathlib import Path

import polars as pl
from numpy.typing import NDArray

from aglab.report import insides
from aglab.report.page import Page
from aglab.report.style import panels


def write_page(
    folder: Path,
    subject: int,
    phases: list[str],
    items: str,
    states: pl.DataFrame,
    matrices: dict[str, tuple[NDArray, list[str], list[str]]],
) -> Path:
    """`states` are those on the set `items`. Each matrix comes with the names of its rows and columns."""
    page = Page(folder, f"Inside subject {subject}", f"After the phases: {', '.join(phases)}.")
    page.heading(f"Hidden states on the set '{items}'")
    figure, (axes,) = panels(height=4.5)
    insides.components(states, axes)
    page.figure("components", figure, "The state after each token, on the first two principal components.")
    if (tokens := states["token"].n_unique()) > 1:
        figure, (axes,) = panels(height=1.2 + 0.17 * min(tokens, 40))
        insides.clusters(states, axes)
        page.figure("clusters", figure, "Average-linkage clustering of the mean state after each token.")
    page.heading("Weights")
    for name, matrix in matrices.items():
        figure, (axes,) = panels(height=4)
        insides.weight_map(*matrix, axes)
        page.figure(f"weights-{name}", figure, f"The matrix '{name}'.")
    return page.write()
