"""One subject's network as compiled functions of named arrays, and their vectorised forms."""

from functools import lru_cache, partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array

from aglab.learners.deep.deep import Deep

Parameters = dict[str, Array]
_SQUASH = {"tanh": jnp.tanh, "logistic": jax.nn.sigmoid, "linear": lambda z: z}


class Network:
    def __init__(self, learner: Deep, inputs: int, outputs: int, output: str) -> None:
        self._learner, self._inputs, self._outputs, self._output = learner, inputs, outputs, output
        shapes = eqx.filter_eval_shape(self._build, jax.random.key(0))
        arrays, self._static = eqx.partition(shapes, lambda leaf: isinstance(leaf, jax.ShapeDtypeStruct))
        leaves, self._structure = jax.tree.flatten_with_path(arrays)
        self.names = [_name(jax.tree_util.keystr(path, simple=True, separator=".")) for path, _ in leaves]
        self.shapes = {name: leaf.shape for name, (_, leaf) in zip(self.names, leaves)}
        self.state_size = shapes[0].size
        self.groups = {group: [n for n in self.names if n.startswith(f"{group}.")] for group in learner.groups}
        self.adam = learner.optimizer == "adam"
        self.optimizer = optax.scale_by_adam() if self.adam else optax.identity()
        self.learn = jax.jit(jax.vmap(self._learn, in_axes=(0, 0, 0, 0, 0, 0, None, None, None)), donate_argnums=(0, 1))
        self.run = jax.jit(jax.vmap(self._run))

    def _build(self, key: Array) -> tuple[Any, eqx.nn.Linear]:
        first, second = jax.random.split(key)
        return self._learner.cell(self._inputs, first), eqx.nn.Linear(self._learner.units, self._outputs, key=second)

    def _layers(self, parameters: Parameters) -> Any:
        return eqx.combine(jax.tree.unflatten(self._structure, [parameters[name] for name in self.names]), self._static)

    def _inputs_of(self, table: Array, tokens: Array) -> Array:
        """An empty table stands for one unit a token."""
        return table[tokens] if table.size else jax.nn.one_hot(tokens, self._inputs)

    def _scan(self, cell: Any, state: Array, restart: Array, x: Array, flags: Array) -> tuple[Array, Array]:
        """A step's flag is 0 for padding, 1 to go on, and 2 to begin from the state `restart`."""

        def step(state: Array, given: tuple[Array, Array]) -> tuple[Array, Array]:
            after, hidden = cell(given[0], jnp.where(given[1] == 2, restart, state))
            return jnp.where(given[1] > 0, after, state), hidden

        return jax.lax.scan(step, state, (x, flags), unroll=len(x) <= 4)

    def _run(self, parameters: Parameters, state: Array, restart: Array, table: Array, steps: Array) -> tuple:
        return self._scan(self._layers(parameters)[0], state, restart, self._inputs_of(table, steps[0]), steps[1])

    def _loss(self, parameters: Parameters, state: Array, tables: tuple, window: Array, groups: Array) -> tuple:
        """The rows of a window: tokens, flags, targets, whether each is taught, and a seed for dropout."""
        (cell, readout), dropout = self._layers(parameters), self._learner.dropout
        state, hidden = self._scan(cell, state, jnp.zeros_like(state), self._inputs_of(tables[0], window[0]), window[1])
        if dropout:
            hidden *= jax.random.bernoulli(jax.random.key(window[4, 0]), 1 - dropout, hidden.shape) / (1 - dropout)
        z, targets = jax.vmap(readout)(hidden), self._inputs_of(tables[1], window[2])
        if self._output == "softmax":
            losses = sum(-jnp.where(each > 0, targets * jax.nn.log_softmax(z, where=each > 0), 0) for each in groups)
        else:
            losses = (_SQUASH[self._output](z) - targets) ** 2 / 2 * groups[0]
        return (losses * window[3, :, None]).sum(), state

    def _learn(
        self,
        parameters: Parameters,
        moments: Any,
        state: Array,
        codes: Array,
        targets: Array,
        windows: Array,
        count: Array,
        rates: dict[str, Array],
        groups: Array,
    ) -> tuple:
        """One update for each of the first `count` windows that teaches anything.

        Each group of weights has its own rate and its own state of the optimizer, which rests at a rate of 0.
        """

        def update(i: Array, carried: tuple) -> tuple:
            parameters, moments, state = carried
            gradients, state = jax.grad(self._loss, has_aux=True)(
                parameters, state, (codes, targets), windows[i], groups
            )
            parameters, moments = dict(parameters), dict(moments)
            for group, names in self.groups.items():
                learns = windows[i, 3].any() & (rates[group] > 0)
                steps, moved = self.optimizer.update({name: gradients[name] for name in names}, moments[group])
                moments[group] = jax.tree.map(partial(jnp.where, learns), moved, moments[group])
                for name in names:
                    parameters[name] = parameters[name] - rates[group] * learns * steps[name]
            return parameters, moments, state

        return jax.lax.fori_loop(0, count, update, (parameters, moments, state))


def _name(path: str) -> str:
    """A parameter's name, led by its group."""
    layer, _, rest = path.partition(".")
    group = "output" if layer == "1" else "input" if rest.endswith("weight_ih") or "embedding" in rest else "recurrent"
    return f"{group}.{rest}"


@lru_cache(maxsize=32)
def _network(learner: Deep, inputs: int, outputs: int, output: str) -> Network:
    return Network(learner, inputs, outputs, output)


def network_for(learner: Deep, inputs: int, outputs: int, output: str) -> Network:
    """Learners that differ only in settings that are passed at run time share their compiled code."""
    shared = learner.model_copy(update={"learning_rate": 0.0, "batch": 1, "backprop_steps": None})
    return _network(shared, inputs, outputs, output)
