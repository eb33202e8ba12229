"""The delay-line echo state network of Alhama & Zuidema (2018)."""

import numpy as np
from numpy.typing import NDArray

from aglab.common.settings import NonNegative
from aglab.errors import InputError
from aglab.learners.lessons import Random, Task
from aglab.learners.reservoirs.reservoir import Reservoir
from aglab.learners.reservoirs.spectrum import SQUARED_UP_TO, rescaled
from aglab.learners.weights import Weights


class DelayLine(Reservoir):
    """An echo state network wired as a delay line.

    The input is copied into the first block of units, times `input_scaling`, and each block is copied to the
    next, times `spectral_radius`. A block has one unit for each input.
    """

    noise: NonNegative = 1e-5
    """Uniform noise within plus and minus this is added to every recurrent weight."""
    rescale: bool = False
    """Scale the noisy weights to `spectral_radius` by their measured radius."""

    def check(self, task: Task, selective: bool) -> None:
        if self.units < task.inputs:
            raise InputError(
                f"a delay line of {self.units} units cannot hold a token's {task.inputs} inputs. "
                f"Set units = {3 * task.inputs} to hold three tokens, or use the random encoding."
            )
        if self.rescale and self.units > SQUARED_UP_TO:
            raise InputError(f"rescaling takes too long past {SQUARED_UP_TO:,} units. Use fewer, or rescale = false.")

    def grow(self, weights: Weights, before: Task, task: Task, random: Random) -> Weights:
        if task.inputs > before.inputs:
            raise InputError(
                "a delay line's blocks cannot be widened for new tokens. List them under 'vocabulary' when the cohort "
                "is first trained, or use a feature encoding."
            )
        return weights

    def wire(self, w_input: NDArray, w_recurrent: NDArray, random: Random) -> None:
        inputs = w_input.shape[1]
        w_input[:, range(inputs), range(inputs)] = self.input_scaling
        copies = np.eye(self.units, k=inputs, dtype=np.float32) * (1.0 if self.rescale else self.spectral_radius)
        for weights, generator in zip(w_recurrent, random("recurrent")):
            noisy = copies + (2 * generator.random(weights.shape, np.float32) - 1) * self.noise
            weights[:] = rescaled(noisy, self.spectral_radius) if self.rescale else noisy
