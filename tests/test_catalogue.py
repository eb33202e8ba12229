"""The benchmark of human findings."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

import aglab
from aglab.analysis.findings import judge
from aglab.catalogue import catalogue
from aglab.templates import examples

STUDIES = {name: aglab.Experiment.from_file(path) for name, path in catalogue().items()}
FINDINGS = {
    f"{name} {each.name}": each for name, study in STUDIES.items() for each in study.questions.findings if not each.null
}


def people(effects):
    """Trials in which each effect has the given size, a little noise apart."""
    random, rows = np.random.default_rng(0), []
    scale = 2 * max(abs(size) for _, size in effects) or 1
    for effect, size in effects:
        for condition in [effect.condition] if not isinstance(effect.condition, list) else effect.condition:
            for subject in range(1, 17):
                for name, sign in zip(effect.sets, (-1, 1)):
                    rows.append(
                        (
                            condition or "main",
                            subject,
                            effect.phase,
                            name,
                            1 + sign * size / scale + random.normal(0, 0.001),
                            False,
                        )
                    )
    return pl.DataFrame(rows, ["condition", "subject", "phase", "set", "error", "diverged"], orient="row")


def test_the_catalogue_is_large_enough():
    assert len({name.split()[0] for name in FINDINGS}) >= 12
    assert len(FINDINGS) >= 20


@pytest.mark.parametrize("name", FINDINGS)
def test_each_check_passes_on_the_human_result_and_fails_on_its_reverse(name):
    finding = FINDINGS[name]
    assert (finding.effect.human is None) == (finding.sourcing == "direction")
    size = finding.effect.human or 1
    if finding.exceeds is None:
        human, others = [(finding.effect, size)], [[(finding.effect, -size)], [(finding.effect, 0)]]
    else:
        smaller = finding.exceeds.human or 0
        human = [(finding.effect, size), (finding.exceeds, smaller)]
        others = [
            [(finding.effect, a), (finding.exceeds, b)]
            for a, b in [(smaller, size), (size, size), (-smaller - 1, -size - 2)]
        ]
    assert judge(finding, people(human)).matches
    assert not any(judge(finding, people(other)).matches for other in others)


def test_the_middle_words_entropy_decides_no_comparison():
    """Errors that differ by the same amount in both conditions, on top of a different constant."""
    for name, plain, varied in [("onnis2003 1-beats-2", "1", "2"), ("gomez2002 24-beats-2", "2", "24")]:
        finding = FINDINGS[name]
        for larger in (1.0, 1.5):
            trials = people([(finding.effect, larger), (finding.exceeds, 1.0)])
            trials = trials.with_columns(pl.col("error") + pl.col("condition").replace_strict({plain: 0, varied: 2}))
            assert judge(finding, trials).matches == (larger > 1)


TOKENS = ["token frequency"]
PAIRS = [*TOKENS, "bigram frequency", "mean transition probability"]
TRIPLES = [*PAIRS, "trigram frequency", "chunk strength"]
RULE = ("consistent", "inconsistent")
CONTROLLED = {  # a condition, two sets, and the cues on which the design made those alike, beside their length
    "aslin1998": [("main", "words", "foils", ["trigram frequency"])],
    "endress2007": [("short", "class-words", "part-words", TOKENS)],
    "frank2010": [("48 tokens", "words", "part-words", TOKENS)],
    "frost2016": [("main", "rule-words", "part-words", [*TOKENS, "trigram frequency"])],
    "geambasu2023": [("ABA", *RULE, TRIPLES)],
    "gerken2006": [("diagonal AAB", *RULE, TRIPLES), ("column AAB", *RULE, TRIPLES)],
    "gomez2002": [(size, "trained", "untrained", PAIRS) for size in ("2", "24")],
    "lany2008": [("naive", "legal", "illegal", PAIRS)],
    "linzen2017": [("1: 4 voiced", "alike", "unlike", TRIPLES), ("2b", "new-identical", "new-arbitrary", TOKENS)],
    "manybabies3": [("ABA", *RULE, TRIPLES)],
    "marcus1999": [(condition, *RULE, TRIPLES) for condition in ("1 ABA", "2 ABB", "3 AAB")],
    "mccoy2021": [("main", f"legal-{n}", f"illegal-{n}", [*PAIRS, "chunk novelty"]) for n in (6, 8)],
    "newport2004": [(segments, "words", "part-words", TRIPLES) for segments in ("consonants", "vowels")],
    "onnis2003": [("1", "trained", "untrained", PAIRS)],
    "onnis2004": [("24", "trained", "untrained", TRIPLES)],
    "pena2002": [("unbroken", first, "part-words", TOKENS) for first in ("words", "rule-words")],
    "reber1967": [("main", "legal", "illegal", [])],
    "saffran1996": [("part-words", "words", "foils", TOKENS)],
    "zettersten2020": [("learnable", f"legal-{x}", f"illegal-{x}", PAIRS) for x in ("familiar", "new")],
}


@pytest.mark.parametrize("name", STUDIES)
def test_no_controlled_cue_tells_a_studys_sets_apart(name, tmp_path, monkeypatch):
    if not any("test" in phase for phase in STUDIES[name].table["phases"]):
        assert all(phase.get("online") for phase in STUDIES[name].table["phases"][1:])  # it has no test to audit
        return
    monkeypatch.setattr("aglab.report.pages.audit.write_page", lambda *_, **__: None)
    used = {condition for condition, *_ in CONTROLLED[name]}
    others = {each: "default" for each in STUDIES[name].table.get("conditions", {}) if each not in used}
    table = aglab.audit(STUDIES[name], tmp_path, set={"conditions": others}).table
    for condition, first, second, cues in CONTROLLED[name]:
        rows = table.filter(pl.col("cue").is_in(["length", *cues]), condition=condition, first=first, second=second)
        assert len(rows) == 1 + len(cues)
        assert rows.filter("flagged")["cue"].to_list() == []


def heard(study, condition="main", subject=1):
    table = aglab.list_stimuli(
        STUDIES[study], subject=subject, phase="familiarization", set={"phases.familiarization.epochs": 1}
    )
    return table.filter(condition=condition)["item"].to_list()


def transition(stream, first, second):
    pairs = Counter(pairwise(stream.split()))
    return pairs[first, second] / sum(count for (a, _), count in pairs.items() if a == first)


def test_published_properties():
    assert set(Counter(heard("marcus1999", "2 ABB")).values()) == {3}
    assert len(heard("marcus1999", "2 ABB")) == 48
    for size in (2, 6, 12, 24):
        strings = heard("gomez2002", str(size))
        assert (len(strings), len(set(strings))) == (432, 3 * size)
    assert len(set(heard("manybabies3", "ABA"))) == 17
    (stream,) = heard("saffran1996", "part-words")
    assert (len(stream.split()), stream.count("pa bi ku"), transition(stream, "pa", "bi")) == (540, 45, 1)
    assert (transition(stream, "tu", "go"), transition(stream, "tu", "da")) == (0, pytest.approx(1 / 3, abs=0.15))
    (stream,) = heard("pena2002", "unbroken")
    assert (stream.count("pu li ki"), transition(stream, "pu", "ra"), transition(stream, "ki", "pu")) == (100, 1 / 3, 0)
    assert transition(stream, "ki", "be") == pytest.approx(0.5, abs=0.1)
    assert len(aglab.list_stimuli(STUDIES["reber1967"]).filter(set="strings")) == 43


def test_aslins_words_and_part_words_are_equally_frequent():
    for subject in range(1, 9):
        (stream,) = heard("aslin1998", subject=subject)
        assert len(stream.split()) == 3 * 270
        assert [stream.count(item) for item in ("pa bi ku", "ti bu do", "tu da ro", "pi go la")] == [45] * 4


def test_known_results(tmp_path):
    (tmp_path / "net.toml").write_text('[learner]\nkind = "srn"\n')
    studies = ["saffran1996", "gomez2002", "marcus1999", "newport2004"]
    outcome = aglab.benchmark(["ngram", str(tmp_path / "net.toml")], tmp_path / "out", studies=studies)
    card = pl.read_csv(tmp_path / "out" / "scorecard.csv")
    assert card.filter(learner="ngram", study="saffran1996")["matches"].to_list() == [True, True]
    assert card.filter(learner="ngram", study="gomez2002")["matches"].to_list() == [False] * 3
    assert card.filter(learner="ngram", study="newport2004")["matches"].to_list() == [False] * 2
    assert card.filter(learner="net", study="marcus1999").select("matches", "contested").rows() == [(False, True)] * 3
    assert card.filter(learner="net", finding="learned-with-24")["matches"].item()
    assert outcome.details["totals"].row(-1) == ("learns nothing", "0/10", "0/7", "0/8", "0/5")
    explained = dict(pl.read_csv(tmp_path / "out" / "explained.csv").select("learner", "explained").iter_rows())
    assert explained["counters"] > 0.4  # only they see past the middle word in one hearing
    assert explained["ngram"] == explained["constant"] == 0


def test_each_learner_gets_its_own_scores(tmp_path):
    titles = {"my net": "ngram", "My-Net": "srn", "learns nothing": "parser"}
    learners = [{"title": title, "learner": {"kind": kind}} for title, kind in titles.items()]
    together = aglab.benchmark(learners, tmp_path / "all", quick=True, studies=["saffran1996"] * 2).table
    apart = aglab.benchmark(list(titles.values()), tmp_path / "apart", quick=True, studies=["saffran1996"]).table
    assert together["learner"].n_unique() == 3
    assert together.drop("learner").equals(apart.drop("learner"))


@pytest.mark.parametrize("name", [name for name in examples() if name not in ("design", "fit", "language-model")])
def test_each_example_shows_its_effect(name):
    assert aglab.run(examples()[name]).contrasts()["supported"].to_list() == [True]
