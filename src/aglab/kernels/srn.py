"""Training simple recurrent networks by truncated backpropagation through time.

An item is cut into windows of steps. At step t of a window, x(t) is a token's code and target(t) the next token's:

    _forward    h(t) = f(x(t) W_input + h(t-1) W_recurrent + b)
    _errors     y(t) = g(h(t) W_output + c)            e(t) = -rate * dLoss/dz(t), where z(t) is the argument of g
    _backward   d(t) = f'(h(t)) * (e(t) W_output' + d(t+1) W_recurrent')          d is 0 past the window's end
    _update     W_input += sum x(t)' d(t)              W_recurrent += sum h(t-1)' d(t)        b += sum d(t)
                W_output += sum h(t)' e(t)             c += sum e(t)
    _coast      With momentum, those sums go into a velocity v instead. Then W += v, and v *= momentum.

Vectors are rows, and ' transposes. W_output is stored transposed, one row an output, since there are few outputs.
Rows are padded to whole vectors: `width` numbers for the hidden units, and `breadth` for the outputs. The products are

    combine(out, start, x, W)      out = start + x W        add_backwards gives the same sum from the last row
    dots(out, start, W, x)         out = start + x W'
    add_product(out, X, W)         out += X W, for all steps at once
    add_outer(W, X, D)             W += X' D, which sums x(t)' d(t) over the steps

With dropout, the outputs read h(t) times a random mask, and e(t) W_output' is multiplied by the same mask. A window
with more taught steps than `heaviest` has its rate scaled down to weigh as that many.

In a large network, writing W_recurrent costs more than using it. So with `defer`, its last few updates are held
aside as pairs of h and d. Each use of the matrix is corrected by dot products with those, and they are applied
together. The algorithm is the same.
"""

from typing import NamedTuple

import numpy as np

from aglab.kernels.arguments import Coding, Record, Sequences
from aglab.kernels.simd.algebra import add_backwards, add_outer, add_scaled, clear_row, combine, copy_row, dots
from aglab.kernels.simd.compiling import Floats2, Floats3, Ints1, Ints2, Longs1, inline, kernel, section
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.products import add_product
from aglab.kernels.simd.vectors import Pointer, ahead, at, load, store
from aglab.kernels.units import activate, add_input, descent, dropout_mask, learn_input, multiply, respond, times_slope

HELD = 8  # updates held aside: their dot products must fit in one vector, and each one slows every use
SHEETS = 5  # the arrays of _Work that are as wide as the hidden layer
_TINY = 1e-20  # adding and subtracting it rounds a fading velocity to zero before it becomes a slow subnormal number


class Networks(NamedTuple):
    """What each subject keeps from one call to the next."""

    parameters: Floats2  # subjects x numbers: the arrays of _Layers, one after another
    velocity: Floats2  # like `parameters`, if there is momentum
    offsets: Ints1  # where each of those arrays starts
    context: Floats2  # subjects x width: the state from which an item starts
    held: Floats3  # subjects x 2 HELD x width: the h(t-1) of the held updates, then their d(t)
    n_held: Longs1  # subjects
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
    """The room behind _Work, with a row for every step of the longest window and one more."""

    units: Floats3  # SHEETS x rows x width
    outputs: Floats2  # rows x breadth


class _Work(NamedTuple):
    """Row t of each lies t * width numbers on, and in `errors` t * breadth."""

    hidden: Pointer  # row 0 is the state before the window, and row t + 1 is h(t)
    deltas: Pointer  # d(t)
    masks: Pointer  # for dropout
    thinned: Pointer  # h(t) after dropout
    spare: Pointer  # a row for dot products with the held updates, and one for a saved state
    errors: Pointer  # z(t), which is then replaced by e(t)
    width: int
    breadth: int


class _Layers(NamedTuple):
    """One subject's parameters, or their velocity."""

    input: Pointer  # inputs x width
    recurrent: Pointer  # width x width
    output: Pointer  # breadth x width
    b: Pointer  # width
    c: Pointer  # breadth


class _Subject(NamedTuple):
    """One row of Networks."""

    s: int
    weights: _Layers
    receivers: _Layers  # what the updates are added to: the weights, or with momentum their velocity
    held_h: Pointer
    held_d: Pointer
    n_held: Pointer
    clock: Pointer


class _Window(NamedTuple):
    tokens: Pointer  # token t is heard at step t, and token t + 1 is its target
    marked: Pointer  # likewise. Step t is taught if marked[t + 1].
    steps: int
    recurs_from: int  # the first step whose h(t-1) is not zero: 1 after the state was cleared, and else 0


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
    """Take each subject through its trials, with one update for each window that has a taught step.

    For plain learning, read the loop with `recording` and `rehearsing` false. The rehearsal goes through the same
    loop because a second copy of _forward would add seconds to compiling.
    """
    work = _work(scratch)
    state = work.hidden
    saved = ahead(work.spare, work.width)
    for s in range(len(trials.order)):
        subject = _subject(networks, s, rule.momentum > 0)
        copy_row(state, at(networks.context, s, 0), work.width)
        trial = trials.start % trials.order.shape[1]
        for _ in range(trials.start, trials.stop):
            item = trials.order[s, trial]
            trial = trial + 1 if trial + 1 < trials.order.shape[1] else 0
            first = items.starts[s, item]
            last = items.starts[s, item + 1] - 1
            end = last if trials.reset else last + 1  # the last token predicts nothing, but a carried state hears it
            size = rule.stream_window if items.streams[s, item] else rule.item_window

            # A record shows a whole item before any of it is learned. Several windows need a pass of their own for it.
            recording = len(record.outputs) > 0
            rehearsing = recording and not items.streams[s, item] and last - first > size
            if rehearsing:
                copy_row(saved, state, work.width)

            begin = first
            while begin < end:
                steps = max(1, min(size, last - begin))
                recurs_from = 1 if trials.reset and begin == first else 0
                window = _Window(at(items.tokens, s, begin), at(items.marked, s, begin), steps, recurs_from)
                taught = _forward(subject, shape, coding, rule, window, work, has_targets=begin < last)
                apart = rehearsing or rule.dropout > 0  # else the outputs that are learned from can be recorded
                if taught and recording and apart:
                    _note_outputs(subject, shape, coding, window, work, record)
                if taught and not rehearsing:
                    rate = rule.rate if taught <= rule.heaviest else np.float32(rule.rate * rule.heaviest / taught)
                    _errors(subject, shape, coding, rule, window, work, rate, record, recording and not apart)
                    _backward(subject, shape, rule, window, work)
                    _update(subject, shape, coding, rule, window, work)
                    if rule.momentum > 0:
                        _coast(subject, networks.parameters.shape[1], rule.momentum)
                copy_row(state, ahead(work.hidden, steps * work.width), work.width)
                begin += steps
                if rehearsing and begin >= last:  # now once more, to learn
                    copy_row(state, saved, work.width)
                    begin = first
                    rehearsing = recording = False
        if not trials.reset:
            copy_row(at(networks.context, s, 0), state, work.width)


@section
def _forward(
    subject: _Subject, shape: Architecture, coding: Coding, rule: Rule, window: _Window, work: _Work, has_targets: bool
) -> int:
    """h(t) = f(x(t) W_input + h(t-1) W_recurrent + b). Gives the number of taught steps."""
    weights = subject.weights
    width = work.width
    n_held = subject.n_held[0]
    taught = 0
    for t in range(window.steps):
        before = ahead(work.hidden, t * width)
        h = ahead(before, width)
        add_input(h, weights.b, coding, subject.s, window.tokens[t], weights.input, width)
        if t >= window.recurs_from:
            if rule.defer and n_held % 2 == 0:  # every other pass starts on the rows that are still in the cache
                add_backwards(h, before, weights.recurrent, shape.units, width)
            else:
                combine(h, h, before, weights.recurrent, shape.units, width)
            _add_held(h, before, subject.held_h, subject.held_d, n_held, work)
        for i in range(0, width, LANES):
            store(h, i, activate(shape.f, load(h, i)) * load(at(shape.live, 0, 0), i))
        if has_targets:
            taught += window.marked[t + 1]
    return taught


@section
def _errors(
    subject: _Subject,
    shape: Architecture,
    coding: Coding,
    rule: Rule,
    window: _Window,
    work: _Work,
    rate: float | np.float32,
    record: Record,
    recording: bool,
) -> None:
    """z(t) = h(t) W_output + c, and e(t) = -rate * dLoss/dz(t). At a step that is not taught, e(t) = 0."""
    width = work.width
    for t in range(window.steps):
        h = ahead(work.hidden, (t + 1) * width)
        if rule.dropout > 0:
            mask = ahead(work.masks, t * width)
            subject.clock[0] += 1
            dropout_mask(mask, subject.clock[0], rule.dropout, width)
            multiply(ahead(work.thinned, t * width), h, mask, width)
            h = ahead(work.thinned, t * width)
        dots(ahead(work.errors, t * work.breadth), subject.weights.c, subject.weights.output, shape.outputs, h, width)
    for t in range(window.steps):
        target = at(coding.targets, subject.s, window.tokens[t + 1])
        z = ahead(work.errors, t * work.breadth)
        y = z  # where g(z) goes: over z, unless it is recorded
        if recording and window.marked[t + 1]:
            y = at(record.outputs, record.rows[subject.s], 0)
            record.rows[subject.s] += 1
        descent(shape.g, z, y, target, coding.groups, rate * window.marked[t + 1], work.breadth)  # e(t), over z


@section
def _backward(subject: _Subject, shape: Architecture, rule: Rule, window: _Window, work: _Work) -> None:
    """d(t) = f'(h(t)) * (e(t) W_output' + d(t+1) W_recurrent'), from the last step to the first."""
    weights = subject.weights
    width = work.width
    clear_row(work.deltas, window.steps * width)
    add_product(work.deltas, window.steps, work.errors, work.breadth, 1, weights.output, shape.outputs, width)
    if rule.dropout > 0:
        multiply(work.deltas, work.deltas, work.masks, window.steps * width)
    for t in range(window.steps - 1, -1, -1):
        d = ahead(work.deltas, t * width)
        h = ahead(work.hidden, (t + 1) * width)
        if t < window.steps - 1:
            later = ahead(d, width)
            dots(d, d, weights.recurrent, shape.units, later, width)
            _add_held(d, later, subject.held_d, subject.held_h, subject.n_held[0], work)
        for i in range(0, width, LANES):
            store(d, i, times_slope(shape.f, load(h, i), load(d, i)))


@section
def _update(subject: _Subject, shape: Architecture, coding: Coding, rule: Rule, window: _Window, work: _Work) -> None:
    """Each matrix gains the outer products of what it sends and the d or e of the layer that it feeds."""
    into = subject.receivers
    width = work.width
    for t in range(window.steps):
        d = ahead(work.deltas, t * width)
        if rule.learns_input:
            learn_input(into.input, coding, subject.s, window.tokens[t], d, width)
        if rule.learns_output:
            add_scaled(into.c, 1.0, ahead(work.errors, t * work.breadth), work.breadth)
        if rule.learns_recurrent:
            add_scaled(into.b, 1.0, d, width)
            if rule.defer and t >= window.recurs_from:
                _hold(subject, ahead(work.hidden, t * width), d, shape.units, width)
    if rule.learns_recurrent and not rule.defer and window.steps > window.recurs_from:
        before = ahead(work.hidden, window.recurs_from * width)
        deltas = ahead(work.deltas, window.recurs_from * width)
        add_outer(into.recurrent, shape.units, before, width, deltas, window.steps - window.recurs_from, width)
    if rule.learns_output:
        sent = work.thinned if rule.dropout > 0 else ahead(work.hidden, width)
        add_outer(into.output, shape.outputs, work.errors, work.breadth, sent, window.steps, width)


@inline
def _coast(subject: _Subject, size: int, momentum: float) -> None:
    """W += v, and then v *= momentum, over all `size` parameters. They start with the input weights."""
    parameters = subject.weights.input
    velocity = subject.receivers.input
    for i in range(0, size, LANES):
        store(parameters, i, load(parameters, i) + load(velocity, i))
        store(velocity, i, (load(velocity, i) * momentum + _TINY) - _TINY)


@section
def _note_outputs(
    subject: _Subject, shape: Architecture, coding: Coding, window: _Window, work: _Work, record: Record
) -> None:
    """y(t) = g(h(t) W_output + c) at the taught steps, without dropout."""
    for t in range(window.steps):
        if window.marked[t + 1]:
            y = at(record.outputs, record.rows[subject.s], 0)
            h = ahead(work.hidden, (t + 1) * work.width)
            dots(y, subject.weights.c, subject.weights.output, shape.outputs, h, work.width)
            respond(shape.g, y, coding.groups)
            record.rows[subject.s] += 1


@inline
def _hold(subject: _Subject, before: Pointer, d: Pointer, units: int, width: int) -> None:
    """Put the update h(t-1)' d(t) aside. Once there is no more room, apply them all."""
    n = subject.n_held[0]
    copy_row(ahead(subject.held_h, n * width), before, width)
    copy_row(ahead(subject.held_d, n * width), d, width)
    subject.n_held[0] = n + 1
    if n + 1 == HELD:
        add_outer(subject.weights.recurrent, units, subject.held_h, width, subject.held_d, n + 1, width)
        subject.n_held[0] = 0


@section
def _add_held(out: Pointer, x: Pointer, left: Pointer, right: Pointer, n: int, work: _Work) -> None:
    """out += x (left' right), for n rows of each, computed as (x left') right."""
    if n > 0:
        clear_row(work.spare, LANES)
        dots(work.spare, work.spare, left, n, x, work.width)
        combine(out, out, work.spare, right, n, work.width)


@inline
def _work(scratch: Scratch) -> _Work:
    return _Work(
        hidden=at(scratch.units, 0, 0),
        deltas=at(scratch.units, 1, 0),
        masks=at(scratch.units, 2, 0),
        thinned=at(scratch.units, 3, 0),
        spare=at(scratch.units, 4, 0),
        errors=at(scratch.outputs, 0, 0),
        width=scratch.units.shape[2],
        breadth=scratch.outputs.shape[1],
    )


@inline
def _subject(networks: Networks, s: int, has_momentum: bool) -> _Subject:
    parameters = at(networks.parameters, s, 0)
    return _Subject(
        s,
        weights=_layers(parameters, networks.offsets),
        receivers=_layers(at(networks.velocity, s, 0) if has_momentum else parameters, networks.offsets),
        held_h=at(networks.held, s, 0),
        held_d=at(networks.held, s, HELD),
        n_held=at(networks.n_held, s, 0),
        clock=at(networks.clocks, s, 0),
    )


@inline
def _layers(row: Pointer, offsets: Ints1) -> _Layers:
    return _Layers(row, ahead(row, offsets[1]), ahead(row, offsets[2]), ahead(row, offsets[3]), ahead(row, offsets[4]))


@kernel
def apply_held(networks: Networks, units: int) -> None:
    """Add the updates that `train` still holds to the recurrent weights."""
    width = networks.held.shape[2]
    for s in range(len(networks.held)):
        recurrent = at(networks.parameters, s, networks.offsets[1])
        before = at(networks.held, s, 0)
        add_outer(recurrent, units, before, width, at(networks.held, s, HELD), networks.n_held[s], width)
