"""The benchmark of human findings: every learner, at one setting, on every study."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.analysis.findings import judge
from aglab.catalogue import catalogue
from aglab.catalogue.choosing import chosen_studies
from aglab.catalogue.entrants import PASSES, EntrantLike, entrant_of
from aglab.common.formatting import distinct, slug
from aglab.common.manifests import Command, lock_folder
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_table
from aglab.results.outcome import Outcome, default_folder
from aglab.results.results import Results
from aglab.sweeps.plan import Plan
from aglab.sweeps.running import Site, Where

SUBJECTS = 16
QUICK_SUBJECTS = 6
NOTHING = "learns nothing"
_BASELINE = {"learner": {"kind": "srn", "learning_rate": 0.0}, "passes": 1}
_FILES = ("scorecard.csv", "totals.csv", "unscored.csv", "report.html", "experiments")


def benchmark(
    learners: EntrantLike | Sequence[EntrantLike],
    out: Place | None = None,
    *,
    quick: bool = False,
    studies: Place | Sequence[Place] = (),
    **where: Unpack[Where],
) -> Outcome:
    """Score learners against human findings.

    Args:
        learners: One or several. Each is a kind, `module:Class`, a Learner, a settings file or a saved cohort.
        out: The folder for scorecard.csv, totals.csv, unscored.csv and report.html. Default: one under results/.
        quick: Run fewer subjects.
        studies: Names from the catalogue, or experiment files with findings of your own. Default: the catalogue.
        **where: `workers`, `executor`, `scheduler`, `wait` and `progress`, as for `run`.
    """
    chosen = _as_list(studies)
    return run_benchmark(_as_list(learners), Path(), chosen, out, quick, Site(**where))


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set) else [given]


def run_benchmark(
    learners: list[Any], home: Path, chosen: list[Place], out: Place | None, quick: bool, site: Site
) -> Outcome:
    """The same, for learners whose files lie in the folder `home`."""
    from aglab.report.pages.benchmark import write_page

    given = [entrant_of(each, home) for each in learners]
    titles = distinct([NOTHING, *(each.title for each in given)], lambda title: slug(title).casefold())[1:]
    folder = user_path(out or default_folder("benchmark", *map(slug, titles), quick and "quick"))
    entrants = dict(zip(titles, given, strict=True)) | {NOTHING: entrant_of(_BASELINE, home)}
    studies = chosen_studies(chosen)
    subjects = QUICK_SUBJECTS if quick else SUBJECTS
    places = {
        (title, name): folder / "experiments" / slug(title) / slug(name) for title in entrants for name in studies
    }
    plans = {}
    for (title, name), place in places.items():
        proofread = Path(studies[name].name) in catalogue().values() or title != titles[0]  # one notice is enough
        plans[place] = Plan(entrants[title].entered(studies[name], subjects), proofread)

    with lock_folder(folder, Command("benchmark", quick=quick), _FILES):
        finished = site.run(plans)
        results = {run: finished[place] for run, place in places.items()}
        card = findings_table(results)
        scored = card.filter(null=False).drop("null")
        tables = {
            "scorecard": scored.filter(pl.col("learner") != NOTHING),
            "totals": _totals(scored),
            "unscored": card.filter(null=True).drop("null", "matches"),
        }
        for name, table in tables.items():
            write_table(folder / f"{name}.csv", table)
        notices = [f"Quick run, on a subsample: {QUICK_SUBJECTS} subjects instead of {SUBJECTS}."] if quick else []
        for title in titles:
            if (size := len(results[title, next(iter(studies))].trials.unique("subject"))) < subjects:
                notices.append(f"The cohort {title} has only {size} subjects, where other learners have {subjects}.")
        named = {" on ".join(run): each for run, each in results.items()}
        notices += [f"{run}: {notice}" for run, each in named.items() for notice in each.notices()]
        settings = {title: each.settings.model_dump(exclude_unset=True) for title, each in entrants.items()}
        questions = {name: study.questions for name, study in studies.items()}
        report = write_page(folder, PASSES, notices, tables["totals"], card, questions, settings)
    return Outcome(tables["scorecard"], report, tables, named, notices)


def findings_table(results: Mapping[tuple[str, str], Results]) -> pl.DataFrame:
    """From the results of each learner and study: a row for each of its findings."""
    rows = [row for (learner, study), each in results.items() for row in _rows(learner, study, each)]
    return pl.DataFrame(rows, infer_schema_length=None)


def _rows(learner: str, study: str, results: Results) -> Iterator[dict[str, Any]]:
    source = results.questions.source
    for finding in results.questions.findings:
        match = judge(finding, results.trials)
        yield {
            "learner": learner,
            "study": study,
            "finding": finding.name,
            "human": finding.human,
            "model": match.text,
            "matches": match.matches,
            "statement": finding.statement or finding.name,
            "sourcing": finding.sourcing,
            "stimuli": source.stimuli if source else "own",
            "contested": finding.contested,
            "diverged": match.diverged,
            "null": finding.null,
        }


def _totals(scored: pl.DataFrame) -> pl.DataFrame:
    settled = ~pl.col("contested")
    sourced = pl.col("stimuli") != "reconstructed"
    subsets = {"uncontested": settled, "sourced stimuli": sourced, "both": settled & sourced}
    matches = pl.col("matches")
    counts = {"all": pl.format("{}/{}", matches.sum(), pl.len())}
    counts |= {name: pl.format("{}/{}", (matches & kept).sum(), kept.sum()) for name, kept in subsets.items()}
    return scored.group_by("learner", maintain_order=True).agg(**counts)
