"""Arrays laid out for the kernels: float32 rows of whole vectors, starting on a cache line."""

import math

import numpy as np
from numpy.typing import DTypeLike, NDArray

LANES = 16  # on every processor, so that sums are taken in the same order everywhere
_LINE = 64  # bytes in a cache line


def padded(size: int) -> int:
    """The size rounded up to whole vectors."""
    return -(-size // LANES) * LANES


def empty(*shape: int, dtype: DTypeLike = np.float32) -> NDArray:
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _LINE, np.uint8)
    skip = -raw.__array_interface__["data"][0] % _LINE
    return raw[skip : skip + size].view(dtype).reshape(shape)


def zeros(*shape: int) -> NDArray[np.float32]:
    array = empty(*shape)
    array.fill(0)
    return array


def copy(array: NDArray) -> NDArray:
    if array.dtype.hasobject:
        return array.copy()
    result = empty(*array.shape, dtype=array.dtype)
    result[...] = array
    return result
