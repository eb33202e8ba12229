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

from aglab.learners.deep.compiled import Compiled, compiled_for
from aglab.learners.deep.deep import Deep
from aglab.learners.deep.windows import FLAG, GO_ON, RESTART, ROWS, SEED, TAUGHT, TOKEN, window_size, windows_of
from aglab.learners.lessons import Items, Lesson, Random, Task
from aglab.learners.networks.network import uniform
from aglab.learners.weights import Weights

_TEAM = Deep.team if jax.default_backend() == "cpu" else 64
_WINDOWS = 128  # in one compiled call when training
_STEPS = 64  # and when predicting
_TAUGHT_STEPS = 65_536  # the most in those windows together, unless a single one has more


def _teams(keys: Sequence[int]) -> Iterator[tuple[list[int], NDArray]]:
    """Subjects with equal keys, and the same filled up to a team by repeating them."""
    for key in dict.fromkeys(keys):
        alike = [s for s, own in enumerate(keys) if own == key]
        for first in range(0, len(alike), _TEAM):
            yield alike[first : first + _TEAM], np.resize(alike[first : first + _TEAM], _TEAM)


def _compiled(learner: Deep, task: Task) -> Compiled:
    """Inputs and outputs are padded, so that similar vocabularies share one compilation."""
    return compiled_for(learner, task.for_kernels.codes.shape[2], task.for_kernels.targets.shape[2], task.output)


def _tables(task: Task, team: NDArray) -> tuple[NDArray, ...]:
    if task.localist and task.inputs == task.tokens:
        return np.zeros((_TEAM, 0), np.float32), np.zeros((_TEAM, 0), np.float32)
    rows = [(0, 0), (0, -task.tokens % 64), (0, 0)]
    return tuple(np.pad(table[team], rows) for table in (task.for_kernels.codes, task.for_kernels.targets))


def start(learner: Deep, task: Task, random: Random) -> Weights:
    """Weights are uniform within 1 / sqrt(units), and a Transformer's preferences for distances within 1."""
    compiled = _compiled(learner, task)
    weights = {
        name: uniform(random, name, 1.0 if name.endswith("distance") else learner.units**-0.5, shape, shape)
        for name, shape in compiled.shapes.items()
    }
    if learner.optimizer == "adam":
        weights |= {
            f"{name}/{moment}": np.zeros_like(weights[name]) for name in compiled.names for moment in ("mu", "nu")
        }
        weights |= {f"{group}.updates": np.zeros(task.subjects, np.int32) for group in learner.groups}
    return weights | {"context": np.zeros((task.subjects, compiled.state_size), np.float32)}


class _Team:
    """A team's arrays, kept on the device through a phase."""

    def __init__(self, compiled: Compiled, weights: Weights, task: Task, own: list[int], team: NDArray) -> None:
        self.compiled = compiled
        self.own = own
        self.team = team
        self.tables = jax.device_put(_tables(task, team))
        parameters = {name: weights[name][team] for name in compiled.names}
        moments = {}
        for group, names in compiled.groups.items():
            moments[group] = compiled.optimizer.init({name: parameters[name] for name in names})
            if compiled.adam:
                saved = {m: {name: weights[f"{name}/{m}"][team] for name in names} for m in ("mu", "nu")}
                moments[group] = moments[group]._replace(count=weights[f"{group}.updates"][team], **saved)
        self.carried: Any = jax.device_put((parameters, moments, weights["context"][team]))

    def learn(self, windows: list[NDArray], rates: dict, groups: NDArray, online: bool) -> dict[int, list[NDArray]]:
        """If `online`, gives each subject's outputs at the taught steps, before their squashing."""
        size = windows[self.own[0]].shape[2]
        count = max(1, min(_WINDOWS, _TAUGHT_STEPS // size))
        most = max(len(windows[s]) for s in self.own)
        outputs: dict[int, list[NDArray]] = {s: [] for s in self.own}
        for first in range(0, most, count):
            block = np.zeros((_TEAM, count, ROWS, size), np.int32)
            for rows, s in zip(block, self.team):
                own = windows[s][first : first + count]
                rows[: len(own)] = own
            learn = self.compiled.learn[online]
            *self.carried, record = learn(*self.carried, *self.tables, block, min(count, most - first), rates, groups)
            if online:
                for s, rows, z in zip(self.own, block, np.asarray(record)):
                    outputs[s].append(z[rows[:, TAUGHT] > 0])
        return outputs

    def write(self, weights: Weights, reset: bool) -> None:
        parameters, moments, state = self.carried
        arrays = dict(parameters)
        if not reset:
            arrays["context"] = state
        if self.compiled.adam:
            for group, own in moments.items():
                arrays |= {f"{name}/{m}": array for m in ("mu", "nu") for name, array in getattr(own, m).items()}
                arrays[f"{group}.updates"] = own.count
        for name, array in arrays.items():
            weights[name][self.own] = np.array(array)[: len(self.own)]


def learn(
    learner: Deep, weights: Weights, task: Task, lesson: Lesson, online: bool
) -> Iterator[tuple[Weights, NDArray]]:
    compiled = _compiled(learner, task)
    generators = lesson.random("dropout")
    rates = {group: np.float32(0 if group in lesson.frozen else learner.learning_rate) for group in compiled.groups}
    subjects = range(task.subjects)
    sizes = [0 for _ in subjects]  # of their windows
    for part in lesson:
        in_list = part.order.shape[1] * part.epochs
        if part.start == 0:
            done = 0
            batch = min(learner.batch, in_list)
            needed = [window_size(part.items, s, task.reset, batch, learner.backprop_steps) for s in subjects]
            if np.greater(needed, sizes).any():
                sizes = np.maximum(needed, sizes).tolist()
                teams = [_Team(compiled, weights, task, own, team) for own, team in _teams(sizes)]
        stop = part.stop if part.stop == in_list else part.stop // learner.batch * learner.batch  # an open batch waits
        noted: dict[int, list[NDArray]] = {}
        if stop > done:
            heard = part.items.take(replace(part, start=done, stop=stop).trials())
            steps = learner.backprop_steps
            windows = [windows_of(heard, s, task.reset, learner.batch, steps, sizes[s]) for s in subjects]
            if learner.dropout:
                for own, generator in zip(windows, generators):
                    own[:, SEED, 0] = generator.random(len(own)) * 2**31
            for team in teams:
                noted |= team.learn(windows, rates, task.for_kernels.groups, online)
                team.write(weights, task.reset)
            done = stop
        if online:
            yield weights, _squashed(np.concatenate([z for s in subjects for z in noted[s]]).astype(float), task)
        else:
            yield weights, np.empty((0, task.outputs))


def states(learner: Deep, weights: Weights, task: Task, items: Items, carry: bool) -> NDArray:
    compiled = _compiled(learner, task)
    length = items.tokens.shape[1]
    steps = np.zeros((task.subjects, 2, -(-length // _STEPS) * _STEPS), np.int32)
    steps[:, TOKEN, :length] = items.tokens
    steps[:, FLAG] = GO_ON
    np.put_along_axis(steps[:, FLAG], items.starts[:, :1] if carry else items.starts[:, :-1], RESTART, axis=1)
    hidden = np.empty((task.subjects, steps.shape[2], learner.units), np.float32)
    for own, team in _teams([0] * task.subjects):
        arrays = (
            {name: weights[name][team] for name in compiled.names},
            weights["context"][team],
            _tables(task, team)[0],
        )
        parameters, restart, table = jax.device_put(arrays)
        state = restart
        for first in range(0, steps.shape[2], _STEPS):
            state, piece = compiled.run(parameters, state, restart, table, steps[team, :, first : first + _STEPS])
            hidden[own, first : first + _STEPS] = np.asarray(piece)[: len(own)]
    return hidden[:, :length]


def outputs(weights: Weights, task: Task, subject: int, hidden: NDArray) -> NDArray:
    """In float64, so that a row's float32 result does not depend on the rows beside it."""
    z = hidden.astype(float) @ weights["output.weight"][subject].T + weights["output.bias"][subject]
    return _squashed(z, task)


def _squashed(z: NDArray, task: Task) -> NDArray:
    if task.output == "softmax":
        return np.hstack([softmax(z[:, group > 0], axis=1) for group in task.for_kernels.groups])
    z = z[:, : task.outputs]
    return z if task.output == "linear" else np.tanh(z) if task.output == "tanh" else expit(z)
