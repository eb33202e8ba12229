"""One subject's network as compiled functions of named arrays, and their vectorised forms."""

from functools import lru_cache, partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jax import Array

from aglab.learners.deep.deep import Deep
from aglab.learners.deep.windows import FLAG, PADDING, RESTART, SEED, TARGET, TAUGHT, TOKEN
from aglab.learners.weights import group_of

Parameters = dict[str, Array]
_SQUASH = {"tanh": jnp.tanh, "logistic": jax.nn.sigmoid, "linear": lambda z: z}


class Compiled:
    def __init__(self, learner: Deep, inputs: int, outputs: int, output: str) -> None:
        self._learner = learner
        self._inputs = inputs
        self._outputs = outputs
        self._output = output
        shapes = eqx.filter_eval_shape(self._build, jax.random.key(0))
        arrays, self._static = eqx.partition(shapes, lambda leaf: isinstance(leaf, jax.ShapeDtypeStruct))
        leaves, self._structure = jax.tree.flatten_with_path(arrays)
        self.names = [_name(jax.tree_util.keystr(path, simple=True, separator=".")) for path, _ in leaves]
        self.shapes = {name: leaf.shape for name, (_, leaf) in zip(self.names, leaves)}
        self.state_size = shapes[0].size
        self.groups = {group: [n for n in self.names if group_of(n) == group] for group in learner.groups}
        self.adam = learner.optimizer == "adam"
        self.optimizer = optax.scale_by_adam() if self.adam else optax.identity()
        axes = (0, 0, 0, 0, 0, 0, None, None, None)  # the arguments up to the windows differ between subjects
        self.learn = {
            online: jax.jit(jax.vmap(partial(self._learn, online=online), in_axes=axes), donate_argnums=(0, 1))
            for online in (False, True)
        }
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
        """The state at the end, and the hidden units after each step. The flags are those of windows.py."""

        def step(state: Array, given: tuple[Array, Array]) -> tuple[Array, Array]:
            code, flag = given
            after, hidden = cell(code, jnp.where(flag == RESTART, restart, state))
            return jnp.where(flag > PADDING, after, state), hidden

        return jax.lax.scan(step, state, (x, flags), unroll=len(x) <= 4)

    def _run(self, parameters: Parameters, state: Array, restart: Array, table: Array, steps: Array) -> tuple:
        return self._scan(
            self._layers(parameters)[0], state, restart, self._inputs_of(table, steps[TOKEN]), steps[FLAG]
        )

    def _loss(self, parameters: Parameters, state: Array, tables: tuple, window: Array, groups: Array) -> tuple:
        """The loss of one window; and the state after it, with the outputs before their squashing and dropout."""
        cell, readout = self._layers(parameters)
        dropout = self._learner.dropout
        x = self._inputs_of(tables[0], window[TOKEN])
        targets = self._inputs_of(tables[1], window[TARGET])
        state, hidden = self._scan(cell, state, jnp.zeros_like(state), x, window[FLAG])
        z = whole = jax.vmap(readout)(hidden)
        if dropout:
            kept = jax.random.bernoulli(jax.random.key(window[SEED, 0]), 1 - dropout, hidden.shape)
            z = jax.vmap(readout)(hidden * (kept / (1 - dropout)))
        if self._output == "softmax":
            losses = sum(-jnp.where(each > 0, targets * jax.nn.log_softmax(z, where=each > 0), 0) for each in groups)
        else:
            losses = (_SQUASH[self._output](z) - targets) ** 2 / 2 * groups[0]
        return (losses * window[TAUGHT, :, None]).sum(), (state, whole)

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
        online: bool,
    ) -> tuple:
        """One update for each of the first `count` windows that teaches anything.

        Each group of weights has its own rate and its own state of the optimizer, which rests at a rate of 0.
        If `online`, the last result has the outputs before their squashing, as windows x steps x outputs.
        """

        def update(i: Array, carried: tuple) -> tuple:
            parameters, moments, state, record = carried
            gradient = jax.grad(self._loss, has_aux=True)
            gradients, (state, z) = gradient(parameters, state, (codes, targets), windows[i], groups)
            parameters = dict(parameters)
            moments = dict(moments)
            for group, names in self.groups.items():
                learns = windows[i, TAUGHT].any() & (rates[group] > 0)
                steps, moved = self.optimizer.update({name: gradients[name] for name in names}, moments[group])
                moments[group] = jax.tree.map(partial(jnp.where, learns), moved, moments[group])
                for name in names:
                    parameters[name] = parameters[name] - rates[group] * learns * steps[name]
            return parameters, moments, state, record.at[i].set(z) if online else record

        record = jnp.zeros((len(windows) if online else 0, windows.shape[2], self._outputs), jnp.float32)
        return jax.lax.fori_loop(0, count, update, (parameters, moments, state, record))


def _name(path: str) -> str:
    """A parameter's name, led by its group."""
    layer, _, rest = path.partition(".")
    group = "output" if layer == "1" else "input" if rest.endswith("weight_ih") or "embedding" in rest else "recurrent"
    return f"{group}.{rest}"


@lru_cache(maxsize=32)
def _compiled(learner: Deep, inputs: int, outputs: int, output: str) -> Compiled:
    return Compiled(learner, inputs, outputs, output)


def compiled_for(learner: Deep, inputs: int, outputs: int, output: str) -> Compiled:
    """Learners that differ only in settings that are passed at run time share their compiled code."""
    shared = learner.model_copy(update={"learning_rate": 0.0, "batch": 1, "backprop_steps": None})
    return _compiled(shared, inputs, outputs, output)
