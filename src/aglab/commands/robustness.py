"""Robustness: a sweep over alternative choices, then each claim judged under each reading."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.analysis import robustness as counting
from aglab.analysis.verdicts import FEW_ITEMS, THESE_ITEMS
from aglab.commands.run import Source, Where, as_experiment, run_all
from aglab.common.formatting import distinct
from aglab.common.paths import Place, user_path
from aglab.common.writing import lock_folder, write_table
from aglab.errors import InputError
from aglab.experiment.experiment import Experiment
from aglab.results.outcome import Outcome, default_folder
from aglab.results.results import Results
from aglab.studies import STUDIES
from aglab.studies.claims import Claim, Estimate, Evidence, learned
from aglab.studies.study import find_study
from aglab.sweeps.plan import Plan

_MOST, _QUICK = 2000, 16  # readings
_FILES = ("robustness.csv", "readings.csv", "figures", "report.html", "experiments")
Reading = dict[str, Any]


@dataclass(frozen=True)
class _Judged:
    id: str
    statement: str
    quantity: str
    reading: Reading
    evidence: Evidence


def robustness(source: Source, out: Place | None = None, *, quick: bool = False, **where: Unpack[Where]) -> Outcome:
    """Judge a study's claims, or an experiment's contrasts, across the `alternatives` in its files.

    Writes robustness.csv, readings.csv, figures/ and report.html.
    """
    named = isinstance(source, str) and (source in STUDIES or not (Path(source).suffix or user_path(source).is_file()))
    study = find_study(str(source)) if named else None
    experiments = study.experiments(study.robustness) if study else {"main": _checking(as_experiment(source))}
    name = str(source) if study else Path(experiments["main"].name).stem or "experiment"
    choices = {f.name: [label for label, _ in f.levels] for each in experiments.values() for f in each.alternatives}
    if not choices:
        raise InputError(f"{name} lists no alternative choices. Add an [alternatives] table, written like [sweep].")
    readings = counting.choose_readings(choices, _QUICK if quick else study.most_readings if study else _MOST)
    folder = user_path(out or default_folder(name, "robustness", quick and "quick"))
    places = {key: folder / "experiments" / key for key in experiments}
    plans = {places[key]: Plan(each.under(readings), proofread=bool(study)) for key, each in experiments.items()}
    with lock_folder(folder, f"robustness {name}{' --quick' * quick}", _FILES):
        finished = run_all(plans, **where)
        results = {key: finished[place] for key, place in places.items()}
        if study:
            judged = list(_claims(study.all_claims(), experiments, results, readings))
        else:
            judged = list(_contrasts(results["main"], readings))
        notices = [
            f"Quick run, on a subsample of {len(readings)} readings, chiefly single changes from the primary one."
        ] * quick
        notices += [f"{key}: {notice}" for key, each in results.items() for notice in each.notices()]
        title = study.title if study else experiments["main"].questions.title or name
        outcome = _write(folder, title, study.robustness_note if study else "", notices, choices, judged)
        return replace(outcome, results=results)


def _checking(experiment: Experiment) -> Experiment:
    """The experiment, recording whether each training phase lowers the error."""
    phases = Plan(experiment).experiment.table["phases"]
    if not experiment.questions.contrasts:
        raise InputError(f"{experiment.name}: there is no claim to check. Declare one under [[contrasts]].")
    return experiment.changed(
        {"phases": {each["name"]: {"learning_check": True} for each in phases if "train" in each}}
    )


def _claims(
    claims: list[Claim], experiments: Mapping[str, Experiment], results: Mapping[str, Results], readings: list[Reading]
) -> Iterator[_Judged]:
    """A claim is judged once for each distinct reading of the experiments that it needs."""
    seen = set()
    for reading in readings:
        own = {key: {f.name: reading[f.name] for f in each.alternatives} for key, each in experiments.items()}
        views = {key: results[key].where(own[key]) for key in experiments}
        for each in claims:
            relevant = {name: level for key in each.experiments for name, level in own[key].items()}
            if (each.id, *relevant.items()) not in seen and (evidence := each(views)):
                yield _Judged(each.id, each.statement, each.quantity, relevant, evidence)
            seen.add((each.id, *relevant.items()))


def _contrasts(results: Results, readings: list[Reading]) -> Iterator[_Judged]:
    """A contrast that expects only a difference must keep the direction that it has under the primary reading."""
    table, choices = results._numbered_contrasts(), list(readings[0])
    place = [name for name in table.columns[1 : table.columns.index("phase")] if name not in choices]
    by_reading = table.partition_by(choices, as_dict=True)
    names, directions = _names(table, place), dict[tuple, str]()
    for reading in readings:
        training = results.where(reading).training
        learning = training.is_empty() or learned(training)
        for row in by_reading[*reading.values()].iter_rows(named=True):
            key = row[".contrast"], *(row[name] for name in place)
            found = "lower" if (row["difference"] or 0) < 0 else "higher"
            wanted = directions.setdefault(key, found if row["expect"] == "different" else row["expect"])
            estimate = Estimate(row["difference"], row["low"], row["high"], row["diverged"] or 0)
            holds = row["result"] in (wanted, wanted + THESE_ITEMS)
            evidence = Evidence([holds], f"{estimate:.3g}, {row['result']}", estimate, learning)
            scope = ", at least for these items" if (row["n_items"] or FEW_ITEMS) < FEW_ITEMS else ""
            statement = f"{names[key]}: the first is {wanted} in {row['measure']}{scope}."
            yield _Judged(names[key], statement, f"Difference in {row['measure']}", reading, evidence)


def _names(contrasts: pl.DataFrame, place: list[str]) -> dict[tuple, str]:
    """A name of its own for each contrast in each place: its title, then what tells it from others."""
    cases = contrasts.unique([".contrast", *place], keep="first", maintain_order=True)
    varying = [name for name in place if cases[name].drop_nulls().n_unique() > 1]
    for name in ("measure", "phase"):
        if cases.n_unique(["contrast", *varying, name]) > cases.n_unique(["contrast", *varying]):
            varying.append(name)
    keys, names = [], []
    for row in cases.iter_rows(named=True):
        marks = ", ".join(str(row[name]) for name in varying if row[name] is not None)
        keys.append((row[".contrast"], *(row[name] for name in place)))
        names.append(f"{row['contrast']} ({marks})" if marks else row["contrast"])
    return dict(zip(keys, distinct(names)))


def _write(
    folder: Path, title: str, note: str, notices: list[str], choices: dict[str, list], judged: list[_Judged]
) -> Outcome:
    from aglab.report.page import Page
    from aglab.report.specification import specification_curve

    rows = [
        {"id": each.id, **dict.fromkeys(choices), **each.reading, "verdict": found.verdict, "learned": found.learned}
        | {
            "estimate": found.estimate.value,
            "low": found.estimate.low,
            "high": found.estimate.high,
            "measured": found.measured,
        }
        for each in judged
        for found in [each.evidence]
    ]
    numbers = dict.fromkeys(("estimate", "low", "high"), pl.Float64)
    readings = pl.DataFrame(rows, infer_schema_length=None, schema_overrides=numbers)
    table, described = counting.tally(readings), {each.id: each for each in judged}
    write_table(folder / "robustness.csv", table)
    write_table(folder / "readings.csv", readings)
    page = Page(
        folder, f"Robustness: {title}",
        "A reading is one combination of choices. Each claim is judged under every reading that bears on it. Readings "
        "in which nothing was learned are counted apart, and left out of the share that holds.", note,
    )  # fmt: skip
    page.text(*notices, kind="notice")
    page.table(table)
    shown = table.head(40)
    stems = [id if id.replace("-", "").isalnum() else f"contrast-{n}" for n, id in enumerate(shown["id"], 1)]
    for stem, row in zip(distinct(stems, str.casefold), shown.iter_rows(named=True)):
        own, each = readings.filter(id=row["id"]), described[row["id"]]
        page.heading(each.id)
        page.text(
            f"{each.statement} It holds in {row['holds']} of the {row['readings'] - row['nothing_learned']} readings "
            f"in which something was learned. Under the primary reading: {own['measured'][0]}",
            f"Choices that decide it: {row['decided_by']}." if row["decided_by"] else "",
        )
        caption = (
            "Above, the estimate under each reading with its 95% interval; below, the choices that make the reading."
        )
        page.figure(stem, specification_curve(own, choices, each.quantity), caption)
    return Outcome(table, page.write(), {"readings": readings}, notices=notices)
