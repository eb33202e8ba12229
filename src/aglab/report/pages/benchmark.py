"""The page of a benchmark."""

from pathlib import Path
from typing import Any

import polars as pl

from aglab.experiment.questions import FLOOR, Finding, Questions
from aglab.report.page import Page


def write_page(
    folder: Path,
    passes: int,
    notices: list[str],
    totals: pl.DataFrame,
    findings: pl.DataFrame,
    studies: dict[str, Questions],
    settings: dict[str, Any],
) -> Path:
    """`findings` has a row for each learner and finding, and `settings` are the learners'."""
    lead = (
        f"Each learner has one setting for all studies, and hears the familiarization that people heard {passes} times "
        "over, unless its settings say otherwise. Its discrimination is (foil error - familiar error) / (their sum). "
        "An effect, or a difference between two effects, counts if its 95% interval lies above zero and its mean is at "
        f"least {FLOOR}. A human null is scored only as being smaller than its paired positive condition."
    )
    page = Page(folder, "Benchmark of human findings", lead)
    page.text(*notices, kind="notice")
    page.heading("Findings matched")
    page.text("In all; without contested findings; without reconstructed stimuli; and without both.")
    page.table(totals)
    for name, study in studies.items():
        page.heading(study.title or name)
        if source := study.source:
            page.text(f"{source.citation} Stimuli: {source.stimuli}. {source.note}")
        for finding in study.findings:
            facts = {"People": _people(finding)}
            for row in findings.filter(study=name, finding=finding.name).iter_rows(named=True):
                facts[row["learner"]] = _model(row)
            label = "not scored" if finding.null else "contested" if finding.contested else "finding"
            page.card(finding.statement or finding.name, label, facts)
    page.heading("Settings")
    page.text("\n".join(f"{name}: {table}" for name, table in settings.items()), kind="code")
    return page.write()


def _people(finding: Finding) -> str:
    effects = filter(None, (finding.effect, finding.exceeds))
    sizes = " against ".join(f"{effect.human:g}" for effect in effects if effect.human is not None)
    notes = [f"effect: {sizes}"] if sizes else []
    return f"{finding.human} ({'; '.join([*notes, f'sourcing: {finding.sourcing}'])})".strip()


def _model(row: dict[str, Any]) -> str:
    verdict = "✓ matches: " if row["matches"] else "✗ no match: "
    lost = f" ({row['diverged']} diverged)" if row["diverged"] else ""
    return ("" if row["null"] else verdict) + row["model"] + lost
