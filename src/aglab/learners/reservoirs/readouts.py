"""Two ways to fit a reservoir's readout.

Both are told of each list's states with `begin`, which comes again at each epoch while some subject's states
have not `settled`. Neither lets `current`, or another subject, change the arithmetic of what follows.
"""

import numpy as np
from numpy.typing import NDArray

from aglab.kernels import readout
from aglab.kernels.simd import memory
from aglab.kernels.units import FUNCTIONS
from aglab.learners.lessons import Items, Task, Weights
from aglab.learners.networks.recurrent import Trace

_MOST_DUAL_STATES = 512
_CACHE = 10_000  # numbers that stay in the first-level cache
# As a share of the trace of X'X, whose rounding errors are about 1e-16 of it. With few distinct states X'X is
# singular, and a penalty near those errors would magnify them into huge weights.
_LEAST_PENALTY = 1e-12


class _Epoch:
    """The updates of one epoch, in the columns that the kernels name."""

    def __init__(self, trace: Trace, items: Items, order: NDArray[np.int32]) -> None:
        longest = np.take_along_axis(np.diff(items.starts), order, axis=1).sum(axis=1).max()
        self.updates = np.empty((len(order), longest, 3), np.int32)
        self._before = np.empty((len(order), order.shape[1] + 1), np.int32)
        readout.list_updates(self.updates, self._before, trace.nodes, items.tokens, items.starts, items.marked, order)
        self.lengths = self._before[:, -1].copy()

    def made(self, trials: int) -> NDArray[np.int64]:
        """How many updates each subject makes in this many trials."""
        epochs, rest = divmod(trials, self._before.shape[1] - 1)
        return self.lengths * np.int64(epochs) + self._before[:, rest]

    def cursors(self, trials: int) -> NDArray[np.int32]:
        return self._before[:, trials % (self._before.shape[1] - 1)].copy()


class Descent:
    """Online gradient descent, in the dual form for each subject whose list is short and often repeated."""

    def __init__(self, weights: Weights, task: Task, units: int, rate: float, dropout: float, clocks: NDArray) -> None:
        self._weights, self._task, self._units = weights["output"], task, units
        self._rate, self._dropout, self._clocks = rate, dropout, clocks
        self._dual = np.zeros(task.subjects, bool)
        self._scratch = memory.empty(8, max(2 * self._weights.shape[2], memory.padded(units)))

    def begin(self, trace: Trace, items: Items, order: NDArray, position: int, settled: NDArray, epochs: int) -> None:
        counts, (subjects, _, breadth) = trace.counts, self._weights.shape
        short = counts <= (0 if self._dropout else min(2 * self._units, _MOST_DUAL_STATES))
        if position == 0:
            self._weights, self._dual = self.current()["output"], np.zeros(subjects, bool)
            self._epoch, most = _Epoch(trace, items, order), int((counts * short).max())
            self._gram = memory.zeros(subjects, most, memory.padded(most))
            self._base, self._steps = memory.zeros(2, subjects, most, breadth)
            self._together = min(8, 1 + _CACHE // (1 + self._gram[0].size + 2 * self._base[0].size))
        self._trace = trace
        entering = settled & short & ~self._dual & (self._epoch.lengths * (8.0 * epochs) >= counts**2.0)
        readout.enter_dual(self._gram, self._base, trace.states, counts, entering, self._weights, self._units)
        self._dual |= entering

    def advance(self, start: int, stop: int) -> None:
        epoch, task = self._epoch, self._task
        todo, cursors = epoch.made(stop) - epoch.made(start), epoch.cursors(start)
        rule = task.padded_targets, FUNCTIONS.index(task.output), task.softmax_groups, self._rate
        if not self._dual.all():
            readout.descend_primal(
                self._weights, self._scratch, cursors, self._clocks, self._trace.states, self._units,
                epoch.updates, epoch.lengths, todo * ~self._dual, *rule, self._dropout,
            )  # fmt: skip
        if self._dual.any():
            readout.descend_dual(
                self._steps, self._scratch, cursors, self._gram, self._base, self._trace.counts,
                epoch.updates, epoch.lengths, todo * self._dual, *rule, self._together,
            )  # fmt: skip

    def current(self) -> Weights:
        weights = self._weights
        if self._dual.any():
            weights = memory.copy(weights)
            readout.leave_dual(weights, self._steps, self._trace.states, self._trace.counts, self._dual, self._units)
        return {"output": weights}


class Ridge:
    """Ridge regression on every step heard so far: W = (X'X + penalty I)^-1 X'T, in float64."""

    def __init__(self, weights: Weights, task: Task, units: int, penalty: float) -> None:
        self._sums, self._shape = weights["output.sums"], weights["output"].shape
        self._task, self._units, self._penalty = task, units, penalty
        self._since, self._until = np.zeros(task.subjects, int), 0  # trials not yet in the sums

    def begin(self, trace: Trace, items: Items, order: NDArray, position: int, settled: NDArray, epochs: int) -> None:
        for s in np.flatnonzero(~settled | (position == 0)).tolist():
            self._sums[s] += self._pending(s)
            self._since[s] = position
        self._trace, self._epoch, self._until = trace, _Epoch(trace, items, order), position

    def advance(self, start: int, stop: int) -> None:
        self._until = stop

    def _pending(self, s: int) -> NDArray | float:
        from scipy.sparse import coo_array

        if self._since[s] == self._until:
            return 0.0
        epoch, length = self._epoch, max(1, self._epoch.lengths[s])
        made = epoch.made(self._until)[s] - epoch.made(self._since[s])[s]
        states, tokens, _ = epoch.updates[s, : epoch.lengths[s]].T
        times = made // length + (np.arange(len(states)) < made % length)
        pairs = coo_array((times, (states, tokens)), (self._trace.counts[s], self._task.tokens))
        x = self._trace.states[s, : self._trace.counts[s], : self._units].astype(float)
        return np.hstack([(x.T * pairs.sum(axis=1)) @ x, (pairs.T @ x).T @ self._task.targets[s]])

    def current(self) -> Weights:
        n, weights = self._units, memory.zeros(*self._shape)
        sums = np.array([row + self._pending(s) for s, row in enumerate(self._sums)])
        squares, products = sums[:, :, :n], sums[:, :, n:]
        penalty = np.maximum(self._penalty, _LEAST_PENALTY * np.trace(squares, axis1=1, axis2=2))
        weights[:, :, : self._task.outputs] = np.linalg.solve(squares + penalty[:, None, None] * np.eye(n), products)
        return {"output": weights, "output.sums": sums}
