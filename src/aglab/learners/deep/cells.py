"""Recurrent cells. `state, hidden = cell(x, state)`, where a cleared state is `cell.size` zeros.

They give only the shapes and the equations: teams.py draws the weights from each subject's own streams.
"""

import equinox as eqx
import jax
import jax.numpy as jnp
from jax import Array


class LSTMCell(eqx.Module):
    gates: eqx.nn.LSTMCell
    size: int = eqx.field(static=True)

    def __init__(self, inputs: int, units: int, key: Array) -> None:
        self.gates = eqx.nn.LSTMCell(inputs, units, key=key)
        self.size = 2 * units

    def __call__(self, x: Array, state: Array) -> tuple[Array, Array]:
        hidden, memory = self.gates(x, (state[: self.size // 2], state[self.size // 2 :]))
        return jnp.concatenate([hidden, memory]), hidden


class GRUCell(eqx.Module):
    gates: eqx.nn.GRUCell
    size: int = eqx.field(static=True)

    def __init__(self, inputs: int, units: int, key: Array) -> None:
        self.gates = eqx.nn.GRUCell(inputs, units, key=key)
        self.size = units

    def __call__(self, x: Array, state: Array) -> tuple[Array, Array]:
        hidden = self.gates(x, state)
        return hidden, hidden


class _Block(eqx.Module):
    """Attention, then a feed-forward layer, each normalised before and added to its input."""

    project: eqx.nn.Linear
    merge: eqx.nn.Linear
    feed_forward: eqx.nn.MLP
    distance: Array  # heads x span: a learned preference for each distance into the past

    def __init__(self, units: int, heads: int, span: int, key: Array) -> None:
        keys = jax.random.split(key, 3)
        self.project = eqx.nn.Linear(units, 3 * units, use_bias=False, key=keys[0])
        self.merge = eqx.nn.Linear(units, units, key=keys[1])
        self.feed_forward = eqx.nn.MLP(units, units, 2 * units, 1, key=keys[2])
        self.distance = jnp.zeros((heads, span))

    def __call__(self, x: Array, past: Array) -> tuple[Array, Array]:
        """A row of `past` holds an earlier token's key and value, then a 1 if there was such a token."""
        heads, span = self.distance.shape
        query, new = jnp.split(self.project(jax.nn.standardize(x)), [len(x)])
        window = jnp.vstack([jnp.append(new, 1.0), past])
        keys, values = window[:, :-1].reshape(span, 2, heads, -1).transpose(1, 2, 0, 3)
        scores = (keys * query.reshape(heads, 1, -1)).sum(axis=2) / (len(x) / heads) ** 0.5 + self.distance
        attention = jax.nn.softmax(scores, where=window[:, -1] > 0)
        x += self.merge((attention[:, :, None] * values).sum(axis=1).ravel())
        return window[:-1], x + self.feed_forward(jax.nn.standardize(x))


class AttentionCell(eqx.Module):
    """A causal Transformer, run one token at a time. Its state is the cache of keys and values."""

    embedding: eqx.nn.Linear
    blocks: list[_Block]
    size: int = eqx.field(static=True)

    def __init__(self, inputs: int, units: int, layers: int, heads: int, span: int, key: Array) -> None:
        first, *keys = jax.random.split(key, layers + 1)
        self.embedding = eqx.nn.Linear(inputs, units, key=first)
        self.blocks = [_Block(units, heads, span, each) for each in keys]
        self.size = layers * (span - 1) * (2 * units + 1)

    def __call__(self, x: Array, state: Array) -> tuple[Array, Array]:
        x = self.embedding(x)
        caches = []
        for block, past in zip(self.blocks, jnp.split(state, len(self.blocks))):
            cache, x = block(x, past.reshape(-1, 2 * len(x) + 1))
            caches.append(cache.ravel())
        return jnp.concatenate(caches), x
