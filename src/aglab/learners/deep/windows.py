"""Cutting a list of trials into the windows over which gradients are summed."""

import numpy as np
from numpy.typing import NDArray

from aglab.learners.base import STREAM_WINDOW
from aglab.learners.lessons import Items


def windows_of(heard: Items, subject: int, reset: bool, batch: int, steps: int | None, size: int) -> NDArray[np.int32]:
    """One subject's windows x 5 x size (the rows that Network._loss names)."""
    starts = heard.starts[subject]
    lengths = np.diff(starts)
    counts = lengths - reset  # a carried state hears an item's last token too
    trial = np.arange(len(counts)).repeat(counts)
    within = np.arange(len(trial)) - (counts.cumsum() - counts)[trial]
    first = trial // batch * batch
    in_batch = np.arange(len(trial)) - (counts.cumsum() - counts)[first]
    has_stream = np.logical_or.reduceat(heard.streams[subject], np.arange(0, len(lengths), batch))[trial // batch]
    column = in_batch % (steps or np.where(has_stream, STREAM_WINDOW, size))
    row, place = (column == 0).cumsum() - 1, starts[trial] + within
    following = np.minimum(place + 1, starts[trial + 1] - 1)
    windows = np.zeros((row[-1] + 1, 5, size), np.int32)
    windows[row, 0, column] = heard.tokens[subject, place]
    windows[row, 1, column] = 1 + (reset & (within == 0))
    windows[row, 2, column] = heard.tokens[subject, following]
    windows[row, 3, column] = heard.marked[subject, following] & (following > place)
    return windows


def window_size(items: Items, subject: int, reset: bool, batch: int, steps: int | None) -> int:
    """The most steps in any window of a subject. Large sizes are rounded up, so that few are ever compiled."""
    lengths = np.diff(items.starts[subject])
    whole = lengths[~items.streams[subject]] if steps is None else lengths
    size = max(batch * int((whole - reset).max(initial=0)), STREAM_WINDOW * (len(whole) < len(lengths)))
    return min(steps or 1 << 30, size if size <= 4 else -(-size // 4) * 4)
