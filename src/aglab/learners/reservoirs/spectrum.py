"""Scaling a recurrent matrix to a spectral radius."""

import hashlib
import math

import numpy as np
from numpy.typing import NDArray

SQUARED_UP_TO = 2_000  # units; the time of squaring grows with their cube
_SQUARINGS = 16
_known: dict[bytes, float] = {}  # a sweep meets the same matrix under every learning rate


def spectral_radius(matrix: NDArray[np.float32]) -> float:
    """The growth rate of the matrix's powers (Gelfand's formula), to about one part in 10,000 or better.

    Repeated squaring is several times quicker than finding eigenvalues, and gives exactly zero without a cycle.
    """
    power = matrix
    logarithm = 0.0
    for step in range(_SQUARINGS + 1):
        size = float(np.abs(power).max())
        if size == 0:
            return 0.0
        logarithm += math.log(size) / 2**step
        if step < _SQUARINGS:
            power = power / np.float32(size)
            power[np.abs(power) < 1e-18] = 0  # their products would be slow subnormal numbers
            power = power @ power
    return math.exp(logarithm + math.log(size) / 2**_SQUARINGS)  # the terms left out sum to about the last one


def _largest_eigenvalue(matrix: NDArray[np.float32]) -> float:
    """Its size by Arnoldi's method, to about one part in 1,000. It suits a random matrix with many cycles."""
    from scipy.sparse.linalg import eigs

    start = np.ones(len(matrix), np.float32)
    return float(np.abs(eigs(matrix, k=4, ncv=120, tol=1e-3, v0=start, return_eigenvectors=False)).max())


def rescaled(matrix: NDArray[np.float32], radius: float) -> NDArray[np.float32]:
    """The matrix at this spectral radius.

    Without cycles, or with only faint ones, that would take huge weights. If the measured radius is under a
    tenth of the largest weight, the largest weight is set to `radius` instead.
    """
    key = hashlib.sha1(matrix.tobytes(), usedforsecurity=False).digest()
    if (scale := _known.get(key)) is None:
        if len(_known) > 20_000:
            _known.clear()
        measured = spectral_radius(matrix) if len(matrix) <= SQUARED_UP_TO else _largest_eigenvalue(matrix)
        peak = float(np.abs(matrix).max())
        scale = _known[key] = (measured if measured >= 0.1 * peak else peak) or 1.0
    return matrix * np.float32(radius / scale)
