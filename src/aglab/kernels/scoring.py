"""Turning a learner's outputs into the measures of a trial."""

import numpy as np

from aglab.kernels.algebra import combine
from aglab.kernels.compiling import Floats2, Floats3, Ints1, Ints2, Ints3, Table, kernel
from aglab.kernels.memory import LANES
from aglab.kernels.vectors import at, largest, load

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
    bias: Floats2,
    classes: Ints3,
    members: Ints2,
) -> None:
    """Fill measures[r] (in the order of MEASURES) and predicted[r] for outputs[r], whose target is tokens[r].

    The nearest token is the one with the greatest y . code + bias, where `bias` is minus half its squared
    length, or minus infinity for a token that is no candidate. `columns` holds the codes transposed. The
    class of a token is members[s, classes[s, token, 0] : classes[s, token, 1]].
    """
    n_outputs, width = columns.shape[1], bias.shape[1]
    for r in range(len(outputs)):
        s, token, y, near = subjects[r], tokens[r], at(outputs, r, 0), at(scratch, 0, 0)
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
                near[candidate] = at(bias, s, 0)[candidate] + (y[candidate] if candidate < classes.shape[1] else 0)
        else:
            combine(near, at(bias, s, 0), y, at(columns, s % len(columns), 0), n_outputs, width)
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
        predicted[r] = TIE if ties else predicted[r]
        measures[r, 1] = predicted[r] == token
        measures[r, 2] = y[token] if localist else np.nan
        whole = 0.0 if classes[s, token, 1] else np.nan
        for member in range(classes[s, token, 0], classes[s, token, 1]):
            whole += y[members[s, member]]
        measures[r, 3], measures[r, 4] = measures[r, 2] / whole, whole
