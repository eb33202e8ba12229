"""Naming what each phase leaves behind by a digest of all that made it, so that cells which begin alike train once.

A digest must cover everything that could change the phase's state or rows, and should cover little else.
"""

from functools import lru_cache
from typing import Any

from aglab.experiment.phases import Phase, Training
from aglab.experiment.procedure import COHORT, UNTRAINED, digest
from aglab.simulation.design import Design

_EVERYWHERE = {"seed", "encoding", "reset", "start_marker", "end_marker", "case", "measures"}


@lru_cache(maxsize=256)
def stage_keys(design: Design) -> list[str]:
    """One for each phase. With equal learners and subjects, equal keys mean equal stages."""
    root = _root(design)
    states = {UNTRAINED: digest([root, UNTRAINED]), COHORT: digest([root, COHORT])}
    latest = states[COHORT if design.earlier else UNTRAINED]
    keys = []
    for phase in design.procedure.phases:
        before = latest if phase.start_from is None else states[phase.start_from]
        keys.append(digest([before, _facts(design, phase)]))
        latest = states[phase.name] = keys[-1] if isinstance(phase, Training) else before
    return keys


def _root(design: Design) -> str:
    """The learner's shape and codes. They follow from the tokens of all phases that teach, also of later ones."""
    procedure = design.procedure
    book = design.codebook
    vocabulary = design.vocabulary
    facts: list[Any] = [procedure.model_dump(mode="json", include=_EVERYWHERE), vocabulary.trained is None]
    facts += [procedure.saved and procedure.saved.contents, procedure.participants, book.units]
    if vocabulary.novel or not book.localist:  # then the named tokens decide the rows, or which tokens are spare
        facts += [design.named, vocabulary.novel, design.untrained_roles, vocabulary.silent]
    if book.redraw:  # of two tokens that draw one code, the one that is trained later gives way
        facts.append(vocabulary.trained)
    return digest(facts)


def _facts(design: Design, phase: Phase) -> list[Any]:
    procedure = design.procedure
    stimuli = design.stimuli
    scores = bool(phase.scored_sets)
    used = phase.used_sets
    renewed = []
    if isinstance(phase, Training):
        scores |= phase.online or phase.until is not None
        used = used + phase.criterion_sets
        renewed = design.renewed.get(phase.name, [])
    sets = sorted(stimuli.behind(used, needed_too=True))
    grammars = {stimuli.sources[name].grammar_used for name in sets} | {procedure.measures.legal_probability}
    classes = {each for name in sets for each in stimuli.classes_in(name)}.union(renewed)
    if scores and design.codebook.localist:  # a target's class is among the measures
        classes = set(stimuli.classes)
    return [
        phase.model_dump(mode="json"),
        [(name, stimuli.sources[name].model_dump(mode="json"), stimuli.needs[name]) for name in sets],
        [(name, grammar.model_dump(mode="json")) for name, grammar in procedure.grammars.items() if name in grammars],
        [(name, members) for name, members in stimuli.classes.items() if name in classes],
        repr(design.spare.get(phase.name)),
    ]
