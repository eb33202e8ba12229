"""Replicating a study: run its experiments, judge its claims, draw its figures."""

from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

import polars as pl

from aglab.commands.benchmark import benchmark
from aglab.commands.run import Where, run_all
from aglab.common.paths import Place, user_path
from aglab.common.writing import MANIFEST, lock_folder, read_manifest, write_table
from aglab.errors import InputError, listing
from aglab.results.folder import computed_by
from aglab.results.outcome import Outcome, default_folder
from aglab.results.results import Results
from aglab.studies.claims import needs
from aglab.studies.study import Study, find_study
from aglab.sweeps.plan import Plan
from aglab.version import __version__

_FILES = ("claims.csv", "figures", "report.html", "experiments", "benchmark")


def replicate(name: str, out: Place | None = None, *, quick: bool = False, **where: Unpack[Where]) -> Outcome:
    """Write claims.csv, figures/ and report.html. `quick` runs a stated subsample."""
    study, folder = find_study(name), user_path(out or default_folder(name, quick and "quick"))
    experiments = study.experiments(study.quick if quick else {})
    places = {key: folder / "experiments" / key for key in experiments}
    plans = {places[key]: Plan(experiment, proofread=True) for key, experiment in experiments.items()}
    with lock_folder(folder, f"replicate {name}{' --quick' * quick}", _FILES):
        finished = run_all(plans, **where)
        inputs: dict[str, Results | Outcome] = {key: finished[place] for key, place in places.items()}
        if entrants := study.quick_entrants if quick else study.entrants:
            inputs["scorecard"] = benchmark(entrants, folder / "benchmark", quick=quick, **where)
        return _write(study, folder, inputs, quick)


def report_again(name: str, folder: Path, quick: bool) -> Outcome:
    """Judge the claims afresh. What another version computed is taken as it is, and this version's is completed."""
    stored = {path.parent.name: path.parent for path in sorted(folder.glob(f"experiments/*/{MANIFEST}"))}
    if all(computed_by(read_manifest(place)) == __version__ for place in stored.values()):
        return replicate(name, folder, quick=quick, progress=True)
    study = find_study(name)
    results = {key: Results(stored[key]) for key in study.experiments({}) if key in stored}
    if unfinished := [key for key, each in results.items() if each._missing()]:
        raise InputError(
            f"{folder}: another version of aglab left {listing(unfinished)} unfinished. Replicate into another folder."
        )
    inputs: dict[str, Results | Outcome] = dict(results)
    if (card := folder / "benchmark" / "scorecard.csv").is_file():
        inputs["scorecard"] = Outcome(pl.read_csv(card, glob=False), card.with_name("report.html"))
    with lock_folder(folder, f"replicate {name}{' --quick' * quick}", _FILES):
        return _write(study, folder, inputs, quick)


def _write(study: Study, folder: Path, inputs: Mapping[str, Results | Outcome], quick: bool) -> Outcome:
    from aglab.report.page import Page

    results = {key: each for key, each in inputs.items() if isinstance(each, Results)}
    notices = [f"Quick run, on a subsample: {study.quick_note}"] * quick
    notices += [f"{key}: {notice}" for key, each in results.items() for notice in each.notices()]
    answerable = [each for each in study.all_claims() if set(each.experiments) <= set(inputs)]
    judged = [(each, evidence) for each in answerable if (evidence := each(inputs))]
    if left_out := {each.id for each in study.all_claims()} - {each.id for each, _ in judged}:
        notices.append(f"These claims need a new replication, in another folder: {listing(sorted(left_out))}.")
    table = pl.DataFrame([
        {"id": each.id, "claim": each.statement, "paper": each.paper, "measured": evidence.measured}
        | {"verdict": evidence.verdict, "source": each.source, "test": each.test}
        for each, evidence in judged
    ])  # fmt: skip
    write_table(folder / "claims.csv", table)
    page = Page(folder, study.title, study.citation)
    page.text(*notices, kind="notice")
    page.heading("Claims")
    page.text(
        "Each verdict is computed from this run. A claim holds if every part of its test passes, and holds partly "
        "if some do. Brackets are 95% intervals over subjects. A failure is a failure under the readings listed below."
    )
    for each, evidence in judged:
        facts = {"Claim": f"{each.id} ({each.source})", "Expected": each.paper, "Measured": evidence.measured}
        page.card(each.statement, evidence.verdict, facts | {"Test": each.test})
    page.heading("Figures")
    for key, draw in study.all_figures().items():
        if set(needs(draw)) <= set(inputs) and (figure := draw(*(inputs[each] for each in needs(draw)))):
            page.figure(key, figure, " ".join((draw.__doc__ or "").split()))
    page.heading("Readings taken")
    page.table(pl.DataFrame({"Open point": list(study.readings), "Reading": list(study.readings.values())}))
    page.table(pl.DataFrame({"Experiment": list(results), "Size": [each.overview() for each in results.values()]}))
    return Outcome(table, page.write(), results=results, notices=notices)
