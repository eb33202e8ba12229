"""Finding out before any work whether every subject can be given its stimuli, and whether a network fits in memory."""

from functools import lru_cache

from aglab import limits
from aglab.errors import InputError, at_most, within
from aglab.experiment.phases import Phase, Positions, names
from aglab.learners.base import Learner
from aglab.learners.lessons import Load, Task
from aglab.simulation.design import Design
from aglab.simulation.materials import LIST_TRIALS
from aglab.stimuli.tokens import Stream

_CHECKED_SUBJECTS = 500  # a fault that spares so many is rare, and fails only its own job
_BYTES_A_TOKEN, _BYTES_A_SCORE = 100, 200  # the engine's own arrays and tables, as measured


@lru_cache(maxsize=64)
def check_subjects(design: Design, subjects: int) -> None:
    """Samples and foils differ between subjects, so what suits the first may not suit a later one."""
    drawn = [design.procedure.stimuli[name] for name in design.stimuli.varying]
    if all(each.shared or (each.source in ("stream", "part_words") and not each.exclude) for each in drawn):
        return
    for subject in range(2, min(subjects, _CHECKED_SUBJECTS) + 1):
        with within(f"subject {subject}"):
            for phase in design.procedure.phases:
                _check_subject(design, subject, phase)


def _check_subject(design: Design, subject: int, phase: Phase) -> None:
    sets = design.sets(subject)
    for name in phase.used_sets:
        size, usual = len(sets[name].items), len(design.sets(1)[name].items)
        if size != usual:
            raise InputError(
                f"set '{name}' has {size} items, but {usual} for subject 1, since what it excludes is drawn for each "
                "subject. All need equally many: give it a 'sample', or set shared = true in what it excludes."
            )
    with within(f"phases.{phase.name}"):
        design.check_lengths(phase, subject)
        for name in phase.scored_sets:
            shortest = min(sets[name].items, key=len)
            if not _has_position(len(shortest), phase.score, design.procedure.start_marker):
                raise InputError(
                    f"score = {phase.score} leaves no position to score in the item '{' '.join(shortest)[:60]}' of set "
                    f"'{name}'. Choose positions that all items have."
                )


def _has_position(length: int, positions: Positions, start_marker: bool) -> bool:
    if positions == "all":
        return True
    places = [length] if positions == "last" else [each if each > 0 else length + 1 + each for each in positions]
    return any((1 if start_marker else 2) <= place <= length for place in places)


@lru_cache(maxsize=64)
def load_of(design: Design) -> Load:
    sets = design.sets(1)
    trials, heard = 0, 0.0
    listed, held, scored, longest, longest_stream = 0, 0, 0, 0, 0
    for phase in design.procedure.phases:
        taught = [item for name in names(phase.train) for item in sets[name].items]
        size = sum(map(len, taught))
        tested = phase.scored_sets + names((phase.until.set or phase.train) if phase.until else None)
        tested += names(phase.train) if phase.learning_check else []
        scored = max(scored, sum(len(item) for name in set(tested) for item in sets[name].items))
        if not taught:
            continue
        trials += design.trials(phase)
        heard += design.trials(phase) * size / len(taught)
        in_list = design.list_length(phase) * phase.epochs
        listed = max(listed, min(in_list, LIST_TRIALS) if phase.trials else in_list)
        if not design.procedure.reset:  # a carried state makes every trial of an epoch differ
            in_epoch = (
                min(in_list, LIST_TRIALS) if phase.trials or phase.shuffle == "epoch" else design.list_length(phase)
            )
            size = max(size, size * in_epoch // len(taught))
        held = max(held, size)
        longest = max([longest, *(len(item) for item in taught if not isinstance(item, Stream))])
        longest_stream = max([longest_stream, *(len(item) for item in taught if isinstance(item, Stream))])
    return Load(trials, heard, listed, held, scored, longest, longest_stream)


def bytes_needed(learner: Learner, task: Task, load: Load) -> float:
    """For one network. Past the limit, an InputError is raised instead."""
    own = _BYTES_A_TOKEN * load.longest_stream + _BYTES_A_SCORE * load.scored
    needed = learner.memory(task, load) + own
    with within("learner"):
        at_most(
            needed / 1e6,
            limits.MEMORY,
            "MB of memory would be needed for one network",
            "Use fewer units, a smaller 'batch' or 'backprop_steps', or fewer tokens in a list or a test.",
        )
    return needed
