"""What a cohort has learned, and handling it without knowing the learner."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from aglab.kernels.simd import memory

Weights = dict[str, NDArray]
"""Named arrays of numbers whose first axis is the subject."""


def group_of(name: str) -> str:
    """A weight's group is its name up to any dot, such as "input". Phases freeze and reinitialize groups."""
    return name.partition(".")[0]


def copied(weights: Weights) -> Weights:
    return {name: memory.copy(array) for name, array in weights.items()}


def of_subjects(weights: Weights, rows: NDArray | slice) -> Weights:
    """The weights of some subjects, as a cohort of their own."""
    return {name: memory.copy(array[rows]) for name, array in weights.items()}


def of_subject(weights: Weights, row: int) -> Weights:
    """One subject's arrays, without the first axis."""
    return {name: np.array(array[row]) for name, array in weights.items()}


def stack(subjects: Sequence[Weights]) -> Weights:
    """One cohort from single subjects' arrays. Smaller arrays are filled up with zeros at the end of each axis."""
    cohort = {}
    for name, sample in subjects[0].items():
        largest = np.max([each[name].shape for each in subjects], axis=0).astype(int)
        cohort[name] = np.zeros((len(subjects), *largest), sample.dtype)
        for s, each in enumerate(subjects):
            cohort[name][s, ...][_corner(each[name])] = each[name]
    return cohort


def laid_over(learned: Weights, untrained: Weights, larger: Weights) -> Weights:
    """The `larger` weights, with the `learned` ones in the corner of each array.

    A number that is zero both in `learned` and when `untrained` is padding, and does not replace anything.
    """
    grown = copied(learned)
    for name, array in larger.items():
        if array.size:
            grown[name] = memory.copy(array)
            is_padding = (learned[name] == 0) & (untrained[name] == 0)
            np.copyto(grown[name][_corner(learned[name])], learned[name], where=~is_padding)
    return grown


def beyond(arrays: Iterable[NDArray], limit: float, subjects: int) -> NDArray[np.bool_]:
    """For each subject, whether any of its floating-point numbers is NaN, or as large as the limit."""
    found = np.zeros(subjects, bool)
    for array in arrays:
        if array.dtype.kind == "f" and array.size:
            rows = array.reshape(subjects, -1)
            found |= ~((rows.max(axis=1) < limit) & (rows.min(axis=1) > -limit))
    return found


def _corner(array: NDArray) -> tuple[slice, ...]:
    return tuple(map(slice, array.shape))
