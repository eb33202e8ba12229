"""The page of a replication."""

from pathlib import Path

import polars as pl

from aglab.report.page import Page


def write_page(
    folder: Path,
    title: str,
    citation: str,
    notices: list[str],
    claims: pl.DataFrame,
    figures: dict[str, tuple[str, str]],
    readings: dict[str, str],
    sizes: dict[str, str],
) -> Path:
    """Each figure is SVG, with its caption: drawing it again would run the study's code.

    `sizes` has a line on each experiment.
    """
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
    if figures:
        page.heading("Figures")
    for image, caption in figures.values():
        page.image(image.encode(), caption)
    page.heading("Readings taken" if readings else "Experiments")
    page.table(pl.DataFrame({"Open point": list(readings), "Reading": list(readings.values())}))
    page.table(pl.DataFrame({"Experiment": list(sizes), "Size": list(sizes.values())}))
    return page.write()
