"""An item's score depends on training and on that item, and on nothing else."""

import numpy as np
import polars as pl
import pytest
from helpers import small, with_learner
from hypothesis import given
from hypothesis import strategies as st

import aglab


def experiment(train, test, learner="srn", epochs=50, **keys):
    """Train on one list of items, and test each of some named lists."""
    stimuli = {name: {"items": items} for name, items in ({"train": train} | test).items()}
    phases = [{"name": "train", "train": "train", "epochs": epochs}, {"name": "test", "test": list(test)}]
    return aglab.Experiment(subjects=4, learner={"kind": learner}, stimuli=stimuli, phases=phases).changed(keys)


def errors(*arguments, **keys):
    return dict(aglab.run(experiment(*arguments, **keys)).summary().select("set", "error").rows())


@pytest.mark.parametrize(
    ("learner", "encoding"),
    [("srn", "localist"), ("ngram", "localist"), ("esn", "localist"), ("esn", "random"), ("esn", "plunkett-marchman")],
)
def test_the_first_token_counts(learner, encoding):
    train, test = ["le kaw we", "le we kaw we"], {"legal": ["le we"], "illegal": ["kaw we"]}
    found = errors(train, test, learner, encoding=encoding)
    assert found["legal"] < found["illegal"]
    found = errors(train, test, learner, encoding=encoding, start_marker=False)
    assert found["legal"] > found["illegal"]


@pytest.mark.parametrize("learner", ["srn", "esn", "ngram"])
def test_how_a_stream_opens_favours_no_item(learner):
    """One stream, entered at a word or in the middle of one."""
    ring = " ".join(np.random.default_rng(0).choice(["a b c", "d e f", "g h i"], 200)).split()
    found = [
        errors(
            [" ".join(ring[n:] + ring[:n])], {"first": [" ".join(ring[:3])]}, learner, 10, **{"phases.test.score": [1]}
        )
        for n in (0, 1)
    ]
    assert found[0]["first"] == pytest.approx(found[1]["first"], rel=0.05)


BESIDE = {
    "foils with new tokens": {"stimuli.other.items": ["bi ko ga", "do ko bi", "mi mo mu"]},
    "an unused class": {"classes.unused": ["pa", "zu"]},
    "unused novel tokens": {"classes.unused": {"novel": 3}},
    "a monitored set": {"stimuli.watched": {"items": ["le za"]}, "phases.train.monitor": "watched"},
}


@pytest.mark.parametrize(
    ("learner", "encoding"),
    [(kind, "localist") for kind in ("srn", "esn", "delay-line", "ngram", "parser", "gru")]
    + [("srn", encoding) for encoding in ("random", "plunkett-marchman", "ipa")],
)
def test_what_is_tested_beside_an_item_does_not_move_its_score(learner, encoding):
    test = {"legal": ["le di we", "di ta le"], "other": ["we di le"]}
    results = aglab.run(
        experiment(["le di we", "di le we"], test, learner, 3, encoding=encoding, conditions={"alone": {}} | BESIDE)
    )
    alone, *others = results.trials.filter(set="legal").partition_by("condition", include_key=False)
    assert [other.equals(alone) for other in others] == [True] * len(BESIDE)


def test_naming_a_syllable_changes_only_the_subjects_who_would_have_heard_it():
    keys = {"classes.N": {"novel": 4}, "stimuli.train": {"pattern": "N 'di' N"}, "subjects": 16}
    keys |= {"encoding": "plunkett-marchman", "conditions.alone": {}}
    keys |= {"conditions.beside.classes": {"unused": ["zu"], "later": {"novel": 3}}}
    trials = aglab.run(experiment([], {"asked": ["le di le"]}, epochs=3, **keys)).trials
    assert (trials.filter(condition="alone")["error"] == trials.filter(condition="beside")["error"]).sum() >= 14


@given(st.lists(st.lists(st.sampled_from("abcpqrst"), min_size=2, max_size=5).map(" ".join), min_size=2, max_size=4))
def test_an_item_scores_the_same_in_any_company(items):
    def first(items):
        trials = aglab.train(experiment(["a b c"], {"asked": items}, epochs=2)).table()
        return trials.filter(trial=1).select("error", "correct", "predicted")

    assert first(items).equals(first(items[:1]))


def test_tokens_that_are_tested_but_never_trained_are_named():
    slip = small(**{"stimuli.bad.items": ["a x dd", "c x b"]})
    assert "never trained: dd." in aglab.run(slip).notices()[0]
    assert not aglab.run(slip, set={"vocabulary": ["dd"]}).notices()
    assert not aglab.run(small()).notices()


@pytest.mark.parametrize("kind", ["srn", "gru"])
def test_there_is_no_jump_between_neighbouring_lengths(kind):
    def trained(fillers, **learner):
        items = [f"{first} {'x ' * fillers}{last}" for first, last in ("ab", "cd")]
        keys = {"phases.train.learn": "last", **{f"learner.{key}": value for key, value in learner.items()}}
        return aglab.train(experiment(items, {"asked": items}, kind, 5, start_marker=False, **keys)).weights

    for fillers in (31, 32, 300):  # the gradient reaches back to the first token, as it does in one whole window
        found, whole = trained(fillers), trained(fillers, backprop_steps=1000)
        assert all(np.allclose(found[name], whole[name], atol=1e-6) for name in whole)


def test_a_stream_is_learned_in_one_pass():
    stimuli = {"words": {"items": ["a b c", "d e f", "g h i"]}, "stream": {"stream": "words", "times": 300}}
    phases = [{"name": "train", "train": "stream"}, {"name": "test", "test": "words", "score": "last"}]
    assert aglab.run({"stimuli": stimuli, "phases": phases}).trials["activation"].mean() > 0.8


@pytest.mark.parametrize("reset", [True, False])
@pytest.mark.parametrize("learner", [{"kind": "srn", "momentum": 0.9}, {"kind": "gru"}, {"kind": "esn"}])
def test_a_phase_at_rate_zero_changes_nothing_but_a_carried_state(learner, reset):
    cohort = aglab.train(with_learner(small(reset=reset), learner), through="train")
    before = cohort._simulation.state.weights
    after = cohort.add_phase(name="listen", train="bad", trials=50, learning_rate=0.0)._simulation.state.weights
    assert {name for name in before if not np.array_equal(before[name], after[name])} == (
        {"context"} if not reset else set()
    )


@pytest.mark.parametrize("learner", [{"kind": "srn", "momentum": 0.9}, {"kind": "gru"}])
def test_frozen_weights_keep_their_momentum(learner):
    cohort = aglab.train(with_learner(small(), learner), through="train")
    before = cohort._simulation.state.weights
    after = cohort.add_phase(name="more", train="bad", freeze=["input", "recurrent"])._simulation.state.weights
    assert {name.split(".")[0] for name in before if not np.array_equal(before[name], after[name])} == {"output"}


@pytest.mark.parametrize("checkpoints", [100, 10_000])
def test_subjects_who_reach_the_criterion_stay_in_curves_and_contrasts(checkpoints):
    train = {"epochs": "default", "trials": 20_000, "monitor": ["good", "bad"], "checkpoints": checkpoints}
    train |= {"until": {"above": 0.8, "every": 10}, "score": "last"}
    contrasts = [{"sets": ["good", "bad"], "phase": "train", "measure": "activation"}]
    results = aglab.run(small(subjects=8, contrasts=contrasts, **{"phases.train": train, "phases.test.score": "last"}))
    assert results.training["trials"].n_unique() > 1
    assert set(results.summary("curves")["subjects"]) == {8}
    on_stopping = results.trials.filter(set="good").select(pl.col("activation").mean()).item()
    assert results.summary("curves").filter(set="good")["activation"][-1] == pytest.approx(on_stopping)
    assert results.contrasts().select("n_first", "first").row(0) == (8, pytest.approx(on_stopping))
