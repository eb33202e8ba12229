"""The page of one experiment."""

import json
from pathlib import Path
from typing import Any

import polars as pl

from aglab.common.columns import Cells, factors_of
from aglab.common.formatting import readable_contrasts, readable_summary, revisions
from aglab.errors import listing
from aglab.experiment.questions import Questions
from aglab.report import cohorts, methods, plots, words
from aglab.report.page import ROWS, Page
from aglab.report.style import looks

PLOTTED_CELLS = 24
PLOTTED_SUBJECTS = 100  # of a cell
_CURVES = 8  # cells, and phases
_TEST_ROWS = 48  # of a summary, in one figure
_WORDED = 24  # contrasts
_GUESSING = " The dotted line is the error of guessing evenly among all token units."
_KEY = "Means are over subjects, and ± is half of their 95% interval."
Tables = dict[str, pl.DataFrame]


def write_report(
    folder: Path,
    manifest: dict[str, Any],
    questions: Questions,
    lead: str,
    notices: list[str],
    tables: Tables,
    procedures: dict[str, dict[str, Any]],
) -> Path:
    """`tables` holds the stored `cells`, numbered `contrasts`, and summaries of `trials` and `training`.

    For the first cells it also has single `subjects`, `texts`, the most trials `heard` in each phase, and summaries of
    `curves`, `online` and `positions`; and `procedures` has theirs, by digest.
    """
    page = Page(folder, questions.title or manifest["name"] or "Experiment", lead)
    page.text(*notices, kind="notice")
    cells = tables["cells"]
    drawn = {name: _with_cells(tables[name], cells) for name in ("trials", "curves", "online", "positions")}
    sets = dict.fromkeys(name for table in drawn.values() for name in table["set"].unique(maintain_order=True))
    styles = dict(zip(sets, looks()))
    if len(tables["contrasts"]):
        _contrasts(page, tables["contrasts"], questions, cells)
    if len(tables["trials"]):
        page.heading("Tests")
        _tests(page, drawn["trials"], tables["subjects"], procedures, styles)
        page.text(_KEY + _left_out(len(cells), PLOTTED_CELLS, "cells"))
        page.table(readable_summary(tables["trials"].head(ROWS)), rows=len(tables["trials"]))
    if len(tables["training"]):
        page.heading("Trials to criterion")
        page.text("A censored subject never reached the criterion, and counts at the cap.")
        page.table(tables["training"])
    for name, heading in [("curves", "Learning"), ("online", "While learning"), ("positions", "Error by position")]:
        if len(drawn[name]):
            page.heading(heading)
            heard = drawn[name].join(tables["heard"], "phase", how="left", maintain_order="left")
            _curves(page, name, heard, procedures, styles, len(cells))
    if len(texts := tables["texts"]):
        _texts(page, texts)

    page.heading("Methods")
    learners = list(map(json.loads, cells[Cells.LEARNER].unique(maintain_order=True)))
    first = procedures[cells[Cells.PROCEDURE][0]]
    labels = cells.select(factors_of(cells))
    subjects = cells[Cells.SUBJECTS].unique().to_list()
    page.text(
        *methods.of_run(labels, subjects, learners, first, manifest["experiment"], questions, manifest["versions"])
    )
    page.heading("The experiment as written")
    entries = (
        f"{key} = {json.dumps(value, ensure_ascii=False, indent=None)[:4000]}"
        for key, value in _entries(manifest["experiment"])
    )
    page.text("\n".join(entries), kind="code")
    return page.write()


def _with_cells(summary: pl.DataFrame, cells: pl.DataFrame) -> pl.DataFrame:
    """The rows of the plotted cells, with their units and procedures."""
    labels = factors_of(cells)
    facts = cells.head(PLOTTED_CELLS).select(*labels, Cells.SCALE, Cells.UNITS, Cells.PROCEDURE)
    return summary.join(facts.with_row_index(".place"), labels, maintain_order="left", nulls_equal=True)


def _left_out(whole: int, shown: int, what: str) -> str:
    return f" Only the first {shown} of {whole:,} {what} are drawn." if whole > shown else ""


def _phases(table: pl.DataFrame, procedures: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    used = table.select(Cells.PROCEDURE, "phase").unique(maintain_order=True).iter_rows()
    return [phase for digest, name in used for phase in procedures[digest]["phases"] if phase["name"] == name]


def _positions(table: pl.DataFrame, procedures: dict[str, dict[str, Any]]) -> str:
    """Which positions the rows' errors are of."""
    phases: dict[str, dict[str, None]] = {}
    for phase in _phases(table, procedures):
        phases.setdefault(methods.scored(phase.get("score", "all")), {})[f"'{phase['name']}'"] = None
    if len(phases) == 1:
        return next(iter(phases))
    return methods.joined((f"{text} (in {methods.joined(names)})" for text, names in phases.items()), "or")


def _contrasts(page: Page, numbered: pl.DataFrame, questions: Questions, cells: pl.DataFrame) -> None:
    page.heading("Contrasts")
    page.text(*words.sentences(numbered.head(_WORDED), questions, len(numbered)))
    labels = numbered.columns[1 : numbered.columns.index("phase")]
    scales = [cells[Cells.SCALE][rows[0]] for rows in numbered[".rows"].head(_WORDED)]
    quantities = [plots.axis_label(measure, scale) for measure, scale in zip(numbered["measure"], scales)]
    for number, quantity in enumerate(dict.fromkeys(quantities), 1):
        own = numbered.head(_WORDED).filter(pl.Series(quantities) == quantity)
        names = [words.label_of(row, labels) for row in own.iter_rows(named=True)]
        figure = cohorts.differences(own, names, f"Difference in {quantity[0].lower()}{quantity[1:]}")
        caption = (
            f"First minus second, with {1 - questions.alpha:.0%} intervals. At the dotted line there is no difference."
        )
        page.figure(f"contrasts-{number}", figure, caption + _left_out(len(numbered), _WORDED, "contrasts"), ("svg",))
    page.text(
        f"Differences are first minus second, with uncorrected {1 - questions.alpha:.0%} intervals. d is Cohen's, "
        f"over subjects. p values are two-sided and {methods.CORRECTIONS[questions.correction]}. "
        f"{_scope(numbered)} A difference under {questions.floor:g} of the two values' sum is negligible. "
        "Enough simulated subjects make any difference significant, so look at its size."
    )
    page.table(readable_contrasts(numbered.head(ROWS)), rows=len(numbered))


def _tests(page: Page, summary: pl.DataFrame, subjects: pl.DataFrame, procedures: dict, styles: dict) -> None:
    """Each figure holds whole cells, whose errors have one unit."""
    names = plots.varying(summary, "phase") or ["phase"]
    sizes = summary.group_by(".place", Cells.SCALE, maintain_order=True).len()
    sizes = sizes.select(".place", ((pl.col("len").cum_sum().over(Cells.SCALE) - 1) // _TEST_ROWS).alias(".figure"))
    tables = summary.join(sizes, ".place", maintain_order="left").partition_by(Cells.SCALE, ".figure")
    for number, table in enumerate(tables, 1):
        shown = table.head(4 * _TEST_ROWS)
        caption = (
            f"Mean error on {_positions(shown, procedures)}, with 95% intervals over subjects. Lower means more "
            f"familiar. Faint points are single subjects."
        )
        caption += _left_out(max(shown["subjects"]), PLOTTED_SUBJECTS, "subjects")
        caption += (_GUESSING if cohorts.guessing(shown) else "") + _left_out(len(table), len(shown), "means")
        page.figure(
            "tests" if number == 1 else f"tests-{number}",
            cohorts.tests(shown, subjects, names, styles),
            caption,
            ("svg",),
        )


def _curves(page: Page, name: str, summary: pl.DataFrame, procedures: dict, styles: dict, cells: int) -> None:
    summary = summary.filter(pl.col(".place").rank("dense") <= _CURVES)
    names = [each for each in factors_of(summary) if summary[each].n_unique() > 1]
    phases = summary.partition_by("phase")
    for number, table in enumerate(phases[:_CURVES], 1):
        caption = f"Phase '{table['phase'][0]}': mean error on {_positions(table, procedures)}, with 95% bands."
        if name == "online":
            caption += " Each point is the mean of the trials since the one before, scored before they were learned."
        if any(cohorts.guessing(own) for own in table.partition_by(".place")):
            caption += _GUESSING
        along = "position" if name == "positions" else "step"
        label = "Position in the item" if name == "positions" else _steps(table, _phases(table, procedures))
        page.figure(f"{name}-{number}", cohorts.curves(table, names, along, label, styles), caption, ("svg",))
    if left_out := _left_out(cells, _CURVES, "cells") + _left_out(len(phases), _CURVES, "phases"):
        page.text(f"{left_out.strip()} For all, export the table '{name}'.", kind="notice")


def _steps(table: pl.DataFrame, phases: list[dict[str, Any]]) -> str:
    """What a curve's steps count. Only tokens can outnumber the trials."""
    if all("novelty" in phase for phase in phases):
        return "Iterations of novelty exposure"
    return "Tokens heard" if (table["step"] > table[".trials"]).any() else "Trials heard"


def _texts(page: Page, texts: pl.DataFrame) -> None:
    last = texts.filter(pl.col("text").str.len_chars() == pl.col("text").str.len_chars().max()).row(-1, named=True)
    page.heading("What the language model read")
    page.text(*revisions(texts))
    page.text(f"The text of subject 1 in one cell, after the phase '{last['phase']}'. The table 'texts' has all whole.")
    page.text(last["text"][:4000], kind="code")
    if last["items"]:
        page.text("These items were scored after it:")
        page.text(last["items"][:1000], kind="code")


def _scope(contrasts: pl.DataFrame) -> str:
    """What the verdicts speak of."""
    on_subjects = contrasts.filter(over="subjects")["contrast"].unique(maintain_order=True)
    if (contrasts["over"] == "subjects").all():
        return "Only subjects count as a sample, so the results speak of the tested items alone."
    scope = (
        "The interval, p and the result treat both subjects and items as samples; 'p over subjects' speaks of the "
        "tested items alone."
    )
    return f"{scope} So does all of: {listing(on_subjects)}." if len(on_subjects) else scope


def _entries(table: dict[str, Any]) -> list[tuple[str, Any]]:
    entries = []
    for key, value in table.items():
        if isinstance(value, dict):
            entries += [(f"{key}.{name}", each) for name, each in value.items()]
        elif isinstance(value, list):
            entries += [(f"{key}[{number}]", each) for number, each in enumerate(value, 1)]
        else:
            entries.append((key, value))
    return entries
