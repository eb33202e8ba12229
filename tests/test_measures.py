import numpy as np
import polars as pl
import pytest
from helpers import marcus, small, with_learner

import aglab


def test_columns():
    results = aglab.run(
        marcus(
            **{
                "sweep.learner.units": [24, 36],
                "phases.train.monitor": "same",
                "phases.train.novelty": {"iterations": 3},
            }
        )
    )
    assert {
        "condition",
        "learner.units",
        "subject",
        "phase",
        "set",
        "item",
        "error",
        "predicted",
        "correct",
        "diverged",
    } <= set(results.trials.columns)
    assert len(results.trials) == 2 * 3 * 18
    assert results.curves["step"].unique().sort().to_list() == [1, 2, 3]
    right = pl.col("predicted") == pl.col("item").str.split(" ").list.last()
    assert results.trials.select((right == (pl.col("correct") == 1)).all()).item()
    assert results.scan().collect().sort(pl.all()).equals(results.trials.sort(pl.all()))


def test_activation_share_and_class_total():
    changes = {"classes": {"Last": ["b", "d"]}, "phases.test.score": "last"}
    trials = aglab.run(small(**changes)).trials.filter(subject=1)
    right, wrong = (trials.filter(item=item).row(0, named=True) for item in ("a x b", "a x d"))
    assert right["error"] == pytest.approx(-np.log(right["activation"]))
    assert right["class_activation"] == pytest.approx(right["activation"] + wrong["activation"])
    assert right["share"] + wrong["share"] == pytest.approx(1)


@pytest.mark.parametrize("reset", [True, False])
def test_positions_add_up_to_trials(reset):
    changes = {
        "reset": reset,
        "phases.train.epochs": 300,
        "start_marker": True,
        "end_marker": True,
        "stimuli.bad.items": ["a x", "c x b a"],
    }
    results = aglab.run(small(**changes, **{"phases.test.by_position": True}))
    longest = results.positions.filter(subject=2, set="bad", trial=2)
    assert longest.select("position", "token").rows() == [(1, "c"), (2, "x"), (3, "b"), (4, "a"), (5, "<end>")]
    assert longest["error"].mean() == pytest.approx(results.trials.filter(subject=2, item="c x b a")["error"].item())
    assert results.positions.filter(set="good", position=2)["activation"].min() > 0.4  # always x
    last = aglab.run(small(**changes, **{"phases.test.score": "last"})).trials
    assert last.filter(subject=2, item="c x b a")["error"].item() == pytest.approx(longest["error"][3])


def test_ties_are_never_correct():
    features = {"a": [1, 0, 0], "x": [0, 1, 0], "b": [0, 0, 1], "d": [0, 0, 1], "c": [1, 1, 0]}
    results = aglab.run(
        small(encoding={"features": features}, **{"phases.train.epochs": 500, "phases.test.score": "last"})
    )
    assert set(results.trials.select("predicted", "correct").rows()) == {("(tie)", 0.0)}
    assert "b = d" in results.notices()[0]
    untrained = with_learner(small(**{"phases.train": "default"}), {"kind": "ngram"})
    assert aglab.run(untrained).trials["correct"].max() == 0


def test_mixtures_follow_their_weights():
    train = {"train": {"good": 3, "bad": 1}, "trials": 20000, "epochs": "default"}
    experiment = small(**{"phases.train": train, "stimuli.bad": {"items": ["a b", "c d", "b a"], "weights": [2, 2, 0]}})
    shares = dict(aglab.list_stimuli(experiment, phase="train")["item"].value_counts(normalize=True).rows())
    assert shares == pytest.approx({"a x b": 0.375, "c x d": 0.375, "a b": 0.125, "c d": 0.125}, abs=0.012)


def test_alternating_sets_come_in_blocks():
    train = {
        "train": ["heard", "abb"],
        "trials": 10,
        "epochs": "default",
        "repeats": "default",
        "novelty": {"iterations": 40, "alternate": True},
    }
    heard = aglab.list_stimuli(marcus(**{"stimuli.abb": {"pattern": "A B B"}, "phases.train": train}), phase="train")
    blocks = heard["set"].to_numpy().reshape(40, 10)
    assert (blocks == blocks[:, :1]).all()
    assert 10 < (blocks[:, 0] == "abb").sum() < 30


def test_criterion_stops_each_subject_and_censors_the_rest():
    train = {
        "epochs": "default",
        "trials": 800,
        "until": {"above": 0.8, "every": 10},
        "monitor": "good",
        "checkpoints": 10,
        "score": "last",
    }
    results = aglab.run(
        small(subjects=20, **{"phases.train": train, "phases.test.score": "last", "learner.learning_rate": 0.1})
    )
    training, from_curves = results.training, aglab.trials_to_criterion(results.curves, 0.8)
    assert 0 < training["reached"].sum() < 20
    assert from_curves["trials"].to_list() == training["trials"].to_list()
    assert from_curves["censored"].to_list() == (~training["reached"]).to_list()
    final = results.trials.filter(set="good").group_by("subject", maintain_order=True).agg(pl.col("activation").mean())
    assert (final["activation"] >= 0.8).to_list() == training["reached"].to_list()
    assert final["activation"].max() < 0.83
    assert results.summary("training")["censored"].item() == 20 - training["reached"].sum()


def test_branches_start_from_copies():
    train, test = small().table["phases"]
    detour = [train, {"name": "more", "train": "bad", "epochs": 50}, test | {"start_from": "train"}]
    assert aglab.run(small(phases=detour)).trials.equals(aglab.run(small()).trials)


def test_reinitializing_replaces_only_the_named_weights():
    cohort = aglab.train(small())
    before = cohort.weights
    after = cohort.add_phase(name="again", train="good", learning_rate=0.0, reinitialize=["recurrent"]).weights
    assert [np.array_equal(before[name], after[name]) for name in ("input", "recurrent", "output")] == [
        True,
        False,
        True,
    ]
