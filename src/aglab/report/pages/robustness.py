"""The page of a robustness run."""

from pathlib import Path

import polars as pl

from aglab.common.formatting import distinct
from aglab.report.page import Page
from aglab.report.specification import specification_curve

_SHOWN = 40  # claims that get a figure
_LEAD = (
    "A reading is one combination of choices. Each claim is judged under every reading that bears on it. Readings "
    "in which nothing was learned are counted apart, and left out of the share that holds."
)
_CAPTION = "Above, the estimate under each reading with its 95% interval; below, the choices that make the reading."


def write_page(
    folder: Path,
    title: str,
    note: str,
    notices: list[str],
    tally: pl.DataFrame,
    readings: pl.DataFrame,
    choices: dict[str, list],
    described: dict[str, tuple[str, str]],
) -> Path:
    """`described` has each claim's statement, and the name of its estimate."""
    page = Page(folder, f"Robustness: {title}", _LEAD, note)
    page.text(*notices, kind="notice")
    page.table(tally)
    shown = tally.head(_SHOWN)
    if len(tally) > _SHOWN:
        page.text(f"The first {_SHOWN} of {len(tally):,} claims have a figure; readings.csv has all.", kind="notice")
    stems = [id if id.replace("-", "").isalnum() else f"contrast-{n}" for n, id in enumerate(shown["id"], 1)]
    for stem, row in zip(distinct(stems, str.casefold), shown.iter_rows(named=True)):
        own = readings.filter(id=row["id"])
        statement, quantity = described[row["id"]]
        page.heading(row["id"])
        which = " in which something was learned" if row["nothing_learned"] else ""
        page.text(
            f"{statement} It holds in {row['holds']} of the {row['readings'] - row['nothing_learned']} readings"
            f"{which}. Under the primary reading: {own['measured'][0]}",
            f"Choices that decide it: {row['decided_by']}." if row["decided_by"] else "",
        )
        page.figure(stem, specification_curve(own, choices, quantity), _CAPTION)
    return page.write()
