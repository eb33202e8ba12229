"""Arrays laid out for the kernels: float32 rows of whole vectors, starting on a cache line."""

import math

import numpy as np
from numpy.typing import NDArray

LANES = 16  # on every processor, so that sums are taken in the same order everywhere


def padded(size: int) -> int:
    """The size rounded up to whole vectors."""
    return -(-size // LANES) * LANES


def empty(*shape: int) -> NDArray[np.float32]:
    size = math.prod(shape)
    raw = np.empty(size + LANES, np.float32)
    skip = -raw.__array_interface__["data"][0] // 4 % LANES
    return raw[skip : skip + size].reshape(shape)


def zeros(*shape: int) -> NDArray[np.float32]:
    array = empty(*shape)
    array.fill(0)
    return array


def copy(array: NDArray) -> NDArray[np.float32]:
    result = empty(*array.shape)
    result[...] = array
    return result
