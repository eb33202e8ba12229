"""The learner `adult`: against a plain float64 reference, and on what its parts are there for."""

from collections import defaultdict

import numpy as np
import pytest
from helpers import small, with_learner
from hypothesis import given, settings
from hypothesis import strategies as st

import aglab

SETTINGS = {"chunk_rate": 0.2, "place_rate": 0.4, "distant_rate": 0.05, "repetition_rate": 0.1}
SETTINGS |= {"attention_rate": 0.1, "variability": 2.0, "priming": 2.0, "half_life": 9.0}


class Reference:
    """The equations of docs/adult.md, with dictionaries."""

    def __init__(self):
        self.weights = defaultdict(lambda: defaultdict(float))
        self.attention = defaultdict(lambda: 1.0)
        self.recency = {}
        self.level = 0.0

    def cues(self, item, t, is_stream):
        before = ["(break)", *item[:t]]
        cues = [("chunk", tuple(before[-size:])) for size in range(1, min(4, len(before)) + 1)]
        is_last = t == len(item) - 1 and not is_stream
        cues += [("distant", "two back", item[t - 2])] if t >= 2 else []
        cues += [("distant", "first", item[0])] if is_last and t else []
        cues += [("place", "last")] if is_last else []
        cues += [] if is_stream else [("place", t), ("repetition", t)]
        return [*cues, ("repetition", "anywhere")]

    def hear(self, item, is_stream, learns):
        recency = self.recency if learns else dict(self.recency)
        errors = []
        entropy = 0.0
        for t, token in enumerate(item):
            recency.setdefault(token, 0.0)
            cues = self.cues(item, t, is_stream)
            lags = {lag: item[t - lag] for lag in range(1, min(12, t) + 1)}
            targets = {cue: lags if cue[0] == "repetition" else {w: w for w in recency} for cue in cues}
            z = {w: SETTINGS["priming"] * value for w, value in recency.items()}
            for cue in cues:
                for key, w in targets[cue].items():
                    z[w] += self.weights[cue][key]
            total = 1 + sum(np.exp(list(z.values())))
            p = {w: np.exp(z[w]) / total for w in z}
            boost = np.exp(SETTINGS["variability"] * entropy)
            entropy = -sum(each * np.log(each) for each in [*p.values(), 1 / total])
            errors.append(-np.log(p[token]) - 0.575 * (entropy + self.level))
            self.level += 0.1 * (entropy - self.level) if learns else 0
            boosts = {"chunk": 1 / len(recency), "distant": boost}
            hold = 0.02 if is_stream else np.clip(4 / len(item), 0.02, 1)
            for cue in cues if learns else []:
                kind = cue[0]
                step = min(4, SETTINGS[f"{kind}_rate"] * self.attention[kind] * boosts.get(kind, 1))
                step *= hold if kind in ("place", "distant") else 1
                d = {key: (w == token) - p[w] for key, w in targets[cue].items()}
                helped = sum(self.weights[cue][key] * d[key] for key in d)
                for key in d:
                    self.weights[cue][key] += step * d[key]
                changed = self.attention[kind] * (1 + SETTINGS["attention_rate"] * np.clip(helped, -1, 1))
                self.attention[kind] = np.clip(changed, 0.01, 100)
            for w in recency:
                recency[w] *= 2 ** (-1 / SETTINGS["half_life"])
            recency[token] = 1.0
        return errors


def item_error(errors):
    return 0.8 * np.mean(errors) + 0.2 * errors[-1]


def study(heard, tested, is_stream=False, **changes):
    return aglab.Experiment(
        subjects=2,
        learner={"kind": "adult", **SETTINGS},
        stimuli={"heard": {"items": heard, "unbroken": is_stream}, "tested": {"items": tested, "unbroken": False}},
        phases=[
            {"name": "train", "train": "heard", "shuffle": "never", "online": True},
            {"name": "test", "test": "tested"},
        ],
    ).changed(changes)


def items(letters, longest):
    return st.lists(st.lists(st.sampled_from(letters), min_size=2, max_size=longest), min_size=1, max_size=8)


@settings(max_examples=25)
@given(items("abcd", 15), items("abcdxy", 6), st.booleans())
def test_it_equals_its_reference(heard, tested, is_stream):
    cohort = aglab.train(study(heard, tested, is_stream))
    reference = Reference()
    online = []
    for item in heard:
        before = reference.hear(item, is_stream, learns=False)
        during = reference.hear(item, is_stream, learns=True)
        online += during[1:] if is_stream else [item_error(before)]
    plain = [item_error(reference.hear(item, False, learns=False)) for item in tested]
    assert cohort.table("online").filter(subject=2)["error"].to_list() == pytest.approx(online, abs=1e-4)
    assert cohort.table().filter(subject=2)["error"].to_list() == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {"encoding": "random"},
        {"vocabulary": ["p", "q", "r"]},
        {"phases.train": {"monitor": "tested", "checkpoints": 2}},
    ],
    ids=str,
)
def test_codes_the_vocabulary_and_checkpoints_change_nothing(changes):
    def errors(**changes):
        return aglab.train(study(["a b c", "c b a", "a b d"] * 3, ["a b c", "a x a"], **changes)).table()["error"]

    assert errors(**changes).to_list() == pytest.approx(errors().to_list(), abs=1e-6)


def test_a_saved_cohort_takes_in_new_tokens(tmp_path):
    first = aglab.train(with_learner(small(), {"kind": "adult"}))
    first.save(tmp_path / "cohort.aglab")
    new = [" ".join(f"t{n + i}" for i in range(4)) for n in range(0, 16, 4)]
    later = {
        "cohort": str(tmp_path / "cohort.aglab"),
        "stimuli": {"good": {"items": ["a x b", "c x d"]}, "new": {"items": new}},
        "phases": [
            {"name": "known", "test": ["good", "new"]},
            {"name": "more", "train": "new", "repeats": 9},
            {"name": "after", "test": "new"},
        ],
    }
    table = aglab.train(later).table()
    assert table.filter(set="good")["error"].equals(first.table().filter(set="good")["error"])
    assert table.filter(phase="after")["error"].max() < table.filter(phase="known", set="new")["error"].min()


def gap(classes, heard, good, bad, repeats, **learner):
    """How much greater the error on the bad items is, at the defaults but for these."""
    experiment = aglab.Experiment(
        subjects=4,
        learner={"kind": "adult", **learner},
        classes=classes,
        stimuli={"heard": {"pattern": heard}, "good": {"pattern": good}, "bad": {"pattern": bad}},
        phases=[{"name": "train", "train": "heard", "repeats": repeats}, {"name": "test", "test": ["good", "bad"]}],
    )
    table = aglab.train(experiment).table()
    return table.filter(set="bad")["error"].mean() - table.filter(set="good")["error"].mean()


def test_a_varied_middle_brings_out_a_distant_dependency():
    def learned(middles, **learner):
        classes = {"A": ["a", "b", "c"], "B": ["d", "e", "f"], "X": [f"x{n}" for n in range(middles)], "N": ["new"]}
        return gap(classes, "A[i] X B[i]", "A[i] N B[i]", "A[i] N B[i+1]", 144 // middles, **learner)

    assert learned(24) > 1.5 * learned(2) > 0
    assert learned(24) > 2 * learned(24, variability=0.0)


def test_a_stream_is_segmented_better_after_minutes_than_after_seconds():
    words = ["tu pi ro", "go la bu", "bi da ku", "pa do ti"]
    results = aglab.run(
        {
            "learner": {"kind": "adult"},
            "stimuli": {"stream": {"stream": words}, "words": {"items": words}, "parts": {"part_words": "stream"}},
            "phases": [{"name": "train", "train": "stream"}, {"name": "test", "test": ["words", "parts"]}],
            "sweep": {"stimuli.stream.times": [6, 45, 150]},
            "contrasts": [{"sets": ["words", "parts"], "measure": "choice", "pairs": "all"}],
        }
    )
    short, middle, long = results.contrasts()["first"]
    assert 0.5 < short < min(middle, long) - 0.1


@pytest.mark.parametrize(("heard", "sign"), [("A B A", 1), ("A B B", -1)])
def test_repetitions_carry_over_to_new_tokens(heard, sign):
    classes = {"A": ["le", "wi", "ji", "de"], "B": ["di", "je", "li", "we"], "C": ["ba", "ko"], "D": ["po", "ga"]}
    without = gap(classes, heard, "C D C", "C D D", 3, repetition_rate=0.0)
    assert sign * (gap(classes, heard, "C D C", "C D D", 3) - without) > 0


@pytest.mark.parametrize(("other", "is_noted"), [("a b c", True), ("a b b", False)])
def test_sets_that_differ_in_repetitions_are_noted(other, is_noted):
    changes = {"stimuli.other.items": [other], "phases.test.test": ["tested", "other"]}
    results = aglab.run(study(["a b c", "c b a"], ["a b a"], **changes))
    assert any("prefers repetitions" in notice for notice in results.notices()) == is_noted
