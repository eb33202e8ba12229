"""Watching a cohort while it trains: its curves, and stopping subjects at a criterion."""

from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aglab.experiment.phases import Training
from aglab.learners.base import Learner
from aglab.learners.lessons import Task
from aglab.learners.weights import Weights, of_subject, stack
from aglab.simulation.materials import Materials
from aglab.simulation.meters import Scores
from aglab.simulation.probes import Probe
from aglab.simulation.state import State
from aglab.simulation.steps import steps_of


class Monitor:
    """The monitored sets at each checkpoint. `total` is the length of the phase, in trials or in tokens."""

    def __init__(self, materials: Materials, task: Task, learner: Learner, phase: Training, total: int) -> None:
        self.probe = Probe(materials, task, learner, phase, phase.scored_sets)
        steps = steps_of(materials.design, phase)
        size = total // phase.novelty.iterations if phase.novelty else 1
        self.steps = steps.checkpoints
        self.moments = [total if step == steps.last else min(total, step * size) for step in self.steps]
        self.means: list[dict[str, NDArray]] = []  # at each step so far: subjects x sets
        self.latest: Scores | None = None
        self._due = deque(self.moments)
        self._stopped = np.zeros(task.subjects, bool)
        self._on_stopping: Scores | None = None

    def look(self, heard: int, state: State) -> None:
        """Record the checkpoints, if any, that fall at this moment."""
        if self._due and self._due[0] == heard:
            self._record(self._scores(state), until=heard)

    def stop(self, stopping: NDArray[np.bool_], state: State) -> None:
        """These subjects keep the scores that they have now, for all later checkpoints."""
        self._on_stopping = self._scores(state)
        self._stopped |= stopping
        if self._stopped.all():
            self._record(self._on_stopping, until=self.moments[-1])

    def _scores(self, state: State) -> Scores:
        scores = self.probe.score(state)
        return scores if self._on_stopping is None else self.probe.choose(self._stopped, self._on_stopping, scores)

    def _record(self, scores: Scores, until: int) -> None:
        means = self.probe.by_set(scores)
        while self._due and self._due[0] <= until:
            self._due.popleft()
            self.means.append(means)
            self.latest = scores


class Referee:
    """Decides when each subject has reached the criterion. Its copy trains on, but nothing more is read from that."""

    def __init__(self, materials: Materials, task: Task, learner: Learner, phase: Training, total: int) -> None:
        assert phase.until
        self._until = phase.until
        self._probe = Probe(materials, task, learner, phase, phase.criterion_sets)
        self._total = total
        self._weights: dict[int, Weights] = {}  # of each subject that has stopped
        self.moments: Sequence[int] = range(phase.until.every, total + 1, phase.until.every)
        self.reached = np.zeros(task.subjects, bool)
        self.trials = np.full(task.subjects, total)

    def judge(self, heard: int, state: State) -> NDArray[np.bool_]:
        """The subjects that stop at this moment."""
        if heard not in self.moments and heard != self._total:
            return np.zeros_like(self.reached)
        until = self._until
        measures = self._probe.by_item(self._probe.score(state))
        if until.measure not in measures:  # no class has a trained member
            return np.zeros_like(self.reached)
        level = measures[until.measure].mean(axis=1)
        passes = level >= until.above if until.above is not None else level <= until.below
        stopping = passes & ~self.reached
        self.reached |= stopping
        self.trials[stopping] = heard
        self._weights |= {s: of_subject(state.weights, s) for s in np.flatnonzero(stopping).tolist()}
        return stopping

    def as_they_stopped(self, weights: Weights) -> Weights:
        if not self._weights:
            return weights
        return stack([self._weights.get(s) or of_subject(weights, s) for s in range(len(self.reached))])
