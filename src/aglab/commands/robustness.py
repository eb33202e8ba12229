"""Robustness: a sweep over alternative choices, then each claim judged under each reading."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.analysis import robustness as counting
from aglab.analysis.verdicts import FEW_ITEMS, THESE_ITEMS
from aglab.commands.inputs import ExperimentLike, as_experiment
from aglab.commands.replicate import study_notices
from aglab.common.formatting import distinct, revisions
from aglab.common.manifests import Command, lock_folder
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_table
from aglab.errors import InputError
from aglab.experiment.experiment import Experiment
from aglab.report.stored import publish
from aglab.results.outcome import Outcome, default_folder
from aglab.results.results import Results
from aglab.studies.claims import Estimate, Evidence, checked, learned
from aglab.studies.study import About, Study, find_study, is_study
from aglab.sweeps.plan import Plan
from aglab.sweeps.running import Site, Where

_QUICK = 16  # readings
_FILES = ("robustness.csv", "readings.csv", "figures", "report.html", "experiments")
Reading = dict[str, Any]


@dataclass(frozen=True)
class _Judged:
    id: str
    statement: str
    quantity: str
    reading: Reading
    evidence: Evidence


def robustness(
    source: ExperimentLike, out: Place | None = None, *, quick: bool = False, **where: Unpack[Where]
) -> Outcome:
    """Judge a study's claims, or an experiment's contrasts, across the `alternatives` in its files.

    Args:
        source: One of aglab's studies or the folder of your own; or a TOML file, an Experiment or a dict.
        out: The folder for robustness.csv, readings.csv, figures/ and report.html. Default: one under results/.
        quick: Run only a few readings.
        **where: `workers`, `executor`, `scheduler`, `wait` and `progress`, as for `run`.
    """
    site = Site(**where)
    study = find_study(str(source)) if is_study(source) else None
    if study:
        experiments = study.experiments(study.about.robustness)
        command = Command("robustness", study.name, study.own, quick)
        about = study.about
    else:
        experiments = {"main": _checking(as_experiment(source))}
        command = Command("robustness", Path(experiments["main"].name).stem or "experiment", quick=quick)
        about = About(title=experiments["main"].questions.title)
    choices = _choices(experiments)
    if not choices:
        raise InputError(
            f"{command.study} lists no alternative choices. Add an [alternatives] table, written like [sweep]."
        )
    readings = counting.choose_readings(choices, _QUICK if quick else about.most_readings)
    folder = user_path(out or default_folder(command.study, "robustness", quick and "quick"))
    places = {key: folder / "experiments" / key for key in experiments}
    proofread = study is not None and not study.own
    plans = {places[key]: Plan(each.under(readings), proofread) for key, each in experiments.items()}

    with lock_folder(folder, command, _FILES):
        finished = site.run(plans)
        results = {key: finished[place] for key, place in places.items()}
        judged = list(
            _claims(study, experiments, results, readings) if study else _contrasts(results["main"], readings)
        )
        if not judged:
            raise InputError(f"no claim of {command.study} returned evidence under any reading.")
        by_reading = _table(judged, choices)
        table = counting.tally(by_reading)
        notices = study_notices(study) if study else []
        notices += [
            f"{each.name}: the primary reading, which takes the first of each alternative, is not the experiment as "
            "written. To judge that too, put its values first."
            for each in experiments.values()
            if not _is_as_written(each, readings[0])
        ]
        if quick:
            notices.append(
                f"Quick run, on a subsample of {len(readings)} readings, chiefly single changes from the primary one."
            )
        notices += [f"{key}: {notice}" for key, each in results.items() for notice in each.notices()]
        notices += [model for each in results.values() for model in revisions(each.texts)]
        write_table(folder / "robustness.csv", table)
        write_table(folder / "readings.csv", by_reading)
        described = {each.id: (each.statement, each.quantity) for each in judged}
        title = about.title or command.study
        report = publish(
            "robustness",
            folder,
            title=title,
            note=about.robustness_note,
            notices=notices,
            tally=table,
            readings=by_reading,
            choices=choices,
            described=described,
        )
    return Outcome(table, report, {"readings": by_reading}, results, notices)


def _choices(experiments: Mapping[str, Experiment]) -> dict[str, list]:
    """The levels of each alternative. Experiments that share one must list it alike, since a reading holds for all."""
    choices: dict[str, list] = {}
    for experiment in experiments.values():
        for factor in experiment.alternatives:
            levels = [label for label, _ in factor.levels]
            if choices.setdefault(factor.name, levels) != levels:
                raise InputError(
                    f"{experiment.name}: alternatives.{factor.name} has other values than in another of the study's "
                    "experiments. List the same ones, or make it a named factor with a name of its own."
                )
    return choices


def _is_as_written(experiment: Experiment, reading: Reading) -> bool:
    """A file may be incomplete without its alternatives, and then there is nothing else that it could mean."""
    try:
        pairs = zip(experiment.cells(), experiment.under([reading]).cells())
        return all(written.key == read.key for written, read in pairs)
    except InputError:
        return True


def _checking(experiment: Experiment) -> Experiment:
    """The experiment, recording whether each training phase lowers the error."""
    next(experiment.cells())  # so that faults in its phases are named
    if not experiment.questions.contrasts:
        raise InputError(f"{experiment.name}: there is no claim to check. Declare one under [[contrasts]].")
    checks = {each["name"]: {"learning_check": True} for each in experiment.table.get("phases", []) if "train" in each}
    return experiment.changed({"phases": checks})


def _claims(
    study: Study, experiments: Mapping[str, Experiment], results: Mapping[str, Results], readings: list[Reading]
) -> Iterator[_Judged]:
    """A claim is judged once for each distinct reading of the experiments that it needs. A benchmark has none."""
    claims = [claim for claim in study.claims if set(claim.experiments) <= set(experiments)]
    seen = set()
    for reading in readings:
        own = {key: {f.name: reading[f.name] for f in each.alternatives} for key, each in experiments.items()}
        views = {key: results[key].where(own[key]) for key in experiments}
        for claim in claims:
            relevant = {name: level for key in claim.experiments for name, level in own[key].items()}
            if (claim.id, *relevant.items()) not in seen and (evidence := study.judge(claim, views)):
                yield _Judged(claim.id, claim.statement, claim.quantity, relevant, evidence)
            seen.add((claim.id, *relevant.items()))


def _contrasts(results: Results, readings: list[Reading]) -> Iterator[_Judged]:
    """A contrast that expects only a difference must keep the direction that it has under the primary reading."""
    table = results.numbered_contrasts()
    choices = list(readings[0])
    place = [name for name in results.factors if name in table.columns and name not in choices]
    place += ["set"] if "set" in table.columns else []
    by_reading = table.partition_by(choices, as_dict=True)
    names = _names(table, place)
    directions = dict[tuple, str]()
    for reading in readings:
        training = results.where(reading).training
        learning = not checked(training) or learned(training)
        for row in by_reading[*reading.values()].iter_rows(named=True):
            key = row[".contrast"], *(row[name] for name in place)
            found = "lower" if (row["difference"] or 0) < 0 else "higher"
            wanted = directions.setdefault(key, found if row["expect"] == "different" else row["expect"])
            estimate = Estimate(row["difference"], row["low"], row["high"], row["diverged"] or 0)
            holds = row["result"] in (wanted, wanted + THESE_ITEMS)
            note = f" ({row['note']})" if row["note"] else ""
            evidence = Evidence([holds], f"{estimate:.3g}, {row['result']}{note}", estimate, learning)
            scope = ", at least for these items" if (row["n_items"] or FEW_ITEMS) < FEW_ITEMS else ""
            contrast = results.questions.contrasts[row[".contrast"]]
            subject = "the first's gap between the sets" if contrast.sets and contrast.conditions else "the first"
            origin = " That direction is the primary reading's." if row["expect"] == "different" else ""
            statement = f"{names[key]}: {subject} is {wanted} in {row['measure']}{scope}.{origin}"
            yield _Judged(names[key], statement, f"Difference in {row['measure']}", reading, evidence)


def _names(contrasts: pl.DataFrame, place: list[str]) -> dict[tuple, str]:
    """A name of its own for each contrast in each place: its title, then what tells it from others."""
    cases = contrasts.unique([".contrast", *place], keep="first", maintain_order=True)
    varying = [name for name in place if cases[name].drop_nulls().n_unique() > 1]
    for name in ("measure", "phase"):
        if cases.n_unique(["contrast", *varying, name]) > cases.n_unique(["contrast", *varying]):
            varying.append(name)
    keys = []
    names = []
    for row in cases.iter_rows(named=True):
        marks = ", ".join(str(row[name]) for name in varying if row[name] is not None)
        keys.append((row[".contrast"], *(row[name] for name in place)))
        names.append(f"{row['contrast']} ({marks})" if marks else row["contrast"])
    return dict(zip(keys, distinct(names)))


def _table(judged: list[_Judged], choices: dict[str, list]) -> pl.DataFrame:
    """A row for each claim and reading. A choice that does not bear on the claim is null."""
    rows = []
    for each in judged:
        found = each.evidence
        row = {"id": each.id, **dict.fromkeys(choices), **each.reading}
        row |= {"verdict": found.verdict, "learned": found.learned and found.verdict != "untested"}
        row |= {"estimate": found.estimate.value, "low": found.estimate.low, "high": found.estimate.high}
        rows.append(row | {"measured": found.measured})
    numbers = dict.fromkeys(("estimate", "low", "high"), pl.Float64)
    return pl.DataFrame(rows, infer_schema_length=None, schema_overrides=numbers)
