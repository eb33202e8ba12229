"""Turning a learner's outputs into the measures of each position."""

from typing import NamedTuple

import numpy as np

from aglab.kernels.simd.algebra import combine
from aglab.kernels.simd.compiling import Floats1, Floats2, Floats3, Ints1, Ints2, Ints3, Table, inline, kernel
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.vectors import Pointer, at, first_lanes, largest, load, store

TIE = -1
_LEAST = 1e-35  # a probability under this counts as this, so that the surprisal stays finite: at most 80.6 nats


class Measured(NamedTuple):
    """One number for each row. But for `predicted`, these are the measures of common/measures.py."""

    error: Floats1
    correct: Floats1
    activation: Floats1
    share: Floats1
    class_activation: Floats1
    predicted: Ints1  # a token, or TIE


class Rows(NamedTuple):
    outputs: Floats2  # rows x breadth
    subjects: Ints1
    tokens: Ints1  # the one that each row should predict
    items: Ints1  # the row's item, counted on from one subject to the next


class Geometry(NamedTuple):
    """Since |y - t|^2 = |y|^2 - 2 (y . t - |t|^2 / 2), the nearest target t has the greatest y . t + offset."""

    targets: Table  # subjects x tokens x breadth
    columns: Floats3  # (subjects or 1) x outputs x padded tokens: the targets transposed. Empty if localist.
    offsets: Floats2  # (subjects or 1) x padded tokens: -|t|^2 / 2
    softmax: bool
    localist: bool


class Candidates(NamedTuple):
    """What may be predicted. For item i, that includes its own tokens: own[own_starts[i] : own_starts[i + 1]]."""

    barred: Floats2  # subjects x padded tokens: 0 for a candidate, and else minus infinity
    own_starts: Ints1
    own: Ints1
    learning: bool  # whether an item's own tokens stay candidates from then on


class Classes(NamedTuple):
    """The class of a token is members[s, spans[s, token, 0] : spans[s, token, 1]]."""

    spans: Ints3  # subjects x tokens x 2
    members: Ints2


@kernel
def score(
    out: Measured, rows: Rows, geometry: Geometry, candidates: Candidates, classes: Classes, scratch: Floats2
) -> None:
    """`scratch` is 2 x padded tokens."""
    size = candidates.barred.shape[1]
    closeness = at(scratch, 0, 0)
    allowed = at(scratch, 1, 0)  # the closeness of the candidates, and minus infinity for the rest
    for r in range(len(rows.outputs)):
        s = rows.subjects[r]
        token = rows.tokens[r]
        y = at(rows.outputs, r, 0)
        out.error[r] = _error(y, geometry, s, token)

        _closeness(closeness, y, geometry, s, size)
        barred = at(candidates.barred, s, 0)
        own = range(candidates.own_starts[rows.items[r]], candidates.own_starts[rows.items[r] + 1])
        if candidates.learning and (r == 0 or rows.items[r] != rows.items[r - 1]):
            for k in own:
                barred[candidates.own[k]] = 0
        for i in range(0, size, LANES):
            store(allowed, i, load(closeness, i) + load(barred, i))
        if not candidates.learning:
            for k in own:
                allowed[candidates.own[k]] = closeness[candidates.own[k]]
        out.predicted[r] = _sole_greatest(allowed, size)
        out.correct[r] = out.predicted[r] == token

        out.activation[r] = y[token] if geometry.localist else np.nan
        in_class = 0.0 if classes.spans[s, token, 1] else np.nan
        for member in range(classes.spans[s, token, 0], classes.spans[s, token, 1]):
            in_class += y[classes.members[s, member]]
        out.class_activation[r] = in_class
        out.share[r] = out.activation[r] / in_class


@inline
def _error(y: Pointer, geometry: Geometry, s: int, token: int) -> np.float32:
    """-ln y[token] under a softmax, and else |y - target|^2 / 2. NaN stands for any error that is not finite."""
    if geometry.softmax:
        error = np.float32(-np.log(_LEAST if y[token] < _LEAST else y[token]))
    else:
        target = at(geometry.targets, s, token)
        squares = 0.0
        for unit in range(geometry.columns.shape[1]):
            squares += (y[unit] - target[unit]) ** 2
        error = np.float32(squares / 2)
    return error if abs(error) < np.inf else np.float32(np.nan)


@inline
def _closeness(out: Pointer, y: Pointer, geometry: Geometry, s: int, size: int) -> None:
    """y . t + offset for every token. Between localist targets that differs only by y[token]."""
    if geometry.localist:
        tokens = geometry.targets.shape[1]
        for i in range(0, size, LANES):
            store(out, i, first_lanes(load(y, i), tokens - i, 0))
    else:
        table = s % len(geometry.columns)
        columns = at(geometry.columns, table, 0)
        combine(out, at(geometry.offsets, table, 0), y, columns, geometry.columns.shape[1], size)


@inline
def _sole_greatest(values: Pointer, size: int) -> int:
    """The place of the greatest value, or TIE if another equals it or there is none."""
    # First the vector that holds it. Another vector with the same peak is a tie.
    best = np.float32(-np.inf)
    vector = 0
    ties = 0
    for i in range(0, size, LANES):
        peak = largest(load(values, i))
        if peak > best:
            best = peak
            vector = i
            ties = 0
        else:
            ties += peak == best
    # Then its lane. A second lane with that value is a tie too.
    # Counting and summing needs no branch, and where there is one such lane, the sum is its place.
    lanes = 0
    place = 0
    for lane in range(LANES):
        is_best = values[vector + lane] == best
        lanes += is_best
        place += is_best * (vector + lane)
    return place if lanes == 1 and ties == 0 and best > -np.inf else TIE
