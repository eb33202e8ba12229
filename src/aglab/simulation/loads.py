"""Estimating how much a subject meets in a procedure, and the memory that this takes."""

from dataclasses import astuple
from functools import lru_cache

from aglab import limits
from aglab.errors import at_most, within
from aglab.experiment.phases import Testing, Training
from aglab.learners.base import Learner
from aglab.learners.lessons import Load, Task
from aglab.simulation.design import Design
from aglab.simulation.schedules import LIST_TRIALS
from aglab.simulation.steps import tokens_heard, trained_items
from aglab.simulation.training import PART_TOKENS
from aglab.stimuli.tokens import Stream

# The engine's own arrays and tables, as measured.
_BYTES_A_TOKEN = 100
_BYTES_A_SCORE = 200
_BYTES_AN_OUTPUT = 130  # a row of the outputs table


@lru_cache(maxsize=64)
def load_of(design: Design) -> Load:
    """The most that any of the typical subjects meets."""
    loads = [astuple(_load_of(design, subject)) for subject in design.typical_subjects]
    return Load(*map(max, zip(*loads)))


def _load_of(design: Design, subject: int) -> Load:
    def tokens_in(names: list[str]) -> int:
        return sum(len(item) for name in set(names) for item in design.sets(subject)[name].items)

    trainings = design.procedure.trainings
    scored = [tokens_in(phase.scored_sets) for phase in design.procedure.phases]
    for phase in trainings:
        checked = phase.trained_sets if phase.learning_check else []
        scored.append(tokens_in(phase.scored_sets + phase.criterion_sets + checked))
    shown = [phase for phase in design.procedure.phases if isinstance(phase, Testing) and phase.outputs]
    taught = [item for phase in trainings for item in trained_items(design, phase, subject)]
    return Load(
        trials=sum(design.trials(phase, subject) for phase in trainings),
        heard=float(sum(tokens_heard(design, phase, subject) for phase in trainings)),
        listed=max((_listed(design, phase, subject) for phase in trainings), default=0),
        held=max((_held(design, phase, subject) for phase in trainings), default=0),
        scored=max(scored),
        longest=max((len(item) for item in taught if not isinstance(item, Stream)), default=0),
        longest_stream=max((len(item) for item in taught if isinstance(item, Stream)), default=0),
        online=sum(tokens_heard(design, phase, subject) for phase in trainings if phase.online),
        shown=sum(tokens_in(phase.scored_sets) for phase in shown),
    )


def _listed(design: Design, phase: Training, subject: int) -> int:
    trials = design.list_length(phase, subject) * phase.epochs
    return min(trials, LIST_TRIALS) if phase.trials else trials


def _held(design: Design, phase: Training, subject: int) -> int:
    """With a carried state or fresh strings, every trial of a list has states of its own."""
    items = trained_items(design, phase, subject)
    tokens = sum(map(len, items))
    if design.procedure.reset and not any(design.stimuli.supplies[name].fresh for name in phase.trained_sets):
        return tokens
    trials = design.list_length(phase, subject)
    if phase.trials or phase.shuffle == "epoch":
        trials = min(trials * phase.epochs, LIST_TRIALS)
    return max(tokens, tokens * trials // len(items))


def recorded_bytes(task: Task, load: Load) -> float:
    """What `online` and `outputs` take for one subject."""
    at_once = min(load.online, max(PART_TOKENS, load.longest_stream))
    outputs = 8 * at_once * task.outputs  # the learner's, and a copy without padding
    return outputs + _BYTES_A_TOKEN * load.online + _BYTES_AN_OUTPUT * load.shown * task.outputs


def bytes_needed(learner: Learner, task: Task, load: Load) -> float:
    """For one network. Past the limit, an InputError is raised instead."""
    own = _BYTES_A_TOKEN * load.longest_stream + _BYTES_A_SCORE * load.scored + recorded_bytes(task, load)
    needed = learner.memory(task, load) + own
    remedy = "Use fewer units, a smaller 'batch' or 'backprop_steps', or fewer tokens in a list or a test."
    if recorded_bytes(task, load) > needed / 2:
        remedy = "Record less with 'online' or 'outputs': in a shorter phase, for example."
    with within("learner"):
        at_most(needed / 1e6, limits.MEMORY, "MB of memory would be needed for one network", remedy)
    return needed
