"""Robustness: a sweep over alternative choices, then each claim judged under each reading."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from aglab.analysis import robustness as counting
from aglab.claims import Claim, Estimate, Evidence, learned
from aglab.errors import InputError, listing
from aglab.experiment.description import Experiment
from aglab.outcome import Outcome, default_folder
from aglab.outputs import claim, write_table
from aglab.results import Results
from aglab.running import Place, Source, Where, as_experiment, run_all
from aglab.study import find_study
from aglab.sweeps.plan import Plan
from aglab.templates import STUDIES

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
    named = isinstance(source, str) and (source in STUDIES or not (Path(source).suffix or Path(source).is_file()))
    study = find_study(str(source)) if named else None
    experiments = study.experiments(study.robustness) if study else {"main": _checking(as_experiment(source))}
    name = str(source) if study else Path(experiments["main"].name).stem or "experiment"
    choices = {f.name: [label for label, _ in f.levels] for each in experiments.values() for f in each.alternatives}
    if not choices:
        raise InputError(f"{name} lists no alternative choices. Add an [alternatives] table, written like [sweep].")
    readings = counting.choose_readings(choices, _QUICK if quick else study.most_readings if study else _MOST)
    folder = Path(out or default_folder(name, "robustness", quick and "quick"))
    plans = {folder / "experiments" / key: Plan(each.under(readings)) for key, each in experiments.items()}
    with claim(folder, f"robustness {name}{' --quick' * quick}", _FILES):
        results = dict(zip(experiments, run_all(plans, **where)))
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
    directions: dict[str, str] = {}
    for reading in readings:
        view = results.where(reading)
        table, learning = view.contrasts(), view.training.is_empty() or learned(view.training)
        cell = [name for name in table.columns[1 : table.columns.index("phase")] if name not in reading]
        for row in table.iter_rows(named=True):
            place = listing(
                row[name] for name in cell if row[name] is not None and table[name].drop_nulls().n_unique() > 1
            )
            name = row["contrast"] + (f" ({place})" if place != "none" else "")
            found = "lower" if (row["difference"] or 0) < 0 else "higher"
            wanted = directions.setdefault(name, found if row["expect"] == "different" else row["expect"])
            estimate = Estimate(row["difference"], row["low"], row["high"], row["diverged"])
            evidence = Evidence([row["result"] == wanted], f"{estimate:.3g}", estimate, learning)
            statement = f"{name}: the first is {wanted} in {row['measure']}."
            yield _Judged(name, statement, f"Difference in {row['measure']}", reading, evidence)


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
    for number, row in enumerate(table.head(40).iter_rows(named=True), 1):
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
        stem = each.id if each.id.replace("-", "").isalnum() else f"contrast-{number}"
        page.figure(stem, specification_curve(own, choices, each.quantity), caption)
    return Outcome(table, page.write(), {"readings": readings}, notices=notices)
