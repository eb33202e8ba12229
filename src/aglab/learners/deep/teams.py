"""Taking a cohort through a JAX network.

Subjects are vectorised in teams of one fixed size, with shapes that depend on no other subject. XLA's rounding
depends on shapes, so this keeps a subject's result independent of the cohort that it is run in.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from aglab.learners.deep.deep import Deep
from aglab.learners.deep.network import Network, network_for
from aglab.learners.deep.windows import window_size, windows_of
from aglab.learners.lessons import Items, Lesson, Random, Task, Weights
from aglab.learners.networks.recurrent import uniform

_TEAM = Deep.team if jax.default_backend() == "cpu" else 64
_WINDOWS, _STEPS = 128, 64  # in one compiled call, when training and when predicting
_TAUGHT_STEPS = 65_536  # the most in those windows together, unless a single one has more


def _teams(keys: Sequence[int]) -> Iterator[tuple[list[int], NDArray]]:
    """Subjects with equal keys, and the same filled up to a team by repeating them."""
    for key in dict.fromkeys(keys):
        alike = [s for s, own in enumerate(keys) if own == key]
        for first in range(0, len(alike), _TEAM):
            yield alike[first : first + _TEAM], np.resize(alike[first : first + _TEAM], _TEAM)


def _network(learner: Deep, task: Task) -> Network:
    """Inputs and outputs are padded, so that similar vocabularies share one compilation."""
    return network_for(learner, task.padded_codes.shape[2], task.padded_targets.shape[2], task.output)


def _tables(task: Task, team: NDArray) -> tuple[NDArray, ...]:
    if task.localist and task.inputs == task.tokens:
        return np.zeros((_TEAM, 0), np.float32), np.zeros((_TEAM, 0), np.float32)
    rows = [(0, 0), (0, -task.tokens % 64), (0, 0)]
    return tuple(np.pad(table[team], rows) for table in (task.padded_codes, task.padded_targets))


def start(learner: Deep, task: Task, random: Random) -> Weights:
    """Weights are uniform within 1 / sqrt(units), and a Transformer's preferences for distances within 1."""
    network = _network(learner, task)
    weights = {
        name: uniform(random, name, 1.0 if name.endswith("distance") else learner.units**-0.5, shape, shape)
        for name, shape in network.shapes.items()
    }
    if learner.optimizer == "adam":
        weights |= {
            f"{name}/{moment}": np.zeros_like(weights[name]) for name in network.names for moment in ("mu", "nu")
        }
        weights |= {f"{group}.updates": np.zeros(task.subjects, np.int32) for group in learner.groups}
    return weights | {"context": np.zeros((task.subjects, network.state_size), np.float32)}


class _Team:
    """A team's arrays, kept on the device through a phase."""

    def __init__(self, network: Network, weights: Weights, task: Task, own: list[int], team: NDArray) -> None:
        self.network, self.own, self.team, self.tables = network, own, team, jax.device_put(_tables(task, team))
        parameters = {name: weights[name][team] for name in network.names}
        moments = {}
        for group, names in network.groups.items():
            moments[group] = network.optimizer.init({name: parameters[name] for name in names})
            if network.adam:
                saved = {m: {name: weights[f"{name}/{m}"][team] for name in names} for m in ("mu", "nu")}
                moments[group] = moments[group]._replace(count=weights[f"{group}.updates"][team], **saved)
        self.carried: Any = jax.device_put((parameters, moments, weights["context"][team]))

    def learn(self, windows: list[NDArray], rates: dict, groups: NDArray) -> None:
        _, kinds, size = windows[self.own[0]].shape
        count = max(1, min(_WINDOWS, _TAUGHT_STEPS // size))
        for first in range(0, most := max(len(windows[s]) for s in self.own), count):
            block = np.zeros((_TEAM, count, kinds, size), np.int32)
            for rows, s in zip(block, self.team):
                rows[: len(windows[s][first : first + count])] = windows[s][first : first + count]
            self.carried = self.network.learn(
                *self.carried, *self.tables, block, min(count, most - first), rates, groups
            )

    def write(self, weights: Weights, reset: bool) -> None:
        parameters, moments, state = self.carried
        arrays = parameters | ({} if reset else {"context": state})
        for group, own in moments.items() if self.network.adam else ():
            arrays |= {f"{name}/{m}": array for m in ("mu", "nu") for name, array in getattr(own, m).items()}
            arrays[f"{group}.updates"] = own.count
        for name, array in arrays.items():
            weights[name][self.own] = np.array(array)[: len(self.own)]


def train(learner: Deep, weights: Weights, task: Task, lesson: Lesson) -> Iterator[Weights]:
    network, streams = _network(learner, task), lesson.random("dropout")
    rates = {group: np.float32(0 if group in lesson.frozen else learner.learning_rate) for group in network.groups}
    shape, teams, done = (task.reset, learner.batch, learner.backprop_steps), list[_Team](), 0
    for part in lesson:
        if not teams:
            batch = min(learner.batch, part.order.shape[1] * part.epochs)  # no later list is longer than the first
            sizes = [
                window_size(part.items, s, task.reset, batch, learner.backprop_steps) for s in range(task.subjects)
            ]
            teams = [_Team(network, weights, task, own, team) for own, team in _teams(sizes)]
        done = 0 if part.start == 0 else done
        ends_list = part.stop == part.order.shape[1] * part.epochs
        stop = part.stop if ends_list else part.stop // learner.batch * learner.batch  # an open batch waits
        if stop > done:
            heard = part.items.take(replace(part, start=done, stop=stop).trials())
            windows = [windows_of(heard, s, *shape, sizes[s]) for s in range(task.subjects)]
            for own, stream in zip(windows, streams if learner.dropout else ()):
                own[:, 4, 0] = stream.random(len(own)) * 2**31
            for team in teams:
                team.learn(windows, rates, task.softmax_groups)
                team.write(weights, task.reset)
            done = stop
        yield weights


def states(learner: Deep, weights: Weights, task: Task, items: Items, carry: bool) -> NDArray:
    network, length = _network(learner, task), items.tokens.shape[1]
    steps = np.zeros((task.subjects, 2, -(-length // _STEPS) * _STEPS), np.int32)
    steps[:, 0, :length], steps[:, 1] = items.tokens, 1
    np.put_along_axis(steps[:, 1], items.starts[:, : 1 if carry else -1], 2, axis=1)
    hidden = np.empty((task.subjects, steps.shape[2], learner.units), np.float32)
    for own, team in _teams([0] * task.subjects):
        arrays = {name: weights[name][team] for name in network.names}, weights["context"][team], _tables(task, team)[0]
        parameters, restart, table = jax.device_put(arrays)
        state = restart
        for first in range(0, steps.shape[2], _STEPS):
            state, piece = network.run(parameters, state, restart, table, steps[team, :, first : first + _STEPS])
            hidden[own, first : first + _STEPS] = np.asarray(piece)[: len(own)]
    return hidden[:, :length]


def outputs(weights: Weights, task: Task, subject: int, hidden: NDArray) -> NDArray:
    """In float64, so that a row's float32 result does not depend on the rows beside it."""
    z = hidden.astype(float) @ weights["output.weight"][subject].T + weights["output.bias"][subject]
    if task.output == "softmax":
        return np.hstack([softmax(z[:, group > 0], axis=1) for group in task.softmax_groups])
    z = z[:, : task.outputs]
    return z if task.output == "linear" else np.tanh(z) if task.output == "tanh" else expit(z)
