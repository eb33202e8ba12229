"""Online gradient descent on the readout of a fixed reservoir.

Every update adds a multiple of one state to the weights, so after any number of them W = W0 + X'A, where X
holds the M distinct states. The dual form trains A through the Gram matrix XX', at M operations an output
instead of 2N. It is the same algorithm. The primal form serves long lists and dropout.
"""

from aglab.kernels.simd.algebra import add_outer, add_scaled, clear_row, combine, combine_two, dots
from aglab.kernels.simd.compiling import (
    Flags1,
    Flags2,
    Floats2,
    Floats3,
    Ints1,
    Ints2,
    Ints3,
    Longs1,
    Table,
    inline,
    kernel,
)
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.products import add_product
from aglab.kernels.simd.vectors import ahead, at
from aglab.kernels.units import TANH, descent, dropout_mask, multiply

STATE, TARGET, PARTNER = range(3)  # the columns of an update


@kernel
def list_updates(
    updates: Ints3, before: Ints2, nodes: Ints2, tokens: Ints2, starts: Ints2, taught: Flags2, order: Ints2
) -> None:
    """One epoch's updates, where before[s, t] counts those before trial t.

    The updates of a trial form pairs. The first of a pair has the second's state as its partner; others have -1.
    """
    for s in range(len(order)):
        u = 0
        for trial in range(order.shape[1]):
            before[s, trial] = u
            item = order[s, trial]
            for place in range(starts[s, item] + 1, starts[s, item + 1]):
                if taught[s, place]:
                    update = at(updates, s, u)
                    update[STATE], update[TARGET], update[PARTNER] = nodes[s, place - 1], tokens[s, place], -1
                    if (u - before[s, trial]) % 2:
                        updates[s, u - 1, PARTNER] = update[STATE]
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
    """In a turn, a subject makes one update or a pair. Short loops over the team overlap well in the processor.

    A pair's two sums are taken in one pass over A, and the second is then corrected for the first update.
    """
    due, place, size = at(todo, first, 0), at(cursors, first, 0), at(lengths, first, 0)
    states, group, busy = at(counts, first, 0), at(groups, 0, 0), True
    while busy:
        for i in range(team):
            if due[i] > 0:
                s, z = first + i, at(scratch, i, 0)
                m, n = at(updates, s, place[i])[STATE], at(updates, s, place[i])[PARTNER]
                if n < 0:
                    combine(z, at(base, s, m), at(gram, s, m), at(steps, s, 0), states[i], width)
                else:
                    sums = (at(base, s, m), at(base, s, n)), (at(gram, s, m), at(gram, s, n))
                    combine_two(z, *sums, at(steps, s, 0), states[i], width)
        for i in range(team):
            if due[i] > 0:
                s, z, update = first + i, at(scratch, i, 0), at(updates, first + i, place[i])
                descent(function, z, at(targets, s, update[TARGET]), group, len(groups), rate, width)
                add_scaled(at(steps, s, update[STATE]), 1.0, z, width)
                if update[PARTNER] >= 0:
                    add_scaled(ahead(z, width), at(gram, s, update[PARTNER])[update[STATE]], z, width)
        busy = False
        for i in range(team):
            if due[i] > 0:
                s, z, made = first + i, at(scratch, i, width), 1
                if at(updates, s, place[i])[PARTNER] >= 0:
                    update, made = at(updates, s, place[i] + 1), 2
                    descent(function, z, at(targets, s, update[TARGET]), group, len(groups), rate, width)
                    add_scaled(at(steps, s, update[STATE]), 1.0, z, width)
                place[i] = place[i] + made if place[i] + made < size[i] else 0
                due[i] -= made
                busy = True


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
            x = at(states, s, updates[s, u, STATE])
            if dropout > 0:
                clocks[s] += 1
                dropout_mask(thinned, clocks[s], dropout, depth)
                multiply(thinned, thinned, x, depth)
                x = thinned
            clear_row(z, width)
            combine(z, z, x, at(weights, s, 0), units, width)
            target = at(targets, s, updates[s, u, TARGET])
            descent(function, z, target, at(groups, 0, 0), len(groups), rate, width)
            add_outer(at(weights, s, 0), units, x, depth, z, 1, width)
