"""The echo state network."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aglab.common.settings import Proportion
from aglab.errors import InputError
from aglab.learners.lessons import Random, Task
from aglab.learners.reservoirs.reservoir import Reservoir
from aglab.learners.reservoirs.spectrum import SQUARED_UP_TO, rescaled

_FEWEST_CONNECTIONS = 5  # for each unit of a large reservoir


class ESN(Reservoir):
    """An echo state network: a random reservoir that never changes, and a trained readout."""

    density: Proportion = 1.0
    """The chance that a recurrent connection exists."""
    input_weights: Literal["binary", "uniform"] = "binary"
    """Input weights are -1 or +1, or uniform between them, times `input_scaling`."""

    def check(self, task: Task, selective: bool) -> None:
        if self.units > SQUARED_UP_TO and self.density * self.units < _FEWEST_CONNECTIONS:
            raise InputError(
                f"the spectral radius of so sparse a reservoir takes too long to find past {SQUARED_UP_TO:,} units. "
                f"Use fewer, or raise the density to {_FEWEST_CONNECTIONS / self.units:.2g} or more."
            )

    def wire(self, w_input: NDArray, w_recurrent: NDArray, random: Random) -> None:
        for weights, generator in zip(w_input, random("input")):
            drawn = 2 * generator.random(weights.shape, np.float32) - 1
            weights[:] = self.input_scaling * (np.copysign(1, drawn) if self.input_weights == "binary" else drawn)
        for weights, generator in zip(w_recurrent, random("recurrent")):
            drawn = 2 * generator.random(weights.shape, np.float32) - 1
            if self.density < 1:
                drawn *= generator.random(weights.shape, np.float32) < self.density
            weights[:] = rescaled(drawn, self.spectral_radius)
