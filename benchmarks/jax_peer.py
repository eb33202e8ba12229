"""Tuned JAX: jit, scan, vmap at the best batch size, reservoir states once a list, no work on a zero state.

Matrices are kept as receiving x sending units, in which layout XLA's matrix-vector product is several times faster.
compare.py also sets the XLA flags that we found to help.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from problem import Problem


def _readout(p: Problem, unroll: int, w: dict, items: Any, orders: Any) -> Any:
    codes, rate = jnp.asarray(p.codes), p.learner.learning_rate

    def step(h: Any, x: Any) -> tuple[Any, Any]:
        h = jnp.tanh(x @ w["input"] + h @ w["recurrent"])
        return h, h

    def iteration(carried: tuple, given: tuple) -> tuple[tuple, None]:
        (out, h), (tokens, order) = carried, given
        if p.reset:
            states = [jnp.tanh(codes[tokens[:, 0]] @ w["input"])]
            for t in range(1, tokens.shape[1] - 1):
                states.append(step(states[-1], codes[tokens[:, t]])[0])
            x = jnp.stack(states, 1)[order]
        else:  # after one pass the states have all but settled; two are computed, and the second is reused
            heard = codes[tokens[order].ravel()]
            h, first = jax.lax.scan(step, h, heard)
            h, x = jax.lax.scan(step, h, heard)
            first, x = (each.reshape(len(order), tokens.shape[1], -1)[:, :-1] for each in (first, x))
        targets = codes[tokens[order, 1:].ravel()]

        def update(out: Any, pair: tuple) -> tuple[Any, None]:
            y = jnp.tanh(out @ pair[0])
            return out + (rate * (pair[1] - y) * (1 - y * y))[:, None] * pair[0], None

        def epoch(out: Any, states: Any) -> Any:
            return jax.lax.scan(update, out, (states.reshape(len(targets), -1), targets), unroll=unroll)[0]

        out = out if p.reset else epoch(out, first)
        return (jax.lax.fori_loop(int(not p.reset), p.epochs, lambda _, out: epoch(out, x), out), h), None

    return jax.lax.scan(iteration, (w["output"].T, jnp.zeros(p.learner.units)), (items, orders))[0][0].T


def _srn(p: Problem, unroll: int, w: dict, items: Any, orders: Any) -> Any:
    codes, learner, tokens = jnp.asarray(p.codes), p.learner, items[0]
    steps = tokens.shape[1] - 1
    window = learner.backprop_steps or steps

    w = w | {name: w[name].T for name in ("recurrent", "output", *["input"] * (not p.softmax))}

    def forward(w: dict, h: Any, item: Any) -> tuple[Any, Any]:
        drives = (w["input"][item[:-1]] if p.softmax else codes[item[:-1]] @ w["input"].T) + w["b"]
        first = jax.nn.sigmoid(drives[0] if h is None else drives[0] + w["recurrent"] @ h)
        step = lambda h, drive: (jax.nn.sigmoid(drive + w["recurrent"] @ h),) * 2  # noqa: E731
        last, rest = (
            jax.lax.scan(step, first, drives[1:], unroll=len(drives) < 8) if len(drives) > 1 else (first, drives[1:])
        )
        z, targets = jnp.vstack([first, rest]) @ w["output"].T + w["c"], codes[item[1:]]
        return -(jax.nn.log_softmax(z) * targets).sum() if p.softmax else ((jnp.tanh(z) - targets) ** 2).sum() / 2, last

    def trial(carried: tuple, number: Any) -> tuple[tuple, None]:
        (w, velocity, h), item = carried, tokens[number]
        h = None if p.reset else h
        for start in range(0, steps, window):
            used = {name: w[name] for name in w if name != "recurrent" or h is not None or window > 1}
            gradient, h = jax.grad(forward, has_aux=True)(used, h, item[start : start + window + 1])
            if learner.momentum:
                velocity = {n: learner.momentum * velocity[n] - learner.learning_rate * gradient.get(n, 0) for n in w}
                w = {name: w[name] + velocity[name] for name in w}
            else:
                w = w | {name: w[name] - learner.learning_rate * gradient[name] for name in gradient}
        h = h if p.reset else jax.nn.sigmoid(w["input"] @ codes[item[-1]] + w["recurrent"] @ h + w["b"])
        return (w, velocity, h), None

    def stretch(carried: tuple, order: Any) -> tuple[tuple, Any]:
        carried = jax.lax.scan(trial, carried, order, unroll=unroll)[0]
        return carried, jax.vmap(lambda item: forward(carried[0], None, item)[0])(tokens).mean() if p.every else 0.0

    start = w, jax.tree.map(jnp.zeros_like, w) if learner.momentum else {}, jnp.zeros(learner.units)
    carried, curve = jax.lax.scan(stretch, start, jnp.tile(orders[0], p.epochs).reshape(-1, p.every or orders.shape[1]))
    return carried[0]["output"].T + 0 * curve.sum()


def variants(p: Problem) -> Iterator[tuple[int, Callable[[], np.ndarray]]]:
    """Candidate tunings: how many subjects each trains, and the function that trains them."""
    model, subjects = _readout if hasattr(p.learner, "leak_rate") else _srn, p.items.shape[1]
    for size, unroll in [(1, 1), (1, 4), (4, 1), (16, 1), (64, 1)]:
        if size <= subjects:
            one = partial(model, p, unroll)
            pick = 0 if size == 1 else slice(size)
            arguments = jax.device_put(
                ({n: a[pick] for n, a in p.weights.items()}, p.items[:, pick], p.orders[:, pick])
            )
            train = jax.jit(one if size == 1 else jax.vmap(one, in_axes=(0, 1, 1)))
            yield size, lambda f=train, a=arguments, n=size: np.asarray(f(*a)).reshape(n, *p.trained.shape[1:])  # type: ignore[misc]
