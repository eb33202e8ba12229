"""Cutting a list of trials into the windows over which gradients are summed."""

import numpy as np
from numpy.typing import NDArray

from aglab.learners.lessons import Items
from aglab.learners.networks.network import STREAM_WINDOW

# The rows of a window. Each has a number for every step.
TOKEN = 0
FLAG = 1
TARGET = 2
TAUGHT = 3
SEED = 4  # for dropout; only the first number is used
ROWS = 5

# A step's flag.
PADDING = 0
GO_ON = 1
RESTART = 2  # from the state in which items begin


def windows_of(heard: Items, subject: int, reset: bool, batch: int, steps: int | None, size: int) -> NDArray[np.int32]:
    """One subject's windows x ROWS x size."""
    starts = heard.starts[subject]
    lengths = np.diff(starts)
    counts = lengths - 1 if reset else lengths  # steps in each trial: a carried state hears the last token too
    before = counts.cumsum() - counts

    # For every step: its trial, and how far it is into that trial and into that trial's batch.
    trial = np.arange(len(counts)).repeat(counts)
    in_trial = np.arange(len(trial)) - before[trial]
    in_batch = np.arange(len(trial)) - before[trial // batch * batch]
    has_stream = np.logical_or.reduceat(heard.streams[subject], np.arange(0, len(lengths), batch))[trial // batch]
    column = in_batch % (steps or np.where(has_stream, STREAM_WINDOW, size))
    window = (column == 0).cumsum() - 1

    place = starts[trial] + in_trial
    following = np.minimum(place + 1, starts[trial + 1] - 1)
    windows = np.zeros((window[-1] + 1, ROWS, size), np.int32)
    windows[window, TOKEN, column] = heard.tokens[subject, place]
    windows[window, FLAG, column] = np.where(reset & (in_trial == 0), RESTART, GO_ON)
    windows[window, TARGET, column] = heard.tokens[subject, following]
    windows[window, TAUGHT, column] = heard.marked[subject, following] & (following > place)
    return windows


def window_size(items: Items, subject: int, reset: bool, batch: int, steps: int | None) -> int:
    """The most steps in any window of a subject. Sizes are rounded up to fours, so that few are ever compiled."""
    lengths = np.diff(items.starts[subject])
    uncut = lengths[~items.streams[subject]] if steps is None else lengths
    size = batch * int((uncut - 1 if reset else uncut).max(initial=0))
    if len(uncut) < len(lengths):
        size = max(size, STREAM_WINDOW)
    if size > 4:
        size = -(-size // 4) * 4
    return min(steps, size) if steps else size
