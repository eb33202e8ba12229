"""The page of an audit."""

from pathlib import Path

import polars as pl

from aglab.analysis.audit import SEPARATES
from aglab.report.page import Page

_RULE = (
    "A cue's accuracy is how often it alone would win a forced choice: on the pairs that the test uses (in-order), or "
    f"between any item of each set (all). It is flagged at {SEPARATES} or more, or at p < .01 in a sign test or a "
    "Mann-Whitney test. A flagged cue is a confound unless it is the very regularity that the experiment is about. "
    "Features are the encoding's own or, with localist or random codes, Plunkett & Marchman's if all tokens are their "
    "syllables."
)


def write_page(folder: Path, title: str, subject: int, tables: dict[str, pl.DataFrame]) -> Path:
    lead = f"Could a learner pass the test without the rule? These are the stimuli of subject {subject}. {_RULE}"
    page = Page(folder, f"Audit: {title}", lead)
    cues = tables["audit"]
    marks = ["flagged", "intended"]
    page.heading("Cues that separate the sets")
    page.table(cues.filter("flagged").drop(marks), otherwise="None.")
    if cues["intended"].any():
        page.heading("Cues that are meant to")
        page.table(cues.filter("intended").drop(marks))
    page.heading("Suspect items")
    page.table(
        tables["items"], otherwise="No test item occurs in training, and no label contradicts a grammar under [audit]."
    )
    page.heading("Cues that do not")
    page.table(
        cues.filter(flagged=False, intended=False).drop(marks),
        otherwise="None." if len(cues) else "No test has two sets.",
    )
    page.text("cues.csv has every item's value on every cue.")
    return page.write()
