"""The page of a replication."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from aglab.report.page import Page


def write_page(
    folder: Path,
    title: str,
    citation: str,
    notices: list[str],
    claims: pl.DataFrame,
    figures: Iterable[tuple[str, Figure, str]],
    readings: dict[str, str],
    sizes: dict[str, str],
) -> Path:
    """Each figure comes with its name and its caption. `sizes` has a line on each experiment."""
    page = Page(folder, title, citation)
    page.text(*notices, kind="notice")
    page.heading("Claims")
    page.text(
        "Each verdict is computed from this run. A claim holds if every part of its test passes, and holds partly "
        "if some do. Brackets are 95% intervals over subjects. A failure is a failure under the readings taken."
    )
    for row in claims.iter_rows(named=True):
        facts = {
            "Claim": f"{row['id']} ({row['source']})" if row["source"] else row["id"],
            "Expected": row["paper"],
            "Measured": row["measured"],
            "Test": row["test"],
        }
        page.card(row["claim"], row["verdict"], {name: text for name, text in facts.items() if text})
    for number, (name, figure, caption) in enumerate(figures):
        if not number:
            page.heading("Figures")
        page.figure(name, figure, caption)
    page.heading("Readings taken" if readings else "Experiments")
    page.table(pl.DataFrame({"Open point": list(readings), "Reading": list(readings.values())}))
    page.table(pl.DataFrame({"Experiment": list(sizes), "Size": list(sizes.values())}))
    return page.write()
