"""Online gradient descent on the readout of a fixed reservoir.

For a state x and its target:    z = x W        e = -rate * dLoss/dz        W += x' e

Every update adds a multiple of one state to the weights. So after any number of them W = W0 + X'A, where X holds the
M distinct states, and row m of A is the sum of the e at state m. Then for state m:

    z = (X W0)[m] + (X X')[m] A        A[m] += e

This dual form takes M operations an output, where the primal form takes twice the units. It is the same algorithm.
The primal form serves long lists, and dropout.
"""

from typing import NamedTuple

from aglab.kernels.arguments import Coding, Record, Sequences
from aglab.kernels.forward import Trace
from aglab.kernels.simd.algebra import add_outer, add_scaled, clear_row, combine, combine_two, dots
from aglab.kernels.simd.compiling import Flags1, Floats2, Floats3, Ints1, Ints2, Ints3, Longs1, inline, kernel
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.products import add_product
from aglab.kernels.simd.vectors import ahead, at
from aglab.kernels.units import TANH, descent, dropout_mask, multiply, respond

# The columns of an update.
STATE = 0  # its row in the trace
TARGET = 1  # the token to predict
PARTNER = 2  # a trial's updates form pairs. The first of a pair has the second's state here, and others have ALONE.
AHEAD = 3  # how many outputs a record notes before it: all of an item's before its first, or one each in a stream
COLUMNS = 4
ALONE = -1


class Dual(NamedTuple):
    gram: Floats3  # subjects x M x padded M: X X'
    base: Floats3  # subjects x M x breadth: X W0
    sums: Floats3  # subjects x M x breadth: A


class Updates(NamedTuple):
    """Subject s is to make todo[s] updates from cursors[s] on, going round the lengths[s] of an epoch."""

    table: Ints3  # subjects x updates x COLUMNS
    lengths: Ints1
    cursors: Ints1
    todo: Longs1


class Rule(NamedTuple):
    g: int  # the outputs' function, from units.FUNCTIONS
    rate: float
    dropout: float
    clocks: Longs1  # subjects: the number of the last dropout mask
    units: int


@kernel
def list_updates(table: Ints3, before: Ints2, nodes: Ints2, items: Sequences, order: Ints2) -> None:
    """Fill the table with one epoch's updates, and before[s, t] with the number of those before trial t."""
    for s in range(len(order)):
        u = 0
        for trial in range(order.shape[1]):
            before[s, trial] = opening = u
            item = order[s, trial]
            for place in range(items.starts[s, item] + 1, items.starts[s, item + 1]):
                if items.marked[s, place]:
                    table[s, u, STATE] = nodes[s, place - 1]
                    table[s, u, TARGET] = items.tokens[s, place]
                    table[s, u, PARTNER] = ALONE
                    table[s, u, AHEAD] = 0
                    table[s, u if items.streams[s, item] else opening, AHEAD] += 1
                    if (u - opening) % 2:
                        table[s, u - 1, PARTNER] = table[s, u, STATE]
                    u += 1
        before[s, order.shape[1]] = u


@kernel
def enter_dual(dual: Dual, trace: Trace, entering: Flags1, weights: Floats3, units: int) -> None:
    """gram += X X' and base += X W0, for the subjects that are entering."""
    width = trace.states.shape[2]
    breadth = weights.shape[2]
    for s in range(len(entering)):
        if entering[s]:
            x = at(trace.states, s, 0)
            for m in range(trace.counts[s]):
                dots(at(dual.gram, s, m), at(dual.gram, s, m), x, trace.counts[s], at(trace.states, s, m), width)
            add_product(at(dual.base, s, 0), trace.counts[s], x, width, 1, at(weights, s, 0), units, breadth)


@kernel
def leave_dual(dual: Dual, trace: Trace, leaving: Flags1, weights: Floats3, units: int) -> None:
    """W += X'A"""
    width = trace.states.shape[2]
    breadth = weights.shape[2]
    for s in range(len(leaving)):
        if leaving[s]:
            x = at(trace.states, s, 0)
            add_outer(at(weights, s, 0), units, x, width, at(dual.sums, s, 0), trace.counts[s], breadth)


@kernel
def descend_dual(
    dual: Dual,
    counts: Ints1,
    updates: Updates,
    coding: Coding,
    rule: Rule,
    together: int,
    scratch: Floats2,
    record: Record,
) -> None:
    """One network's updates each wait for the last, so `together` subjects take turns to hide that wait.

    `counts` has each subject's M, and `scratch` is together x 2 breadth. The cursors and todo are used up.
    """
    breadth = dual.sums.shape[2]
    recording = len(record.outputs) > 0
    for first in range(0, len(counts), together):
        team = range(first, min(first + together, len(counts)))
        if breadth == LANES and rule.g == TANH and not recording:  # constants let the commonest case unroll
            _take_turns(dual, counts, updates, coding, scratch, record, team, rule.rate, TANH, LANES, False)
        else:
            _take_turns(dual, counts, updates, coding, scratch, record, team, rule.rate, rule.g, breadth, recording)


@inline
def _take_turns(
    dual: Dual,
    counts: Ints1,
    updates: Updates,
    coding: Coding,
    scratch: Floats2,
    record: Record,
    team: range,
    rate: float,
    g: int,
    breadth: int,
    recording: bool,
) -> None:
    """In a turn, a subject makes one update or a pair. Short loops over the team overlap well in the processor."""
    first = team.start
    size = team.stop - first
    due = at(updates.todo, first, 0)
    place = at(updates.cursors, first, 0)
    lengths = at(updates.lengths, first, 0)
    states = at(counts, first, 0)
    busy = True
    while busy:
        # z = base[m] + gram[m] A. A pair's two sums are taken in one pass over A.
        for i in range(size):
            if due[i] > 0:
                s = first + i
                z = at(scratch, i, 0)
                m = at(updates.table, s, place[i])[STATE]
                n = at(updates.table, s, place[i])[PARTNER]
                if n < 0:
                    combine(z, at(dual.base, s, m), at(dual.gram, s, m), at(dual.sums, s, 0), states[i], breadth)
                else:
                    bases = at(dual.base, s, m), at(dual.base, s, n)
                    grams = at(dual.gram, s, m), at(dual.gram, s, n)
                    combine_two(z, bases, grams, at(dual.sums, s, 0), states[i], breadth)

        # A[m] += e. The z of a partner n lacks this update, which adds gram[n, m] e to it.
        for i in range(size):
            if due[i] > 0:
                s = first + i
                z = at(scratch, i, 0)
                update = at(updates.table, s, place[i])
                if recording:
                    _note_dual(dual, states[i], updates, coding, record, s, place[i], g)
                descent(g, z, z, at(coding.targets, s, update[TARGET]), coding.groups, rate, breadth)
                add_scaled(at(dual.sums, s, update[STATE]), 1.0, z, breadth)
                if update[PARTNER] >= 0:
                    add_scaled(ahead(z, breadth), at(dual.gram, s, update[PARTNER])[update[STATE]], z, breadth)

        # The partner's update, and on to the next.
        busy = False
        for i in range(size):
            if due[i] > 0:
                s = first + i
                made = 1
                if at(updates.table, s, place[i])[PARTNER] >= 0:
                    made = 2
                    z = at(scratch, i, breadth)
                    update = at(updates.table, s, place[i] + 1)
                    if recording:
                        _note_dual(dual, states[i], updates, coding, record, s, place[i] + 1, g)
                    descent(g, z, z, at(coding.targets, s, update[TARGET]), coding.groups, rate, breadth)
                    add_scaled(at(dual.sums, s, update[STATE]), 1.0, z, breadth)
                place[i] = place[i] + made if place[i] + made < lengths[i] else 0
                due[i] -= made
                busy = True


@inline
def _note_dual(
    dual: Dual, states: int, updates: Updates, coding: Coding, record: Record, s: int, u: int, g: int
) -> None:
    """y = g(base[m] + gram[m] A), for the outputs that are due before update u."""
    for later in range(u, u + updates.table[s, u, AHEAD]):
        m = updates.table[s, later, STATE]
        y = at(record.outputs, record.rows[s], 0)
        combine(y, at(dual.base, s, m), at(dual.gram, s, m), at(dual.sums, s, 0), states, dual.sums.shape[2])
        respond(g, y, coding.groups)
        record.rows[s] += 1


@kernel
def descend_primal(
    weights: Floats3, states: Floats3, updates: Updates, coding: Coding, rule: Rule, scratch: Floats2, record: Record
) -> None:
    """The same updates, made to the weights (subjects x units x breadth). `scratch` has a row for z and one for x."""
    width = states.shape[2]
    breadth = weights.shape[2]
    z = at(scratch, 0, 0)
    thinned = at(scratch, 1, 0)
    for s in range(len(weights)):
        w = at(weights, s, 0)
        for turn in range(updates.todo[s]):
            u = (updates.cursors[s] + turn) % updates.lengths[s]
            if len(record.outputs) > 0:
                for later in range(u, u + updates.table[s, u, AHEAD]):
                    y = at(record.outputs, record.rows[s], 0)
                    clear_row(y, breadth)
                    combine(y, y, at(states, s, updates.table[s, later, STATE]), w, rule.units, breadth)
                    respond(rule.g, y, coding.groups)
                    record.rows[s] += 1
            x = at(states, s, updates.table[s, u, STATE])
            if rule.dropout > 0:
                rule.clocks[s] += 1
                dropout_mask(thinned, rule.clocks[s], rule.dropout, width)
                multiply(thinned, thinned, x, width)
                x = thinned
            clear_row(z, breadth)
            combine(z, z, x, w, rule.units, breadth)  # z = x W
            target = at(coding.targets, s, updates.table[s, u, TARGET])
            descent(rule.g, z, z, target, coding.groups, rule.rate, breadth)  # z = e
            add_outer(w, rule.units, x, width, z, 1, breadth)  # W += x' e
