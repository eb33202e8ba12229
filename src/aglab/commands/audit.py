"""Auditing an experiment's stimuli."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from aglab.analysis.audit import compare_sets, item_cues, suspect_items
from aglab.analysis.cues import cue_values, cues_called
from aglab.commands.inputs import ExperimentLike, Hearing, as_experiment, hearings, items_of
from aglab.common.manifests import Command, lock_folder
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_tables
from aglab.errors import InputError, refuse_unknown, within
from aglab.experiment.designs import Designing
from aglab.experiment.experiment import Experiment
from aglab.experiment.phases import Phase, Training, names
from aglab.experiment.questions import Audit, Questions
from aglab.report.stored import publish
from aglab.results.outcome import Outcome, default_folder
from aglab.results.overwriting import refuse_inputs
from aglab.simulation.exposures import features_of, heard_before
from aglab.simulation.materials import Materials
from aglab.stimuli.tokens import Item

_TABLES = ("audit", "items", "cues")
_FILES = (*(f"{name}.csv" for name in _TABLES), "report.html")


def audit(
    experiment: ExperimentLike, out: Place | None = None, *, subject: int = 1, set: Mapping[str, Any] | None = None
) -> Outcome:
    """Compare each test's sets on surface cues, and list suspect items.

    Args:
        experiment: A TOML file, an Experiment or a dict.
        out: The folder for audit.csv, items.csv, cues.csv and report.html. Default: one under results/.
        subject: Whose stimuli are audited.
        set: Keys to change, as in {"seed": 2}.
    """
    experiment = as_experiment(experiment, set)
    heard = hearings(experiment, subject)
    tables = audit_tables(experiment, heard)
    name = Path(experiment.name).stem or "experiment"
    folder = user_path(out or default_folder(name, "audit"))
    refuse_inputs([folder / each for each in _FILES], [path for each in heard for path in each.inputs])
    with lock_folder(folder, Command("audit"), _FILES):
        write_tables(folder, tables, _TABLES)
        report = publish("audit", folder, title=experiment.questions.title or name, subject=subject, tables=tables)
    return Outcome(tables["audit"], report, {name: tables[name] for name in ("items", "cues")})


def audit_tables(experiment: Experiment, heard: list[Hearing]) -> dict[str, pl.DataFrame]:
    """The comparisons (`audit`), the suspect `items`, and every item's `cues`."""
    pieces: dict[str, list[pl.DataFrame]] = {name: [] for name in _TABLES}
    for hearing in heard:
        with within(experiment.place(hearing.labels)):
            for phase, tables in _audit(hearing.materials, experiment):
                front = pl.DataFrame([hearing.labels | {"phase": phase}])
                for name, table in zip(_TABLES, tables):
                    pieces[name].append(front.join(table, how="cross", maintain_order="right"))
    if not pieces["audit"]:
        raise InputError(f"{experiment.name}: an audit needs a training phase and then a test phase. Add them.")
    return {name: pl.concat(own, how="diagonal") for name, own in pieces.items()}


def _audit(materials: Materials, experiment: Experiment) -> Iterator[tuple[str, list[pl.DataFrame]]]:
    """For each test that follows some training: its name, and its part of each table."""
    design = materials.design
    questions = experiment.questions
    labels = questions.audit or Audit()
    design.check_streams(design.procedure.phases)
    with within("audit"):
        refuse_unknown("grammar", names(labels.grammar), design.stimuli.grammars)
        refuse_unknown("set", [*labels.legal, *labels.illegal], design.procedure.stimuli)
    intended = names(labels.intended)
    if experiment.table.get("design"):
        with within("design"):
            intended += names(Designing.parse(experiment.table["design"]).intended)

    def items(name: str) -> list[Item]:
        return [tuple(text.split()) for text in items_of(materials, name)]

    trained: list[str] = []
    for phase, heard in heard_before(materials):
        if isinstance(phase, Training):
            trained += phase.trained_sets
        elif heard:
            tests = {name: items(name) for name in phase.scored_sets}
            legal = {}
            if labels.grammar:
                legal = dict.fromkeys([*trained, *labels.legal], True) | dict.fromkeys(labels.illegal, False)
            is_legal = design.stimuli.grammars[labels.grammar].__contains__ if labels.grammar else bool
            labelled = {name: (items(name), label) for name, label in legal.items()}
            values = cue_values(heard, tests, *features_of(design))
            with within("intended"):
                meant = cues_called(intended, list(values[phase.scored_sets[0]]))
            compared = compare_sets(values, partial(_pairings, materials, questions, phase), meant)
            each = pl.concat(item_cues(name, tests[name], values[name]) for name in tests)
            yield phase.name, [compared, suspect_items(heard, tests, labelled, is_legal), each]


def _pairings(materials: Materials, questions: Questions, phase: Phase, first: str, second: str) -> list[str]:
    """How the contrasts on two sets pair their items. Without a contrast, only an item and its foil are a pair."""
    if len(set(materials.sizes([first, second]))) > 1:
        return ["all"]
    foils = materials.design.procedure.are_foils(first, second)
    contrasts = [each for each in questions.contrasts if {*(each.sets or [])} == {first, second}]
    paired = {each.pairs_in_order(foils) for each in contrasts if each.phase in (None, phase.name)} or {foils}
    return ["in-order" if each else "all" for each in sorted(paired)]
