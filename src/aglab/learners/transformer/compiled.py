"""Learning and running as compiled functions. Each is written for one subject, and vectorised over a team."""

import hashlib
import os
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from llvmlite.binding import get_host_cpu_features
from platformdirs import user_cache_path

from aglab.kernels.optimizers import EPSILON, MEAN_DECAY, SQUARE_DECAY
from aglab.kernels.windows import FLAG, GO_ON, RESTART, TARGET, TAUGHT, TOKEN
from aglab.learners.transformer.attention import Parameters, hidden_states, linear
from aglab.learners.weights import group_of

_PRECISION = "float32"  # a GPU would otherwise round the factors of a matrix product to three digits
_SQUASH = {"tanh": jnp.tanh, "logistic": jax.nn.sigmoid, "linear": lambda z: z}


class Form(NamedTuple):
    """What is fixed in the compiled code, beside the shapes."""

    output: str
    dropout: float
    online: bool


class Learned(NamedTuple):
    weights: Parameters
    mean: Parameters  # Adam's m. With plain descent, this and the next two are empty.
    square: Parameters
    updates: dict[str, Array]  # for each group, how many steps Adam has taken
    caches: Array  # see attention.py


class Tables(NamedTuple):
    """The tokens' vectors. An empty table stands for one unit a token."""

    codes: Array
    targets: Array


def _keep_compiled_code() -> None:
    """Have JAX keep what it compiles for later processes, unless the user has set that up.

    The folder is named after the processor's features, since machines that share a home folder may differ in those.
    """
    if jax.config.values["jax_compilation_cache_dir"] is None:
        processor = hashlib.sha256(get_host_cpu_features().flatten().encode()).hexdigest()[:16]
        folder = user_cache_path("aglab") / f"jax-{processor}"
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            jax.config.update("jax_compilation_cache_dir", str(folder))
            jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


_keep_compiled_code()


def _vectors(table: Array, tokens: Array, units: int) -> Array:
    return table[tokens] if table.size else jax.nn.one_hot(tokens, units)


def _inputs(w: Parameters, codes: Array, tokens: Array) -> Array:
    return _vectors(codes, tokens, w["input.embedding.weight"].shape[1])


def _loss(w: Parameters, caches: Array, tables: Tables, window: Array, seed: Array, groups: Array, form: Form) -> tuple:
    """The loss of one window; and the caches after it, with the outputs before their squashing and dropout."""
    caches, hidden = hidden_states(w, _inputs(w, tables.codes, window[TOKEN]), window[FLAG], caches)
    z = whole = linear(w, "output", hidden)
    if form.dropout:
        kept = jax.random.bernoulli(jax.random.key(seed), 1 - form.dropout, hidden.shape)
        z = linear(w, "output", hidden * (kept / (1 - form.dropout)))
    targets = _vectors(tables.targets, window[TARGET], z.shape[1])
    if form.output == "softmax":
        losses = sum(-jnp.where(each > 0, targets * jax.nn.log_softmax(z, where=each > 0), 0) for each in groups)
    else:
        losses = (_SQUASH[form.output](z) - targets) ** 2 / 2 * groups[0]
    return (losses * window[TAUGHT, :, None]).sum(), (caches, whole)


def _stepped(before: Learned, gradients: Parameters, rates: dict[str, Array]) -> Learned:
    """One step of each group at its own rate. At a rate of 0, Adam rests. kernels/optimizers.py has its equations."""
    if not before.updates:
        weights = {name: w - rates[group_of(name)] * gradients[name] for name, w in before.weights.items()}
        return before._replace(weights=weights)
    after = Learned({}, {}, {}, {}, before.caches)
    for group, rate in rates.items():
        moves = rate > 0
        after.updates[group] = before.updates[group] + moves
        n = jnp.maximum(after.updates[group], 1)
        a = 1 - MEAN_DECAY**n
        b = jnp.sqrt(1 - SQUARE_DECAY**n)
        mean_gain = moves * (1 - MEAN_DECAY)
        square_gain = moves * (1 - SQUARE_DECAY)
        for name, g in gradients.items():
            if group_of(name) == group:
                m = after.mean[name] = (1 - mean_gain) * before.mean[name] + mean_gain * g
                v = after.square[name] = (1 - square_gain) * before.square[name] + square_gain * g**2
                after.weights[name] = before.weights[name] - rate * b / a * m / (jnp.sqrt(v) + EPSILON * b)
    return after


@partial(jax.jit, static_argnums=7, donate_argnums=0)
@partial(jax.vmap, in_axes=(0, 0, 0, 0, None, None, None, None))  # the first four differ between subjects
def learn(
    learned: Learned,
    tables: Tables,
    windows: Array,
    seeds: Array,
    count: Array,
    rates: dict[str, Array],
    groups: Array,
    form: Form,
) -> tuple[Learned, Array]:
    """One update for each of the first `count` windows that teaches anything. `seeds` are for their dropout.

    If the form is online, the second result has the outputs before their squashing, as windows x steps x outputs.
    """

    def update(i: Array, carried: tuple[Learned, Array]) -> tuple[Learned, Array]:
        before, record = carried
        gradient = jax.grad(_loss, has_aux=True)
        gradients, (caches, z) = gradient(before.weights, before.caches, tables, windows[i], seeds[i], groups, form)
        teaches = windows[i, TAUGHT].any()
        # Adding 0 makes the step wait for the last gradient. XLA can then change the weights without copying them.
        teaches += 0 * gradients["input.embedding.bias"][0]
        after = _stepped(before._replace(caches=caches), gradients, {group: rates[group] * teaches for group in rates})
        return after, record.at[i].set(z) if form.online else record

    record = jnp.zeros((len(windows) if form.online else 0, windows.shape[2], groups.shape[1]), jnp.float32)
    with jax.default_matmul_precision(_PRECISION):
        return jax.lax.fori_loop(0, count, update, (learned, record))


@jax.jit
@jax.vmap
def run(w: Parameters, caches: Array, restart: Array, codes: Array, tokens: Array, flags: Array) -> tuple[Array, Array]:
    """The caches at the end, and each step's hidden state. Here RESTART goes back to the caches in `restart`."""

    def step(caches: Array, given: tuple[Array, Array]) -> tuple[Array, Array]:
        x, flag = given
        caches, hidden = hidden_states(w, x[None], jnp.array([GO_ON]), jnp.where(flag == RESTART, restart, caches))
        return caches, hidden[0]

    with jax.default_matmul_precision(_PRECISION):
        return jax.lax.scan(step, caches, (_inputs(w, codes, tokens), flags))
