"""How the time of a training phase is counted, and where its checkpoints lie."""

from dataclasses import dataclass
from functools import lru_cache

from aglab import limits
from aglab.errors import InputError, at_most
from aglab.experiment.phases import Training
from aglab.simulation.design import Design
from aglab.stimuli.tokens import Item, Stream

_CHECKPOINTS = 20  # in a phase, by default


@dataclass(frozen=True)
class Steps:
    """All subjects have the same checkpoints. One whose phase is shorter stays as it ended for the rest of them."""

    in_tokens: bool  # else a step is an iteration under novelty, and otherwise a trial
    checkpoints: list[int]
    last: int  # the step at which the longest phase ends


def steps_of(design: Design, phase: Training) -> Steps:
    return _steps(design, phase.name)


@lru_cache(maxsize=256)
def _steps(design: Design, name: str) -> Steps:
    phase = next(each for each in design.procedure.trainings if each.name == name)
    in_tokens = _counts_tokens(design, phase)
    if phase.novelty:
        last = phase.novelty.iterations
    elif in_tokens:
        last = max(tokens_heard(design, phase, subject) for subject in design.typical_subjects)
    else:
        last = max(design.trials(phase, subject) for subject in design.typical_subjects)
    steps = Steps(in_tokens, _checkpoints(phase, last) if phase.monitor or phase.online else [], last)
    if in_tokens and phase.monitor:
        _check_replay(design, phase, steps)
    return steps


def trained_items(design: Design, phase: Training, subject: int) -> list[Item]:
    return [item for name in phase.trained_sets for item in design.sets(subject)[name].items]


def tokens_heard(design: Design, phase: Training, subject: int) -> int:
    """Without markers. For drawn trials it is an estimate."""
    items = trained_items(design, phase, subject)
    return design.trials(phase, subject) * sum(map(len, items)) // len(items)


def _counts_tokens(design: Design, phase: Training) -> bool:
    if phase.novelty or not (phase.monitor or phase.online):
        return False
    lists = [trained_items(design, phase, subject) for subject in design.typical_subjects]
    only_streams = all(isinstance(item, Stream) for items in lists for item in items)
    if phase.steps == "tokens" and not only_streams:
        raise InputError('steps = "tokens" is for streams. Set unbroken = true in the sets, or count trials.')
    if phase.steps or not only_streams:
        return phase.steps == "tokens"
    if not phase.monitor:
        return True
    if phase.until or max(map(len, lists)) > 1:
        return False
    one_trial = design.trials(phase, 1) == 1
    return phase.online or (one_trial and phase.checkpoints not in (1, [0], [1], [0, 1]))


def _checkpoints(phase: Training, last: int) -> list[int]:
    if isinstance(phase.checkpoints, list):
        if max(phase.checkpoints) > last:
            raise InputError(f"checkpoint {max(phase.checkpoints)} lies past the phase's {last} steps. Remove it.")
        return sorted(set(phase.checkpoints))
    every = phase.checkpoints or (1 if phase.novelty else -(-last // _CHECKPOINTS))
    at_most(last // every, limits.CHECKPOINTS, "checkpoints", "Raise 'checkpoints', the steps between two.")
    return [*range(every, last, every), last]


def _check_replay(design: Design, phase: Training, steps: Steps) -> None:
    """A learner cannot be stopped inside an item. So for each checkpoint in a stream, a copy hears it up to there."""
    if phase.until or any(len(trained_items(design, phase, subject)) > 1 for subject in design.typical_subjects):
        raise InputError(
            "'monitor' can count tokens only in a phase that trains on one stream, without 'until'. "
            'Set steps = "trials".'
        )
    at_most(
        sum(steps.checkpoints),
        limits.REPLAYED,
        "tokens would be heard again for the checkpoints inside the stream",
        "Use fewer checkpoints, or online = true for a score at every token.",
    )
