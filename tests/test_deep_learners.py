"""The deep learners against their float64 reference."""

import jax
import numpy as np
import pytest
from deep_reference import NETWORKS, Descent
from reference import Case, enable_x64, loss

import aglab

KINDS = [{"kind": "lstm"}, {"kind": "gru"}, {"kind": "transformer", "layers": 2, "span": 3}]
STIMULI = {
    "heard": {"items": ["le di we", "di le", "we we le di"]},
    "asked": {"items": ["di we le le", "le di", "we le"]},
}


class Deep(Case):
    def __init__(self, learner, train, test=None, **keys):
        phases = [{"name": "train", "train": "heard", **train}, {"name": "test", "test": "asked", **(test or {})}]
        super().__init__(aglab.Experiment(subjects=2, learner=learner, stimuli=STIMULI, phases=phases, **keys))

    def weights(self, s):
        """Without the optimizer's state, and without the padding of inputs and outputs."""
        arrays = self.simulation.state.weights.items()
        w = {name: array[s].astype(float) for name, array in arrays if "." in name and "/" not in name}
        w = {name: array for name, array in w.items() if not name.endswith(".updates")}
        first = next(name for name in w if name.startswith("input") and w[name].ndim == 2)
        outputs = {name: w[name][: self.task.outputs] for name in ("output.weight", "output.bias")}
        return w | outputs | {first: w[first][:, : self.task.inputs]}

    def losses(self, w, x, targets):
        hidden = NETWORKS[type(self.learner).__name__](w, x[:-1], self.learner)
        z = hidden @ w["output.weight"].T + w["output.bias"]
        return jax.vmap(lambda z, target: loss(z, target, self.task.output, self.groups))(z, targets[1:])

    def run(self):
        for phase in self.simulation.procedure.phases:
            self.simulation.run(phase)
        return self.simulation.table("trials").filter(subject=2)["error"].to_list()


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind["kind"])
@pytest.mark.parametrize(
    ("settings", "encoding"), [({"batch": 2}, "localist"), ({"optimizer": "sgd", "learning_rate": 0.05}, "random")]
)
def test_learning_and_scoring(kind, settings, encoding):
    case = Deep(kind | settings | {"units": 6}, {"epochs": 4}, encoding=encoding)
    w, trials, descent = case.weights(1), list(case.trials(1)), Descent(case.learner)
    before = case.weights(1)
    with enable_x64(True):
        gradient = jax.jit(jax.grad(lambda w, x, targets: case.losses(w, x, targets).sum()))
        for first in range(0, len(trials), case.learner.batch):
            slopes = [gradient(w, x, targets) for x, targets, _ in trials[first : first + case.learner.batch]]
            descent.step(w, {name: sum(np.asarray(each[name]) for each in slopes) for name in w})
        scored = jax.jit(case.losses)
        expected = [float(scored(w, x, targets).mean()) for x, targets, _ in case.tested(1, "asked")]
    assert case.run() == pytest.approx(expected, rel=1e-3)
    for name, found in case.weights(1).items():
        np.testing.assert_allclose(found, w[name], atol=5e-4, err_msg=name)
        assert np.abs(found - before[name]).max() > 2e-3, name


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind["kind"])
def test_a_carried_state_holds_all_that_was_heard(kind):
    case = Deep(kind | {"units": 6}, {"learning_rate": 0.0}, {"independent": True}, reset=False)
    heard = [np.vstack(part) for part in list(zip(*case.trials(1)))[:2]]
    with enable_x64(True):
        expected = []
        for x, targets, _ in case.tested(1, "asked"):
            losses = case.losses(case.weights(1), np.vstack([heard[0], x]), np.vstack([heard[1], targets]))
            expected.append(float(losses[len(heard[0]) :].mean()))
    assert case.run() == pytest.approx(expected, rel=1e-4)
