"""Auditing an experiment's stimuli."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from aglab.analysis.audit import SEPARATES, compare_sets, suspect_items
from aglab.encodings import plunkett_marchman
from aglab.errors import InputError, unknown, within
from aglab.experiment.design import Design, design_of
from aglab.experiment.materials import Materials
from aglab.experiment.phases import names
from aglab.listings import heard, items_of, procedures
from aglab.outcome import Outcome, default_folder
from aglab.outputs import claim, write_table
from aglab.questions import Audit
from aglab.running import Place, Source, as_experiment
from aglab.stimuli.tokens import Item


def audit(
    experiment: Source, out: Place | None = None, *, subject: int = 1, set: Mapping[str, Any] | None = None
) -> Outcome:
    """Compare each test's sets on surface cues, and list suspect items. Writes audit.csv, items.csv and report.html."""
    from aglab.report.page import Page

    experiment, cues, items = as_experiment(experiment, set), [], []
    for labels, procedure in procedures(experiment):
        with within(experiment.place(labels)):
            for phase, compared, suspects in _audit(
                Materials(design_of(procedure), [subject]), experiment.questions.audit
            ):
                front = pl.DataFrame([labels | {"phase": phase}])
                cues.append(front.join(compared, how="cross", maintain_order="right"))
                items.append(front.join(suspects, how="cross", maintain_order="right"))
    if not cues:
        raise InputError(f"{experiment.name}: an audit needs a training phase and then a test phase. Add them.")
    table, suspects, name = pl.concat(cues), pl.concat(items), Path(experiment.name).stem or "experiment"
    folder = Path(out or default_folder(name, "audit"))
    with claim(folder, "audit", ("audit.csv", "items.csv", "report.html")):
        write_table(folder / "audit.csv", table)
        write_table(folder / "items.csv", suspects)
        page = Page(
            folder, f"Audit: {experiment.questions.title or name}",
            f"Could a learner pass the test without the rule? These are the stimuli of subject {subject}. A "
            f"cue's accuracy "
            "is how often it alone would win a forced choice between an item of each set. It is flagged at "
            f"{SEPARATES} or more, or at p < .01 in a Mann-Whitney test. A flagged cue is a confound unless it is the "
            "very regularity that the experiment is about. Features are the encoding's own or, with localist or random "
            "codes, Plunkett & Marchman's if all tokens are their syllables.",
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


def _audit(materials: Materials, labels: Audit | None) -> list[tuple[str, pl.DataFrame, pl.DataFrame]]:
    design, audits = materials.design, []
    history = {"untrained": Counter[Item]()}  # what had been heard at the end of each phase
    trained: list[str] = []

    def items(name: str) -> list[Item]:
        if name not in design.procedure.stimuli:
            raise InputError(f"audit: {unknown('set', name, design.procedure.stimuli)}")
        return [tuple(text.split()) for text in items_of(materials, name)]

    if labels and labels.grammar not in design.stimuli.grammars:
        raise InputError(f"audit: {unknown('grammar', labels.grammar, design.stimuli.grammars)}")
    for phase in design.procedure.phases:
        training = history[phase.name] = history[phase.start_from or next(reversed(history))].copy()
        trained += names(phase.train)
        for texts, order, _ in heard(materials, phase) if phase.train else ():
            for item, count in zip(*np.unique(order, return_counts=True)):
                training[tuple(texts[item].split())] += int(count)
        if phase.test and training:
            tests = {name: items(name) for name in phase.scored_sets}
            legal = (
                dict.fromkeys([*trained, *labels.legal], True) | dict.fromkeys(labels.illegal, False) if labels else {}
            )
            member = design.stimuli.grammars[labels.grammar].__contains__ if labels else bool
            suspects = suspect_items(
                training, tests, {name: (items(name), label) for name, label in legal.items()}, member
            )
            audits.append((phase.name, compare_sets(training, tests, *_features(design)), suspects))
    return audits


def _features(design: Design) -> tuple[dict[str, np.ndarray], list[str]]:
    book = design.codebook
    if book.features is not None and not book.redraw:
        return dict(zip(book.tokens, book.features)), book.units
    spoken = [token for token in book.tokens if token in design.stimuli.tokens or token not in design.named]
    if all(token in plunkett_marchman.SYLLABLES for token in spoken):
        return {token: np.array(plunkett_marchman.vector(token)) for token in spoken}, plunkett_marchman.UNITS
    return {}, []
