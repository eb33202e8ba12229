"""One training phase: cutting it into parts, monitoring it, and stopping subjects at a criterion."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from aglab import limits
from aglab.errors import InputError, at_most
from aglab.experiment.materials import Materials
from aglab.experiment.phases import Phase, names
from aglab.experiment.probes import Probe, present
from aglab.kernels import memory
from aglab.kernels.scoring import MEASURES
from aglab.learners.base import Learner
from aglab.learners.lessons import Lesson, Part, Task, Weights, stack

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
        return np.ones_like(self.seen) if phase.candidates == "all" else getattr(self, phase.candidates)


@dataclass
class Log:
    """What happened in a training phase."""

    trials: NDArray[np.int64]  # heard by each subject
    reached: NDArray[np.bool_]
    errors: list[NDArray] = field(default_factory=list)  # before and after, if asked for
    steps: list[int] = field(default_factory=list)
    curves: list[NDArray] = field(default_factory=list)  # at each step: subjects x sets x measures
    training: list[NDArray] = field(default_factory=list)  # at each step: who had not stopped before it


class Training:
    def __init__(self, materials: Materials, task: Task, phase: Phase) -> None:
        self._materials, self._task, self._phase = materials, task, phase
        self.total = materials.design.trials(phase)
        self._step = self.total // phase.novelty.iterations if phase.novelty else 1  # trials in a step
        self._monitor = Probe(materials, task, phase, phase.scored_sets) if phase.monitor else None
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

    def _parts(self) -> Iterator[Part]:
        """Cut at every checkpoint and check. Meanwhile `_heard` and `_current` follow the part last handed out."""
        self._heard, tokens = 0, self._task.tokens
        for items, lists in self._materials.iterations(self._phase):
            self._current = present(items, tokens)
            longest = max(1, _PART * (items.starts.shape[1] - 1) // items.tokens.shape[1])
            for order, epochs in lists:
                start, size = 0, order.shape[1] * epochs
                while start < size:
                    stop = min(size, start + longest)
                    for moments in (self._checkpoints, self._checks):
                        if (following := bisect_right(moments, self._heard)) < len(moments):
                            stop = min(stop, start + moments[following] - self._heard)
                    self._heard += stop - start
                    yield Part(items, order, epochs, start, stop)
                    start = stop

    def run(self, learner: Learner, state: State, pulse: Callable[[], None]) -> tuple[State, Log]:
        phase, subjects = self._phase, self._task.subjects
        log = Log(np.full(subjects, self.total), np.zeros(subjects, bool))
        checkpoints, stopped = set(self._checkpoints), dict[int, Weights]()
        self._heard, before = 0, state
        if 0 in checkpoints:
            self._record(learner, state, log)
        lesson = Lesson(self._parts(), frozenset(phase.freeze), lambda p: self._materials.random(f"{phase.name} {p}"))
        for weights in learner.train(copied(state.weights), self._task, lesson):
            pulse()
            current = np.where(log.reached[:, None], state.current, self._current) if stopped else self._current
            state = State(weights, state.seen | current, current, state.diverged)
            if self._heard in checkpoints:
                self._record(learner, state, log)
            if phase.until and (self._heard in self._checks or self._heard == self.total):
                for s in np.flatnonzero(self._passes(learner, state) & ~log.reached).tolist():
                    stopped[s] = {name: np.array(array[s]) for name, array in weights.items()}
                    log.reached[s], log.trials[s] = True, self._heard
                if log.reached.all():
                    break
        if self._heard < self.total and not log.reached.all():
            raise ValueError(f"{type(learner).__name__}.train must yield after every part of the lesson.")
        weights = state.weights
        if stopped:
            weights = stack([stopped.get(s) or {n: a[s] for n, a in weights.items()} for s in range(subjects)])
        if phase.learning_check:
            probe = Probe(
                self._materials, self._task, phase.model_copy(update={"score": phase.learn}), names(phase.train)
            )
            log.errors = [
                probe.by_item(probe.score(learner, w, state.seen))[:, :, 0].mean(axis=1)
                for w in (before.weights, weights)
            ]
        return replace(state, weights=weights, diverged=state.diverged | _diverged(weights, subjects)), log

    def _record(self, learner: Learner, state: State, log: Log) -> None:
        assert self._monitor
        log.curves.append(
            self._monitor.by_set(self._monitor.score(learner, state.weights, state.candidates(self._phase)))
        )
        log.steps.append(self._heard // self._step)
        log.training.append(~log.reached)

    def _passes(self, learner: Learner, state: State) -> NDArray[np.bool_]:
        until = self._phase.until
        assert until
        scores = self._criterion.score(learner, state.weights, state.candidates(self._phase))
        level = self._criterion.by_item(scores)[:, :, MEASURES.index(until.measure)].mean(axis=1)
        return level >= until.above if until.above is not None else level <= until.below


def copied(weights: Weights) -> Weights:
    return {name: memory.copy(array) if array.dtype == np.float32 else array.copy() for name, array in weights.items()}


def _diverged(weights: Weights, subjects: int) -> NDArray[np.bool_]:
    diverged = np.zeros(subjects, bool)
    for array in weights.values():
        if array.dtype.kind == "f" and array.size:
            rows, limit = array.reshape(subjects, -1), _HUGE if array.dtype == np.float32 else np.inf
            diverged |= ~((rows.max(axis=1) < limit) & (rows.min(axis=1) > -limit))
    return diverged
