"""Incremental-Novelty Exposure: the members of some classes are gradually replaced by unheard tokens."""

from collections import deque
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aglab import limits
from aglab.common.settings import Count, Settings


class Novelty(Settings):
    """Repeat a training phase, replacing some tokens before each iteration after the first."""

    iterations: Annotated[int, Field(ge=1, le=limits.CHECKPOINTS, strict=True)]
    """How many times the phase's training is run."""
    replace: Count = 1
    """How many members of each class are replaced at a time."""
    classes: Annotated[list[str], Field(min_length=1)] | None = None
    """The classes that are renewed. Default: all those in the training patterns."""
    retire: Literal["oldest", "random"] = "oldest"
    """Which members go."""
    recycle: bool = False
    """When the unheard tokens run out, bring back the retired ones in random order instead of refusing."""
    alternate: bool = False
    """Train each iteration on one of the training sets, drawn at random, instead of on their mixture."""


def membership(
    novelty: Novelty, classes: list[NDArray], unheard: NDArray, random: np.random.Generator
) -> NDArray[np.int32]:
    """One subject's members of the classes (side by side) in each iteration."""
    sizes = [len(members) for members in classes]
    steps = novelty.iterations - 1
    each = novelty.replace
    if novelty.retire == "oldest":
        turns = np.arange(steps * each).reshape(steps, each)
        retiring = [turns % size for size in sizes]
    else:
        retiring = [random.random((steps, size)).argsort(axis=1)[:, :each] for size in sizes]
    places = np.hstack([slots + first for slots, first in zip(retiring, np.cumsum([0, *sizes]))])
    current = np.concatenate(classes).tolist()
    waiting = deque(unheard.tolist())
    table = [current.copy()]
    retired = list[int]()
    for step in places.tolist():
        if len(waiting) < len(step):  # shuffled, or the same tokens would keep returning together
            waiting.extend(random.permutation(retired).tolist())
            retired.clear()
        for place in step:
            retired.append(current[place])
            current[place] = waiting.popleft()
        table.append(current.copy())
    return np.array(table, np.int32)
