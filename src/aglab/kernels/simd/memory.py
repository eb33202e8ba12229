"""Arrays laid out for the kernels: float32 rows of whole vectors, starting on a cache line."""

import ctypes
import math

import numpy as np
from numpy.typing import DTypeLike, NDArray

LANES = 16  # on every processor, so that sums are taken in the same order everywhere
_LINE = 64  # bytes in a cache line


def padded(size: int) -> int:
    """The size rounded up to whole vectors."""
    return -(-size // LANES) * LANES


def empty(*shape: int, dtype: DTypeLike = np.float32) -> NDArray:
    raw = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + _LINE, np.uint8)
    address = ctypes.addressof(ctypes.c_char.from_buffer(raw.data))
    return np.ndarray(shape, dtype, raw, offset=-address % _LINE)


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
