"""The benchmark of human findings: every learner, at one setting, on every study in the catalogue."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.analysis.findings import judge
from aglab.catalogue import catalogue
from aglab.commands.run import Where, run_all
from aglab.common.formatting import distinct, slug
from aglab.common.paths import Place, user_path
from aglab.common.writing import lock_folder, write_table
from aglab.errors import InputError, unknown, within
from aglab.experiment.experiment import Experiment
from aglab.experiment.overrides import override
from aglab.experiment.questions import FLOOR
from aglab.learners.base import Learner
from aglab.results.outcome import Outcome, default_folder
from aglab.results.results import Results
from aglab.sweeps.plan import Plan

Entrant = str | Place | Learner | type[Learner] | Mapping[str, Any]
PASSES, SUBJECTS, QUICK_SUBJECTS = 10, 16, 6
NOTHING = "learns nothing"
_KEYS = ("learner", "encoding", "start_marker", "vocabulary", "passes", "seed", "title", "classes", "stimuli", "phases")
_FILES = ("scorecard.csv", "totals.csv", "unscored.csv", "report.html", "experiments")


def benchmark(
    learners: Entrant | Sequence[Entrant],
    out: Place | None = None,
    *,
    quick: bool = False,
    studies: Sequence[str] = (),
    **where: Unpack[Where],
) -> Outcome:
    """Score learners against the human findings. Each is a kind, a settings file, `module:Class` or a Learner.

    Writes scorecard.csv, totals.csv, unscored.csv and report.html. `studies` limits the catalogue.
    """
    given = [_entrant(each) for each in (learners if isinstance(learners, list | tuple) else [learners])]
    titles = distinct([NOTHING, *(name for name, _ in given)], lambda name: slug(name).casefold())[1:]
    entrants = {title: settings for title, (_, settings) in zip(titles, given)}
    folder = user_path(out or default_folder("benchmark", *map(slug, entrants), quick and "quick"))
    files = catalogue()
    for name in set(studies) - set(files):
        raise unknown("study", name, files)
    entrants[NOTHING] = Experiment(learner={"kind": "srn", "learning_rate": 0.0}, passes=1)
    places = {(n, s): folder / "experiments" / slug(n) / s for n in entrants for s in studies or files}
    plans = {place: Plan(_entered(files[s], entrants[n], quick), proofread=True) for (n, s), place in places.items()}
    with lock_folder(folder, f"benchmark{' --quick' * quick}", _FILES):
        finished = run_all(plans, **where)
        results = {run: finished[place] for run, place in places.items()}
        card = pl.DataFrame(
            [row for run, each in results.items() for row in _rows(*run, each)], infer_schema_length=None
        )
        scored, unscored = (card.filter(pl.col("null") == null).drop("null") for null in (False, True))
        totals, scorecard = _totals(scored), scored.filter(pl.col("learner") != NOTHING)
        tables = {"scorecard": scorecard, "totals": totals, "unscored": unscored.drop("matches")}
        for name, table in tables.items():
            write_table(folder / f"{name}.csv", table)
        notices = [f"Quick run, on a subsample: {QUICK_SUBJECTS} subjects instead of {SUBJECTS}."] * quick
        notices += [f"{' on '.join(run)}: {notice}" for run, each in results.items() for notice in each.notices()]
        report = _report(folder, entrants, card, totals, {study: each for (_, study), each in results.items()}, notices)
        return Outcome(scorecard, report, tables, {" on ".join(run): each for run, each in results.items()}, notices)


def _entrant(given: Any) -> tuple[str, Experiment]:
    """A name, and settings in the form of a partial experiment."""
    if isinstance(given, Path) or (isinstance(given, str) and given.lower().endswith(".toml")):
        settings = Experiment.from_file(given)
        if "kind" in settings.table:  # a bare [learner] table
            settings.table = {"learner": settings.table}
        name = str(settings.table.get("title") or Path(given).stem)
    else:
        table = {"kind": given} if isinstance(given, str) else given
        is_whole = isinstance(table, Mapping) and any(key.partition(".")[0] in ("learner", "extends") for key in table)
        settings = Experiment(**table) if is_whole else Experiment(learner=table)
        name = str(settings.table.get("title") or settings.table.get("learner", {}).get("kind", "srn"))
    with within(settings.name):
        for key in set(settings.table) - set(_KEYS):
            raise unknown("key", key, _KEYS)
        if "learner" not in settings.table:
            raise InputError("the settings need a [learner] table with a kind. Add one.")
        if type(passes := settings.table.get("passes", PASSES)) is not int or passes < 1:
            raise InputError(f"passes: found {passes!r}, expected a whole number from 1 up.")
    return name, settings


def _entered(path: Path, settings: Experiment, quick: bool) -> Experiment:
    """A study as this learner meets it: its own phases first, then the study's, each heard `passes` times."""
    study, own = Experiment.from_file(path).table, dict(settings.table)
    passes, earlier, _ = own.pop("passes", PASSES), own.pop("phases", []), own.pop("title", None)
    for kind in ("classes", "stimuli"):
        for name in set(own.get(kind, {})) & set(study.get(kind, {})):
            raise InputError(f"{settings.name}: {kind}.{name} is also a name in the study {path.stem}. Rename yours.")
    phases = [each | {"epochs": passes} if "train" in each else each for each in study["phases"]]
    table = override({key: value for key, value in study.items() if key != "learner"}, own)
    experiment = Experiment(
        **table | {"phases": [*earlier, *phases], "subjects": QUICK_SUBJECTS if quick else SUBJECTS}
    )
    experiment.name, experiment.folder = f"{settings.name} on {path.stem}".removeprefix(" on "), settings.folder
    return experiment


def _rows(learner: str, study: str, results: Results) -> list[dict[str, Any]]:
    questions = results.questions
    assert questions.source
    return [
        {"learner": learner, "study": study, "finding": finding.name, "human": finding.human, "model": match.text}
        | {"matches": match.matches, "statement": finding.statement, "sourcing": finding.sourcing}
        | {
            "stimuli": questions.source.stimuli,
            "contested": finding.contested,
            "diverged": match.diverged,
            "null": finding.null,
        }
        for finding in questions.findings
        for match in [judge(finding, results.trials)]
    ]


def _totals(scored: pl.DataFrame) -> pl.DataFrame:
    settled, sourced = ~pl.col("contested"), pl.col("stimuli") != "reconstructed"
    subsets = {"all": settled | ~settled, "uncontested": settled, "sourced stimuli": sourced, "both": settled & sourced}
    counts = {name: pl.format("{}/{}", (pl.col("matches") & kept).sum(), kept.sum()) for name, kept in subsets.items()}
    return scored.group_by("learner", maintain_order=True).agg(**counts)


def _report(
    folder: Path,
    entrants: dict[str, Experiment],
    card: pl.DataFrame,
    totals: pl.DataFrame,
    studies: dict[str, Results],
    notices: list[str],
) -> Path:
    from aglab.report.page import Page

    page = Page(
        folder, "Benchmark of human findings",
        f"Each learner has one setting for all studies, and hears the familiarization that people heard {PASSES} times "
        "over, unless its settings say otherwise. Its discrimination is (foil error - familiar error) / (their "
        "sum). An "
        f"effect, or a difference between two effects, counts if its 95% interval lies above zero and its mean "
        f"is at least {FLOOR}. "
        "A human null is scored only as being smaller than its paired positive condition.",
    )  # fmt: skip
    page.text(*notices, kind="notice")
    page.heading("Findings matched")
    page.text("In all; without contested findings; without reconstructed stimuli; and without both.")
    page.table(totals)
    for study, results in studies.items():
        source = results.questions.source
        assert source
        page.heading(results.questions.title or study)
        page.text(f"{source.citation} Stimuli: {source.stimuli}. {source.note}")
        for rows in card.filter(study=study).partition_by("finding"):
            first = rows.row(0, named=True)
            facts = {"People": f"{first['human']} (sourcing: {first['sourcing']})"}
            for row in rows.iter_rows(named=True):
                verdict = "" if row["null"] else "✓ matches: " if row["matches"] else "✗ no match: "
                facts[row["learner"]] = (
                    verdict + row["model"] + f" ({row['diverged']} diverged)" * bool(row["diverged"])
                )
            page.card(
                first["statement"],
                "not scored" if first["null"] else "contested" if first["contested"] else "finding",
                facts,
            )
    page.heading("Settings")
    page.text("\n".join(f"{name}: {settings.table}" for name, settings in entrants.items()), kind="code")
    return page.write()
