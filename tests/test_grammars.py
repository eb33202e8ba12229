"""Grammars as people write them, against plain enumeration of their derivations."""

from collections import Counter, defaultdict
from itertools import product

import pytest
from helpers import items
from hypothesis import assume, given
from hypothesis import strategies as st

import aglab
from aglab.stimuli.grammar_text import GrammarSettings
from aglab.stimuli.grammars import Grammar


def strings(grammar, **keys):
    return set(items({"grammar": "g", **keys}, grammars={"g": grammar}))


@pytest.mark.parametrize(
    "rules",
    [
        ["S -> 'fe' Maybe \"no\"", "Maybe -> 'zu' | ''"],
        ["# two strings", "S -> fe Maybe no  # the frame", "Maybe -> zu |"],
        ["S -> fe no \\", "| fe zu no"],
        ["<s> ::= fe <maybe> no", "<maybe> ::= zu", "  | ε"],
        ["S → fe no [0.5] | fe zu no [0.5] # it's even"],
    ],
)
def test_ways_to_write_rules(rules, tmp_path):
    (tmp_path / "g.cfg").write_text("\r\n\r\n".join(rules), "utf-8-sig")
    assert strings({"rules": rules}) == strings({"file": tmp_path / "g.cfg"}) == {"fe no", "fe zu no"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.txt", "# states\n0 'fe' 1\n1 zu 2 # optional\n1 ε 2\n2 no end\n"),
        ("g.csv", '"","from","to","token"\n"1",0,1.0,fe\n"2",1,2,zu\n"3",1,end,no\n"4",2,end,no\n'),
        ("g.csv", "My grammar\nfrom;token;to;p\n0;fe;1;1\n1;zu;2;0,5\n1;no;end;0,5\n2;no;end;1\n"),
    ],
)
def test_a_file_of_transitions(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    assert strings({"file": tmp_path / name}) == {"fe no", "fe zu no"}


def test_quotes_make_anything_a_token():
    assert strings({"rules": ["S -> 'S' '|' '#' 'ε' '[1]'"]}) == {"S | # ε [1]"}
    assert strings({"transitions": ["0 # 1", "1 a end"]}) == {"# a"}


@pytest.mark.parametrize(
    ("grammar", "message"),
    [
        ({"rules": ["S -> NP Vp", "NP -> fe", "VP -> zu"]}, "VP is unreachable.*'Vp'"),
        ({"transitions": ["0 a end", "1 b end"]}, "1 is unreachable"),
        ({"rules": ["S -> fe (zu) no"]}, "empty alternative"),
        ({"rules": ["S -> A+", "A -> a"]}, "empty alternative"),
        ({"rules": ["S -> # A #", "A -> a"]}, "comment or be a token"),
        ({"rules": ["S -> 'fe' VP"]}, "'VP' has no rule"),
        ({"rules": ["S -> a 0.3 | b 0.7"]}, "another notation"),
        ({"rules": ["S -> a b // two tokens"]}, "another notation"),
        ({"rules": ["S -> aSb | ab"]}, "spaces between symbols"),
        ({"rules": ["S -> fe, zu"]}, "another notation"),
        ({"rules": ["S -> A + b", "A -> a"]}, "may join symbols"),
        ({"rules": ["<s> ::= x <bb>"]}, "'<bb>' has no rule"),
        ({"rules": ["S -> ε"]}, "only the empty string"),
        ({"file": "missing.txt"}, "missing.txt: cannot read"),
    ],
)
def test_slips_are_refused(grammar, message):
    with pytest.raises(aglab.InputError, match=f"grammars.g: .*{message}"):
        strings(grammar)


def test_an_edited_grammar_file_is_not_mixed_in(tmp_path):
    experiment = {"grammars": {"g": {"file": tmp_path / "g.txt"}}, "stimuli": {"s": {"grammar": "g"}}}
    experiment["phases"] = [{"name": "test", "test": "s"}]
    (tmp_path / "g.txt").write_text("S -> a b")
    aglab.run(experiment, tmp_path / "out")
    (tmp_path / "g.txt").write_text("S -> b a")
    with pytest.raises(aglab.InputError, match=r"contents of .*g\.txt"):
        aglab.run(experiment, tmp_path / "out")


def inside(rules, longest):
    """The probability of each string, by applying the rules to the table of all heads until it settles."""
    table = {head: {} for head in rules}
    for _ in range(150):
        for head, bodies in rules.items():
            found = defaultdict(float)
            for body in bodies:
                partial = {"": 1 / len(bodies)}
                for symbol in body:
                    grown = defaultdict(float)
                    for (a, p), (b, q) in product(partial.items(), table.get(symbol, {symbol: 1}).items()):
                        if len(a + b) <= longest:
                            grown[a + b] += p * q
                    partial = grown
                for text, chance in partial.items():
                    found[text] += chance
            table[head] = found
    return {text: chance for text, chance in table["S"].items() if text}


BODIES = st.lists(st.text("STab", max_size=3), min_size=1, max_size=2)


@given(BODIES, BODIES, st.sampled_from(["a", ""]))
def test_empty_alternatives_circles_and_ambiguity_keep_strings_and_probabilities(first, second, last):
    rules = {"S": [*first, "b", "T"], "T": [*second, "a", last]}
    lines = [f"{head} -> {' | '.join(map(' '.join, bodies))}" for head, bodies in rules.items()]
    grammar, expected = Grammar(GrammarSettings(rules=lines), str), inside(rules, 3)
    found = {"".join(item): chance for item, chance in grammar.strings([1, 3]).items()}
    assume(found)
    scale = sum(expected.values()) / sum(found.values())  # the empty string's share is divided among the rest
    assert {text: chance * scale for text, chance in found.items()} == pytest.approx(expected, rel=1e-6)
    assert {"".join(each) for n in (1, 2, 3) for each in product("ab", repeat=n) if each in grammar} == set(expected)


def test_drawing_with_an_empty_alternative():
    grammars = {"g": {"rules": ["S -> a M b", "M -> x [1] | [3]"]}}
    counts = Counter(items({"grammar": "g", "sample": 2000, "replace": True}, grammars=grammars))
    assert counts["a b"] / 2000 == pytest.approx(0.75, abs=0.03)
