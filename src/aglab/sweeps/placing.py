"""Checking before a run that its contrasts can be answered, and filling in what they leave open."""

import polars as pl

from aglab.analysis.cases import case_labels, terms_of
from aglab.common.columns import Cells
from aglab.errors import InputError, listing, refuse_unknown, unknown, within
from aglab.experiment.factors import Factor
from aglab.experiment.phases import Phase, Testing, Training, names
from aglab.experiment.questions import Contrast
from aglab.learners.base import Learner
from aglab.learners.lessons import Task
from aglab.simulation.design import Design
from aglab.simulation.feasibility import check_measure, checked_subjects, subject_name
from aglab.simulation.simulation import Simulation


def check_names(contrast: Contrast, factors: list[Factor]) -> None:
    """The first factor holds the conditions."""
    conditions = [label for label, _ in factors[0].levels]
    for side in contrast.sides:
        refuse_unknown("condition", side, conditions)
    known = [factor.name for factor in factors]
    if contrast.pooled_factor not in (None, *known):
        raise unknown("factor to pool", contrast.pooled_factor, known)


def concerns(contrast: Contrast, condition: str) -> bool:
    return not contrast.sides or any(condition in side for side in contrast.sides)


def placed(contrast: Contrast, simulation: Simulation, subjects: int) -> Contrast:
    """The contrast with its phase and its pairs filled in, if this procedure can answer it for so many subjects."""
    phase = _phase_of(contrast, simulation)
    check_measure(simulation, contrast.measure)
    contrast = contrast.model_copy(update={"phase": phase.name})
    if not contrast.sets:
        return contrast
    if not set(contrast.sets) <= set(phase.scored_sets):  # they are trained, and scored online
        if contrast.paired:
            raise InputError('trials that are scored online have no pairs. Set pairs = "all".')
        if isinstance(phase, Training) and phase.shuffle == "never":
            raise InputError(
                'under shuffle = "never" one set is heard after the other, so the contrast would measure practice. '
                "Mix them. For kinds of trials in participants' own order, train on one set, and join the table "
                "'online' to your file by participant and trial."
            )
        return contrast
    if contrast.pairs is None and contrast.pairs_in_order(simulation.procedure.are_foils(*contrast.sets)):
        contrast = contrast.model_copy(update={"pairs": "in-order"})
    if contrast.sets and contrast.paired:
        _check_pairs(simulation.design, contrast.sets, subjects)
    return contrast


def _check_pairs(design: Design, sets: list[str], subjects: int) -> None:
    for subject in checked_subjects(design, subjects if design.stimuli.ragged.intersection(sets) else 1):
        first, second = (len(design.sets(subject)[name].items) for name in sets)
        if first != second:
            with within(subject_name(design, subject)):
                raise InputError(f'the sets have {first} and {second} items and cannot be paired. Set pairs = "all".')


def _phase_of(contrast: Contrast, simulation: Simulation) -> Phase:
    """The phase that the contrast names, or else the last one that fits."""
    procedure = simulation.procedure
    wanted = {*(contrast.sets or []), *names(contrast.set)}
    refuse_unknown("phase", names(contrast.phase), [phase.name for phase in procedure.phases])
    refuse_unknown("set", wanted, procedure.stimuli)
    phases = [phase for phase in procedure.phases if contrast.phase in (None, phase.name)]
    trainings = [phase for phase in phases if isinstance(phase, Training)]
    if contrast.measure == "trials":
        if not (with_criterion := [phase for phase in trainings if phase.until]):
            raise InputError("measure = \"trials\" needs a phase with 'until'. Add one.")
        return with_criterion[-1]
    fitting = [phase for phase in phases if phase.scored_sets and wanted <= set(phase.scored_sets)]
    if contrast.measure == "choice":  # a choice is made in a test, if there is one
        fitting = [phase for phase in fitting if isinstance(phase, Testing)] or fitting
    online = [phase for phase in trainings if phase.online and not phase.monitor and wanted <= set(phase.trained_sets)]
    if not fitting and not online:
        raise InputError(f"no phase scores {listing(sorted(wanted))}. Put them in one 'test' phase.")
    return (fitting or online)[-1]


def scale_of(learner: Learner, task: Task) -> str:
    """The unit of a learner's errors, in words. Errors can be compared only if these agree."""
    if not learner.predicts():
        return learner.error_unit or f"{type(learner).__name__}'s own"
    if task.output == "softmax":
        return "nats"
    if task.localist:
        return "squared error on localist units"
    signed = task.targets[0].min() < 0
    return f"squared error on {task.outputs} features{' with negative values' if signed else ''}"


def check_cases(contrast: Contrast, cells: pl.DataFrame) -> None:
    """Refuse to set errors of different units against each other, or to pool cohorts of different sizes."""
    if not contrast.sides and not contrast.pooled_factor:
        return
    terms = terms_of(contrast, cells)
    mixed = terms.filter(pl.col(Cells.SCALE).n_unique().over("case") > 1)
    if contrast.measure == "error" and len(mixed):
        scales = mixed.filter(case=mixed["case"][0])[Cells.SCALE].unique(maintain_order=True)
        raise InputError(
            f"the errors are in different units ({'; '.join(scales)}){_place(contrast, cells, mixed)}. Name two "
            'sets and use measure = "choice" or "discrimination"; or, for learners that predict, measure = "correct".'
        )
    uneven = terms.filter(pl.col(Cells.SUBJECTS).n_unique().over("case", "side") > 1)
    if len(uneven):
        raise InputError(
            f"each subject is averaged over the pooled cells, but they differ in size"
            f"{_place(contrast, cells, uneven)}. Give them equally many subjects."
        )


def _place(contrast: Contrast, cells: pl.DataFrame, terms: pl.DataFrame) -> str:
    labels = cells.row(terms["row"][0], named=True)
    where = ", ".join(f"{name} = {labels[name]}" for name in case_labels(contrast, cells) if name != "condition")
    return f" at {where}" if where else ""
