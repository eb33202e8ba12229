"""The compiled learners against the float64 reference."""

import jax
import jax.numpy as jnp
import numpy as np
import polars as pl
import pytest
from helpers import marcus, with_learner
from hypothesis import given
from hypothesis import strategies as st
from reference import Case, enable_x64, loss
from scipy import stats

import aglab
from aglab.learners.reservoirs.spectrum import rescaled, spectral_radius
from aglab.simulation.schedules import schedule

RAGGED = {
    "encoding": "localist",
    "classes.B": list("pqrstuvw"),
    "stimuli.heard": {"pattern": "A B{0,4} A", "sample": 9},
}
STREAM = {"stimuli.heard": {"stream": ["le di", "wi je li", "de we"], "times": 6}, "phases.train.repeats": 1}
CATEGORIES = {"encoding": {"kind": "localist", "categories": ["A", "B"]}, "classes.C": ["ba"], "classes.D": ["po"]}
EVERYTHING = ("input", "recurrent", "output", "b", "c")


@pytest.fixture(autouse=True)
def double_precision():
    with enable_x64(True):
        yield


def assert_matches(experiment, window, plastic):
    carried = {} if experiment.table.get("reset", True) else {"phases.test.independent": True}
    case = Case(experiment.changed({"subjects": 2, "phases.test.score": "all", **carried}))
    before, (expected, state) = case.weights(1), case.train(1, window, plastic)
    for phase in case.simulation.procedure.phases:
        case.simulation.run(phase)
    for name, found in case.weights(1).items():
        np.testing.assert_allclose(found, expected[name], atol=2e-4, err_msg=name)
    assert np.abs(expected[plastic[0]] - before[plastic[0]]).max() > 2e-3
    case.groups = case.groups[:1]
    for error, (x, targets, _) in zip(
        case.simulation.table("trials").filter(subject=2)["error"], case.tested(1, "same")
    ):
        losses, _ = case.losses(expected, state, x, targets)
        assert error == pytest.approx(float(losses.mean()), rel=2e-3)


@pytest.mark.parametrize(
    ("settings", "changes"),
    [
        ({"units": 1}, {}),
        ({"units": 7, "activation": "tanh"}, RAGGED),
        ({"units": 25, "momentum": 0.9, "learning_rate": 0.01}, RAGGED | {"end_marker": True}),
        ({"units": 37, "backprop_steps": 2}, RAGGED | {"reset": False}),
        ({"units": 84, "backprop_steps": 1, "weight_range": 0.1}, {}),
        ({"units": 70, "weight_range": 0.1}, RAGGED | {"reset": False}),
        ({"units": 233, "backprop_steps": 1, "weight_range": 0.2, "learning_rate": 0.004}, {"reset": False}),
        ({"units": 16, "output": "logistic"}, {"phases.train.learn": "last"}),
        ({"units": 20, "output": "linear", "learning_rate": 0.005}, STREAM),
        ({"units": 9}, CATEGORIES),
        ({"units": 9}, {"encoding": "localist", "stimuli.heard": {"pattern": "A B{34} A", "sample": 2}}),
        ({"units": 9}, {"start_marker": False, "encoding": "localist", "vocabulary": "named"}),
        ({"units": 9, "backprop_steps": 1, "momentum": 0.5}, {"encoding": "random", "phases.train.learn": [2]}),
    ],
)
def test_srn(settings, changes):
    experiment = with_learner(marcus(**{"phases.train.epochs": 2} | changes), {"kind": "srn"} | settings)
    assert_matches(experiment, 8 if changes is STREAM else settings.get("backprop_steps"), EVERYTHING)


@pytest.mark.parametrize(("frozen", "plastic"), [(["recurrent", "output"], ("input",)), (["input"], EVERYTHING[1:])])
def test_frozen_weights(frozen, plastic):
    experiment = marcus(**{"phases.train.epochs": 2, "phases.train.freeze": frozen})
    assert_matches(with_learner(experiment, {"kind": "srn", "units": 12}), None, plastic)


@pytest.mark.parametrize(
    ("settings", "changes"),
    [
        ({"kind": "esn", "units": 7}, {}),  # more states than twice the units: the primal form
        ({"kind": "esn", "units": 37, "leak_rate": 0.6, "density": 0.3}, RAGGED),
        (
            {"kind": "esn", "units": 50, "input_scaling": 0.3, "output": "linear"},
            {"reset": False, "phases.train.epochs": 8},
        ),
        ({"kind": "esn", "units": 45}, {"stimuli.heard": {"items": ["le di wi je", "le wi", "de we li ji di"]}}),
        ({"kind": "esn", "units": 21, "output": "logistic"}, STREAM),
        ({"kind": "delay-line", "units": 200}, {"phases.train.novelty": {"iterations": 3}}),
        (
            {"kind": "delay-line", "units": 41, "noise": 0.1},
            {"phases.train.shuffle": "epoch", "phases.train.learn": "last"},
        ),
    ],
)
def test_reservoirs(settings, changes):
    assert_matches(with_learner(marcus(**{"phases.train.epochs": 3} | changes), settings), 1, ("output",))


@pytest.mark.parametrize("reset", [True, False])
def test_ridge(reset):
    changes = {"reset": reset, "phases.train.novelty": {"iterations": 2}, "phases.train.epochs": 4}
    case = Case(with_learner(marcus(**changes), {"kind": "esn", "units": 19, "readout": "ridge", "ridge": 2.0}))
    w, h, states, targets = case.weights(0), np.zeros(19), [], []
    for x, wanted, _ in case.trials(0):
        h = h * (not reset)
        for t in range(4):
            h = np.tanh(x[t] @ w["input"] + h @ w["recurrent"])
            states += [h] * (t < 3)
        targets += list(wanted[1:])
    expected = np.linalg.lstsq(np.vstack([states, 2**0.5 * np.eye(19)]), np.vstack([targets, np.zeros((19, 12))]))[0]
    case.simulation.run(case.phase)
    np.testing.assert_allclose(case.weights(0)["output"], expected, atol=1e-4)


@pytest.mark.parametrize("penalty", [1e-13, 1e-30])
def test_a_tiny_ridge_gives_the_least_squares_fit(penalty):
    learner = {"kind": "esn", "readout": "ridge", "ridge": penalty}
    stimuli = {"s": {"items": ["a b c", "b c a", "a c c"]}}
    stimuli["new"] = {"items": ["c b a", "b a c"]}
    phases = [{"name": "train", "train": "s", "epochs": 50}, {"name": "test", "test": ["s", "new"]}]
    experiment = {"learner": learner, "start_marker": False, "stimuli": stimuli, "phases": phases}
    trials, mild = (aglab.run(experiment, set={"learner.ridge": each}).trials for each in (penalty, 1e-4))
    assert trials["error"].to_list() == pytest.approx(mild["error"].to_list(), abs=1e-3)
    # Only the token after a first "a" is uncertain. The best guess there is half b and half c, which costs 1/4.
    assert trials.filter(set="s")["error"].to_list() == pytest.approx([1 / 8, 0, 1 / 8] * 16, abs=1e-4)


@pytest.mark.parametrize("pattern", ["A B A", "A B B"])
def test_cohort_statistics_at_the_papers_rate(pattern):
    """Rounding changes single networks at this rate, so the cohorts are compared."""
    changes = {
        "subjects": 160,
        "vocabulary": "named",
        "start_marker": False,
        "learner.units": 60,
        "phases.train.novelty": {"iterations": 30},
        "phases.train.epochs": 20,
    }
    changes |= {"stimuli.heard.pattern": pattern, "stimuli.same.pattern": pattern.replace("A", "C").replace("B", "D")}
    case = Case(marcus(**changes, **{"phases.test.candidates": "all", "classes.C.novel": 8, "classes.D.novel": 8}))
    codes, materials, w = (
        case.task.codes[0].astype(float),
        case.simulation.materials,
        [case.weights(s) for s in range(160)],
    )
    slope = jax.grad(lambda out, h, target: loss(h @ out, target, "tanh", None))

    def states(w, x):
        first = jnp.tanh(x[:, 0] @ w["input"])
        return jnp.stack([first, jnp.tanh(x[:, 1] @ w["input"] + first @ w["recurrent"])], 1)

    @jax.jit
    def fit(w, x):
        pairs = jnp.tile(states(w, x).reshape(-1, 60), (20, 1)), jnp.tile(x[:, 1:].reshape(-1, 12), (20, 1))
        return jax.lax.scan(lambda out, pair: (out - 0.4 * slope(out, *pair), None), w["output"], pairs)[0]

    for items, _, order, _ in schedule(materials, case.phase):
        for own, tokens in zip(w, items.take(order).tokens):
            own["output"] = fit(own, codes[tokens.reshape(-1, 3)])
    expected = []
    for own, tokens in zip(w, materials.spoken(materials.symbols(["same"], "last")).tokens.reshape(160, -1, 3)):
        distances = ((np.tanh(states(own, codes[tokens])[:, 1] @ own["output"])[:, None] - codes) ** 2).sum(2) / 2
        expected.append([distances[range(64), tokens[:, 2]].mean(), (distances.argmin(1) == tokens[:, 2]).mean()])
    for phase in case.simulation.procedure.phases:
        case.simulation.run(phase)
    trials = case.simulation.table("trials").filter(set="same")
    differences = (
        trials.group_by("subject", maintain_order=True)
        .agg(pl.col("error", "correct").mean())
        .drop("subject")
        .to_numpy()
        - expected
    )
    # Each processor and version of a library rounds into a new sample, so this must very rarely fail by chance.
    assert (np.abs(differences.mean(0)) < 4 * stats.sem(differences) + 1e-3).all()
    assert (stats.sem(differences) < [0.09, 0.02]).all()  # or the comparison could not fail


def test_ngram_by_hand():
    stimuli = {"heard": {"items": ["a b", "a b", "a c"]}, "asked": {"items": ["a b", "b a"]}}
    phases = [{"name": "train", "train": "heard"}, {"name": "test", "test": "asked"}]
    found = aglab.run({"subjects": 1, "learner": {"kind": "ngram"}, "stimuli": stimuli, "phases": phases}).trials
    units = 4 + 6  # the start marker, three tokens, and those that stand in for unheard ones
    unigram_a, unigram_b = (3 + 1 / units) / 7, (2 + 1 / units) / 7
    heard, unheard = [(3 + unigram_a) / 4, (2 + unigram_b) / 4], [unigram_b / 4, unigram_a]
    assert found["activation"].to_list() == pytest.approx([np.mean(heard), np.mean(unheard)])


def test_parser_by_hand():
    """With these items every percept is `a b` or its single tokens, so the chunk's weight can be followed."""
    experiment = {
        "subjects": 1,
        "start_marker": False,
        "vocabulary": "named",
        "learner": {"kind": "parser", "span": 24, "decay": 0.1},
        "stimuli": {"s": {"items": ["a b"]}},
    }
    phases = [{"name": "train", "train": "s", "epochs": 3}, {"name": "test", "test": "s"}]
    weight = 1 + 2 * (0.5 - 0.1)
    assert aglab.run(experiment | {"phases": phases}).trials["activation"][0] == pytest.approx(
        (1 + weight) / (2 + weight)
    )


@pytest.mark.parametrize("kind", ["esn", "srn"])
def test_dropout_withholds_the_stated_share(kind):
    learner = {"kind": kind, "units": 1000, "dropout": 0.3, "weight_range": 0.01}
    experiment = {"subjects": 2, "start_marker": False, "learner": learner, "stimuli": {"s": {"items": ["a b"]}}}
    cohort = aglab.train(
        experiment | {"phases": [{"name": "a", "test": "s"}, {"name": "b", "train": "s"}]}, through="a"
    )
    unchanged = (cohort.weights["output"] == cohort.run().weights["output"]).all(axis=2)
    assert unchanged.mean() == pytest.approx(0.3, abs=0.035)
    assert (unchanged[0] != unchanged[1]).any()


@given(st.integers(1, 80), st.sampled_from([0.02, 0.1, 1.0]), st.integers(0, 1000))
def test_spectral_radius(units, density, seed):
    random = np.random.default_rng(seed)
    matrix = (random.uniform(-1, 1, (units, units)) * (random.random((units, units)) < density)).astype(np.float32)
    assert spectral_radius(matrix) == pytest.approx(
        np.abs(np.linalg.eigvals(matrix.astype(float))).max(), rel=3e-4, abs=1e-6
    )
    assert np.abs(rescaled(matrix, 0.9)).max() <= 9.001


def test_reservoirs_have_their_radius_and_never_huge_weights():
    def recurrent(**learner):
        return aglab.train(with_learner(marcus(subjects=100, **{"phases.train.epochs": 1}), learner)).weights[
            "recurrent"
        ]

    np.testing.assert_allclose(np.abs(np.linalg.eigvals(recurrent(kind="esn", units=30))).max(axis=1), 0.9, rtol=3e-4)
    assert np.abs(recurrent(kind="esn", units=10, density=0.1)).max() <= 9.001
    pure = recurrent(kind="delay-line", units=30, noise=0.0, rescale=True)
    np.testing.assert_allclose(pure[0], 0.9 * np.eye(30, k=13))
