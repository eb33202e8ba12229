"""Running a reservoir over a lesson, and passing its states to the readout.

The reservoir never changes. So if the state is cleared between items, a list's states are computed once for all its
epochs. A carried state differs from epoch to epoch at first. But a reservoir forgets where it began, so the states
soon settle into a cycle, and from then on they are not computed again.
"""

import numpy as np
from numpy.typing import NDArray

from aglab.kernels.arguments import Record
from aglab.kernels.forward import Trace
from aglab.kernels.simd import memory
from aglab.learners.lessons import Items, Part, Task, Trial
from aglab.learners.networks.recurrent import Recurrent
from aglab.learners.reservoirs.readouts import Descent, Epochs, Ridge
from aglab.learners.weights import Weights

_SETTLED = 1e-6  # an epoch that ends this close to the state in which it began will repeat its states


class Listener:
    """`context` is each subject's state after what it has heard. `segment` is the most tokens to trace at once."""

    def __init__(
        self, reservoir: Recurrent, weights: Weights, task: Task, fit: Descent | Ridge | None, segment: int
    ) -> None:
        self.context = weights["context"]
        self._reservoir = reservoir
        self._weights = weights
        self._task = task
        self._fit = fit
        self._segment = segment
        self._traced: Items | None = None

    def hear(self, part: Part, record: Record) -> None:
        if np.diff(part.items.starts).max() > self._segment:
            for trial in part.trials().T:
                self._hear_in_segments([part.items.item(s, item) for s, item in enumerate(trial)], record)
            return
        if part.start == 0:
            self._start_list(part)
        position = part.start
        while position < part.stop:
            if position == self._valid_until:
                self._start_epoch(part, position)
            stop = min(part.stop, self._valid_until)
            if self._fit:
                self._fit.advance(position, stop, record)
            if not self._task.reset:
                trial = (stop - 1) % part.order.shape[1]
                self.context = _states_at(self._trace, self._items.starts[:, trial + 1] - 1)
            position = stop

    def _start_list(self, part: Part) -> None:
        if self._task.reset:
            self._items = part.items
            self._order = part.order
        else:  # each trial has states of its own
            self._items = part.items.take(part.order)
            self._order = np.tile(np.arange(self._items.count, dtype=np.int32), (self._task.subjects, 1))
        self._settled = np.full(self._task.subjects, self._task.reset)
        self._opening = self.context  # the state from which the trace begins
        self._valid_until = 0  # the trial at which the trace must be renewed

    def _start_epoch(self, part: Part, position: int) -> None:
        size = part.order.shape[1]
        if position:
            self._settled = self._settled | (np.abs(self.context - self._opening).max(axis=1) < _SETTLED)
            self._opening = np.where(self._settled[:, None], self._opening, self.context)
        if self._traced is not self._items or not self._settled.all():
            self._trace = self._run(self._items, self._opening, carry=not self._task.reset)
            self._traced = self._items
        if self._fit:
            left = part.epochs - position // size
            self._fit.begin(Epochs(self._trace, self._items, self._order, position, left, self._settled))
        self._valid_until = part.epochs * size if self._settled.all() else position + size

    def _hear_in_segments(self, trials: list[Trial], record: Record) -> None:
        """One very long item for each subject, a stretch at a time. Each stretch is a list of its own."""
        subjects = self._task.subjects
        context = self.context
        for first in range(0, max(len(tokens) for _, tokens, _ in trials), self._segment):
            stretch = _stretch(trials, first, self._segment + 1)  # its last token opens the next one too
            trace = self._run(stretch, context, carry=True)
            if self._fit:
                once = np.zeros((subjects, 1), np.int32)
                self._fit.begin(Epochs(trace, stretch, once, position=0, left=1, settled=np.zeros(subjects, bool)))
                self._fit.advance(0, 1, record)
            taken = np.minimum(stretch.starts[:, 1], self._segment)
            after = _states_at(trace, np.maximum(taken - 1, 0))
            context = memory.copy(np.where(taken[:, None] > 0, after, context))
        if not self._task.reset:
            self.context = context

    def _run(self, items: Items, context: NDArray, carry: bool) -> Trace:
        return self._reservoir.trace(self._weights | {"context": context}, self._task, items, carry)


def _states_at(trace: Trace, places: NDArray) -> NDArray[np.float32]:
    """Subjects x width: each subject's state after the token at its place."""
    everyone = np.arange(len(places))
    return trace.states[everyone, trace.nodes[everyone, places]]


def _stretch(trials: list[Trial], first: int, size: int) -> Items:
    """One item for each subject: up to `size` of its tokens, with their marks. It may be empty."""
    items = Items(
        tokens=np.zeros((len(trials), size), np.int32),
        starts=np.zeros((len(trials), 2), np.int32),
        marked=np.zeros((len(trials), size), bool),
        streams=np.ones((len(trials), 1), bool),
    )
    for s, tokens, marked in trials:
        length = len(tokens[first : first + size])
        items.starts[s, 1] = length
        items.tokens[s, :length] = tokens[first : first + size]
        items.marked[s, 1:length] = marked[first + 1 : first + size]
    return items
