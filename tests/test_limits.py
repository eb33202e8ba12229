"""Large jobs within the limits run, or are refused beforehand with the true cause. benchmarks/limits.py times them."""

import numpy as np
import pytest
from helpers import items, small, with_learner

import aglab
from aglab.learners.reservoirs import reservoir, spectrum

CLASS = {"X": [f"x{n}" for n in range(20)]}


def test_an_ambiguous_grammar_is_listed():
    assert len(items({"grammar": "g", "length": [2, 60]}, grammars={"g": {"rules": ["S -> S S | a"]}})) == 59


def test_distinct_draws_that_chance_would_never_give():
    drawn = items({"pattern": "X{20}", "distinct": True, "sample": 5}, classes=CLASS)
    assert [sorted(item.split()) for item in set(drawn)] == [sorted(CLASS["X"])] * 5


def test_a_stream_that_is_half_one_word():
    (stream,) = items({"stream": [f"w{n} x" for n in range(2000)], "times": [1999] + [1] * 1999})
    assert stream.count("w0 x") == 1999
    assert "w0 x w0 x" not in stream


@pytest.mark.parametrize(
    ("source", "rule", "message"),
    [
        ({"grammar": "g", "length": [2, 1000], "sample": 50}, "S -> S S [0.9] | a [0.1]", "grows past its 'length'"),
        ({"foils": "long", "grammar": "g"}, "S -> S S | a | b", "found no illegal string"),
        ({"grammar": "g", "length": [2, 40]}, "S -> a S | b S | a", "too many strings"),
        ({"pattern": "X{21}", "distinct": True, "sample": 1}, "S -> a", "more distinct tokens than its class has"),
    ],
)
def test_hopeless_searches_end_with_their_cause(source, rule, message):
    with pytest.raises(aglab.InputError, match=message):
        items(source, grammars={"g": {"rules": [rule]}}, classes=CLASS, stimuli={"long": {"items": ["a b " * 150]}})


@pytest.mark.parametrize("verb", [aglab.run, aglab.train])
@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"stimuli.bad": {"items": ["b x a"], "exclude": "good"}}, "bad: the set is empty"),
        ({"stimuli.good.items": ["a x b"] * 9 + ["d"], "start_marker": False}, "'d' of set 'good' has under two"),
        ({"stimuli.good.items": ["a x b"] * 9 + ["d a"], "phases.test.score": [3]}, "no position to score"),
    ],
)
def test_what_suits_only_the_first_subject_is_refused_beforehand(verb, changes, message):
    sampled = {"stimuli.good": {"items": ["a x b", "b x a", "d x c"], "sample": 1}, "subjects": 60}
    with pytest.raises(aglab.InputError, match=rf"subject \d+: .*{message}"):
        verb(small(**sampled | changes))


@pytest.mark.parametrize("verb", [aglab.run, aglab.train])
@pytest.mark.parametrize(
    ("learner", "epochs"), [({"kind": "lstm", "units": 5000}, 1), ({"kind": "gru", "batch": 10**6}, 10**6)]
)
def test_a_network_that_would_exhaust_memory_is_refused(verb, learner, epochs):
    with pytest.raises(aglab.InputError, match="MB of memory would be needed for one network; the limit is 2,000"):
        verb(with_learner(small(**{"phases.train.epochs": epochs}), learner))


def test_a_batch_longer_than_its_list_is_that_list():
    experiment = small(**{"phases.train.epochs": 2})
    huge, whole = (aglab.run(with_learner(experiment, {"kind": "gru", "batch": n})).trials for n in (10**6, 4))
    assert huge.equals(whole)


@pytest.mark.parametrize("reset", [True, False])
@pytest.mark.parametrize("readout", ["gradient", "ridge"])
def test_a_long_stream_is_learned_the_same_in_stretches(monkeypatch, readout, reset):
    stimuli = {"stream": {"stream": ["a x b", "c x d", "d a"], "times": 20}}
    train = {"train": ["stream", "good"], "epochs": 2, "checkpoints": 1}
    experiment = small(reset=reset, stimuli=stimuli, **{"phases.train": train})
    experiment = with_learner(experiment, {"kind": "esn", "units": 16, "readout": readout})
    whole = aglab.run(experiment)
    monkeypatch.setattr(reservoir, "_HELD", 16 * 32)  # 160 tokens are five stretches exactly
    in_stretches = aglab.run(experiment)
    for table in ("trials", "curves"):
        np.testing.assert_allclose(getattr(in_stretches, table)["error"], getattr(whole, table)["error"], rtol=1e-4)


@pytest.mark.parametrize("density", [1, 0.02])
def test_the_radius_of_a_large_reservoir(monkeypatch, density):
    monkeypatch.setattr(spectrum, "SQUARED_UP_TO", 100)
    random = np.random.default_rng(0)
    matrix = (random.uniform(-1, 1, (400, 400)) * (random.random((400, 400)) < density)).astype(np.float32)
    assert np.abs(np.linalg.eigvals(spectrum.rescaled(matrix, 0.9))).max() == pytest.approx(0.9, rel=2e-3)
