"""Two ways to fit a reservoir's readout.

Both are told of each list's states with `begin`, which comes again at each epoch while some subject's states
have not settled. Neither lets `current`, or another subject, change the arithmetic of what follows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aglab.kernels import readout
from aglab.kernels.arguments import Record
from aglab.kernels.forward import Trace
from aglab.kernels.simd import memory
from aglab.learners.lessons import Items, Task
from aglab.learners.weights import Weights

_MOST_DUAL_STATES = 512  # the Gram matrix then takes a megabyte
_CACHE = 10_000  # numbers that stay in the first-level cache
_MOST_TOGETHER = 8  # subjects that take turns; more hide no more waiting
# The Gram matrix of M states takes M^2 dot products. An update in the primal form takes about as long as 8 more than
# one in the dual form, so the matrix pays once there are M^2 / 8 updates to make.
_DOTS_SAVED = 8.0
# As a share of the trace of X'X, whose rounding errors are about 1e-16 of it. With few distinct states X'X is
# singular, and a penalty near those errors would magnify them into huge weights.
_LEAST_PENALTY = 1e-12


class Epochs(NamedTuple):
    """A list from the start of one of its epochs on."""

    trace: Trace
    items: Items
    order: NDArray[np.int32]  # subjects x trials in one epoch
    position: int  # trials of the list that have been heard
    left: int  # epochs, with this one
    settled: NDArray[np.bool_]  # subjects: whether the trace holds for all those epochs


class _Updates:
    """The updates of one epoch, in the columns that the kernels name."""

    def __init__(self, epochs: Epochs) -> None:
        subjects, trials = epochs.order.shape
        longest = np.take_along_axis(np.diff(epochs.items.starts), epochs.order, axis=1).sum(axis=1).max()
        self.table = np.empty((subjects, longest, readout.COLUMNS), np.int32)
        self._before = np.empty((subjects, trials + 1), np.int32)
        readout.list_updates(self.table, self._before, epochs.trace.nodes, epochs.items.for_kernels, epochs.order)
        self.lengths = self._before[:, -1].copy()

    def made(self, trials: int) -> NDArray[np.int64]:
        """How many updates each subject makes in this many trials."""
        epochs, rest = divmod(trials, self._before.shape[1] - 1)
        return self.lengths * np.int64(epochs) + self._before[:, rest]

    def between(self, start: int, stop: int, subjects: NDArray[np.bool_]) -> readout.Updates:
        """The updates that some subjects make from one trial to another."""
        cursors = self._before[:, start % (self._before.shape[1] - 1)].copy()
        todo = np.where(subjects, self.made(stop) - self.made(start), 0)
        return readout.Updates(self.table, self.lengths, cursors, todo)


class Descent:
    """Online gradient descent, in the dual form for each subject whose list is short and often repeated."""

    def __init__(self, weights: Weights, task: Task, rule: readout.Rule) -> None:
        self._weights = weights["output"]
        self._coding = task.for_kernels
        self._rule = rule
        self._in_dual = np.zeros(task.subjects, bool)
        self._scratch = memory.empty(_MOST_TOGETHER, max(2 * self._weights.shape[2], memory.padded(rule.units)))

    def begin(self, epochs: Epochs) -> None:
        counts = epochs.trace.counts
        short = counts <= (0 if self._rule.dropout else min(2 * self._rule.units, _MOST_DUAL_STATES))
        if epochs.position == 0:
            self._weights = self.current()["output"]
            self._start_list(epochs, states=int(counts[short].max(initial=0)))
        self._trace = epochs.trace
        pays = self._updates.lengths * (_DOTS_SAVED * epochs.left) >= counts**2.0
        entering = epochs.settled & short & pays & ~self._in_dual
        if entering.any():
            readout.enter_dual(self._dual, epochs.trace, entering, self._weights, self._rule.units)
        self._in_dual |= entering

    def _start_list(self, epochs: Epochs, states: int) -> None:
        subjects, _, breadth = self._weights.shape
        self._in_dual = np.zeros(subjects, bool)
        self._updates = _Updates(epochs)
        base, sums = memory.zeros(2, subjects, states, breadth)
        self._dual = readout.Dual(memory.zeros(subjects, states, memory.padded(states)), base, sums)
        numbers = self._dual.gram[0].size + 2 * base[0].size
        self._together = min(_MOST_TOGETHER, 1 + _CACHE // (1 + numbers))

    def advance(self, start: int, stop: int, record: Record) -> None:
        coding = self._coding
        if not self._in_dual.all():
            updates = self._updates.between(start, stop, ~self._in_dual)
            states = self._trace.states
            readout.descend_primal(self._weights, states, updates, coding, self._rule, self._scratch, record)
        if self._in_dual.any():
            updates = self._updates.between(start, stop, self._in_dual)
            counts = self._trace.counts
            readout.descend_dual(self._dual, counts, updates, coding, self._rule, self._together, self._scratch, record)

    def current(self) -> Weights:
        weights = self._weights
        if self._in_dual.any():
            weights = memory.copy(weights)
            readout.leave_dual(self._dual, self._trace, self._in_dual, weights, self._rule.units)
        return {"output": weights}


class Ridge:
    """Ridge regression on every step heard so far: W = (X'X + penalty I)^-1 X'T, in float64."""

    def __init__(self, weights: Weights, task: Task, units: int, penalty: float) -> None:
        self._sums = weights["output.sums"]  # subjects x units x (units + outputs): X'X beside X'T
        self._shape = weights["output"].shape
        self._task = task
        self._units = units
        self._penalty = penalty
        self._since = np.zeros(task.subjects, int)  # the trials from here
        self._until = 0  # to here are not yet in the sums

    def begin(self, epochs: Epochs) -> None:
        for s in np.flatnonzero(~epochs.settled | (epochs.position == 0)).tolist():
            self._sums[s] += self._pending(s)
            self._since[s] = epochs.position
        self._trace = epochs.trace
        self._updates = _Updates(epochs)
        self._until = epochs.position

    def advance(self, start: int, stop: int, record: Record) -> None:
        self._until = stop

    def _pending(self, s: int) -> NDArray | float:
        """X'X beside X'T, from how often each distinct state has been followed by each token."""
        from scipy.sparse import coo_array

        if self._since[s] == self._until:
            return 0.0
        updates = self._updates.table[s, : self._updates.lengths[s]]
        made = self._updates.made(self._until)[s] - self._updates.made(self._since[s])[s]
        epochs, rest = divmod(made, max(1, len(updates)))
        times = epochs + (np.arange(len(updates)) < rest)
        states = self._trace.counts[s]
        pairs = coo_array((times, (updates[:, readout.STATE], updates[:, readout.TARGET])), (states, self._task.tokens))
        x = self._trace.states[s, :states, : self._units].astype(float)
        return np.hstack([(x.T * pairs.sum(axis=1)) @ x, (pairs.T @ x).T @ self._task.targets[s]])

    def current(self) -> Weights:
        n = self._units
        sums = np.array([row + self._pending(s) for s, row in enumerate(self._sums)])
        squares = sums[:, :, :n]
        products = sums[:, :, n:]
        penalty = np.maximum(self._penalty, _LEAST_PENALTY * np.trace(squares, axis1=1, axis2=2))
        weights = memory.zeros(*self._shape)
        weights[:, :, : self._task.outputs] = np.linalg.solve(squares + penalty[:, None, None] * np.eye(n), products)
        return {"output": weights, "output.sums": sums}
