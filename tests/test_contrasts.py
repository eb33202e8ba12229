"""Verdicts generalize over subjects and items, and are the same wherever they are shown."""

import re
import shutil
import subprocess

import numpy as np
import polars as pl
import pytest
from helpers import ROOT, SMALL, cli, small, with_learner
from scipy import stats

import aglab
from aglab.templates import examples

REBER = ["0 T 1", "0 P 2", "1 S 1", "1 X 3", "2 T 2", "2 V 4", "3 X 2", "3 S end", "4 P 3", "4 V end"]
SETS = ["one", "two"]
SHORTER = {"long": {}, "short": {"phases.study.epochs": 3}}


def lists(size=20, shared=True, **changes):
    """Two random lists of legal strings, between which there is nothing to find."""
    stimuli = {"all": {"grammar": "g", "length": [3, 10]}, "studied": {"sets": ["all"], "sample": 20, "shared": True}}
    for name, others in [("one", ["studied"]), ("two", ["studied", "one"])]:
        stimuli[name] = {"sets": ["all"], "exclude": others, "sample": size, "shared": shared}
    phases = [{"name": "study", "train": "studied", "epochs": 10}, {"name": "test", "test": SETS}]
    keys = {"grammars": {"g": {"transitions": REBER}}, "stimuli": stimuli, "phases": phases}
    return aglab.Experiment(subjects=8, contrasts=[{"sets": SETS}], **keys).changed(changes)


def only(experiment):
    (row,) = aglab.run(experiment).contrasts().to_dicts()
    return row


def matrix(trials, **where):
    """Subjects x items."""
    return trials.filter(**where).pivot("trial", index="subject", values="error").drop("subject").to_numpy()


NULLS = {
    "fixed lists": lists(),
    "each subject's own lists": lists(10, shared=False),
    "a deterministic learner": lists(**{"learner.kind": "ngram"}),
    "forced choice": lists(contrasts=[{"sets": SETS, "measure": "choice"}]),
    "an interaction": lists(conditions=SHORTER, contrasts=[{"sets": SETS, "conditions": list(SHORTER)}]),
    "each subject's own foils of fixed lists": lists(
        8,
        subjects=12,
        contrasts=[{"sets": ["f", "g"]}],
        **{"stimuli.f": {"foils": "one"}, "stimuli.g": {"foils": "two"}, "phases.test.test": ["f", "g"]},
    ),
    "three items": lists(3),
}


@pytest.mark.parametrize("design", NULLS)
def test_true_nulls_are_rejected_at_the_nominal_rate(design):
    """A rate of 5% gives from 3 to 19 in 200, in 99 of 100 tries."""
    table = aglab.run(NULLS[design], set={"sweep.seed": list(range(1, 201)), "correction": "none"}).contrasts()
    assert len(table) == 200
    assert (0 if design == "three items" else 3) <= table["supported"].sum() <= 19


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with lme4")
def test_the_tutorials_mixed_model_keeps_to_the_nominal_rate(tmp_path):
    changes = {"sweep.seed": list(range(20)), "sweep.learner.kind": ["srn", "esn", "ngram"]}
    aglab.run(lists(**changes)).export(tmp_path / "all.csv")
    tutorial = (ROOT / "docs" / "tutorial.md").read_text("utf-8")
    *steps, fit = re.search(r"```r\n(.*?)\n```", tutorial, re.DOTALL)[1].splitlines()
    code = f"""all <- read.csv("all.csv")
    for (own in split(all, all$seed)) {{
        write.csv(own, "trials.csv"); {"; ".join(steps)}
        t <- coef(summary({fit}))[, "t value"]
        cat(max(abs(t[grep("settwo", names(t))])), "")
    }}"""
    t = np.array(subprocess.check_output(["Rscript", "-e", code], cwd=tmp_path).split(), float)
    assert len(t) == 20
    assert (t > 2).sum() <= 3


def test_against_the_quasi_f_ratio():
    """Clark's F' for items nested in two sets, with the variances of the sets pooled as their sizes are equal."""
    results = aglab.run(lists())
    scores = np.stack([matrix(results.trials, set=name) for name in SETS])  # sets x subjects x items
    _, subjects, items = scores.shape
    of_sets = subjects * items * scores.mean(axis=(1, 2)).var(ddof=1)
    sets_by_subjects = items * (scores[0].mean(axis=1) - scores[1].mean(axis=1)).var(ddof=1) / 2
    of_items = subjects * scores.mean(axis=1).var(axis=1, ddof=1).mean()
    centred = scores - scores.mean(axis=1, keepdims=True)
    residual = ((centred - centred.mean(axis=2, keepdims=True)) ** 2).sum() / (2 * (subjects - 1) * (items - 1))
    (row,) = results.contrasts().to_dicts()
    assert row["t"] ** 2 == pytest.approx(of_sets / (sets_by_subjects + of_items - residual))
    assert row["p_subjects"] == pytest.approx(stats.ttest_rel(*scores.mean(axis=2)).pvalue)
    assert row["p_items"] == pytest.approx(stats.ttest_ind(*scores.mean(axis=1), equal_var=False).pvalue)


def test_the_degrees_of_freedom_do_not_collapse_where_items_begin_to_count():
    table = aglab.run(lists(6, **{"phases.study.epochs": 1, "sweep.seed": list(range(60))})).contrasts()
    assert table["df"].min() >= 5
    assert table["df"].n_unique() > 10


def test_both_tests_are_corrected_for_the_same_comparisons():
    changes = {"stimuli.single": {"items": ["T X S"]}, "phases.test.test": [*SETS, "single"]}
    table = aglab.run(lists(contrasts=[{"sets": SETS}, {"sets": ["one", "single"]}], **changes)).contrasts()
    assert table["p_corrected"].to_list() == [pytest.approx(min(1, 2 * table["p"][0])), None]


def test_a_key_restricts_the_verdict_to_subjects():
    for row in (only(lists(over="subjects")), only(lists(contrasts=[{"sets": SETS, "over": "subjects"}]))):
        assert (row["p"], row["over"]) == (row["p_subjects"], "subjects")
    assert row["p"] < only(lists())["p"]


def test_a_real_effect_on_two_items_is_found_for_those_items():
    changes = {"phases.train.epochs": 400, "stimuli.bad.items": ["a x d", "b x b"]}
    row = only(small(subjects=8, contrasts=[{"sets": ["good", "bad"], "expect": "lower"}], **changes))
    assert (row["result"], row["note"]) == ("lower for these items", "only 2 items a set")


def test_copies_of_one_learner_on_one_item_give_a_difference_and_no_p():
    changes = {
        "stimuli.bad.items": ["a x x"],
        "stimuli.good.items": ["a x b"],
        "contrasts": [{"sets": ["good", "bad"]}],
    }
    for over in ("subjects and items", "subjects"):
        row = only(with_learner(small(over=over, **changes), {"kind": "ngram"}))
        assert row["difference"] < 0
        assert (row["p"], row["result"], row["supported"]) == (None, "untested", False)


@pytest.mark.parametrize("measure", ["error", "discrimination"])
def test_rounding_is_no_difference(measure):
    stimuli = {"one": {"grammar": "g", "length": [3, 8]}, "same": {"sets": ["one"], "sample": 43}}
    phases = [{"name": "study", "train": "one"}, {"name": "test", "test": list(stimuli)}]
    keys = {"grammars": {"g": {"transitions": REBER}}, "stimuli": stimuli, "phases": phases}
    row = only({"learner": {"kind": "ngram"}, "contrasts": [{"sets": list(stimuli), "measure": measure}], **keys})
    assert (row["difference"], row["p"], row["result"]) == (0, 1, "not significant")


def test_a_significant_difference_under_the_floor_is_negligible():
    def result(**keys):
        return aglab.run(examples()["starter"], set={"learner.weight_range": 0.1, **keys}).contrasts()["result"].item()

    assert (result(over="subjects"), result(over="subjects", floor=0)) == ("negligible", "lower")


@pytest.mark.parametrize("measure", ["error", "choice", "discrimination"])
def test_an_interaction_by_hand(measure):
    contrasts = [{"sets": SETS, "conditions": list(SHORTER), "measure": measure}]
    results = aglab.run(lists(conditions=SHORTER, contrasts=contrasts))
    effects = []
    for condition in SHORTER:
        one, two = (matrix(results.trials, condition=condition, set=name) for name in SETS)
        gap, total = one.mean(axis=1) - two.mean(axis=1), one.mean(axis=1) + two.mean(axis=1)
        effects.append({"error": gap, "choice": (one < two).mean(axis=1), "discrimination": -gap / total}[measure])
    (row,) = results.contrasts().to_dicts()
    expected = [*np.mean(effects, axis=1), stats.ttest_rel(*effects).pvalue]
    assert [row["first"], row["second"], row["p_subjects"]] == pytest.approx(expected)
    assert (row["heard_first"], row["heard_second"]) == (200, 60)


@pytest.mark.parametrize("pool", ["condition", ["list 1", "list 2"]])
def test_pooling_over_counterbalanced_lists_by_hand(pool):
    swapped = {"stimuli.good.items": ["a x d", "c x b"], "stimuli.bad.items": ["a x b", "c x d"]}
    contrasts = [{"sets": ["good", "bad"], "pool": pool}]
    results = aglab.run(small(conditions={"list 1": {}, "list 2": swapped}, contrasts=contrasts))
    means = results.trials.pivot("set", index="subject", values="error", aggregate_function="mean")
    (row,) = results.contrasts().to_dicts()
    expected = [means["good"].mean(), stats.ttest_rel(means["good"], means["bad"]).pvalue]
    assert [row["first"], row["p_subjects"]] == pytest.approx(expected)


def test_a_set_and_its_foils_are_tested_in_pairs():
    results = aglab.run(lists(**{"stimuli.two": {"foils": "one", "shared": True}}))
    means = [matrix(results.trials, set=name).mean(axis=0) for name in SETS]
    assert results.contrasts()["p_items"].item() == pytest.approx(stats.ttest_rel(*means).pvalue)


def test_the_starters_conditions_hear_equally_many_trials(tmp_path):
    head, _, rest = examples()["starter"].read_text().partition("# [conditions.few]")
    example = rest.partition("# A sweep")[0].replace("\n# ", "\n")
    (tmp_path / "e.toml").write_text(f"{head}[conditions.few]{example}")
    assert "1,800 vs 1,800" in cli("run", "e.toml", cwd=tmp_path).stdout


@pytest.mark.parametrize("other", [{"encoding": "random"}, {"learner.output": "logistic"}])
def test_errors_in_different_units_are_not_compared(other):
    conditions = {"a": {}, "b": other}
    with pytest.raises(aglab.InputError, match=r"different units \(nats; squared error.*choice"):
        aglab.run(small(conditions=conditions, contrasts=[{"conditions": ["a", "b"]}]))
    choice = {"conditions": ["a", "b"], "sets": ["good", "bad"], "measure": "choice"}
    assert only(small(conditions=conditions, contrasts=[choice]))["difference"] is not None


def test_a_narrowed_run_and_a_view_give_the_verdicts_of_the_report(tmp_path):
    experiment = small(contrasts=[{"sets": ["good", "bad"]}], **{"sweep.seed": [1, 2, 3, 4]})
    whole = aglab.run(experiment, tmp_path)
    expected = whole.contrasts().filter(seed=2)
    assert expected["p_corrected"].item() > expected["p"].item()
    assert whole.where(seed=2).contrasts().equals(expected)
    narrowed = aglab.run(experiment, tmp_path, set={"sweep.seed": [2], "subjects": 3})
    assert narrowed.contrasts().equals(expected)
    assert "all the 16 networks" in narrowed.notices()[0]
    assert pl.read_csv(tmp_path / "contrasts.csv").filter(seed=2)["p_corrected"].equals(expected["p_corrected"])


NAMES = "test measure p .x first value row case side size order level rank look given holds share second n cells"
NAMES += " diverged error mean low choice d trials result group key role origin batch readings * ^a$ name literal len"


@pytest.mark.parametrize("name", NAMES.split())
def test_any_name_of_a_factor_works_or_is_refused_beforehand(tmp_path, name):
    levels = {"x": {}, "y": {"learner.units": 3}}
    contrasts = [{"sets": ["good", "bad"], "measure": "choice"}, {"conditions": ["a", "b"]}]
    keys = {"conditions": {"a": {}, "b": {"seed": 2}}, "contrasts": contrasts}
    try:
        results = aglab.run(small(**keys, sweep={name: levels}))
    except aglab.InputError as error:
        assert name in str(error)
        return
    usual = aglab.run(small(**keys, sweep={"usual": levels}))
    for table in (aglab.Results.contrasts, aglab.Results.summary):
        assert table(results).equals(table(usual).rename({"usual": name}))
    assert aglab.forced_choice(results.trials, "good", "bad").height == 16
    assert len(results.headline()) == 2


def test_the_terminal_shows_both_tests(tmp_path):
    (tmp_path / "e.toml").write_text(f'{SMALL}[[contrasts]]\nsets = ["good", "bad"]')
    assert "p over subjects" in cli("run", "e.toml", cwd=tmp_path).stdout
