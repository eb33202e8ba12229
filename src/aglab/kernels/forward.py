"""Running recurrent networks without learning. SRNs and reservoirs share these kernels."""

from typing import NamedTuple

from aglab.kernels.arguments import Coding, Sequences
from aglab.kernels.simd.algebra import combine, copy_row
from aglab.kernels.simd.compiling import Floats2, Floats3, Ints1, Ints2, inline, kernel
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.products import add_product
from aglab.kernels.simd.vectors import Pointer, at, fma, load, store
from aglab.kernels.units import activate, add_input, respond

_ROOT = -1  # as a parent: the state from which items start


class Trace(NamedTuple):
    """The state after the token at place t is states[s, nodes[s, t]]. Items that open alike share their states."""

    states: Floats3  # subjects x rows x width
    nodes: Ints2  # subjects x places
    counts: Ints1  # subjects: the rows that are filled


class HiddenLayer(NamedTuple):
    input: Floats3  # subjects x inputs x width
    recurrent: Floats3  # subjects x units (or more) x width
    bias: Floats2  # subjects x width
    context: Floats2  # subjects x width: the state from which items start
    units: int
    f: int  # from units.FUNCTIONS
    leak: float


class OutputLayer(NamedTuple):
    weights: Floats3  # subjects x units (or more) x breadth
    bias: Floats2  # subjects x breadth
    units: int
    g: int  # from units.FUNCTIONS
    groups: Floats2  # as in Coding


@kernel
def hidden_states(
    trace: Trace, layer: HiddenLayer, coding: Coding, items: Sequences, carry: bool, last_too: bool, scratch: Floats2
) -> None:
    """Fill the trace with h(t) = (1 - leak) h(t-1) + leak f(x(t) W_input + h(t-1) W_recurrent + b).

    With `carry`, an item starts where the one before it ended. Otherwise it shares the states of the opening that it
    has in common with that one, and its last token is heard only with `last_too`. `scratch` is 2 x width.
    """
    width = trace.states.shape[2]
    # The drive h(t-1) W_recurrent + b is kept for the root and for the latest parent, since siblings share it.
    root_drive = at(scratch, 0, 0)
    parent_drive = at(scratch, 1, 0)
    for s in range(len(items.tokens)):
        root = at(layer.context, s, 0)
        recurrent = at(layer.recurrent, s, 0)
        silent = True
        for unit in range(layer.units):
            silent &= root[unit] == 0
        combine(root_drive, at(layer.bias, s, 0), root, recurrent, 0 if silent else layer.units, width)
        count = 0
        parent = driving = _ROOT  # `driving` is the state whose drive is in parent_drive
        previous = 0  # where the previous item starts
        shareable = 0  # how many of its states this item may still share
        for item in range(items.starts.shape[1] - 1):
            first = items.starts[s, item]
            length = items.starts[s, item + 1] - first - (0 if carry or last_too else 1)
            if not carry:
                parent = _ROOT
            for t in range(length):
                token = items.tokens[s, first + t]
                if t < shareable and token == items.tokens[s, previous + t]:
                    parent = trace.nodes[s, previous + t]
                else:
                    shareable = 0
                    before = root if parent == _ROOT else at(trace.states, s, parent)
                    if parent != _ROOT and parent != driving:
                        combine(parent_drive, at(layer.bias, s, 0), before, recurrent, layer.units, width)
                        driving = parent
                    h = at(trace.states, s, count)
                    drive = root_drive if parent == _ROOT else parent_drive
                    add_input(h, drive, coding, s, token, at(layer.input, s, 0), width)
                    _leak(h, before, layer, width)
                    parent = count
                    count += 1
                trace.nodes[s, first + t] = parent
            previous = first
            shareable = 0 if carry else length
        trace.counts[s] = count


@inline
def _leak(h: Pointer, before: Pointer, layer: HiddenLayer, width: int) -> None:
    """h = leak f(h) + (1 - leak) before"""
    for i in range(0, width, LANES):
        store(h, i, fma(activate(layer.f, load(h, i)), layer.leak, load(before, i) * (1 - layer.leak)))


@kernel
def outputs(out: Floats2, trace: Trace, layer: OutputLayer, subjects: Ints1, places: Ints1, scratch: Floats2) -> None:
    """out[r] = g(h W_output + c), for the state of subjects[r] after its token at places[r].

    `out` is rows x breadth. A subject's states are gathered in `scratch` (some rows x width), for one matrix product.
    """
    breadth = out.shape[1]
    width = trace.states.shape[2]
    r = 0
    while r < len(out):
        s = subjects[r]
        n = 0
        while n < len(scratch) and r + n < len(out) and subjects[r + n] == s:
            copy_row(at(scratch, n, 0), at(trace.states, s, trace.nodes[s, places[r + n]]), width)
            copy_row(at(out, r + n, 0), at(layer.bias, s, 0), breadth)
            n += 1
        add_product(at(out, r, 0), n, at(scratch, 0, 0), width, 1, at(layer.weights, s, 0), layer.units, breadth)
        for row in range(r, r + n):
            respond(layer.g, at(out, row, 0), layer.groups)
        r += n
