"""Training simple recurrent networks by truncated backpropagation through time.

An item is cut into windows of steps. At step t of a window, x(t) is a token's code and target(t) the next token's:

    _forward    h(t) = f(x(t) W_input + h(t-1) W_recurrent + b)
    _errors     y(t) = g(h(t) W_output + c)            e(t) = -rate * dLoss/dz(t), where z(t) is the argument of g
    _backward   d(t) = f'(h(t)) * (e(t) W_output' + d(t+1) W_recurrent')          d is 0 past the window's end
    _update     W_input += sum x(t)' d(t)              W_recurrent += sum h(t-1)' d(t)        b += sum d(t)
                W_output += sum h(t)' e(t)             c += sum e(t)
    _coast      With momentum, those sums go into a velocity v instead. Then W += v, and v *= momentum.

Vectors are rows, and ' transposes. W_output is stored transposed, one row an output, since there are few outputs.

In a large network, writing W_recurrent costs more than using it. So with `defer`, its last few updates are held
aside as pairs of h and d. Each use of the matrix is corrected by dot products with those, and they are applied
together. The algorithm is the same.
"""

from typing import NamedTuple

import numpy as np

from aglab.kernels.arguments import Coding, Record, Sequences
from aglab.kernels.simd.algebra import add_backwards, add_outer, add_scaled, clear_row, combine, copy_row, dots
from aglab.kernels.simd.compiling import Floats2, Floats3, Ints1, Ints2, Longs1, inline, kernel
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.products import add_product
from aglab.kernels.simd.vectors import Pointer, ahead, at, load, store
from aglab.kernels.units import activate, add_input, descent, dropout_mask, learn_input, multiply, respond, times_slope

HELD = 8  # updates held aside: their dot products must fit in one vector, and each one slows every use
_TINY = 1e-20  # adding and subtracting it rounds a fading velocity to zero before it becomes a slow subnormal number


class Networks(NamedTuple):
    """What each subject keeps from one call to the next."""

    parameters: Floats2  # subjects x numbers: the arrays of _Layers, one after another
    velocity: Floats2  # like `parameters`, if there is momentum
    offsets: Ints1  # where each of those arrays starts
    context: Floats2  # subjects x width: the state from which an item starts
    held: Floats3  # subjects x 2 HELD x width: the h(t-1) of the held updates, then their d(t)
    n_held: Ints1  # subjects
    clocks: Longs1  # subjects: the number of the last dropout mask


class Architecture(NamedTuple):
    units: int
    outputs: int
    f: int  # the hidden units' function, from units.FUNCTIONS
    g: int  # the outputs' function
    live: Floats2  # 1 x width: 1 for a unit and 0 for padding, which the logistic function would turn into 0.5


class Trials(NamedTuple):
    order: Ints2  # subjects x trials of one epoch: numbers of items
    start: int  # the trials to hear, counted on through the epochs
    stop: int
    reset: bool  # whether the state is cleared before each item


class Rule(NamedTuple):
    rate: float
    momentum: float
    dropout: float
    item_window: int  # the most steps in a window
    stream_window: int
    heaviest: int  # a window with more taught steps is scaled down to weigh as this many
    learns_input: bool
    learns_recurrent: bool
    learns_output: bool
    defer: bool


class Scratch(NamedTuple):
    """Each has a row for every step of the longest window, and one more."""

    hidden: Floats2  # x width. Row 0 is the state before the window, and row t + 1 is h(t).
    deltas: Floats2  # x width: d(t)
    masks: Floats2  # x width: the dropout masks
    thinned: Floats2  # x width: h(t) after dropout
    errors: Floats2  # x breadth: z(t), which is then replaced by e(t)
    spare: Floats2  # 2 x width: dot products with the held updates, and a saved state


class _Layers(NamedTuple):
    """One subject's parameters, or their velocity."""

    input: Pointer  # inputs x width
    recurrent: Pointer  # width x width
    output: Pointer  # breadth x width
    b: Pointer  # width
    c: Pointer  # breadth


class _Window(NamedTuple):
    subject: int
    begin: int  # the place of the token that is heard at step 0
    steps: int
    cleared: int  # 1 if the state before step 0 is zero, so that its product with W_recurrent can be skipped


@kernel
def train(
    networks: Networks,
    shape: Architecture,
    coding: Coding,
    items: Sequences,
    trials: Trials,
    rule: Rule,
    scratch: Scratch,
    record: Record,
) -> None:
    """Take each subject through its trials."""
    width = scratch.hidden.shape[1]
    state = at(scratch.hidden, 0, 0)
    for s in range(len(trials.order)):
        copy_row(state, at(networks.context, s, 0), width)
        trial = trials.start % trials.order.shape[1]
        for _ in range(trials.start, trials.stop):
            _hear_item(networks, shape, coding, items, rule, scratch, record, s, trials.order[s, trial], trials.reset)
            trial = trial + 1 if trial + 1 < trials.order.shape[1] else 0
        if not trials.reset:
            copy_row(at(networks.context, s, 0), state, width)


@inline
def _hear_item(
    networks: Networks,
    shape: Architecture,
    coding: Coding,
    items: Sequences,
    rule: Rule,
    scratch: Scratch,
    record: Record,
    s: int,
    item: int,
    reset: bool,
) -> None:
    """One update for each window that has a taught step."""
    width = scratch.hidden.shape[1]
    state = at(scratch.hidden, 0, 0)
    weights = _layers(at(networks.parameters, s, 0), networks.offsets)
    first: int = np.int64(items.starts[s, item])  # type: ignore[assignment]  # so that a window has one type
    last = items.starts[s, item + 1] - 1
    end = last if reset else last + 1  # the last token predicts nothing, but a carried state hears it too
    is_stream = items.streams[s, item]
    size = rule.stream_window if is_stream else rule.item_window

    # A record shows a whole item before any of it is learned. With several windows, that takes a pass of its own.
    recording = len(record.outputs) > 0
    rehearsing = recording and not is_stream and last - first > size
    if rehearsing:
        copy_row(at(scratch.spare, 1, 0), state, width)

    begin = first
    while begin < end:
        steps = max(1, min(size, last - begin))
        window = _Window(s, begin, steps, int(reset and begin == first))
        _forward(weights, networks, shape, coding, items, rule, scratch, window)
        taught = 0
        for place in range(begin + 1, min(begin + window.steps, last) + 1):
            taught += items.marked[s, place]
        if taught > 0 and recording:
            _note_outputs(weights, shape, coding, items, scratch, window, record)
        if taught > 0 and not rehearsing:
            rate = rule.rate if taught <= rule.heaviest else np.float32(rule.rate * rule.heaviest / taught)
            _errors(weights, networks, shape, coding, items, rule, scratch, window, rate)
            _backward(weights, networks, shape, rule, scratch, window)
            _update(weights, networks, shape, coding, items, rule, scratch, window)
            if rule.momentum > 0:
                _coast(networks, s, rule.momentum)
        copy_row(state, at(scratch.hidden, window.steps, 0), width)
        begin += window.steps
        if rehearsing and begin >= last:  # now once more, to learn
            copy_row(state, at(scratch.spare, 1, 0), width)
            begin = first
            rehearsing = recording = False


@inline
def _forward(
    weights: _Layers,
    networks: Networks,
    shape: Architecture,
    coding: Coding,
    items: Sequences,
    rule: Rule,
    scratch: Scratch,
    window: _Window,
) -> None:
    """h(t) = f(x(t) W_input + h(t-1) W_recurrent + b)"""
    s = window.subject
    width = scratch.hidden.shape[1]
    n_held = networks.n_held[s]
    for t in range(window.steps):
        before = at(scratch.hidden, t, 0)
        h = at(scratch.hidden, t + 1, 0)
        add_input(h, weights.b, coding, s, items.tokens[s, window.begin + t], weights.input, width)
        if t >= window.cleared:
            if rule.defer and n_held % 2 == 0:  # every other pass starts on the rows that are still in the cache
                add_backwards(h, before, weights.recurrent, shape.units, width)
            else:
                combine(h, h, before, weights.recurrent, shape.units, width)
            _add_held(h, before, at(networks.held, s, 0), at(networks.held, s, HELD), n_held, scratch)
        for i in range(0, width, LANES):
            store(h, i, activate(shape.f, load(h, i)) * load(at(shape.live, 0, 0), i))


@inline
def _errors(
    weights: _Layers,
    networks: Networks,
    shape: Architecture,
    coding: Coding,
    items: Sequences,
    rule: Rule,
    scratch: Scratch,
    window: _Window,
    rate: float | np.float32,
) -> None:
    """z(t) = h(t) W_output + c, and e(t) = -rate * dLoss/dz(t). At a step that is not taught, e(t) = 0."""
    s = window.subject
    width = scratch.hidden.shape[1]
    for t in range(window.steps):
        h = at(scratch.hidden, t + 1, 0)
        if rule.dropout > 0:
            networks.clocks[s] += 1
            dropout_mask(at(scratch.masks, t, 0), networks.clocks[s], rule.dropout, width)
            multiply(at(scratch.thinned, t, 0), h, at(scratch.masks, t, 0), width)
            h = at(scratch.thinned, t, 0)
        dots(at(scratch.errors, t, 0), weights.c, weights.output, shape.outputs, h, width)
    for t in range(window.steps):
        place = window.begin + t + 1
        target = at(coding.targets, s, items.tokens[s, place])
        descent(shape.g, at(scratch.errors, t, 0), target, coding.groups, rate * items.marked[s, place])


@inline
def _backward(
    weights: _Layers, networks: Networks, shape: Architecture, rule: Rule, scratch: Scratch, window: _Window
) -> None:
    """d(t) = f'(h(t)) * (e(t) W_output' + d(t+1) W_recurrent'), from the last step to the first."""
    s = window.subject
    width = scratch.hidden.shape[1]
    breadth = scratch.errors.shape[1]
    deltas = at(scratch.deltas, 0, 0)
    clear_row(deltas, window.steps * width)
    add_product(deltas, window.steps, at(scratch.errors, 0, 0), breadth, 1, weights.output, shape.outputs, width)
    if rule.dropout > 0:
        multiply(deltas, deltas, at(scratch.masks, 0, 0), window.steps * width)
    for t in range(window.steps - 1, -1, -1):
        d = at(scratch.deltas, t, 0)
        h = at(scratch.hidden, t + 1, 0)
        if t < window.steps - 1:
            later = at(scratch.deltas, t + 1, 0)
            dots(d, d, weights.recurrent, shape.units, later, width)
            _add_held(d, later, at(networks.held, s, HELD), at(networks.held, s, 0), networks.n_held[s], scratch)
        for i in range(0, width, LANES):
            store(d, i, times_slope(shape.f, load(h, i), load(d, i)))


@inline
def _update(
    weights: _Layers,
    networks: Networks,
    shape: Architecture,
    coding: Coding,
    items: Sequences,
    rule: Rule,
    scratch: Scratch,
    window: _Window,
) -> None:
    """Each matrix gains the outer products of what it sends and the d or e of the layer that it feeds."""
    s = window.subject
    width = scratch.hidden.shape[1]
    breadth = scratch.errors.shape[1]
    into = _layers(at(networks.velocity, s, 0), networks.offsets) if rule.momentum > 0 else weights
    for t in range(window.steps):
        d = at(scratch.deltas, t, 0)
        if rule.learns_input:
            learn_input(into.input, coding, s, items.tokens[s, window.begin + t], d, width)
        if rule.learns_output:
            add_scaled(into.c, 1.0, at(scratch.errors, t, 0), breadth)
        if rule.learns_recurrent:
            add_scaled(into.b, 1.0, d, width)
            if rule.defer and t >= window.cleared:
                _hold(weights, networks, s, at(scratch.hidden, t, 0), d, shape.units, width)
    if rule.learns_recurrent and not rule.defer and window.steps > window.cleared:
        before = at(scratch.hidden, window.cleared, 0)
        deltas = at(scratch.deltas, window.cleared, 0)
        add_outer(into.recurrent, shape.units, before, width, deltas, window.steps - window.cleared, width)
    if rule.learns_output:
        sent = at(scratch.thinned, 0, 0) if rule.dropout > 0 else at(scratch.hidden, 1, 0)
        add_outer(into.output, shape.outputs, at(scratch.errors, 0, 0), breadth, sent, window.steps, width)


@inline
def _coast(networks: Networks, s: int, momentum: float) -> None:
    """W += v, and then v *= momentum."""
    parameters = at(networks.parameters, s, 0)
    velocity = at(networks.velocity, s, 0)
    for i in range(0, networks.parameters.shape[1], LANES):
        store(parameters, i, load(parameters, i) + load(velocity, i))
        store(velocity, i, (load(velocity, i) * momentum + _TINY) - _TINY)


@inline
def _note_outputs(
    weights: _Layers,
    shape: Architecture,
    coding: Coding,
    items: Sequences,
    scratch: Scratch,
    window: _Window,
    record: Record,
) -> None:
    """y(t) = g(h(t) W_output + c) at the taught steps, without dropout."""
    s = window.subject
    for t in range(window.steps):
        if items.marked[s, window.begin + t + 1]:
            y = at(record.outputs, record.rows[s], 0)
            dots(y, weights.c, weights.output, shape.outputs, at(scratch.hidden, t + 1, 0), scratch.hidden.shape[1])
            respond(shape.g, y, coding.groups)
            record.rows[s] += 1


@inline
def _layers(row: Pointer, offsets: Ints1) -> _Layers:
    return _Layers(row, ahead(row, offsets[1]), ahead(row, offsets[2]), ahead(row, offsets[3]), ahead(row, offsets[4]))


@inline
def _hold(weights: _Layers, networks: Networks, s: int, before: Pointer, d: Pointer, units: int, width: int) -> None:
    """Put the update h(t-1)' d(t) aside. Once there is no more room, apply them all."""
    n = networks.n_held[s]
    copy_row(at(networks.held, s, n), before, width)
    copy_row(at(networks.held, s, HELD + n), d, width)
    networks.n_held[s] = n + 1
    if n + 1 == HELD:
        add_outer(weights.recurrent, units, at(networks.held, s, 0), width, at(networks.held, s, HELD), HELD, width)
        networks.n_held[s] = 0


@inline
def _add_held(out: Pointer, x: Pointer, left: Pointer, right: Pointer, n: int, scratch: Scratch) -> None:
    """out += x (left' right), for n rows of each, computed as (x left') right."""
    if n > 0:
        width = scratch.hidden.shape[1]
        products = at(scratch.spare, 0, 0)
        clear_row(products, LANES)
        dots(products, products, left, n, x, width)
        combine(out, out, products, right, n, width)


@kernel
def apply_held(networks: Networks, units: int) -> None:
    """Add the updates that `train` still holds to the recurrent weights."""
    width = networks.held.shape[2]
    for s in range(len(networks.held)):
        recurrent = at(networks.parameters, s, networks.offsets[1])
        before = at(networks.held, s, 0)
        add_outer(recurrent, units, before, width, at(networks.held, s, HELD), networks.n_held[s], width)
