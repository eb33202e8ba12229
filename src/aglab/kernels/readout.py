"""Online gradient descent on the readout of a fixed reservoir.

Every update adds a multiple of one state to the weights, so after any number of them W = W0 + X'A, where X
holds the M distinct states. The dual form trains A through the Gram matrix XX', at M operations an output
instead of 2N. It is the same algorithm. The primal form serves long lists and dropout.
"""

from aglab.kernels.algebra import add_outer, add_scaled, clear_row, combine, dots
from aglab.kernels.compiling import Flags1, Flags2, Floats2, Floats3, Ints1, Ints2, Ints3, Longs1, Table, inline, kernel
from aglab.kernels.memory import LANES
from aglab.kernels.products import add_product
from aglab.kernels.units import TANH, descent, dropout_mask, multiply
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
    for first in range(0, len(todo), together):
        team = min(together, len(todo) - first)
        arguments = steps, scratch, cursors, gram, base, counts, updates, lengths, todo, targets, groups, first, team
        if steps.shape[2] == LANES and function == TANH:  # constants let the commonest case unroll
            _take_turns(*arguments, rate, TANH, LANES)
        else:
            _take_turns(*arguments, rate, function, steps.shape[2])


@inline
def _take_turns(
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
    groups: Floats2,
    first: int,
    team: int,
    rate: float,
    function: int,
    width: int,
) -> None:
    """Two short loops over the team overlap better in the processor than one long one."""
    due, place, size = at(todo, first, 0), at(cursors, first, 0), at(lengths, first, 0)
    states, longest = at(counts, first, 0), 0
    for i in range(team):
        longest = max(longest, due[i])
    for turn in range(longest):
        for i in range(team):
            if turn < due[i]:
                s = first + i
                m = at(updates, s, place[i])[0]
                combine(at(scratch, i, 0), at(base, s, m), at(gram, s, m), at(steps, s, 0), states[i], width)
        for i in range(team):
            if turn < due[i]:
                s, z = first + i, at(scratch, i, 0)
                update = at(updates, s, place[i])
                place[i] = place[i] + 1 if place[i] + 1 < size[i] else 0
                descent(function, z, at(targets, s, update[1]), at(groups, 0, 0), len(groups), rate, width)
                add_scaled(at(steps, s, update[0]), 1.0, z, width)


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
    z, thinned = at(scratch, 0, 0), at(scratch, 1, 0)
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
            descent(function, z, target, at(groups, 0, 0), len(groups), rate, width)
            add_outer(at(weights, s, 0), units, x, depth, z, 1, width)
