"""Training simple recurrent networks by truncated backpropagation through time.

A subject's parameters lie in one flat row: input weights (inputs x width), recurrent weights (width x width),
output weights (outputs x width), hidden bias, output bias. `offsets` says where each starts.

In a large network, writing the recurrent weights costs more than using them. So their last few outer products
are held aside, each use of the weights is corrected by dot products with those, and they are applied together.
The algorithm is the same.
"""

import numpy as np

from aglab.kernels.simd.algebra import add_backwards, add_outer, add_scaled, clear_row, combine, copy_row, dots
from aglab.kernels.simd.compiling import Flags2, Floats2, Floats3, Ints1, Ints2, Longs1, Table, inline, kernel
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.products import add_product
from aglab.kernels.simd.vectors import Pointer, ahead, at, load, store
from aglab.kernels.units import activate, add_input, descent, dropout_mask, learn_input, multiply, times_slope

HELD = 8
INPUT, RECURRENT, OUTPUT = 1, 2, 4  # bits of `plastic`
_TINY = 1e-20  # adding and subtracting it rounds a fading velocity to zero before it becomes a slow subnormal


@inline
def _add_held(out: Pointer, x: Pointer, keys: Pointer, values: Pointer, n: int, scratch: Pointer, width: int) -> None:
    """out += (keys @ x) @ values"""
    if n > 0:
        clear_row(scratch, LANES)
        dots(scratch, scratch, keys, n, x, width)
        combine(out, out, scratch, values, n, width)


@inline
def _parts(row: Pointer, offsets: Ints1) -> tuple[Pointer, Pointer, Pointer, Pointer, Pointer]:
    return row, ahead(row, offsets[1]), ahead(row, offsets[2]), ahead(row, offsets[3]), ahead(row, offsets[4])


@kernel
def train(
    parameters: Floats2,
    velocity: Floats2,
    offsets: Ints1,
    context: Floats2,
    held: Floats3,
    n_held: Ints1,
    clocks: Longs1,
    work: Floats3,
    errors: Floats2,
    live: Floats2,
    units: int,
    n_outputs: int,
    hidden_function: int,
    output_function: int,
    groups: Floats2,
    codes: Table,
    targets: Table,
    runs: Ints2,
    run: int,
    tokens: Ints2,
    starts: Ints2,
    taught: Flags2,
    streams: Flags2,
    order: Ints2,
    start: int,
    stop: int,
    reset: bool,
    whole: int,
    window: int,
    heaviest: int,
    rate: float,
    momentum: float,
    dropout: float,
    plastic: int,
    defer: bool,
) -> None:
    """Train on trials start to stop of the cycled `order`, with one update for each window of an item.

    A window has up to `window` steps in a stream, and up to `whole` in any other item. One with more than
    `heaviest` taught steps is scaled down to that weight. Row t of work[0] is the state before step t of the window.
    """
    width, breadth = work.shape[2], groups.shape[1]
    hidden, deltas, seen = at(work, 0, 0), at(work, 1, 0), at(work, 2, 0)
    scratch = at(work, 1, work.shape[1] - 1)
    if dropout == 0:  # the outputs see the hidden states themselves
        seen = ahead(hidden, width)
    for s in range(len(order)):
        w_input, w_recurrent, w_output, b_hidden, b_output = _parts(at(parameters, s, 0), offsets)
        steps_to = at(velocity, s, 0) if momentum > 0 else at(parameters, s, 0)
        to_input, to_recurrent, to_output, to_b_hidden, to_b_output = _parts(steps_to, offsets)
        sources, changes, n = at(held, s, 0), at(held, s, HELD), n_held[s]
        copy_row(hidden, at(context, s, 0), width)
        trial = start % order.shape[1]
        for _ in range(start, stop):
            item = order[s, trial]
            trial = trial + 1 if trial + 1 < order.shape[1] else 0
            first, last = starts[s, item], starts[s, item + 1] - 1
            size = window if streams[s, item] else whole
            begin, end = first, last if reset else last + 1  # a carried state hears the last token too
            while begin < end:
                count = max(1, min(size, last - begin))
                cleared = 1 if reset and begin == first else 0  # a zero state needs no recurrent product
                lessons = 0
                # Forward: h = f(x W_input + h W_recurrent + b).
                for t in range(count):
                    before, h, token = ahead(hidden, t * width), ahead(hidden, (t + 1) * width), tokens[s, begin + t]
                    add_input(h, b_hidden, at(codes, s, token), runs, token, run, w_input, width)
                    if t >= cleared:
                        if defer and n % 2 == 0:  # every other pass starts on the rows still in the cache
                            add_backwards(h, before, w_recurrent, units, width)
                        else:
                            combine(h, h, before, w_recurrent, units, width)
                        _add_held(h, before, sources, changes, n, scratch, width)
                    for i in range(0, width, LANES):
                        store(h, i, activate(hidden_function, load(h, i)) * load(at(live, 0, 0), i))
                    lessons += begin < last and taught[s, begin + t + 1]
                if lessons > 0:
                    own_rate = rate if lessons <= heaviest else np.float32(rate * heaviest / lessons)
                    # Outputs: errors = -rate * dLoss/dz, where z = W_output h + c.
                    for t in range(count):
                        shown = ahead(seen, t * width)
                        if dropout > 0:
                            clocks[s] += 1
                            dropout_mask(at(work, 3, t), clocks[s], dropout, width)
                            multiply(shown, ahead(hidden, (t + 1) * width), at(work, 3, t), width)
                        dots(at(errors, t, 0), b_output, w_output, n_outputs, shown, width)
                    for t in range(count):
                        target, step = at(targets, s, tokens[s, begin + t + 1]), own_rate * taught[s, begin + t + 1]
                        descent(output_function, at(errors, t, 0), target, at(groups, 0, 0), len(groups), step, breadth)
                    # Backward: delta(t) = f'(h(t)) * (errors(t) W_output + W_recurrent delta(t + 1)).
                    clear_row(deltas, count * width)
                    add_product(deltas, count, at(errors, 0, 0), breadth, 1, w_output, n_outputs, width)
                    if dropout > 0:
                        multiply(deltas, deltas, at(work, 3, 0), count * width)
                    for t in range(count - 1, -1, -1):
                        delta, h = ahead(deltas, t * width), ahead(hidden, (t + 1) * width)
                        if t < count - 1:
                            dots(delta, delta, w_recurrent, units, ahead(delta, width), width)
                            _add_held(delta, ahead(delta, width), changes, sources, n, scratch, width)
                        for i in range(0, width, LANES):
                            store(delta, i, times_slope(hidden_function, load(h, i), load(delta, i)))
                    # Update: each matrix gains the outer products of what it sends and the delta that it feeds.
                    for t in range(count):
                        delta, token = ahead(deltas, t * width), tokens[s, begin + t]
                        if plastic & INPUT:
                            learn_input(to_input, at(codes, s, token), runs, token, run, delta, width)
                        if plastic & OUTPUT:
                            add_scaled(to_b_output, 1.0, at(errors, t, 0), breadth)
                        if plastic & RECURRENT:
                            add_scaled(to_b_hidden, 1.0, delta, width)
                            if defer and t >= cleared:
                                copy_row(ahead(sources, n * width), ahead(hidden, t * width), width)
                                copy_row(ahead(changes, n * width), delta, width)
                                n += 1
                                if n == HELD:
                                    add_outer(w_recurrent, units, sources, width, changes, n, width)
                                    n = 0
                    if plastic & RECURRENT and not defer and count > cleared:
                        states, steps = ahead(hidden, cleared * width), ahead(deltas, cleared * width)
                        add_outer(to_recurrent, units, states, width, steps, count - cleared, width)
                    if plastic & OUTPUT:
                        add_outer(to_output, n_outputs, at(errors, 0, 0), breadth, seen, count, width)
                    if momentum > 0:
                        for i in range(0, parameters.shape[1], LANES):
                            store(w_input, i, load(w_input, i) + load(steps_to, i))
                            store(steps_to, i, (load(steps_to, i) * momentum + _TINY) - _TINY)
                copy_row(hidden, ahead(hidden, count * width), width)
                begin += count
        n_held[s] = n
        if not reset:
            copy_row(at(context, s, 0), hidden, width)


@kernel
def apply_held(parameters: Floats2, offsets: Ints1, held: Floats3, n_held: Ints1, units: int) -> None:
    """Add the outer products that `train` still holds to the recurrent weights."""
    width = held.shape[2]
    for s in range(len(held)):
        add_outer(at(parameters, s, offsets[1]), units, at(held, s, 0), width, at(held, s, HELD), n_held[s], width)
