"""Choosing items, and the files for participants."""

import json
import tomllib
from collections import Counter
from itertools import combinations, groupby, pairwise, permutations

import numpy as np
import polars as pl
import pytest
from helpers import items
from hypothesis import given, settings
from hypothesis import strategies as st

import aglab
from aglab.designing import orders
from aglab.designing.candidates import Roles, candidates
from aglab.designing.matching import match
from aglab.templates import examples

WORDS = ["tu pi ro", "go la bu", "bi da ku", "pa do ti"]
SEGMENTATION = {
    "learner": {"kind": "ngram"},
    "stimuli": {
        "words": {"items": WORDS},
        "stream": {"stream": "words", "times": 12, "balanced": True},
        "parts": {"part_words": "stream"},
    },
    "phases": [{"name": "listening", "train": "stream"}],
    "design": {"sets": ["words", "parts"], "items": 4, "repeats": 4, "participants": 12, "simulate": True},
}
BY_CHUNKS = ["transition", "gram frequency", "chunk", "feature"]
SPANS = {
    "classes": {"A": ["a1", "a2"], "B": ["b1", "b2"], "X": [f"x{n}" for n in range(8)]},
    "stimuli": {"legal": {"pattern": "A[i] X B[i]"}, "illegal": {"pattern": "A[i] X B[i+1]"}},
    "phases": [{"name": "study", "train": "legal", "repeats": 2}, {"name": "test", "test": ["legal", "illegal"]}],
    "design": {"sets": ["legal", "illegal"], "items": 6, "intended": ["chunk", "trigram", "edit"]},
}


@pytest.fixture(autouse=True)
def without_figures(monkeypatch):
    for page in ("design", "fit"):
        monkeypatch.setattr(f"aglab.report.pages.{page}.write_page", lambda *_, **__: None)


def reber(**changes):
    small = {"stimuli.legal.length": [5, 9], "design.items": 10, "models.network": "default"}
    return aglab.Experiment.from_file(examples()["design"]).changed(small | changes)


def shares_won(table):
    first, second = (own.drop("condition", "set", "trial", "item") for own in table.partition_by("set"))
    cues = [cue for cue in first.columns if cue != "level"]
    return {cue: np.mean([(a > b) + (a == b) / 2 for a, b in zip(first[cue], second[cue])]) for cue in cues}


def test_the_written_experiment_is_balanced_by_its_own_audit(tmp_path):
    outcome = aglab.design(reber(), tmp_path / "design")
    assert outcome.notices[0].startswith("Balanced")
    audit = aglab.audit(tmp_path / "design" / "experiment.toml", tmp_path / "audit", subject=3)
    assert audit.details["cues"].drop("phase").equals(outcome.table)
    assert len(shares := shares_won(outcome.table)) == 11
    assert all(0.4 <= share <= 0.6 for share in shares.values())
    assert (audit.table["accuracy"].max() <= 0.6 + 1e-9, audit.table["flagged"].any()) == (True, False)
    assert audit.details["items"].is_empty()
    assert outcome.table["item"].n_unique() == 20
    judged = {"audit": {"grammar": "reber", "legal": ["legal"], "illegal": ["illegal"]}}
    assert aglab.audit(tmp_path / "design" / "experiment.toml", tmp_path / "b", set=judged).details["items"].is_empty()


def test_a_crossed_cue_is_high_or_low_in_both_sets(tmp_path):
    table = aglab.design(reber(**{"design.crossed": "chunk strength"}), tmp_path).table
    high, low = table.partition_by("level")
    assert len(high) == len(low) == 10
    assert high["chunk strength"].min() > low["chunk strength"].max()
    assert all(0.4 <= share <= 0.6 for half in (high, low) for share in shares_won(half).values())


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_matching_finds_a_design_if_and_only_if_brute_force_does(seed):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, 3, (2, 4, 3)).astype(float)

    def is_possible(cues):
        designs = ((list(i), list(j)) for i in combinations(range(4), 3) for j in permutations(range(4), 3))
        return any(not np.sign(a[i] - b[j])[:, cues].sum(axis=0).any() for i, j in designs)

    pairs = candidates(a, b, Roles(np.ones(3, bool), np.zeros(3, bool), None), 3, random)
    rows, conflicts = match(pairs, 3, 0.1)
    assert len(set(pairs.first[rows])) == len(set(pairs.second[rows])) == 3
    assert (not conflicts) == is_possible([0, 1, 2]) == (not np.sign(pairs.gaps[rows]).sum(axis=0).any())
    for group in conflicts:
        assert not is_possible(group)
        assert all(is_possible([cue for cue in group if cue != spared]) for spared in group)


def test_conflicts_are_named_and_intended_cues_are_not_flagged(tmp_path):
    nearest = aglab.design(SEGMENTATION, tmp_path / "a")
    assert nearest.notices[0].startswith("NOT BALANCED")
    assert "least transition probability" in nearest.notices[0]
    assert "token frequency" not in nearest.notices[0]
    assert "NOT BALANCED" in (tmp_path / "a" / "experiment.toml").read_text()
    assert aglab.audit(tmp_path / "a" / "experiment.toml", tmp_path / "b").table["flagged"].any()
    assert aglab.design(SEGMENTATION, tmp_path / "a", set={"design.intended": BY_CHUNKS}).notices[0][:8] == "Balanced"
    table = aglab.audit(tmp_path / "a" / "experiment.toml", tmp_path / "b").table
    assert not table["flagged"].any()
    assert table.filter(cue="least transition probability").select("accuracy", "intended").row(0) == (1, True)


@pytest.mark.parametrize("task", ["choice", "yes-no", "rating"])
def test_simulated_data_are_fitted_as_they_are(task, tmp_path):
    changes = {"design": {"task": task, "languages": 2, "intended": BY_CHUNKS, "sensitivity": 2.0}}
    aglab.design(SEGMENTATION, tmp_path, set=changes)
    fitted = aglab.fit(tmp_path / "simulated.toml", tmp_path / "fit")
    assert fitted.table["over_chance_low"][0] > 0
    assert fitted.details["predictions"].height == 12 * 16 * (1 if task == "choice" else 2)


def test_psychopys_data_are_fitted_as_they_are(tmp_path):
    aglab.design(SEGMENTATION, tmp_path, set={"design.intended": BY_CHUNKS})
    for (name,), test in pl.read_csv(tmp_path / "simulated.csv").partition_by("participant", as_dict=True).items():
        heard = pl.read_csv(tmp_path / "lists" / f"{test['list_name'][0]}-listening.csv").with_columns(
            participant=pl.lit(name)
        )
        test = test.with_columns(pl.col("correct").cast(int)).rename({"correct": "key_resp.corr"}).drop("response")
        pl.concat([heard, test], how="diagonal").write_csv(
            tmp_path / "data" / f"{name}_study_2027.csv", include_bom=True
        )
    tables = [aglab.fit(tmp_path / f"{name}.toml", tmp_path / name).table for name in ("psychopy", "simulated")]
    assert tables[0].equals(tables[1])


def test_lists_are_counterbalanced(tmp_path):
    outcome = aglab.design(SPANS, tmp_path, set={"design": {"languages": 2, "longest_run": 2, "participants": 10}})
    lists = [json.loads((tmp_path / "lists" / f"list{n}.json").read_text()) for n in range(1, 5)]
    for number, each in enumerate(lists, 1):
        assert pl.read_csv(tmp_path / "lists" / f"list{number}-test.csv").to_dicts() == each["test"]
        heard = [row["item"] for row in each["study"]]
        assert sorted(Counter(heard).values()) == [2] * 16  # the exposure is not cut down to the chosen items
        assert all(one != other for one, other in pairwise(heard))
        keys = [row["correct_key"] for row in each["test"]]
        assert keys.count("f") == 3
        assert max(len(list(run)) for _, run in groupby(keys)) <= 2
        for row in each["test"]:
            assert row["item"] == row["left" if row["correct_key"] == "f" else "right"]
            assert (row["item"] in heard, row["foil"] in heard) == (True, False)
    sides = [{row["pair"]: row["item_left"] for row in each["test"]} for each in lists]
    assert all(sides[0][pair] != sides[1][pair] for pair in sides[0])
    assert {row["foil"] for row in lists[0]["test"]} <= {row["item"] for row in lists[2]["study"]}
    people = outcome.details["participants"]
    assert people["list_name"].head(8).value_counts()["count"].to_list() == [2] * 4
    assert people["condition"].value_counts()["count"].to_list() == [5, 5]
    assert any("cannot be spread evenly" in notice for notice in outcome.notices)
    assert aglab.run(tmp_path / "experiment.toml", set={"subjects": 2}).trials.height == 2 * 2 * 12


@given(st.integers(2, 60), st.integers(1, 4), st.integers(0, 1000))
def test_runs_are_limited(trials, longest, seed):
    answers = [n % 2 for n in range(trials)]
    order = orders.with_short_runs(answers, range(trials), longest, np.random.default_rng(seed))
    assert sorted(order) == list(range(trials))
    assert max(len(list(run)) for _, run in groupby(answers[trial] for trial in order)) <= longest


@pytest.mark.parametrize("times", [45, 10, 1, [90, 90, 45, 45]], ids=str)
def test_a_balanced_stream_has_even_transitions(times):
    (stream,) = items({"stream": WORDS, "times": times, "balanced": True})
    firsts = stream.split()[::3]
    names = [word.split()[0] for word in WORDS]
    assert [firsts.count(name) for name in names] == (times if isinstance(times, list) else [times] * 4)
    follows = Counter(pairwise([*firsts, firsts[0]]))
    assert not any(follows[name, name] for name in names)
    for one, other in [(2, 3), (3, 2)] if isinstance(times, list) else permutations(range(4), 2):
        assert all(
            abs(follows[each, names[one]] - follows[each, names[other]]) <= 1
            for each in set(names) - {names[one], names[other]}
        )


@pytest.mark.parametrize("task", ["choice", "yes-no"])
def test_items_on_which_models_disagree_tell_them_apart_best(task, tmp_path, monkeypatch):
    monkeypatch.setattr("aglab.designing.recovery.DATA_SETS", 20)
    changes = {"design": {"disagree": True, "task": task, "participants": 12, "items": 6}}
    recovery = aglab.design(reber(**changes), tmp_path).details["recovery"]
    leads = dict(recovery.group_by("items").agg(pl.mean("lead")).iter_rows())
    assert leads["chosen"] > 2 * max(leads["matched"], leads["random"])
    assert recovery.filter(items="chosen")["found"].min() > 0.8


def test_models_that_are_the_same_cannot_be_told_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("aglab.designing.recovery.DATA_SETS", 5)
    twins = {"models": {name: {"learner": {"kind": "ngram"}} for name in "ab"}, "design.disagree": True}
    assert set(aglab.design(SEGMENTATION, tmp_path, set=twins).details["recovery"]["found"]) == {0.5}


def test_edits_and_collected_data_are_safe(tmp_path):
    aglab.design(SPANS, tmp_path, set={"design.lists": 3})
    aglab.design(SPANS, tmp_path)
    assert not (tmp_path / "lists" / "list3.json").exists()
    written = tmp_path / "experiment.toml"
    original = written.read_text()
    written.write_text(original + "# mine\n")
    (tmp_path / "data" / "p001.csv").write_text("responses")
    assert aglab.design(SPANS, tmp_path, set={"design.participants": 30}).details["participants"].height == 30
    assert written.read_text().endswith("# mine\n")
    with pytest.raises(aglab.InputError, match=r"you have changed experiment\.toml"):
        aglab.design(SPANS, tmp_path, set={"design.items": 4})
    written.write_text(original)
    with pytest.raises(aglab.InputError, match="holds data"):
        aglab.design(SPANS, tmp_path, set={"design.items": 4})
    with pytest.raises(aglab.InputError, match="fewer participants"):
        aglab.design(SPANS, tmp_path, set={"design.participants": 8})
    assert written.read_text() == original


def test_a_fit_hears_no_phase_that_comes_after_the_test(tmp_path):
    phases = [*SPANS["phases"], {"name": "later", "train": "illegal", "repeats": 9}, {"name": "again", "test": "legal"}]
    contrasts = [{"sets": ["legal", "illegal"], "phase": "again"}]
    outcome = aglab.design(SPANS | {"phases": phases, "contrasts": contrasts}, tmp_path / "a")
    aglab.design(SPANS, tmp_path / "b")
    assert (tmp_path / "a" / "experiment.toml").read_text() == (tmp_path / "b" / "experiment.toml").read_text()
    assert any("later, again" in notice for notice in outcome.notices)


def test_foils_without_a_common_syllable_are_the_words_of_the_second_language(tmp_path):
    foils = ["ro go la", "bu bi da", "ku pa do", "ti tu pi"]
    changes = {"stimuli.parts": {"items": foils}, "design": {"languages": 2, "intended": BY_CHUNKS}}
    outcome = aglab.design(SEGMENTATION, tmp_path, set=changes)
    assert set(outcome.table.filter(condition="language 2", set="words")["item"]) == set(foils)
    assert any("test 4 as right items" in notice for notice in outcome.notices)


def test_conditions_may_change_a_setting_of_the_learner(tmp_path):
    conditions = {"smooth": {"learner": {"smoothing": 5.0}}, "plain": {}}
    aglab.design(SEGMENTATION | {"conditions": conditions}, tmp_path)
    means = aglab.run(tmp_path / "experiment.toml").summary().filter(set="words")["error"]
    assert means[0] > means[1]


def test_an_exposure_may_mix_a_long_stream_and_items(tmp_path):
    changes = {"stimuli.stream.times": 50, "stimuli.both": {"sets": ["stream", "words"]}}
    aglab.design(SEGMENTATION, tmp_path, set=changes | {"phases.listening.train": "both"})
    rows = pl.read_csv(tmp_path / "lists" / "list1-listening.csv")
    assert Counter(rows["in_stream"]) == {1: 600, 0: 4}


def test_drawn_trials_become_one_list(tmp_path):
    aglab.design(SPANS, tmp_path, set={"phases.study": {"repeats": "default", "trials": 50}})
    table = tomllib.loads((tmp_path / "experiment.toml").read_text())
    heard = table["stimuli"][table["phases"][0]["train"]]["items"]
    assert len(heard) == 50
    assert Counter(pl.read_csv(tmp_path / "lists" / "list1-study.csv")["item"]) == Counter(heard)


def test_texts_that_psychopy_would_alter_get_no_condition_files(tmp_path):
    outcome = aglab.design(
        SPANS, tmp_path, set={"classes.A": ["=a", "</script>"], "punctuation": "keep", "file_names": "path"}
    )
    assert any("no condition files" in notice for notice in outcome.notices)
    assert not list(tmp_path.glob("lists/*.csv"))
    assert (tmp_path / "jspsych.html").read_text().count("</script>") == 3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"design": "default"}, r"no \[design\] table"),
        ({"design.items": 17}, "the pool 'legal' has only 16"),
        ({"design.sets": ["legal", "ilegal"]}, "Did you mean 'illegal'"),
        ({"design.intended": "chunk strenth"}, "Did you mean 'chunk strength'"),
        ({"design.crossed": "length"}, "high on the crossed cue"),
        ({"design.crossed": "frequency"}, "name one cue"),
        ({"design.disagree": True}, "two or more different models"),
        ({"design.simulate": "other"}, "unknown model"),
        ({"phases.study.until": {"above": 0.5}}, "cannot have 'until'"),
        ({"sweep.seed": [1, 2]}, "cannot sweep seed"),
    ],
)
def test_refusals(changes, message, tmp_path):
    with pytest.raises(aglab.InputError, match=message):
        aglab.design(SPANS, tmp_path / "out", set=changes)
    assert not (tmp_path / "out").exists()
