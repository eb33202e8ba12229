"""Checking before a run that its contrasts can be answered, and filling in what they leave open."""

from typing import Any

import polars as pl

from aglab.analysis.cases import case_labels, terms_of
from aglab.errors import InputError, listing, unknown
from aglab.experiment.factors import Factor
from aglab.experiment.phases import Phase, names
from aglab.experiment.questions import Contrast
from aglab.learners.lessons import Task
from aglab.simulation.simulation import Simulation


def check_names(contrast: Contrast, factors: list[Factor]) -> None:
    """The first factor holds the conditions."""
    conditions = [label for label, _ in factors[0].levels]
    for side in contrast.sides:
        for name in set(side) - set(conditions):
            raise unknown("condition", name, conditions)
    known = [factor.name for factor in factors]
    if contrast.pooled_factor not in (None, *known):
        raise unknown("factor to pool", contrast.pooled_factor, known)


def concerns(contrast: Contrast, condition: str) -> bool:
    return not contrast.sides or any(condition in side for side in contrast.sides)


def placed(contrast: Contrast, simulation: Simulation) -> Contrast:
    """The contrast with its phase and its pairs filled in, if this procedure can answer it."""
    filled: dict[str, Any] = {"phase": _phase_of(contrast, simulation).name}
    simulation.check_measure(contrast.measure)
    if contrast.sets and contrast.pairs is None and simulation.procedure.are_foils(*contrast.sets):
        filled["pairs"] = "in-order"
    contrast = contrast.model_copy(update=filled)
    if contrast.sets and contrast.paired:
        first, second = (len(simulation.design.sets(1)[name].items) for name in contrast.sets)
        if first != second:
            raise InputError(f'the sets have {first} and {second} items and cannot be paired. Set pairs = "all".')
    return contrast


def _phase_of(contrast: Contrast, simulation: Simulation) -> Phase:
    """The phase that the contrast names, or else the last one that fits."""
    wanted, phases = {*(contrast.sets or []), *names(contrast.set)}, simulation.procedure.phases
    if contrast.phase is not None and contrast.phase not in [phase.name for phase in phases]:
        raise unknown("phase", contrast.phase, (phase.name for phase in phases))
    for name in wanted - set(simulation.procedure.stimuli):
        raise unknown("set", name, simulation.procedure.stimuli)
    phases = [phase for phase in phases if contrast.phase in (None, phase.name)]
    if contrast.measure == "trials":
        if not (fitting := [phase for phase in phases if phase.until]):
            raise InputError("measure = \"trials\" needs a phase with 'until'. Add one.")
        return fitting[-1]
    fitting = [phase for phase in phases if phase.scored_sets and wanted <= set(phase.scored_sets)]
    if contrast.measure == "choice":  # a choice is made in a test, if there is one
        fitting = [phase for phase in fitting if phase.test] or fitting
    if not fitting:
        raise InputError(f"no phase scores {listing(sorted(wanted))}. Put them in one 'test' phase.")
    return fitting[-1]


def scale_of(task: Task) -> str:
    """The unit of a task's errors, in words. Errors can be compared only if these agree."""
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
    mixed = terms.filter(pl.col(".scale").n_unique().over("case") > 1)
    if contrast.measure == "error" and len(mixed):
        scales = mixed.filter(case=mixed["case"][0])[".scale"].unique(maintain_order=True)
        raise InputError(
            f"the errors are in different units ({'; '.join(scales)}){_place(contrast, cells, mixed)}. Use "
            'measure = "correct", or name two sets and use measure = "choice" or "discrimination".'
        )
    uneven = terms.filter(pl.col(".subjects").n_unique().over("case", "side") > 1)
    if len(uneven):
        raise InputError(
            f"each subject is averaged over the pooled cells, but they differ in size"
            f"{_place(contrast, cells, uneven)}. Give them equally many subjects."
        )


def _place(contrast: Contrast, cells: pl.DataFrame, terms: pl.DataFrame) -> str:
    labels = cells.row(terms["row"][0], named=True)
    where = ", ".join(f"{name} = {labels[name]}" for name in case_labels(contrast, cells) if name != "condition")
    return f" at {where}" if where else ""
