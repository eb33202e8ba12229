"""Learners that score items themselves, and the measures that are taken on request."""

import numpy as np
import own_learners
import polars as pl
import pytest
from helpers import ROOT, small, with_learner
from hypothesis import given
from hypothesis import strategies as st

import aglab
from aglab.stimuli.grammar_text import GrammarSettings
from aglab.stimuli.grammars import Grammar
from aglab.templates import examples


def unwatched(learner, **changes):
    return with_learner(small(**changes), learner)


def test_the_exemplar_model_by_hand_and_in_the_benchmark(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(ROOT / "examples")
    results = aglab.run(unwatched({"kind": "exemplar:Exemplar"}))
    good, bad = -np.log(0.001 + (1 + np.exp(-2)) / 2), -np.log(0.001 + np.exp(-1))
    assert results.trials.filter(subject=1)["error"].to_list() == pytest.approx([good, good, bad, bad])
    assert "correct" not in results.summary().columns
    card = aglab.benchmark("exemplar:Exemplar", tmp_path, quick=True, studies=["gomez2002"]).table
    assert card["matches"].to_list() == [True, False, False]


def test_a_learner_sees_spellings_and_items_of_one_token():
    stimuli = {
        "good": {"items": ["ba", "po", "ba"], "split": "spaces"},
        "bad": {"items": ["po", "ko"], "split": "spaces"},
    }
    trials = aglab.run(unwatched(own_learners.Speller, stimuli=stimuli, start_marker=False)).trials.filter(subject=1)
    assert trials["error"].to_list() == [-60, -30, -60, -30, 0]
    aglab.check_learner(own_learners.Speller)


def test_items_of_one_known_token_need_no_setting():
    trials = aglab.run(small(**{"stimuli.bad.items": ["a", "b"], "phases.train.epochs": 300})).trials.filter(set="bad")
    assert (trials.filter(item="a")["error"] < trials.filter(item="b")["error"]).all()


def test_the_task_spells_its_rows():
    class Peering(own_learners.Speller):
        def score(self, weights, task, items, carry):
            for (subject, tokens, _), (_, spelled, _) in zip(items, items.spelled()):
                yield task.spellings[subject, tokens].tolist() == spelled

    changes = {"classes.N": {"novel": 2}, "stimuli.good": {"pattern": "N 'a'"}, "stimuli.bad.items": ["a q"]}
    assert aglab.train(unwatched(Peering, **changes)).table()["error"].to_list() == [1, 1, 0] * 4


def test_negative_errors_discriminate_in_the_right_direction():
    contrasts = [{"sets": ["good", "bad"], "measure": name} for name in ("error", "choice", "discrimination")]
    results = aglab.run(
        unwatched(own_learners.Speller, contrasts=contrasts, **{"stimuli.bad.items": ["a x b", "c x b"]})
    )
    assert results.contrasts()["first"].to_list() == pytest.approx([-30, 0.75, 15 / 45])


def test_a_learner_may_score_tokens():
    class Lengths(own_learners.Speller):
        scores_tokens = True

        def score(self, weights, task, items, carry):
            yield np.vectorize(len)(items.spellings[items.marked])

    changes = {"stimuli.bad.items": ["a bb cccc"], "phases.test.by_position": True, "phases.test.score": [1, 3]}
    cohort = aglab.train(unwatched(Lengths, **changes))
    assert cohort.table().filter(set="bad")["error"].to_list() == [2.5] * 4
    assert cohort.table("positions").filter(set="bad", subject=1).select("position", "error").rows() == [(1, 1), (3, 4)]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"phases.test.score": "last"}, "scores whole items"),
        ({"phases.test.outputs": True}, "no 'outputs'"),
        ({"measures.luce_ratio": True}, "makes none"),
        ({"contrasts": [{"sets": ["good", "bad"], "measure": "correct"}]}, "makes none"),
        ({"conditions": {"a": {}, "b": {"learner.kind": "srn"}}, "contrasts": [{"conditions": ["a", "b"]}]}, "units"),
    ],
)
def test_what_needs_predictions_is_refused(changes, message):
    with pytest.raises(aglab.InputError, match=message):
        aglab.run(unwatched(own_learners.Speller).changed(changes))


@pytest.mark.parametrize(("given", "message"), [([1.0], "gave 1 numbers"), ([None], "gave None"), ([[[1.0]]], "gave")])
def test_a_slip_in_score_is_named(given, message):
    class Slipping(own_learners.Speller):
        def score(self, weights, task, items, carry):
            return given

    with pytest.raises(AssertionError, match=f"score {message}.*one for each item"):
        aglab.check_learner(Slipping)


RULES = {"g": {"rules": ["S -> a X b | c X d", "X -> x | x x"]}}
EXTRA = {"least_activation": True, "accepted": 0.3, "luce_ratio": True, "legal_probability": "g"}


@pytest.mark.parametrize("output", ["logistic", "softmax", "tanh"])
def test_the_classic_measures_follow_from_the_outputs(output):
    changes = {"grammars": RULES, "measures": EXTRA, "end_marker": True, "learner.output": output}
    results = aglab.run(small(**changes, **{"phases.test.outputs": True, "phases.train.epochs": 150}))
    rows = results.outputs.filter(subject=2, set="bad", trial=1)  # a x d
    y = [dict(each.select("output_unit", "output_value").rows()) for each in rows.partition_by("position")]
    targets = [each[token] for each, token in zip(y, ["a", "x", "d", "<end>"], strict=True)]
    totals = [sum(max(0, value) for value in each.values()) for each in y]
    legal = [
        sum(max(0, each[token]) for token in allowed) / total
        for each, allowed, total in zip(y, ["ac", "x", "xb"], totals)
    ]
    found = results.trials.filter(subject=2, set="bad", trial=1).row(0, named=True)
    assert found["activation"] == pytest.approx(np.mean(targets))
    assert (found["least_activation"], found["accepted"]) == (min(targets), min(targets) > 0.3)
    assert found["luce_ratio"] == pytest.approx(np.mean(np.maximum(targets, 0) / totals), rel=1e-5)
    assert found["legal_probability"] == pytest.approx(np.mean(legal), rel=1e-5)  # nothing is legal after the d


def test_a_measure_that_only_some_cells_take(tmp_path):
    results = aglab.run(small(conditions={"without": {}, "with": {"measures.luce_ratio": True}}), tmp_path)
    assert results.where(condition="without").trials["luce_ratio"].null_count() == 16
    assert results.where(condition="with").trials["luce_ratio"].null_count() == 0
    assert results.scan().sort(pl.all()).collect().equals(results.trials.sort(pl.all()))
    with pytest.raises(aglab.InputError, match="only on request"):
        aglab.run(small(contrasts=[{"sets": ["good", "bad"], "measure": "luce_ratio"}]))


@given(st.lists(st.sampled_from("abc"), max_size=5))
def test_successors_are_those_of_the_listed_strings(opening):
    grammar = Grammar(GrammarSettings(rules=["S -> a S b | S c | a | ε"]), str)
    strings = [(*string, "<end>") for string in grammar.strings([1, 12])]
    expected = {string[len(opening)] for string in strings if string[: len(opening)] == tuple(opening)}
    assert grammar.successors(tuple(opening))[-1] == expected


def test_the_reber_recogniser():
    summary = aglab.run(examples()["cleeremans"], set={"subjects": 2, "seed": 7}).summary()
    assert summary.select("set", "accepted").rows() == [("legal", 1), ("illegal", 0)]


@pytest.mark.parametrize(
    ("measures", "message"),
    [({"accepted": 30}, "less than 1"), ({"legal_probability": "g"}, "none of the sets' tokens")],
)
def test_a_measure_that_could_only_be_zero_is_refused(measures, message):
    with pytest.raises(aglab.InputError, match=message):
        aglab.run(small().changed({"measures": measures, "grammars.g.rules": ["S -> P Q"]}))
