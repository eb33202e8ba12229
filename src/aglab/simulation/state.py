"""A cohort between two phases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aglab.experiment.phases import Phase
from aglab.learners.weights import Weights, copied, of_subject, of_subjects, stack

FLAGS = ("seen", "current", "diverged")


@dataclass(frozen=True)
class State:
    """Its arrays are never changed."""

    weights: Weights
    seen: NDArray[np.bool_]  # subjects x tokens: trained on so far
    current: NDArray[np.bool_]  # the same for the latest list
    diverged: NDArray[np.bool_]  # subjects

    def candidates(self, phase: Phase) -> NDArray[np.bool_]:
        """Subjects x tokens: what may be predicted, beside the tokens of the scored items."""
        if phase.candidates == "all":
            return np.ones_like(self.seen)
        return self.current if phase.candidates == "current" else self.seen

    def of(self, rows: NDArray | slice) -> "State":
        """The state of some of the subjects."""
        return State(of_subjects(self.weights, rows), *(getattr(self, flag)[rows] for flag in FLAGS))


def rejoined(states: Sequence[State], groups: Sequence[NDArray]) -> State:
    """One state from those of its groups of subjects, given by their rows."""
    order = np.concatenate(groups).argsort()
    subjects = [of_subject(state.weights, row) for state in states for row in range(len(state.diverged))]
    flags = (np.concatenate([getattr(state, flag) for state in states])[order] for flag in FLAGS)
    return State(copied(stack([subjects[place] for place in order])), *flags)
