"""Replicating a study: run its experiments, judge its claims, draw its figures."""

from pathlib import Path
from typing import Unpack

import polars as pl

from aglab.claims import needs
from aglab.outcome import Outcome, default_folder
from aglab.outputs import claim, write_table
from aglab.results import Results
from aglab.running import Place, Where, run_all
from aglab.scoreboard import benchmark
from aglab.study import find_study
from aglab.sweeps.plan import Plan


def replicate(name: str, out: Place | None = None, *, quick: bool = False, **where: Unpack[Where]) -> Outcome:
    """Write claims.csv, figures/ and report.html. `quick` runs a stated subsample."""
    from aglab.report.page import Page

    study, folder = find_study(name), Path(out or default_folder(name, quick and "quick"))
    experiments = study.experiments(study.quick if quick else {})
    plans = {folder / "experiments" / key: Plan(experiment) for key, experiment in experiments.items()}
    with claim(
        folder,
        f"replicate {name}{' --quick' * quick}",
        ("claims.csv", "figures", "report.html", "experiments", "benchmark"),
    ):
        results = dict(zip(experiments, run_all(plans, **where)))
        notices = [f"Quick run, on a subsample: {study.quick_note}"] * quick
        notices += [f"{key}: {notice}" for key, each in results.items() for notice in each.notices()]
        inputs: dict[str, Results | Outcome] = dict(results)
        if entrants := study.quick_entrants if quick else study.entrants:
            inputs["scorecard"] = benchmark(entrants, folder / "benchmark", quick=quick, **where)
        judged = [(each, evidence) for each in study.all_claims() if (evidence := each(inputs))]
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
            "if some do. Brackets are 95% intervals. A failure is a failure under the readings listed below."
        )
        for each, evidence in judged:
            facts = {"Claim": f"{each.id} ({each.source})", "Expected": each.paper, "Measured": evidence.measured}
            page.card(each.statement, evidence.verdict, facts | {"Test": each.test})
        page.heading("Figures")
        for key, draw in study.all_figures().items():
            page.figure(key, draw(*(inputs[each] for each in needs(draw))), " ".join((draw.__doc__ or "").split()))
        page.heading("Readings taken")
        page.table(pl.DataFrame({"Open point": list(study.readings), "Reading": list(study.readings.values())}))
        page.table(pl.DataFrame({"Experiment": list(results), "Size": [each.overview() for each in results.values()]}))
        return Outcome(table, page.write(), results=results, notices=notices)
