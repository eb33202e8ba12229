import csv
import re
from collections import Counter
from importlib.util import find_spec
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from helpers import items
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import aglab
from aglab.encodings import ipa
from aglab.simulation.design import design_of
from aglab.stimuli.grammar_text import GrammarSettings
from aglab.stimuli.grammars import Grammar
from aglab.stimuli.patterns import Pattern

CLASSES = {"A": ["a1", "a2"], "B": ["b1", "b2"], "X": ["x", "y"]}
REBER = {"transitions": ["0 T 1", "0 P 2", "1 S 1", "1 X 3", "2 T 2", "2 V 4", "3 X 2", "3 S end", "4 P 3", "4 V end"]}
REBER_REGEX = re.compile(r"TS*XS|(TS*XX|P)T*V(PXT*V)*(V|PS)")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ({"pattern": "A X A"}, ["a1 x a1", "a1 y a1", "a2 x a2", "a2 y a2"]),
        ({"pattern": "A[i] 'di' B[i]"}, ["a1 di b1", "a2 di b2"]),
        ({"pattern": "A[i] B[i + 1]"}, ["a1 b2", "a2 b1"]),
        ({"pattern": "X[j] X[k]"}, ["x x", "x y", "y x", "y y"]),
        ({"pattern": "X{2}", "distinct": True}, ["x y", "y x"]),
        ({"pattern": "'a' X{0, 1} 'b'"}, ["a b", "a x b", "a y b"]),
        ({"pattern": "'a' X[j]{2}"}, ["a x x", "a y y"]),
        ({"items": ["na NA1 nan 007"]}, ["na NA1 nan 007"]),
        ({"items": ["tupiro", "gólabus"], "split": "syllables"}, ["tu pi ro", "gó la bus"]),
        ({"items": ["ae\u0301aː"], "split": "letters"}, ["a é aː"]),
        ({"items": ["a1b2"], "split": 2}, ["a1 b2"]),
        ({"items": ["P1.Q.R2."], "split": "."}, ["P1 Q R2"]),
    ],
)
def test_sets(source, expected):
    assert items(source, classes=CLASSES) == expected


def test_a_huge_pattern_can_be_sampled():
    first, second = (
        items({"pattern": "A[i] X{40} B[i]", "sample": 50}, subject, classes=CLASSES) for subject in (1, 2)
    )
    assert len(set(first)) == 50
    assert first != second
    assert all(re.fullmatch(r"a(\d)( [xy]){40} b\1", item) for item in first)
    shared = [items({"pattern": "X{5}", "sample": 5, "shared": True}, subject, classes=CLASSES) for subject in (1, 2)]
    assert shared[0] == shared[1]


def test_reber_against_a_regular_expression():
    grammar = Grammar(GrammarSettings(**REBER), str)
    strings = grammar.strings([3, 8])
    assert len(strings) == 43
    assert all(REBER_REGEX.fullmatch("".join(item)) for item in strings)
    for item in (item for length in range(6) for item in product("TPSXV", repeat=length)):
        assert (item in grammar) == bool(REBER_REGEX.fullmatch("".join(item))) == (item in strings)


def test_context_free_grammars():
    grammars = {
        "anbn": {"rules": ["S -> a S b | a b"], "depth": 3},
        "mirror": {"rules": ["S -> a S a | b S b | a a | b b"], "depth": 2},
    }
    assert items({"grammar": "anbn"}, grammars=grammars) == ["a b", "a a b b", "a a a b b b"]
    assert set(items({"grammar": "mirror"}, grammars=grammars)) == {
        "a a",
        "b b",
        "a a a a",
        "a b b a",
        "b a a b",
        "b b b b",
    }
    assert set(items({"grammar": "anbn", "sample": 99, "replace": True}, grammars=grammars)) == {
        "a b",
        "a a b b",
        "a a a b b b",
    }


@given(st.lists(st.sampled_from("()"), max_size=12))
def test_membership_in_an_ambiguous_grammar(symbols):
    depths = [symbols[: n + 1].count("(") - symbols[: n + 1].count(")") for n in range(len(symbols))]
    balanced = bool(symbols) and min(depths) >= 0 and depths[-1] == 0
    assert (tuple(symbols) in Grammar(GrammarSettings(rules=["S -> S S | ( S ) | ( )"]), str)) == balanced


def test_sampling_follows_the_probabilities():
    grammars = {"g": {"transitions": ["0 a 1 [0.8]", "0 b 1 [0.2]", "1 c end [1]", "1 d end [3]"]}}
    counts = Counter(items({"grammar": "g", "sample": 5000, "replace": True}, grammars=grammars))
    assert {k: n / 5000 for k, n in counts.items()} == pytest.approx(
        {"a c": 0.2, "a d": 0.6, "b c": 0.05, "b d": 0.15}, abs=0.02
    )


def test_foils_are_illegal_and_matched():
    keys = {"grammars": {"g": REBER}, "stimuli": {"legal": {"grammar": "g", "length": [3, 8]}}}
    legal, foils = items({"sets": ["legal"]}, **keys), items({"foils": "legal", "grammar": "g", "changes": 2}, **keys)
    assert [sum(a != b for a, b in zip(x, y, strict=True)) for x, y in zip(legal, foils, strict=True)] == [2] * 43
    assert not any(REBER_REGEX.fullmatch(foil.replace(" ", "")) for foil in foils)


@pytest.mark.parametrize(
    ("stimuli", "legal"),
    [
        ({"legal": {"grammar": "g", "length": [3, 6], "sample": 6}}, "(ta|pu)( so| mo)* ki"),
        ({"all": {"grammar": "g", "length": [3, 6]}, "legal": {"sets": ["all"], "sample": 6}}, "(ta|pu)( so| mo)* ki"),
        ({"legal": {"pattern": "A[i] X{3} B[i]", "sample": 6}}, r"a(\d)( [xy]){3} b\1"),
        ({"old": {"items": ["a1 x x b1"]}, "legal": {"pattern": "A X{2} B", "exclude": "old"}}, "a.( [xy]){2} b."),
    ],
)
def test_a_foil_is_checked_against_what_made_its_source(stimuli, legal):
    grammars = {"g": {"transitions": ["0 ta 1", "0 pu 1", "1 so 1", "1 mo 1", "1 ki end"]}}
    for subject in range(1, 17):
        foils = items({"foils": "legal"}, subject, stimuli=stimuli, grammars=grammars, classes=CLASSES)
        assert len(foils) >= 6
        assert not [foil for foil in foils if re.fullmatch(legal, foil)]


def test_no_foil_is_a_trained_item():
    stimuli = {"heard": {"items": ["a b", "b a"]}, "legal": {"items": ["a a", "c c"]}, "foils": {"foils": "legal"}}
    stimuli["legal"]["items"].append("b b")
    phases = [{"name": "train", "train": "heard"}, {"name": "test", "test": ["legal", "foils"]}]
    for subject in range(1, 9):
        listed = aglab.list_stimuli({"stimuli": stimuli, "phases": phases}, subject=subject).filter(set="foils")
        assert all("c" in foil for foil in listed["item"])


def trials_heard(train, **stimuli):
    grammars = {"bare": REBER, "even": {"transitions": [f"{line} [1]" for line in REBER["transitions"]]}}
    stimuli |= {name: {"grammar": name, "length": [3, 16]} for name in grammars}
    phases = [{"name": "p", "train": train, "trials": 4000}]
    return aglab.list_stimuli({"grammars": grammars, "stimuli": stimuli, "phases": phases}, phase="p")


def test_a_grammar_without_probabilities_has_equal_ones():
    assert trials_heard("bare")["item"].equals(trials_heard("even")["item"])
    assert (trials_heard("bare")["item"] == "T X S").mean() == pytest.approx(1 / 8, abs=0.02)


@pytest.mark.parametrize("scale", [0.001, 1, 1000])
@pytest.mark.parametrize("train", [["weighted", "plain"], "joined"])
def test_pooled_sets_share_the_trials_by_their_numbers_of_items(train, scale):
    weighted = {"items": ["a b", "a c"], "weights": [3 * scale, scale]}
    heard = trials_heard(
        train, weighted=weighted, plain={"items": ["b a", "c a"]}, joined={"sets": ["weighted", "plain"]}
    )
    shares = dict(heard["item"].value_counts(normalize=True).rows())
    assert shares == pytest.approx({"a b": 3 / 8, "a c": 1 / 8, "b a": 1 / 4, "c a": 1 / 4}, abs=0.025)


@pytest.mark.parametrize("verb", [aglab.run, aglab.train, aglab.list_stimuli, aglab.audit])
def test_weights_that_a_stream_would_ignore_are_refused(verb, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stimuli = {"words": {"items": ["a b", "c d"], "weights": [9, 1]}, "stream": {"stream": "words", "times": 9}}
    phases = [{"name": "train", "train": "stream"}, {"name": "test", "test": "words"}]
    with pytest.raises(aglab.InputError, match=r"no effect in a stream.*times"):
        verb({"stimuli": stimuli, "phases": phases})


@given(st.lists(st.integers(1, 12), min_size=2, max_size=5), st.integers(1, 50))
def test_streams_have_exact_counts_and_no_repeats(times, subject):
    words = [f"w{n} e{n}" for n in range(len(times))]
    source = {"stream": words, "times": times, "pause": "_"}
    if 2 * max(times) > sum(times) + 1:
        with pytest.raises(aglab.InputError, match="must repeat"):
            items(source, subject)
        return
    heard = [word.strip() for word in items(source, subject)[0].split("_")[:-1]]
    assert Counter(heard) == dict(zip(words, times))
    assert all(a != b for a, b in pairwise(heard))


def test_part_words():
    found = items({"part_words": "s"}, stimuli={"s": {"stream": ["a b c", "d e f"], "times": 3}})
    assert sorted(found) == ["b c d", "c d e", "e f a", "f a b"]


def test_case_is_a_choice():
    source = {"items": ["Ke so", "ke so"]}
    with pytest.raises(aglab.InputError, match=r"'Ke' and 'ke'.*case = \"fold\""):
        items(source)
    assert items(source, case="fold") == ["ke so", "ke so"]
    assert items(source, case="keep") == ["Ke so", "ke so"]


def codebook(encoding, text):
    (cell,) = aglab.Experiment(
        encoding=encoding, stimuli={"s": {"items": [text]}}, phases=[{"name": "t", "test": "s"}]
    ).cells()
    book = design_of(cell.procedure).codebook
    return dict(zip(book.tokens, book.features.tolist())), book


def test_plunkett_marchman():
    codes, book = codebook("plunkett-marchman", "ba ji")
    assert codes["ba"] == [-1, 1, 1, 1, 1, 1, 1, 1, -1, 1, -1, -1]
    assert len(codes) == 240 + 1  # and the start marker
    assert not book.twins


@pytest.mark.skipif(not find_spec("panphon"), reason="needs PanPhon")
def test_ipa_features_against_panphons_whole_table():
    path = Path(find_spec("panphon").origin).with_name("data") / "ipa_all.csv"
    _, *rows = csv.reader(path.read_text("utf-8").splitlines())
    table = {symbol: [{"+": 1, "-": -1, "0": 0}[value] for value in values] for symbol, *values in rows}
    differing = {symbol for symbol, values in table.items() if ipa.phonemes(symbol) != [values]}
    assert len(table) > 6000
    assert differing == {f"{tone}ˤ" for tone in "˩˨˧˦˥"}  # a tone cannot be pharyngealized


def test_ipa_drops_no_character():
    codes, book = codebook("ipa", "ga ɡa ka a tʃʰaː")
    assert codes["ga"] == codes["ɡa"] != codes["a"]
    assert [unit for unit, g, k in zip(book.units, codes["ga"], codes["ka"]) if g != k] == ["phoneme 1: voi"]
    assert book.twins == [["ga", "ɡa"]]
    with pytest.raises(aglab.InputError, match=r"U\+0047.*'Ga'"):
        codebook("ipa", "Ga po")


@pytest.mark.parametrize("distinct", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "A[i] X{0,2} 'a' B[i-1] A A",
        "X{1,2} X{1,2}",
        "A{0,2} B X{0,2} A{0,1}",
        "A[i]{0,1} B[j] B[i]{0,2}",
        "A[i]{0,1} X",
        "A{0,1} X{0,1}",
    ],
)
def test_a_patterns_draws_are_its_listed_items_equally_often(text, distinct):
    classes = {"A": ("a", "b"), "B": ("c", "d"), "X": ("a", "x", "y")}
    pattern = Pattern(text, classes, str, distinct)
    counts = Counter(filter(None, pattern.draw(np.random.default_rng(0), 20_000)))
    assert sorted(counts) == sorted(pattern)
    assert chisquare(list(counts.values())).pvalue > 0.001


def test_spans_that_overlap_give_each_item_once():
    every = [" ".join(tokens) for length in (2, 3, 4) for tokens in product("xy", repeat=length)]
    assert sorted(items({"pattern": "X{1,2} X{1,2}"}, classes=CLASSES)) == sorted(every)
    assert len(set(items({"pattern": "X{1,2} X{1,2}", "sample": 28}, classes=CLASSES))) == 28


def test_a_token_that_a_class_repeats_still_comes_more_often():
    assert items({"pattern": "X 'z'"}, classes={"X": ["a", "a", "b"]}) == ["a z", "a z", "b z"]


def test_balance_is_named_when_it_makes_a_pattern_too_large():
    with pytest.raises(aglab.InputError, match="'balance' needs them all listed"):
        items({"pattern": "A X{40}", "sample": 6, "balance": 1}, classes=CLASSES)


def test_a_seed_draws_the_items_that_saved_cohorts_heard():
    """A cohort's file holds its seed, not its items. These are what release 0.1.0 drew."""
    classes = {"A": ["a", "b"], "X": [f"x{n}" for n in range(16)]}
    assert items({"pattern": "A X{4,5} A", "sample": 3}, classes=classes) == [
        "b x7 x2 x4 x5 x11 b",
        "a x12 x8 x1 x11 a",
        "a x14 x8 x10 x3 x3 a",
    ]
