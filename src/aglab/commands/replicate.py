"""Replicating a study: run its experiments, judge its claims, draw its figures."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.commands.benchmark import run_benchmark
from aglab.common.manifests import MANIFEST, Command, lock_folder, read_manifest
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_table
from aglab.errors import InputError, listing
from aglab.report.stored import publish
from aglab.results.folder import computed_by
from aglab.results.outcome import Outcome, default_folder
from aglab.results.results import Results
from aglab.studies import built_in
from aglab.studies.claims import needs
from aglab.studies.study import Study, built_in_study, find_study
from aglab.sweeps.plan import Plan
from aglab.sweeps.running import Site, Where
from aglab.version import __version__

_FILES = ("claims.csv", "figures", "report.html", "experiments", "benchmark")
_COLUMNS = dict.fromkeys(("id", "claim", "paper", "measured", "verdict", "source", "test"), pl.String)
Inputs = Mapping[str, Results | Outcome]
"""What claims and figures are given, by name."""


def replicate(name: Place, out: Place | None = None, *, quick: bool = False, **where: Unpack[Where]) -> Outcome:
    """Run a study's experiments and judge its claims.

    Args:
        name: One of aglab's studies, or the folder of your own.
        out: The folder for claims.csv, figures/, report.html and the experiments' results. Default: one under results/.
        quick: Run the subsample that the study states.
        **where: `workers`, `executor`, `scheduler`, `wait` and `progress`, as for `run`.
    """
    study = find_study(name)
    folder = user_path(out or default_folder(study.name, quick and "quick"))
    return _replicate(study, folder, quick, Site(**where))


def _replicate(study: Study, folder: Path, quick: bool, site: Site) -> Outcome:
    if quick and not study.about.quick:
        raise InputError(
            f"{study.name} states no subsample. Leave out --quick, or add a [quick] table to its about.toml."
        )
    experiments = study.experiments(study.about.quick if quick else {})
    places = {key: folder / "experiments" / key for key in experiments}
    plans = {places[key]: Plan(experiment, proofread=not study.own) for key, experiment in experiments.items()}
    entrants = study.entrants(quick) if study.benchmark else []
    with lock_folder(folder, Command("replicate", study.name, study.own, quick), _FILES):
        finished = site.run(plans)
        inputs: dict[str, Results | Outcome] = {key: finished[place] for key, place in places.items()}
        if study.benchmark:
            inputs[study.benchmark] = run_benchmark(entrants, study.folder, None, folder / "benchmark", quick, site)
        return _conclude(study, folder, inputs, quick)


def report_again(command: Command, folder: Path) -> Outcome:
    """Judge the claims afresh. What another version computed is taken as it is, and this version's is completed."""
    study = built_in_study(command.study)
    stored = {path.parent.name: path.parent for path in sorted(folder.glob(f"experiments/*/{MANIFEST}"))}
    if all(computed_by(read_manifest(place)) == __version__ for place in stored.values()):
        return _replicate(study, folder, command.quick, Site(progress=True))
    results = {key: Results(stored[key]) for key in study.experiments({}) if key in stored}
    if unfinished := [key for key, each in results.items() if each.missing()]:
        raise InputError(
            f"{folder}: another version of aglab left {listing(unfinished)} unfinished. Replicate into another folder."
        )
    inputs: dict[str, Results | Outcome] = dict(results)
    card = folder / "benchmark" / "scorecard.csv"
    if study.benchmark and card.is_file():
        inputs[study.benchmark] = Outcome(pl.read_csv(card, glob=False), card.with_name("report.html"))
    with lock_folder(folder, command, _FILES):
        return _conclude(study, folder, inputs, command.quick)


def claims_table(study: Study, inputs: Inputs) -> pl.DataFrame:
    """A row for each claim that these inputs can decide."""
    rows = []
    for claim in study.claims:
        if set(claim.experiments) <= set(inputs) and (found := study.judge(claim, inputs)):
            rows.append(
                (claim.id, claim.statement, claim.paper, found.measured, found.verdict, claim.source, claim.test)
            )
    return pl.DataFrame(rows, _COLUMNS, orient="row")


def _figures(study: Study, inputs: Inputs, notices: list[str]) -> Iterator[tuple[str, Any, str]]:
    """Each one's name, figure and caption. One that is missing adds to `notices`."""
    for name, draw in study.figures.items():
        if set(needs(draw)) <= set(inputs):
            with study.running(name):
                drawn = draw(*(inputs[each] for each in needs(draw)))
                figure = drawn and drawn.figure  # of axes, or the figure itself
            if figure:
                yield name, figure, " ".join((draw.__doc__ or "").split())
            else:
                notices.append(f"{name} returned no figure.")


def study_notices(study: Study) -> list[str]:
    if study.own and study.name in built_in():
        return [f"This is the study in {study.folder}, and not aglab's own of that name."]
    return []


def _conclude(study: Study, folder: Path, inputs: Inputs, quick: bool) -> Outcome:
    from aglab.report.style import save

    table = claims_table(study, inputs)
    results = {key: each for key, each in inputs.items() if isinstance(each, Results)}
    notices = study_notices(study)
    if quick:
        notices.append(f"Quick run, on a subsample: {study.about.quick_note}")
    notices += [f"{key}: {notice}" for key, each in results.items() for notice in each.notices()]
    left_out = [claim for claim in study.claims if claim.id not in table["id"]]
    if lacking := [claim.id for claim in left_out if not set(claim.experiments) <= set(inputs)]:
        notices.append(f"These claims need a new replication, in another folder: {listing(lacking)}.")
    if silent := [claim.id for claim in left_out if claim.id not in lacking]:
        notices.append(f"These claims returned no evidence: {listing(silent)}.")
    write_table(folder / "claims.csv", table)
    sizes = {key: each.overview() for key, each in results.items()}
    figures = {}
    for name, figure, caption in _figures(study, inputs, notices):
        figures[name] = save(figure, folder / "figures" / name).decode(), caption
    report = publish(
        "replicate",
        folder,
        title=study.title,
        citation=study.about.citation,
        notices=notices,
        claims=table,
        figures=figures,
        readings=study.about.readings,
        sizes=sizes,
    )
    return Outcome(table, report, results=results, notices=notices)
