"""Online gradient descent on the readout of a fixed reservoir.

Every update adds a multiple of one state to the weights, so after any number of them W = W0 + X'A, where X
holds the M distinct states. The dual form trains A through the Gram matrix XX', at M operations an output
instead of 2N. It is the same algorithm. The primal form serves long lists and dropout.
"""

from aglab.kernels.algebra import add_outer, add_scaled, clear_row, combine, dots
from aglab.kernels.compiling import Flags1, Flags2, Floats2, Floats3, Ints1, Ints2, Ints3, Longs1, Table, kernel
from aglab.kernels.products import add_product
from aglab.kernels.units import descent, dropout_mask, multiply
from aglab.kernels.vectors import at


@kernel
def list_updates(
    updates: Ints3, before: Ints2, nodes: Ints2, tokens: Ints2, starts: Ints2, taught: Flags2, order: Ints2
) -> None:
    """One epoch as updates[s, u] = (state, target token); before[s, t] counts the updates before trial t."""
    for s in range(len(order)):
        u = 0
        for trial in range(order.shape[1]):
            before[s, trial] = u
            item = order[s, trial]
            for place in range(starts[s, item] + 1, starts[s, item + 1]):
                if taught[s, place]:
                    updates[s, u, 0], updates[s, u, 1] = nodes[s, place - 1], tokens[s, place]
                    u += 1
        before[s, order.shape[1]] = u


@kernel
def enter_dual(
    gram: Floats3, base: Floats3, states: Floats3, counts: Ints1, dual: Flags1, weights: Floats3, units: int
) -> None:
    """gram += XX' and base += X @ W0, for the subjects that use the dual form."""
    depth, width = states.shape[2], weights.shape[2]
    for s in range(len(dual)):
        if dual[s]:
            x = at(states, s, 0)
            for m in range(counts[s]):
                dots(at(gram, s, m), at(gram, s, m), x, counts[s], at(states, s, m), depth)
            add_product(at(base, s, 0), counts[s], x, depth, 1, at(weights, s, 0), units, width)


@kernel
def leave_dual(weights: Floats3, steps: Floats3, states: Floats3, counts: Ints1, dual: Flags1, units: int) -> None:
    """W += X'A"""
    depth, width = states.shape[2], weights.shape[2]
    for s in range(len(dual)):
        if dual[s]:
            add_outer(at(weights, s, 0), units, at(states, s, 0), depth, at(steps, s, 0), counts[s], width)


@kernel
def descend_dual(
    steps: Floats3,
    scratch: Floats2,
    cursors: Ints1,
    gram: Floats3,
    base: Floats3,
    counts: Ints1,
    updates: Ints3,
    lengths: Ints1,
    todo: Longs1,
    targets: Table,
    function: int,
    groups: Floats2,
    rate: float,
    together: int,
) -> None:
    """Make todo[s] updates from cursors[s] on, going round the epoch's lengths[s] updates.

    One network's updates each wait for the last, so `together` subjects take turns to hide that wait.
    """
    z, delta, group = at(scratch, 0, 0), at(scratch, 1, 0), at(groups, 0, 0)
    for first in range(0, len(todo), together):
        last, longest = min(first + together, len(todo)), 0
        for s in range(first, last):
            longest = max(longest, todo[s])
        for turn in range(longest):
            for s in range(first, last):
                if turn < todo[s]:
                    u = cursors[s]
                    cursors[s] = u + 1 if u + 1 < lengths[s] else 0
                    m, token = at(updates, s, u)[0], at(updates, s, u)[1]
                    width = steps.shape[2]
                    combine(z, at(base, s, m), at(gram, s, m), at(steps, s, 0), counts[s], width)
                    descent(function, delta, z, at(targets, s, token), group, len(groups), rate, width)
                    add_scaled(at(steps, s, m), 1.0, delta, width)


@kernel
def descend_primal(
    weights: Floats3,
    scratch: Floats2,
    cursors: Ints1,
    clocks: Longs1,
    states: Floats3,
    units: int,
    updates: Ints3,
    lengths: Ints1,
    todo: Longs1,
    targets: Table,
    function: int,
    groups: Floats2,
    rate: float,
    dropout: float,
) -> None:
    """The same updates, made to the weights themselves."""
    depth, width = states.shape[2], weights.shape[2]
    z, delta, thinned = at(scratch, 0, 0), at(scratch, 1, 0), at(scratch, 2, 0)
    for s in range(len(todo)):
        for turn in range(todo[s]):
            u = (cursors[s] + turn) % lengths[s]
            x = at(states, s, updates[s, u, 0])
            if dropout > 0:
                clocks[s] += 1
                dropout_mask(thinned, clocks[s], dropout, depth)
                multiply(thinned, thinned, x, depth)
                x = thinned
            clear_row(z, width)
            combine(z, z, x, at(weights, s, 0), units, width)
            target = at(targets, s, updates[s, u, 1])
            descent(function, delta, z, target, at(groups, 0, 0), len(groups), rate, width)
            for unit in range(units):
                add_scaled(at(weights, s, unit), x[unit], delta, width)
