"""One training phase: cutting it into parts, monitoring it, and stopping subjects at a criterion."""

from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from aglab import limits
from aglab.errors import InputError, at_most
from aglab.experiment.phases import Phase, names
from aglab.kernels.scoring import MEASURES
from aglab.kernels.simd import memory
from aglab.learners.base import Learner
from aglab.learners.lessons import Lesson, Part, Task, Weights, stack
from aglab.simulation.materials import Materials
from aglab.simulation.probes import Probe, Scores

_PART = 50_000  # tokens a subject hears between two chances to stop
_HUGE = 1e6  # a weight beyond this has diverged, even if saturated units hide it


@dataclass(frozen=True)
class State:
    """A cohort between phases. Its arrays are never changed."""

    weights: Weights
    seen: NDArray[np.bool_]  # subjects x tokens: trained on so far
    current: NDArray[np.bool_]  # the same for the latest list
    diverged: NDArray[np.bool_]

    def candidates(self, phase: Phase) -> NDArray[np.bool_]:
        if phase.candidates == "all":
            return np.ones_like(self.seen)
        return self.current if phase.candidates == "current" else self.seen


@dataclass
class Log:
    """What happened in a training phase."""

    trials: NDArray[np.int64]  # heard by each subject
    reached: NDArray[np.bool_]
    errors: list[NDArray] = field(default_factory=list)  # before and after, if asked for
    steps: list[int] = field(default_factory=list)
    curves: list[NDArray] = field(default_factory=list)  # at each step: subjects x sets x measures
    latest: Scores | None = None  # the monitored sets at the last of those steps
    on_stopping: Scores | None = None  # the same, for each subject that has stopped, as it stopped


class Training:
    """A training phase of some subjects, ready to be run."""

    def __init__(self, materials: Materials, task: Task, phase: Phase) -> None:
        self._materials, self._task, self._phase = materials, task, phase
        self.total = materials.design.trials(phase)
        self._step = self.total // phase.novelty.iterations if phase.novelty else 1  # trials in a step
        self.monitor = Probe(materials, task, phase, phase.scored_sets) if phase.monitor else None
        self._checkpoints = self._moments() if phase.monitor else []
        self._checks: Sequence[int] = []
        if until := phase.until:
            self._criterion = Probe(materials, task, phase, names(until.set or phase.train))
            self._checks = range(until.every, self.total + 1, until.every)

    def _moments(self) -> list[int]:
        """The checkpoints, in trials."""
        given, steps = self._phase.checkpoints, self.total // self._step
        if isinstance(given, list):
            if max(given) > steps:
                raise InputError(f"checkpoint {max(given)} lies past the phase's {steps} steps. Remove it.")
            return sorted({step * self._step for step in given})
        every = given or (1 if self._phase.novelty else -(-steps // 20))
        at_most(steps // every, limits.CHECKPOINTS, "checkpoints", "Raise 'checkpoints', the steps between two.")
        return [step * self._step for step in [*range(every, steps, every), steps]]

    def _parts(self, handed_out: deque[tuple[int, NDArray]]) -> Iterator[Part]:
        """Cut at every checkpoint and check. For each part, note the trials up to its end and its list's tokens."""
        heard = 0
        for spoken, lists in self._materials.iterations(self._phase):
            items = self._materials.coded(spoken)
            tokens = items.present(self._task.tokens)
            longest = max(1, _PART * (items.starts.shape[1] - 1) // items.tokens.shape[1])
            for order, epochs in lists:
                start, size = 0, order.shape[1] * epochs
                while start < size:
                    stop = min(size, start + longest)
                    for moments in (self._checkpoints, self._checks):
                        if (following := bisect_right(moments, heard)) < len(moments):
                            stop = min(stop, start + moments[following] - heard)
                    heard += stop - start
                    handed_out.append((heard, tokens))
                    yield Part(items, order, epochs, start, stop)
                    start = stop

    def _progress(self, learner: Learner, weights: Weights) -> Iterator[tuple[Weights, int, NDArray]]:
        """After each part: the weights, the trials heard so far, and the tokens of the part's list.

        A learner may read its lesson ahead, so its n-th answer is matched with the n-th part.
        """
        phase, handed_out = self._phase, deque[tuple[int, NDArray]]()
        frozen = frozenset(phase.freeze if phase.teaches else learner.groups)
        lesson = Lesson(self._parts(handed_out), frozen, lambda p: self._materials.random(f"{phase.name} {p}"))
        if phase.teaches or not self._task.reset:
            answers = learner.train(copied(weights), self._task, lesson)
        else:  # nothing is learned and no state is carried, so nothing can change
            answers = (weights for _ in lesson)
        fault = InputError(f"{type(learner).__name__}.train must yield once after every part of the lesson.")
        heard = 0
        for answer in answers:
            if not handed_out:
                raise fault
            heard, tokens = handed_out.popleft()
            yield answer, heard, tokens
        if heard < self.total:
            raise fault

    def run(self, learner: Learner, before: State, pulse: Callable[[], None]) -> tuple[State, Log]:
        phase, subjects = self._phase, self._task.subjects
        log = Log(np.full(subjects, self.total), np.zeros(subjects, bool))
        checkpoints = set(self._checkpoints)
        stopped: dict[int, Weights] = {}  # their copies go on training, but nothing more is read from those
        state = before
        if 0 in checkpoints:
            self._record(0, self._monitored(learner, state, log), log)
        for weights, heard, tokens in self._progress(learner, before.weights):
            pulse()
            state = replace(state, weights=weights)
            if phase.teaches:
                current = np.where(log.reached[:, None], state.current, tokens) if stopped else tokens
                state = replace(state, seen=state.seen | current, current=current)
            if heard in checkpoints:
                self._record(heard, self._monitored(learner, state, log), log)
            if phase.until and (heard in self._checks or heard == self.total):
                stopped |= self._stop_those_who_pass(learner, state, heard, log)
                if log.reached.all():
                    break
        if log.on_stopping is not None:
            for moment in self._checkpoints[len(log.steps) :]:
                self._record(moment, log.on_stopping, log)
        weights = state.weights
        if stopped:
            weights = stack([stopped.get(s) or _of_subject(weights, s) for s in range(subjects)])
        if phase.learning_check:
            log.errors = self._training_errors(learner, [before.weights, weights], state.seen)
        return replace(state, weights=weights, diverged=state.diverged | _diverged(weights, subjects)), log

    def _monitored(self, learner: Learner, state: State, log: Log) -> Scores:
        """The monitored sets now. A subject that has stopped keeps the scores with which it stopped."""
        assert self.monitor
        scores = self.monitor.score(learner, state.weights, state.candidates(self._phase))
        if log.on_stopping is None:
            return scores
        return self.monitor.choose(log.reached, log.on_stopping, scores)

    def _record(self, heard: int, scores: Scores, log: Log) -> None:
        assert self.monitor
        log.curves.append(self.monitor.by_set(scores))
        log.steps.append(heard // self._step)
        log.latest = scores

    def _stop_those_who_pass(self, learner: Learner, state: State, heard: int, log: Log) -> dict[int, Weights]:
        until = self._phase.until
        assert until
        scores = self._criterion.score(learner, state.weights, state.candidates(self._phase))
        level = self._criterion.by_item(scores)[:, :, MEASURES.index(until.measure)].mean(axis=1)
        passes = level >= until.above if until.above is not None else level <= until.below
        stopping = passes & ~log.reached
        if self.monitor and stopping.any():
            log.on_stopping = self._monitored(learner, state, log)
        log.reached |= stopping
        log.trials[stopping] = heard
        return {s: _of_subject(state.weights, s) for s in np.flatnonzero(stopping).tolist()}

    def _training_errors(self, learner: Learner, cohorts: list[Weights], seen: NDArray) -> list[NDArray]:
        """For each of the cohorts, every subject's mean error at the trained positions of the training sets."""
        phase = self._phase.model_copy(update={"score": self._phase.learn})
        probe = Probe(self._materials, self._task, phase, names(phase.train))
        error = MEASURES.index("error")
        return [probe.by_item(probe.score(learner, weights, seen))[:, :, error].mean(axis=1) for weights in cohorts]


def _of_subject(weights: Weights, subject: int) -> Weights:
    return {name: np.array(array[subject]) for name, array in weights.items()}


def copied(weights: Weights) -> Weights:
    return {name: memory.copy(array) if array.dtype == np.float32 else array.copy() for name, array in weights.items()}


def _diverged(weights: Weights, subjects: int) -> NDArray[np.bool_]:
    diverged = np.zeros(subjects, bool)
    for array in weights.values():
        if array.dtype.kind == "f" and array.size:
            rows, limit = array.reshape(subjects, -1), _HUGE if array.dtype == np.float32 else np.inf
            diverged |= ~((rows.max(axis=1) < limit) & (rows.min(axis=1) > -limit))
    return diverged
