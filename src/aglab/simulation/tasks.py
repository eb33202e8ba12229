"""The Task that a learner is given: a codebook as tables of vectors."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aglab.kernels.arguments import Coding
from aglab.kernels.simd import memory
from aglab.learners.base import Learner
from aglab.learners.lessons import Task
from aglab.simulation.design import Design
from aglab.simulation.materials import Materials
from aglab.simulation.randomness import generator


class _Shared(NamedTuple):
    """The padded tables that all subjects have, unless each draws its own codes. See kernels.arguments.Coding."""

    codes: NDArray[np.float32]
    targets: NDArray[np.float32]
    groups: NDArray[np.float32]  # the token units, and any category units
    runs: NDArray[np.int32]


def task_of(materials: Materials, learner: Learner) -> Task:
    design = materials.design
    book = design.codebook
    inputs = len(book.units)
    output = learner.output_function(book.localist)
    codes, targets, groups, runs = _shared(design)
    if book.redraw:
        codes = targets = _padded(np.array([_drawn_codes(design, subject) for subject in materials.subjects]))
    if output == "logistic" and book.features is not None and book.features.min() < 0:
        targets = _padded((targets[..., : book.outputs] + 1) / 2)  # a logistic unit cannot reach -1
    if output != "softmax" or not groups[1].any():
        groups = groups.sum(axis=0, keepdims=True)
    codes = np.broadcast_to(codes, (len(materials.subjects), *codes.shape[-2:]))
    targets = np.broadcast_to(targets, (len(materials.subjects), *targets.shape[-2:]))
    return Task(
        codes=codes[:, :, :inputs],
        targets=targets[:, :, : book.outputs],
        output=output,
        localist=book.localist,
        reset=design.procedure.reset,
        spell=materials.row_spellings,
        for_kernels=Coding(codes, targets, groups, runs, run=1 if book.localist else inputs),
    )


def _drawn_codes(design: Design, subject: int) -> NDArray[np.float32]:
    """A saved cohort keeps the codes that it had. The rows after those have random numbers of their own."""
    assert design.codebook.redraw
    if design.earlier is None:
        return design.codebook.redraw(generator(design.procedure.seed, subject, "codes"), None)
    earlier = _drawn_codes(design.earlier, subject)
    return design.codebook.redraw(generator(design.procedure.seed, subject, f"codes after {len(earlier)}"), earlier)


@lru_cache(maxsize=64)
def _shared(design: Design) -> _Shared:
    book = design.codebook
    size = book.size
    inputs = len(book.units)
    outputs = book.outputs
    groups = memory.zeros(2, memory.padded(outputs))
    groups[0, : size if book.localist else outputs] = 1
    groups[1, :outputs] = 1 - groups[0, :outputs]
    own_unit = np.arange(size, dtype=np.int32)
    if book.features is not None:
        runs = np.zeros((size, 1), np.int32)
        codes = memory.zeros(size, memory.padded(inputs))
        codes[:, :outputs] = book.features[:, :outputs]
        if book.start is not None:
            codes[book.start, outputs] = 1
    elif book.category is None:
        # The identity matrix as windows on one row with a single 1, so that memory grows only with the size.
        runs = own_unit.reshape(-1, 1)
        spike = np.zeros(size + memory.padded(size) - 1, np.float32)
        spike[size - 1] = 1
        codes = sliding_window_view(spike, memory.padded(size))[::-1]
    else:
        runs = np.column_stack([own_unit, book.category]).astype(np.int32)
        codes = memory.zeros(size, memory.padded(inputs))
        np.put_along_axis(codes, runs, 1, axis=1)
    return _Shared(codes, codes if outputs == inputs else _padded(codes[:, :outputs]), groups, runs)


def _padded(table: NDArray) -> NDArray[np.float32]:
    padded = memory.zeros(*table.shape[:-1], memory.padded(table.shape[-1]))
    padded[..., : table.shape[-1]] = table
    return padded
