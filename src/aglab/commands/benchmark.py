"""The benchmark: every learner, at one setting, on every human study."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab import limits
from aglab.catalogue import VERSION, catalogue, directions, standings
from aglab.catalogue.choosing import chosen_studies
from aglab.catalogue.entrants import PASSES, Entrant, EntrantLike, entrant_of
from aglab.catalogue.explaining import Bench
from aglab.catalogue.tuning import BUDGET
from aglab.common.formatting import distinct, slug
from aglab.common.manifests import Command, lock_folder
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_tables
from aglab.errors import InputError, listing
from aglab.experiment.experiment import Experiment
from aglab.report.stored import publish
from aglab.results.outcome import Outcome, default_folder
from aglab.results.results import Results
from aglab.sweeps.executors import cores
from aglab.sweeps.plan import Plan
from aglab.sweeps.processes import affordable, in_processes
from aglab.sweeps.running import Site, Where

SUBJECTS = 16  # for findings
QUICK_SUBJECTS = 6
QUICK_BUDGET = 4
NOTHING = "learns nothing"
CONSTANT = "constant"
_NOTHING = {"learner": {"kind": "srn", "learning_rate": 0.0}, "passes": 1}
_SHALLOW = {
    "counters": {"learner": {"kind": "aglab.learners.counting.lag_counter:LagCounter"}},
    "surface cue": {"learner": {"kind": "aglab.catalogue.cues:SurfaceCue"}},
}
_TABLES = ("scorecard", "totals", "unscored", "explained", "leaderboard", "cells")
_FILES = (*(f"{name}.csv" for name in _TABLES), "report.html", "figures", "experiments", "means", "tuning", "tuned")
Plans = dict[str, dict[str, Plan | InputError]]  # by learner and study


def benchmark(
    learners: EntrantLike | Sequence[EntrantLike],
    out: Place | None = None,
    *,
    quick: bool = False,
    studies: Place | Sequence[Place] = (),
    tune: bool = False,
    baselines: bool = True,
    **where: Unpack[Where],
) -> Outcome:
    """Score learners against people's means, and against the directions of findings.

    Args:
        learners: One or several. Each is a kind, `module:Class`, a Learner, a settings file or a saved cohort.
        out: The folder for explained.csv, scorecard.csv, the other tables and report.html. Default: one under results/.
        quick: Run fewer subjects, and tune over fewer settings.
        studies: Names from the catalogue, or experiment files of your own. Default: the catalogue.
        tune: Also score each learner on each study at the setting that is best for the other studies.
        baselines: Run the shallow counters and the surface cue beside the learners, with the same tuning.
        **where: `workers`, `executor`, `scheduler`, `wait` and `progress`, as for `run`.

    Returns:
        Its `table` is scorecard.csv, and its `details` are all the tables by name.
    """
    return run_benchmark(_as_list(learners), Path(), _as_list(studies), out, quick, Site(**where), tune, baselines)


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set) else [given]


def run_benchmark(
    learners: list[Any],
    home: Path,
    chosen: list[Place] | None,
    out: Place | None,
    quick: bool,
    site: Site,
    tune: bool = False,
    baselines: bool = True,
) -> Outcome:
    """The same, for learners whose files lie in `home`. If `chosen` is None, on all findings and no means."""
    given = [entrant_of(each, home) for each in learners]
    taken = [NOTHING, CONSTANT, *_SHALLOW]
    titles = distinct([*taken, *(each.title for each in given)], lambda title: slug(title).casefold())[len(taken) :]
    entrants = dict(zip(titles, given, strict=True))
    folder = user_path(out or default_folder("benchmark", *map(slug, titles), quick and "quick"))
    studies = chosen_studies(chosen or [])
    measured = {name: study for name, study in studies.items() if study.questions.human and chosen is not None}
    most = QUICK_SUBJECTS if quick else limits.SUBJECTS
    bench = Bench(measured, folder, replace(site, progress=False), most, site.listener())  # one bar for its many runs
    if tune and len(set(bench.folds().values())) < 2:
        raise InputError("tuning leaves studies out, so it needs two or more that have means and different materials.")

    subjects = QUICK_SUBJECTS if quick else SUBJECTS
    for_findings = _plans_for_findings(entrants, studies, subjects)
    shallow = {title: entrant_of(table, home) for title, table in _SHALLOW.items() if baselines}
    notices = [f"Quick run, on a subsample: at most {QUICK_SUBJECTS} subjects in each condition."] if quick else []
    notices += _refusals(entrants, for_findings, measured)
    notices += [notice for title, entrant in entrants.items() for notice in entrant.notices(title)]

    with lock_folder(folder, Command("benchmark", quick=quick), _FILES):
        results = _run_findings(for_findings, folder, site)
        named = {" on ".join(run): each for run, each in results.items() if isinstance(each, Results)}
        notices += [f"{run}: {notice}" for run, each in named.items() for notice in each.notices()]
        notices += _small_cohorts(entrants, studies, max([subjects, *map(bench.size, measured)]))
        questions = {name: study.questions for name, study in studies.items()}
        card = directions.findings_table(results, questions)
        scored = card.filter(null=False).drop("null")
        tables = {
            "scorecard": scored.filter(pl.col("learner") != NOTHING),
            "totals": directions.totals(scored),
            "unscored": card.filter(null=True).drop("null", "matches"),
        }
        budget = (QUICK_BUDGET if quick else BUDGET) if tune else 0
        if measured:
            with _for_tuning(bench, entrants, budget) as ready:
                tables |= _explained(ready, entrants | shallow, budget)
        write_tables(folder, tables, _TABLES)
        shown = tables | {"findings": card}
        if measured:
            shown["unexplained"] = standings.unexplained(tables["cells"])
        settings = {title: each.settings.model_dump(exclude_unset=True) for title, each in entrants.items()}
        report = publish(
            "benchmark",
            folder,
            version=VERSION,
            passes=PASSES,
            budget=budget,
            notices=notices,
            tables=shown,
            studies=questions,
            settings=settings,
        )
    return Outcome(tables["scorecard"], report, tables, named, notices)


def _plans_for_findings(entrants: Mapping[str, Entrant], studies: Mapping[str, Experiment], subjects: int) -> Plans:
    """The learner that learns nothing can take any study, so what it refuses is a fault in the study."""
    nothing = entrant_of(_NOTHING, Path())
    plans: Plans = {title: {} for title in [*entrants, NOTHING]}
    for name, study in studies.items():
        is_ours = Path(study.name) in catalogue().values()
        if study.questions.findings:
            plans[NOTHING][name] = Plan(nothing.entered(study, subjects), proofread=True)
            for number, (title, entrant) in enumerate(entrants.items()):
                plans[title][name] = entrant.planned(study, subjects, is_ours or number > 0)  # one notice is enough
        elif not is_ours:
            Plan(nothing.entered(study, subjects))
    return plans


def _refusals(entrants: Mapping[str, Entrant], for_findings: Plans, measured: Mapping[str, Experiment]) -> list[str]:
    """A notice for each learner that cannot take some study. If none can take any, the first refusal is raised."""
    notices = []
    everything = []
    for title, entrant in entrants.items():
        plans = [*for_findings[title].items()]
        plans += [(name, entrant.once().planned(study, 1)) for name, study in measured.items()]
        everything += [plan for _, plan in plans]
        if refused := {study: plan for study, plan in plans if isinstance(plan, InputError)}:
            reason = next(iter(refused.values()))
            notices.append(f"{title} gets zero for what it cannot take: {listing(refused)}. The first reason: {reason}")
    refusals = [plan for plan in everything if isinstance(plan, InputError)]
    if refusals and len(refusals) == len(everything):
        raise refusals[0]
    return notices


def _small_cohorts(entrants: Mapping[str, Entrant], studies: Mapping[str, Experiment], subjects: int) -> list[str]:
    study = next(iter(studies.values()))
    sizes = {title: entrant.entered(study, subjects).table["subjects"] for title, entrant in entrants.items()}
    return [
        f"The cohort {title} has only {size} subjects, where other learners have up to {subjects}."
        for title, size in sizes.items()
        if size < subjects
    ]


def _run_findings(plans: Plans, folder: Path, site: Site) -> dict[tuple[str, str], Results | InputError]:
    runs = {(title, study): plan for title, own in plans.items() for study, plan in own.items()}
    places = {run: folder / "experiments" / slug(run[0]) / slug(run[1]) for run in runs}
    finished = site.run({places[run]: plan for run, plan in runs.items() if isinstance(plan, Plan)})
    return {run: finished[places[run]] if isinstance(plan, Plan) else plan for run, plan in runs.items()}


@contextmanager
def _for_tuning(bench: Bench, entrants: Mapping[str, Entrant], budget: int) -> Iterator[Bench]:
    """A whole tuning on this computer is hundreds of small runs, which go to processes if the learners allow it."""
    site = bench.site
    workers = affordable(site.workers or cores())
    is_local = site.executor is None and site.scheduler is None
    if budget == BUDGET and is_local and workers > 1 and all(each.is_light for each in entrants.values()):
        with in_processes(workers) as spread:
            yield replace(bench, site=Site(workers=1), spread=spread)
    else:
        yield bench


def _explained(bench: Bench, entrants: Mapping[str, Entrant], budget: int) -> dict[str, pl.DataFrame]:
    best = {}
    runs = 2 + budget if budget else 1
    bench.progress.begin(runs * len(entrants) * len(bench.studies), "Studies with means")
    try:
        scores = bench.scored(entrants)
        for title, entrant in entrants.items() if budget else []:
            scores[f"{title}, tuned"], best[f"{title}, tuned"] = bench.tuned(entrant, title, budget)
    finally:
        bench.progress.end()
    scores[CONSTANT] = bench.constant()
    return {
        "explained": standings.explained(scores),
        "leaderboard": standings.leaderboard(scores, best),
        "cells": standings.cells(bench, scores),
    }
