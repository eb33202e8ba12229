import polars as pl
import pytest
from helpers import small

import aglab
from aglab.templates import catalogue, examples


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


def test_a_stream_is_compared_window_by_window(tmp_path):
    outcome = aglab.audit(examples()["saffran"], tmp_path)
    assert outcome.table.filter(cue="least transition probability").select("first_mean", "flagged").row(0) == (1, True)
    assert outcome.table.filter(cue="edit distance to training")["second_mean"].item() == 0
