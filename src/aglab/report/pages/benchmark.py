"""The page of a benchmark."""

from pathlib import Path
from typing import Any

import polars as pl

from aglab.common.formatting import readable_leaderboard
from aglab.experiment.questions import FLOOR, Finding, Questions
from aglab.report import benchmarks, fits
from aglab.report.page import Page
from aglab.report.style import literal

_SHOWN = 4  # learners beside people


def write_page(
    folder: Path,
    version: int,
    passes: int,
    budget: int,
    notices: list[str],
    tables: dict[str, pl.DataFrame],
    studies: dict[str, Questions],
    settings: dict[str, Any],
) -> Path:
    """`budget` is the number of settings in tuning, or 0. `settings` are the learners' own."""
    page = Page(folder, f"Benchmark of human results, version {version}")
    if "explained" in tables:
        _standings(page, budget, tables)
    page.text(*notices, kind="notice")
    if "explained" in tables:
        _beside_people(page, tables, studies)
        page.heading("Cells that no learner explains")
        page.text("Every learner misses these by over three standard errors.")
        page.table(tables["unexplained"], "There are none.")
    if len(tables["findings"]):
        _findings(page, passes, tables, studies)
    page.heading("Settings")
    page.text("\n".join(f"{name}: {table}" for name, table in settings.items()), kind="code")
    return page.write()


def _standings(page: Page, budget: int, tables: dict[str, pl.DataFrame]) -> None:
    page.figure(
        "explained",
        benchmarks.learners_by_studies(tables["explained"], tables["leaderboard"]),
        "The share of the explainable variance between each study's cells. A dash is a study that the learner could "
        "not take, or in which it diverged, and counts as zero.",
    )
    page.text(
        "Each learner hears what people heard, once. Each study has one response rule with two parameters. Intervals "
        "are 95%, over the sampling error of people's means, and speak of these studies only. The counters, the "
        "surface cue and the constant are baselines.",
        f"A tuned learner meets each study at the best of {budget} settings for the other studies, which was chosen on "
        "another seed. The table gives the setting that is best for all." if budget else "",
    )  # fmt: skip
    page.table(readable_leaderboard(tables["leaderboard"]))


def _beside_people(page: Page, tables: dict[str, pl.DataFrame], studies: dict[str, Questions]) -> None:
    """The same learners in every figure: the best overall."""
    learners = tables["leaderboard"]["learner"].head(_SHOWN).to_list()
    for (name,), cells in tables["cells"].partition_by("study", as_dict=True).items():
        study = studies[str(name)]
        assert study.human
        _introduce(page, str(name), study)
        margin = 1.96 * pl.col("se")
        people = cells.filter(learner=learners[0]).with_columns(learner=pl.lit(fits.PEOPLE), predicted="people")
        rows = pl.concat([people, *(cells.filter(learner=learner) for learner in learners)])
        means = rows.select(
            source="learner",
            level="cell",
            mean="predicted",
            low=pl.col("people") - margin,
            high=pl.col("people") + margin,
        )
        caption = "People's means with 95% intervals, and the learners that are best over all studies."
        chance = 0.5 if study.human.task == "choice" else None
        caption += " The dotted line is chance." if chance else ""
        page.figure(f"study-{name}", fits.by_condition(means, literal(study.human.measure), chance), caption, ("svg",))
        page.table(tables["explained"].filter(study=name).select("learner", "explained", "low", "high", "rmse", "note"))


def _introduce(page: Page, name: str, study: Questions) -> None:
    page.heading(study.title or name)
    if source := study.source:
        page.text(f"{source.citation} Stimuli: {source.stimuli}. {source.note}")


def _findings(page: Page, passes: int, tables: dict[str, pl.DataFrame], studies: dict[str, Questions]) -> None:
    page.heading("Findings matched in direction")
    page.text(
        f"Here each learner hears the familiarization that people heard {passes} times over, unless its settings say "
        "otherwise. Its discrimination is (foil error - familiar error) / (their sum). An effect, or a difference "
        f"between two effects, counts if its 95% interval lies above zero and its mean is at least {FLOOR}. A human "
        "null is scored only as being smaller than its paired positive condition.",
        "In all; without contested findings; without reconstructed stimuli; and without both.",
    )
    page.table(tables["totals"])
    for name, study in studies.items():
        if study.findings:
            _introduce(page, name, study)
        for finding in study.findings:
            facts = {"People": _people(finding)}
            for row in tables["findings"].filter(study=name, finding=finding.name).iter_rows(named=True):
                facts[row["learner"]] = _model(row)
            label = "not scored" if finding.null else "contested" if finding.contested else "finding"
            page.card(finding.statement or finding.name, label, facts)


def _people(finding: Finding) -> str:
    effects = filter(None, (finding.effect, finding.exceeds))
    sizes = " against ".join(f"{effect.human:g}" for effect in effects if effect.human is not None)
    notes = [f"effect: {sizes}"] if sizes else []
    return f"{finding.human} ({'; '.join([*notes, f'sourcing: {finding.sourcing}'])})".strip()


def _model(row: dict[str, Any]) -> str:
    verdict = "✓ matches: " if row["matches"] else "✗ no match: "
    lost = f" ({row['diverged']} diverged)" if row["diverged"] else ""
    return ("" if row["null"] else verdict) + row["model"] + lost
