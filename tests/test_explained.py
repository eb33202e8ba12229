"""The benchmark of measured means: its studies, its score, its tuning and its baselines."""

from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from fit_helpers import STUDIED, Counts, strings
from helpers import ROOT
from scipy.special import logit

import aglab
from aglab.analysis.cues import Exposure
from aglab.analysis.explained import score, simulation_noise
from aglab.analysis.human_cells import CellErrors, cell_errors
from aglab.catalogue import catalogue
from aglab.catalogue.entrants import entrant_of
from aglab.catalogue.tuning import best_without, settings_for
from aglab.experiment.means import Human
from aglab.learners.registry import KINDS

STUDIES = {name: aglab.Experiment.from_file(path) for name, path in catalogue().items()}
HUMANS = {name: study.questions.human for name, study in STUDIES.items() if study.questions.human}
COUNTERS = "aglab.learners.counting.lag_counter:LagCounter"
CUE = "aglab.catalogue.cues:SurfaceCue"


def as_errors(human, means):
    """Errors from which the study's rule gives these means."""
    return (means if human.task == "time" else -logit(np.clip(means, 0.01, 0.99)))[None]


def test_there_are_enough_studies_and_cells():
    assert len(HUMANS) >= 8
    assert sum(len(human.means) for human in HUMANS.values()) >= 110


def test_the_truth_explains_nearly_all_and_shuffled_scores_nearly_nothing():
    random = np.random.default_rng(0)
    true, shuffled = [], []
    for human in HUMANS.values():
        means = np.array([cell.mean for cell in human.means])
        for _ in range(12):
            drawn = random.normal(means, [cell.se for cell in human.means])
            drawn = drawn if human.task == "time" else drawn.clip(0, 1)
            cells = [cell.model_copy(update={"mean": mean}) for cell, mean in zip(human.means, drawn)]
            true.append(score(human.model_copy(update={"means": cells}), as_errors(human, means), random).explained)
            shuffled.append(score(human, as_errors(human, random.permutation(means)), random).explained)
    assert np.mean(true) > 0.94
    assert np.mean(shuffled) < 0.08


def test_the_score_by_hand():
    human = HUMANS["maheu"]
    y, se = np.array([(cell.mean, cell.se) for cell in human.means]).T
    x = np.array([len(cell.title) for cell in human.means], float)
    misses = y - np.polyval(np.polyfit(x, y, 1), x)
    found = score(human, x[None], np.random.default_rng(0))
    assert found.explained == pytest.approx((y.var(ddof=1) - (misses**2).sum() / 8) / (y.var(ddof=1) - (se**2).mean()))
    assert found.rmse == pytest.approx(np.sqrt((misses**2).mean()))
    assert score(human, -x[None], np.random.default_rng(0)).explained == 0


def test_the_interval_covers_the_true_share():
    random = np.random.default_rng(0)
    truth = random.normal(size=20)
    x = truth + random.normal(size=20)
    share = 1 - (1 - np.corrcoef(x, truth)[0, 1] ** 2) * 19 / 18
    covered = []
    for _ in range(200):
        cells = [{"name": str(n), "set": "a", "mean": y, "se": 0.35} for n, y in enumerate(random.normal(truth, 0.35))]
        draws = score(Human.parse({"task": "time", "means": cells}), x[None], random).draws
        covered.append(np.quantile(draws, 0.025) < share < np.quantile(draws, 0.975))
    assert np.mean(covered) > 0.88


def test_cells_pick_their_tokens_from_a_stream():
    tokens = list("abacabbca")
    rows = pl.DataFrame({"position": range(1, 10), "token": tokens, "error": [2.0**n for n in range(9)]})
    rows = rows.with_columns(condition=pl.lit("c"), subject=1, phase=pl.lit("p"), set=pl.lit("s"), trial=1)
    rows = pl.concat([rows, rows.with_columns(pl.col("subject") + 1)])
    picks = [
        {"ending": ["a"]},
        {"ending": ["a b"]},
        {"ending": "two"},
        {"lag": [2, 2]},
        {"lag": [4, 9], "ending": ["a"]},
        {},
    ]
    cells = [{"name": str(n), "set": "s", "mean": n, "se": 0.1} | pick for n, pick in enumerate(picks)]
    found = cell_errors(Human.parse({"task": "time", "means": cells}), rows, {"two": ["a a", "b c"]}).pooled
    places = [[0, 2, 4, 8], [1, 5], [7], [2, 4], [8], range(9)]
    np.testing.assert_allclose(found[0], [np.mean([2.0**n for n in own]) for own in places])


@pytest.mark.parametrize("copies", [1, 3])
def test_cells_that_differ_by_simulation_noise_are_seldom_taken_to_differ(copies):
    """Conditions that share their subjects and items make copies of cells."""
    noise = np.tile(np.random.default_rng(0).normal(size=(600, 16, 6 // copies)), copies)
    assert 0.02 < np.mean([CellErrors(each, each).differ for each in noise]) < 0.08
    assert np.mean([CellErrors(each, each + np.arange(6)).differ for each in noise]) == 1


def test_the_simulation_noise_is_that_between_cohorts():
    random = np.random.default_rng(0)
    human = HUMANS["nussenbaum"]
    means = np.array([cell.mean for cell in human.means])

    def cohort():
        by_subject = means + random.normal(0, 10 * means.std(), (200, len(means)))
        return CellErrors(by_subject.mean(axis=0, keepdims=True), by_subject)

    spread = np.std([score(human, cohort().pooled, random).explained for _ in range(100)])
    assert spread > 0.02
    assert np.mean([simulation_noise(human, cohort(), random) for _ in range(10)]) == pytest.approx(spread, rel=0.5)


def test_a_noisy_cohort_grows_and_a_steady_one_does_not(tmp_path):
    outcome = aglab.benchmark(["parser", "ngram"], tmp_path, studies="kiai", baselines=False)
    subjects = dict(outcome.details["explained"].select("learner", "subjects").iter_rows())
    assert subjects["parser"] > subjects["ngram"] == 8


def heard(study, condition, phase="familiarization"):
    conditions = STUDIES[study].table.get("conditions", {})
    only = STUDIES[study].changed({"conditions": {name: "default" for name in conditions if name != condition}})
    return [item.split() for item in aglab.list_stimuli(only, subject=3, phase=phase)["item"]]


def test_the_studies_have_their_published_designs():
    sentences = heard("frank2010", "sentences of 8")
    assert len(sentences) == 75
    assert set(Counter(token for each in sentences for token in each).values()) == {100}
    for sets in (1, 16):
        pairs = Counter((word[0], word[2]) for word in heard("linzen2017", f"2a: {sets}"))
        assert (len(pairs), set(pairs.values()), sum(a == b for a, b in pairs)) == (8, {sets}, 4)
    assert {f"{w[0]}-{w[2]}" for w in heard("linzen2017", "2b")} == {
        "g-k",
        "dʒ-m",
        "k-p",
        "m-n",
        "n-ʃ",
        "p-s",
        "s-g",
        "ʃ-dʒ",
    }
    assert Counter(word[0] for word in heard("linzen2017", "3: 2")) == {"w": 2, "l": 2, "j": 2, "t": 1, "k": 1}
    assert Counter(map(len, heard("mccoy2021", "main"))) == {2: 54, 4: 36, 6: 24}
    random = heard("wu2025", "ind, order 1", "training")
    assert all(list(Counter(each).values()) == [6, 6] for each in random)
    assert len({tuple(token == each[0] for token in each) for each in random}) > 25
    (walk,) = heard("nussenbaum", "main", "task")
    assert (len(walk), len(set(pairwise(walk)))) == (600, 60)


def own_study(folder, name, smoothing, materials=None):
    """People whose acceptance follows a trigram model, which is computed without aglab."""
    items = [str(item) for item in strings(12)]
    shares = 1 / (1 + np.exp([2 * Counts(3, smoothing).error(item) - 3 for item in items]))
    lines = [f'stimuli.studied = {{ items = {STUDIED}, split = "letters" }}']
    lines += [f'stimuli.{item} = {{ items = ["{item}"], split = "letters" }}' for item in items]
    lines += [f'phases = [{{ name = "study", train = "studied" }}, {{ name = "test", test = {items} }}]']
    lines += ['[human]\ntask = "yes-no"', f'materials = "{materials}"' if materials else ""]
    lines += [f'[[human.means]]\nset = "{item}"\nmean = {share}\nse = 0.001' for item, share in zip(items, shares)]
    (folder / f"{name}.toml").write_text("\n".join(lines))
    return folder / f"{name}.toml"


def test_each_study_gets_the_setting_that_is_best_for_the_others(tmp_path):
    studies = [own_study(tmp_path, "a", 0.2), own_study(tmp_path, "b", 0.2, "a"), own_study(tmp_path, "c", 30.0)]
    entrant = {"learner": {"kind": "ngram", "order": 3}, "start_marker": True, "end_marker": False, "title": "<n>"}
    entrant["tune"] = {"learner": {"smoothing": [0.2, 30.0]}}
    outcome = aglab.benchmark(entrant, tmp_path / "out", studies=studies, tune=True, baselines=False)
    tuned = outcome.details["explained"].filter(learner="<n>, tuned")
    assert tuned["setting"].to_list() == ["learner.smoothing = 30.0"] * 2 + ["learner.smoothing = 0.2"]
    assert (tuned["explained"] < 0.95).all()
    studies[2] = own_study(tmp_path, "c", 0.2)  # other means, in the same folder
    again = aglab.benchmark(entrant, tmp_path / "out", studies=studies, tune=True, baselines=False)
    assert (again.details["explained"].filter(learner="<n>, tuned")["explained"] > 0.999).all()
    own_study(tmp_path, "c", 30.0)
    assert "&lt;n&gt;" in outcome.report.read_text("utf-8")
    exact = aglab.benchmark(
        aglab.Experiment(learner={"kind": "ngram", "order": 3, "smoothing": 30.0}).table,
        tmp_path / "out",
        studies=studies[2],
        baselines=False,
    )
    assert exact.details["explained"]["explained"].to_list() == pytest.approx([1, 0], abs=1e-3)
    assert best_without([{"a": 1, "b": 0}, {"a": 0, "b": 0.9}], {"a": "a", "b": "b"}, None) == 0


@pytest.mark.parametrize("kind", [*KINDS, COUNTERS, CUE])
def test_every_kind_gets_the_same_budget_of_valid_settings(kind):
    if kind == "language-model":
        pytest.importorskip("transformers")
        kind = {"kind": kind, "model": ROOT / "tests" / "samples" / "format-3" / "cohorts" / "tiny-gpt2"}
    entrant = entrant_of(kind, STUDIES["gomez2002"].folder)
    settings = settings_for(entrant, STUDIES["gomez2002"])
    assert (len(settings), len({repr(each) for each in settings}), {} in settings) == (32, 32, kind != "adult")
    for setting in settings:
        next(entrant.changed(setting).entered(STUDIES["gomez2002"], 1).cells())


def test_a_study_that_cannot_be_taken_counts_as_zero(tmp_path):
    outcome = aglab.benchmark("minerva", tmp_path, studies=["mccoy2021", "maheu"], quick=True, baselines=False)
    first, second = outcome.details["explained"].filter(learner="minerva").iter_rows(named=True)
    assert (first["rmse"] > 0, second["rmse"], second["explained"]) == (True, None, 0)
    assert outcome.details["leaderboard"].filter(learner="minerva")["explained"].item() == first["explained"] / 2
    assert "cannot take: maheu" in outcome.notices[1]
    with pytest.raises(aglab.InputError, match="cannot be scored inside a stream"):
        aglab.benchmark("minerva", tmp_path / "other", studies="maheu")
    whole = aglab.benchmark("rules", tmp_path / "whole", studies="nussenbaum", quick=True, baselines=False)
    assert "no error for each token" in whole.details["explained"]["note"][0]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('set = "', 'set = "x', "unknown scored set"),
        ("mean = 0.", "mean = 10.", "Give a share"),
        ("se = 0.001", "se = 0.9", "nothing to explain"),
        ("[human]", '[human]\nmaterials = "gomez202"', "Did you mean 'gomez2002'"),
        ("yes-no", "choice", "'against'"),
        ("se = 0.001", 'se = 0.001\nending = ["T"]', "scores no stream"),
    ],
)
def test_slips_in_a_users_means_are_refused(tmp_path, old, new, words):
    path = own_study(tmp_path, "a", 1.0)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(aglab.InputError, match=f"a.toml: human.*{words}"):
        aglab.benchmark("ngram", tmp_path / "out", studies=path)
    assert not (tmp_path / "out").exists()


def errors(learner, phases, **stimuli):
    cohort = aglab.train(
        {"subjects": 1, "vocabulary": list("TXSPV"), "learner": learner, "stimuli": stimuli, "phases": phases}
    )
    return cohort.table("online" if phases[-1].get("online") else "trials")["error"].to_numpy()


@pytest.mark.parametrize(
    "learner",
    [{"kind": COUNTERS, "counts": counts} for counts in ("lags", "skips", "edges", "positions")] + [{"kind": CUE}],
)
def test_baselines_score_while_learning_as_in_a_test(learner):
    items = {"items": STUDIED, "split": "letters"}
    online = errors(learner, [{"name": "a", "train": "all", "online": True, "shuffle": "never"}], all=items)
    sets = {"first": items | {"items": STUDIED[:-1]}, "last": items | {"items": STUDIED[-1:]}}
    tested = errors(learner, [{"name": "a", "train": "first"}, {"name": "b", "test": "last"}], **sets)
    assert online[-1] == pytest.approx(tested[0], rel=1e-5)
    assert online[-1] < online[0]


def test_the_surface_cue_is_the_audits():
    cue = dict(Exposure(Counter(("<start>", *item) for item in STUDIED)).cues({}, []))["chunk strength"]
    sets = {"heard": {"items": STUDIED, "split": "letters"}, "new": {"items": ["TXXS", "VP"], "split": "letters"}}
    found = errors({"kind": CUE}, [{"name": "a", "train": "heard"}, {"name": "b", "test": "new"}], **sets)
    np.testing.assert_allclose(found, [-np.log1p(cue(("<start>", *item))) for item in ("TXXS", "VP")], rtol=1e-5)


def test_tuning_in_processes_gives_the_tables_of_tuning_in_threads(tmp_path, monkeypatch):
    from aglab.commands import benchmark

    started = []
    in_processes = benchmark.in_processes
    monkeypatch.setattr(benchmark, "BUDGET", benchmark.QUICK_BUDGET)
    monkeypatch.setattr(benchmark, "affordable", lambda workers: workers)
    monkeypatch.setattr(benchmark, "in_processes", lambda workers: started.append(workers) or in_processes(workers))
    monkeypatch.chdir(tmp_path)
    given = {"studies": ["mccoy2021", "zettersten2020"], "tune": True, "quick": True, "baselines": False}
    one, two = (aglab.benchmark("ngram", f"out{n}", workers=n, **given).details["explained"] for n in (1, 2))
    assert started == [2]
    assert one.equals(two)
    assert (tmp_path / "out2" / "tuning").is_dir()


def test_settings_that_differ_only_in_markers_share_their_stimuli_and_others_do_not():
    from aglab.simulation.design import design_of

    def sets(**changes):
        return design_of(next(STUDIES["frank2010"].changed(changes).cells()).procedure).sets(2)

    assert sets(end_marker=True) is sets(end_marker=False)
    assert sets(seed=5) != sets(seed=6)
