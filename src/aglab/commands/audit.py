"""Auditing an experiment's stimuli."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from aglab.analysis.audit import SEPARATES, compare_sets, suspect_items
from aglab.commands.list_stimuli import items_of, procedures
from aglab.commands.run import Source, as_experiment
from aglab.common.paths import Place, user_path
from aglab.common.writing import lock_folder, write_table
from aglab.encodings import plunkett_marchman
from aglab.errors import InputError, unknown, within
from aglab.experiment.phases import Phase, names
from aglab.experiment.procedure import UNTRAINED
from aglab.experiment.questions import Questions
from aglab.results.outcome import Outcome, default_folder
from aglab.results.overwriting import refuse_inputs
from aglab.simulation.design import Design, design_of
from aglab.simulation.materials import Materials
from aglab.simulation.records import spelled
from aglab.stimuli.tokens import Item, Stream

_FILES = ("audit.csv", "items.csv", "report.html")


def audit(
    experiment: Source, out: Place | None = None, *, subject: int = 1, set: Mapping[str, Any] | None = None
) -> Outcome:
    """Compare each test's sets on surface cues, and list suspect items. Writes audit.csv, items.csv and report.html."""
    from aglab.report.page import Page

    experiment, cues, items = as_experiment(experiment, set), [], []
    for labels, procedure in procedures(experiment):
        with within(experiment.place(labels)):
            for phase, compared, suspects in _audit(Materials(design_of(procedure), [subject]), experiment.questions):
                front = pl.DataFrame([labels | {"phase": phase}])
                cues.append(front.join(compared, how="cross", maintain_order="right"))
                items.append(front.join(suspects, how="cross", maintain_order="right"))
    if not cues:
        raise InputError(f"{experiment.name}: an audit needs a training phase and then a test phase. Add them.")
    table, suspects, name = pl.concat(cues), pl.concat(items), Path(experiment.name).stem or "experiment"
    folder = user_path(out or default_folder(name, "audit"))
    refuse_inputs([folder / each for each in _FILES], experiment.inputs)
    with lock_folder(folder, "audit", _FILES):
        write_table(folder / "audit.csv", table)
        write_table(folder / "items.csv", suspects)
        page = Page(
            folder, f"Audit: {experiment.questions.title or name}",
            f"Could a learner pass the test without the rule? These are the stimuli of subject {subject}. A cue's "
            "accuracy is how often it alone would win a forced choice: on the pairs that the test uses (in-order), or "
            f"between any item of each set (all). It is flagged at {SEPARATES} or more, or at p < .01 in a sign test "
            "or a Mann-Whitney test. A flagged cue is a confound unless it is the very regularity that the experiment "
            "is about. Features are the encoding's own or, with localist or random codes, Plunkett & Marchman's if "
            "all tokens are their syllables.",
        )  # fmt: skip
        for heading, rows, otherwise in [
            ("Cues that separate the sets", table.filter("flagged").drop("flagged"), "None."),
            (
                "Suspect items",
                suspects,
                "No test item occurs in training, and no label contradicts a grammar under [audit].",
            ),
            (
                "Cues that do not",
                table.filter(~pl.col("flagged")).drop("flagged"),
                "None." if len(table) else "No test has two sets.",
            ),
        ]:
            page.heading(heading)
            page.table(rows) if len(rows) else page.text(otherwise)
        return Outcome(table, page.write(), {"items": suspects})


def _audit(materials: Materials, questions: Questions) -> list[tuple[str, pl.DataFrame, pl.DataFrame]]:
    """For each test that follows some training: its name, its cues and its suspect items."""
    design, labels, audits = materials.design, questions.audit, []
    history = {UNTRAINED: Counter[Item]()}  # what had been heard at the end of each phase
    trained: list[str] = []

    def items(name: str) -> list[Item]:
        if name not in design.procedure.stimuli:
            raise InputError(f"audit: {unknown('set', name, design.procedure.stimuli)}")
        return [tuple(text.split()) for text in items_of(materials, name)]

    design.check_streams(design.procedure.phases)
    if labels and labels.grammar not in design.stimuli.grammars:
        raise InputError(f"audit: {unknown('grammar', labels.grammar, design.stimuli.grammars)}")
    for phase in design.procedure.phases:
        training = history[phase.name] = history[phase.start_from or next(reversed(history))].copy()
        if phase.train:
            trained += names(phase.train)
            training.update(_times_heard(materials, phase))
        elif training:
            tests = {name: items(name) for name in phase.scored_sets}
            legal = {}
            if labels:
                legal = dict.fromkeys([*trained, *labels.legal], True) | dict.fromkeys(labels.illegal, False)
            member = design.stimuli.grammars[labels.grammar].__contains__ if labels else bool
            labelled = {name: (items(name), label) for name, label in legal.items()}
            pairings = partial(_pairings, design, questions, phase)
            cues = compare_sets(training, tests, pairings, *_features(design))
            audits.append((phase.name, cues, suspect_items(training, tests, labelled, member)))
    return audits


def _times_heard(materials: Materials, phase: Phase) -> Counter[Item]:
    """How often one subject hears each item in a phase, over all its epochs."""
    times = Counter[Item]()
    for items, lists in materials.iterations(phase):
        texts = spelled(items, materials.design.codebook.tokens)
        counts = sum(np.bincount(order[0], minlength=len(texts)) * epochs for order, epochs in lists)
        for number in np.flatnonzero(counts):
            kind = Stream if items.streams[0, number] else tuple
            times[kind(texts[number].split())] += int(counts[number])  # type: ignore[index]
    return times


def _pairings(design: Design, questions: Questions, phase: Phase, first: str, second: str) -> list[str]:
    """How the contrasts on two sets pair their items. Without a contrast, only an item and its foil are a pair."""
    foils = design.procedure.are_foils(first, second)
    contrasts = [each for each in questions.contrasts if {*(each.sets or [])} == {first, second}]
    contrasts = [each for each in contrasts if each.phase in (None, phase.name)]
    paired = {each.paired or (foils and each.pairs is None) for each in contrasts} or {foils}
    if len(design.sets(1)[first].items) != len(design.sets(1)[second].items):
        paired = {False}
    return ["in-order" if each else "all" for each in sorted(paired)]


def _features(design: Design) -> tuple[dict[str, np.ndarray], list[str]]:
    book = design.codebook
    if book.features is not None and not book.redraw:
        return dict(zip(book.tokens, book.features)), book.units[: book.features.shape[1]]
    spoken = [token for token in book.tokens if token in design.stimuli.tokens or token not in design.named]
    if all(token in plunkett_marchman.SYLLABLES for token in spoken):
        return {token: np.array(plunkett_marchman.vector(token)) for token in spoken}, plunkett_marchman.UNITS
    return {}, []
