"""Turning a learner's outputs into the measures of a trial."""

import numpy as np

from aglab.kernels.simd.algebra import combine
from aglab.kernels.simd.compiling import Floats2, Floats3, Ints1, Ints2, Ints3, Table, kernel
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.vectors import at, largest, load, store

MEASURES = ("error", "correct", "activation", "share", "class_activation")
TIE = -1
_LEAST = 1e-35


@kernel
def score(
    measures: Floats2,
    predicted: Ints1,
    scratch: Floats2,
    outputs: Floats2,
    subjects: Ints1,
    tokens: Ints1,
    targets: Table,
    softmax: bool,
    localist: bool,
    columns: Floats3,
    lengths: Floats2,
    barred: Floats2,
    items: Ints1,
    own_starts: Ints1,
    own: Ints1,
    classes: Ints3,
    members: Ints2,
) -> None:
    """Fill measures[r] (in the order of MEASURES) and predicted[r] for outputs[r], whose target is tokens[r].

    The nearest token has the greatest y . code + length. `columns` holds the codes transposed, and `lengths`
    minus half their squared lengths. `barred` is 0 for a subject's candidates, and else minus infinity. The tokens
    of the row's item i = items[r] are candidates too: own[own_starts[i] : own_starts[i + 1]].
    The class of a token is members[s, classes[s, token, 0] : classes[s, token, 1]].
    """
    n_outputs, width = columns.shape[1], barred.shape[1]
    closeness, near = at(scratch, 0, 0), at(scratch, 1, 0)
    for r in range(len(outputs)):
        s, token, y = subjects[r], tokens[r], at(outputs, r, 0)
        if softmax:
            measures[r, 0] = -np.log(_LEAST if y[token] < _LEAST else y[token])
        else:
            target, error = at(targets, s, token), 0.0
            for unit in range(n_outputs):
                error += (y[unit] - target[unit]) ** 2
            measures[r, 0] = error / 2
        if not abs(measures[r, 0]) < np.inf:
            measures[r, 0] = np.nan
        if localist:
            for candidate in range(width):
                closeness[candidate] = y[candidate] if candidate < classes.shape[1] else 0
        else:
            table = s % len(columns)
            combine(closeness, at(lengths, table, 0), y, at(columns, table, 0), n_outputs, width)
        for i in range(0, width, LANES):
            store(near, i, load(closeness, i) + load(at(barred, s, 0), i))
        for k in range(own_starts[items[r]], own_starts[items[r] + 1]):
            near[own[k]] = closeness[own[k]]
        # Find the vector that holds the greatest, then its lane. A second equal one, in either, is a tie.
        best, where, ties = np.float32(-np.inf), 0, 0
        for i in range(0, width, LANES):
            peak = largest(load(near, i))
            ties = 0 if peak > best else ties + (peak == best)
            where, best = (i, peak) if peak > best else (where, best)
        predicted[r] = TIE
        for candidate in range(where, where + LANES):
            if near[candidate] == best:
                ties += predicted[r] != TIE
                predicted[r] = candidate
        predicted[r] = TIE if ties or not best > -np.inf else predicted[r]
        measures[r, 1] = predicted[r] == token
        measures[r, 2] = y[token] if localist else np.nan
        whole = 0.0 if classes[s, token, 1] else np.nan
        for member in range(classes[s, token, 0], classes[s, token, 1]):
            whole += y[members[s, member]]
        measures[r, 3], measures[r, 4] = measures[r, 2] / whole, whole
