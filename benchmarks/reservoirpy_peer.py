"""ReservoirPy's reservoir and its online least-mean-squares readout, which is linear. States are computed once
a list."""

from collections.abc import Callable, Iterator

import numpy as np
from problem import Problem
from reservoirpy.nodes import LMS, Reservoir


def _train(p: Problem) -> np.ndarray:
    w = {name: array[0] for name, array in p.weights.items()}
    reservoir = Reservoir(W=w["recurrent"].T, Win=w["input"].T, bias=0.0)
    readout = LMS(learning_rate=p.learner.learning_rate, Wout=w["output"].astype(float), fit_bias=False)
    for items, order in zip(p.items[:, 0], p.orders[:, 0]):
        states = []
        for item in items:
            states.append(reservoir.run(p.codes[item[:-1]]))
            reservoir.reset()
        x, targets = np.vstack([states[i] for i in order]), p.codes[items[order, 1:].ravel()]
        for _ in range(p.epochs):
            readout.partial_fit(x, targets)
    return readout.Wout[None]


def variants(p: Problem) -> Iterator[tuple[int, Callable[[], np.ndarray]]]:
    yield 1, lambda: _train(p)
