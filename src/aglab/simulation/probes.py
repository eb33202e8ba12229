"""Scoring a cohort on some sets, without learning."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from aglab.experiment.phases import Phase
from aglab.learners.base import Learner
from aglab.learners.lessons import Task
from aglab.simulation.answers import ask
from aglab.simulation.materials import Materials
from aglab.simulation.meters import Scores, by_item, means_of, meter_for
from aglab.simulation.state import State


class Probe:
    """Some sets, ready to be scored again and again. Its scores are in the order of the subjects, sets and items."""

    def __init__(self, materials: Materials, task: Task, learner: Learner, phase: Phase, sets: Sequence[str]) -> None:
        self.sets = list(sets)
        self.sizes = materials.sizes(sets)
        self.meter = meter_for(materials, task, phase, materials.spoken(materials.symbols(sets, phase.score)), learner)
        self._task = task
        self._learner = learner
        self._phase = phase
        self._carry = not task.reset and not phase.independent
        self._heard = self.meter.coded
        self._rows = np.arange(self.meter.counts.sum())
        in_own_order = len(sets) == 1 and materials.design.stimuli.is_participants(sets[0])
        self._mixed = self._carry and not in_own_order
        if self._mixed:  # as for people, the sets are mixed in an order of the subject's own
            generators = materials.random(f"{phase.name} test order")
            order = np.array([random.permutation(sum(self.sizes)) for random in generators], np.int32)
            self._heard = self.meter.coded.take(order)
            self._rows = self.meter.rows_of(self.meter.items_of(order))
            self._unshuffled = self._rows.argsort()

    def score(self, state: State) -> Scores:
        pieces = ask(self._learner, state.weights, self._task, self._heard, self._carry)
        scores = self.meter.measure(pieces, self._rows, state.candidates(self._phase))
        return scores.take(self._unshuffled) if self._mixed else scores

    def choose(self, subjects: NDArray[np.bool_], theirs: Scores, others: Scores) -> Scores:
        """The first scores for the marked subjects, and the second for the rest."""
        rows = subjects[self.meter.item_of_row // sum(self.sizes)]
        measures = {name: np.where(rows, values, others.measures[name]) for name, values in theirs.measures.items()}
        if theirs.predicted is None or others.predicted is None:
            return Scores(measures)
        return Scores(measures, np.where(rows, theirs.predicted, others.predicted))

    def by_item(self, scores: Scores) -> dict[str, NDArray[np.float64]]:
        """Subjects x items of each measure."""
        items = by_item(scores, self.meter.counts)
        return {name: values.reshape(self._task.subjects, -1) for name, values in items.items()}

    def by_set(self, scores: Scores) -> dict[str, NDArray[np.float64]]:
        """Subjects x sets of each measure: the mean over the items that have a value."""
        return means_of(self.by_item(scores), np.array(self.sizes))
