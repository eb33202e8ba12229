import polars as pl
import pytest
from helpers import small

import aglab
from aglab.catalogue import catalogue
from aglab.templates import examples


def test_voicing_confounds_marcus_experiment_1_and_not_2(tmp_path):
    table = aglab.audit(catalogue()["marcus1999"], tmp_path).table
    voicing = table.filter(cue="feature order (consonant: voiced)", flagged=True)
    assert voicing["condition"].to_list() == ["1 ABA", "1 ABB"]
    assert not table.filter(pl.col("cue").str.contains("frequency|chunk|length|transition"))["flagged"].any()


def test_cues_by_hand(tmp_path):
    changes = {
        "stimuli.good.items": ["a b c", "a b d"],
        "stimuli.bad.items": ["b c a a"],
        "stimuli.old": {"items": ["a b c"]},
        "phases.train.epochs": 1,
    }
    outcome = aglab.audit(small(**changes, **{"phases.test.test": ["old", "bad"]}), tmp_path)
    expected = {
        "length": (3, 4), "token frequency": (5 / 3, 7 / 4), "bigram frequency": (3 / 2, 1 / 3),
        "trigram frequency": (1, 0),
        "chunk strength": (4 / 3, 1 / 5), "edge chunk strength": (5 / 4, 0), "chunk novelty": (0, 4 / 5),
        "mean transition probability": (3 / 4, 1 / 6), "least transition probability": (1 / 2, 0),
        "edit distance to training": (0, 3), "repetition pattern": (1, 0),
    }  # fmt: skip
    assert {
        cue: pytest.approx((a, b)) for cue, a, b in outcome.table.select("cue", "first_mean", "second_mean").rows()
    } == expected
    assert outcome.details["items"].select("item", "problem").rows() == [("a b c", "occurs in training")]


def test_labels_that_contradict_the_grammar(tmp_path):
    lists = {"studied": ["TXS", "TXX"], "legal": ["PVV", "PVS"], "illegal": ["TSXS", "TTT"]}
    changes = {f"stimuli.{name}": {"items": items, "split": "letters"} for name, items in lists.items()}
    assert aglab.audit(examples()["reber"], tmp_path / "a").details["items"].is_empty()
    found = aglab.audit(examples()["reber"], tmp_path / "b", set=changes).details["items"]
    assert found.select("set", "item").rows() == [("studied", "T X X"), ("legal", "P V S"), ("illegal", "T S X S")]


@pytest.mark.parametrize(
    ("contrast", "accuracy"), [({"measure": "choice"}, 1), ({"measure": "choice", "pairs": "all"}, 0.68), ({}, 0.68)]
)
def test_the_audit_uses_the_pairs_of_the_test(tmp_path, contrast, accuracy):
    lists = {"good": range(2, 7), "bad": range(3, 8)}
    changes = {f"stimuli.{name}.items": [" ".join("a" * n) for n in lengths] for name, lengths in lists.items()}
    table = aglab.audit(small(**changes, contrasts=[{"sets": ["good", "bad"], **contrast}]), tmp_path).table
    assert table.filter(cue="length").select("accuracy", "flagged").row(0) == (pytest.approx(accuracy), accuracy == 1)


@pytest.mark.parametrize("shuffle", ["once", "epoch", "never"])
def test_the_audit_counts_every_epoch(tmp_path, shuffle):
    phases = [{"name": "a", "train": "one", "repeats": 3}, {"name": "b", "train": "two", "epochs": 100}]
    phases = [phases[0], phases[1] | {"shuffle": shuffle}, {"name": "test", "test": ["one", "two"]}]
    experiment = {"stimuli": {"one": {"items": ["a b"]}, "two": {"items": ["b a"]}}, "phases": phases}
    table = aglab.audit(experiment, tmp_path).table
    assert table.filter(cue="bigram frequency").select("first_mean", "second_mean").row(0) == (3, 100)


def test_a_stream_is_compared_window_by_window(tmp_path):
    outcome = aglab.audit(examples()["saffran"], tmp_path)
    assert outcome.table.filter(cue="least transition probability").select("first_mean", "flagged").row(0) == (1, True)
    assert outcome.table.filter(cue="edit distance to training")["second_mean"].item() == 0
