"""The learners' equations in plain float64, with gradients by automatic differentiation."""

import jax
import jax.experimental
import jax.numpy as jnp
import numpy as np

from aglab.simulation.schedules import schedule
from aglab.simulation.simulation import Simulation

enable_x64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64  # older releases have it there
FUNCTIONS = {"tanh": jnp.tanh, "logistic": jax.nn.sigmoid, "linear": lambda z: z}


def loss(z, target, output, groups):
    if output == "softmax":
        return -sum((target[group] * jax.nn.log_softmax(z[group])).sum() for group in groups)
    return ((FUNCTIONS[output](z) - target) ** 2).sum() / 2


class Case:
    """An experiment's simulation, and its first phase as plain data."""

    def __init__(self, experiment):
        (cell,) = experiment.cells()
        self.simulation = Simulation(cell.procedure, cell.learner, range(1, cell.subjects + 1))
        self.learner, self.task, self.phase = cell.learner, self.simulation.task, cell.procedure.phases[0]
        self.groups = [np.flatnonzero(row) for row in self.task.for_kernels.groups]

    def weights(self, s):
        raw, n = self.simulation.state.weights, self.learner.units
        found = self.learner.maps(raw, self.task) | {
            "b": raw["recurrent.bias"][:, :n],
            "c": raw["output.bias"][:, : self.task.outputs],
        }
        return {name: np.array(array[s], float) for name, array in found.items()}

    def trials(self, s):
        """The inputs, targets and marks of each trial."""
        for spoken, _, order, epochs in schedule(self.simulation.materials, self.phase):
            items = self.simulation.materials.coded(spoken)
            yield from (self._vectors(items, s, item) for item in np.tile(order[s], epochs))

    def tested(self, s, name):
        """The same for each item of a set."""
        materials = self.simulation.materials
        items = materials.coded(materials.spoken(materials.symbols([name], "all")))
        return [self._vectors(items, s, item) for item in range(items.starts.shape[1] - 1)]

    def _vectors(self, items, s, item):
        _, tokens, marked = items.item(s, item)
        return self.task.codes[s, tokens].astype(float), self.task.targets[s, tokens].astype(float), marked

    def step(self, w, h, x):
        leak, function = getattr(self.learner, "leak_rate", 1), FUNCTIONS[getattr(self.learner, "activation", "tanh")]
        return (1 - leak) * h + leak * function(x @ w["input"] + h @ w["recurrent"] + w["b"])

    def losses(self, w, h, x, targets):
        found = []
        for t in range(len(x) - 1):
            h = self.step(w, h, x[t])
            found.append(loss(h @ w["output"] + w["c"], targets[t + 1], self.task.output, self.groups))
        return jnp.array(found), h

    def train(self, s, window, plastic):
        """One update of the `plastic` arrays for each window that has a marked token. No window means whole items."""
        w, momentum = self.weights(s), getattr(self.learner, "momentum", 0)
        velocity, h = dict.fromkeys(plastic, 0), np.zeros(self.learner.units)

        def total(w, h, x, targets, marked):
            losses, h = self.losses(w, h, x, targets)
            return (losses * marked[1:]).sum(), h

        gradient = jax.jit(jax.grad(total, has_aux=True))
        for x, targets, marked in self.trials(s):
            h = h * (not self.task.reset)
            size, rate = window or len(x), self.learner.learning_rate * (1 if window else min(1, 32 / marked.sum()))
            for start in range(0, len(x) - 1, size):
                span = slice(start, start + size + 1)
                slopes, h = gradient(w, h, x[span], targets[span], marked[span])
                for name in plastic if marked[span][1:].any() else ():
                    velocity[name] = momentum * velocity[name] - rate * np.asarray(slopes[name])
                    w[name] = w[name] + velocity[name]
            h = np.asarray(h) if self.task.reset else np.asarray(self.step(w, h, x[-1]))
        return w, h * (not self.task.reset)
