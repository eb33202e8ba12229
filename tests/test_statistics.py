import numpy as np
import polars as pl
import pytest
from helpers import small
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import aglab
from aglab.analysis.statistics import compare, corrected
from aglab.analysis.summaries import summarize


@given(st.integers(0, 1000), st.integers(3, 30), st.sampled_from(["paired", "welch", "student"]))
def test_against_scipy(seed, n, test):
    a, b = np.random.default_rng(seed).normal([[0], [0.5]], [[1], [2]], (2, n))
    row = compare(pl.DataFrame({"first": a, "second": [*b[:-1], None]}), test=test).row(0, named=True)
    expected = (
        stats.ttest_rel(a[:-1], b[:-1]) if test == "paired" else stats.ttest_ind(a, b[:-1], equal_var=test == "student")
    )
    assert [row[k] for k in ("t", "p", "df", "low", "high")] == pytest.approx(
        [expected.statistic, expected.pvalue, expected.df, *expected.confidence_interval()]
    )
    if test != "welch":
        assert row["effect_size"] == pytest.approx(expected.statistic * np.sqrt(1 / (n - 1) + (test == "student") / n))


@pytest.mark.parametrize("test", ["paired", "welch", "student"])
@pytest.mark.parametrize(
    ("first", "second", "p", "note"),
    [
        ([0.1] * 3, [0.1] * 3, 1, "no variance and no difference"),
        ([0.1 + 0.2] * 3, [0.3] * 3, 1, "no variance and no difference"),
        ([1.0], [2.0], None, "too few"),
    ],
)
def test_degenerate_samples_get_a_stated_result(test, first, second, p, note):
    row = compare(pl.DataFrame({"first": first, "second": second}), test=test).row(0, named=True)
    assert row["p"] == p
    assert note in row["note"]
    assert all(value == value for value in row.values())


@pytest.mark.parametrize("test", ["paired", "welch"])
def test_without_variance_p_is_that_of_a_permutation_test(test):
    first, second = [0.7] * 4, [0.1] * 4
    kind = "samples" if test == "paired" else "independent"
    expected = stats.permutation_test([first, second], lambda a, b: np.mean(a) - np.mean(b), permutation_type=kind)
    assert compare(pl.DataFrame({"first": first, "second": second}), test=test)["p"].item() == pytest.approx(
        expected.pvalue
    )


def test_corrections():
    p = pl.Series([0.01, None, 0.04, 0.03, 0.005])
    assert corrected(p, "holm").to_list() == pytest.approx([0.03, None, 0.06, 0.06, 0.02])
    assert corrected(p, "fdr").to_list() == pytest.approx([0.02, None, 0.04, 0.04, 0.02])
    assert corrected(p, "none").to_list() == p.to_list()


def test_the_design_decides_the_test():
    def contrast(**second):
        conditions = {"a": {}, "b": {"learner.units": 3, **second}}
        results = aglab.run(small(conditions=conditions, contrasts=[{"conditions": ["a", "b"], "set": "good"}]))
        means = (
            results.trials.filter(set="good")
            .group_by("condition", "subject", maintain_order=True)
            .agg(pl.col("error").mean())
        )
        return results.contrasts().row(0, named=True), [means.filter(condition=name)["error"] for name in "ab"]

    twins, samples = contrast()
    assert (twins["test"], twins["p_subjects"]) == ("paired", pytest.approx(stats.ttest_rel(*samples).pvalue))
    strangers, samples = contrast(seed=2, subjects=7)
    assert (strangers["test"], strangers["p_subjects"]) == (
        "welch",
        pytest.approx(stats.ttest_ind(*samples, equal_var=False).pvalue),
    )


def test_contrasts_on_curves_and_on_trials_to_criterion():
    train = {
        "epochs": 300,
        "until": {"above": 0.7, "every": 10},
        "monitor": ["good", "bad"],
        "checkpoints": 10,
        "score": "last",
    }
    contrasts = [
        {"sets": ["good", "bad"], "phase": "train", "expect": "lower"},
        {"conditions": ["fast", "slow"], "measure": "trials"},
    ]
    conditions = {"fast": {"learner.learning_rate": 0.3}, "slow": {"learner.learning_rate": 0.001}}
    table = aglab.run(small(**{"phases.train": train}, conditions=conditions, contrasts=contrasts)).contrasts()
    assert table.filter(condition="fast")["result"].item().startswith("lower")
    assert table.filter(measure="trials").select("second", "censored", "result").row(0) == (600, 4, "lower")


def test_choice_and_discrimination():
    trials = pl.DataFrame({"set": list("aaabbb"), "trial": [1, 2, 3] * 2, "error": [1.0, 2.0, 3.0, 5.0, 2.0, 1.0]})
    trials = trials.select(
        pl.lit("c").alias("condition"), pl.lit(1).alias("subject"), pl.all(), phase=pl.lit("t"), diverged=False
    )
    assert aglab.forced_choice(trials, "a", "b")["choice"].item() == 0.5
    assert aglab.forced_choice(trials, "a", "b", "all")["choice"].item() == pytest.approx(5 / 9)
    assert aglab.discrimination(trials, "a", "b")["discrimination"].item() == pytest.approx(2 / 14)


def test_summaries_do_not_depend_on_the_pieces():
    trials = aglab.run(small(subjects=9)).trials
    errors = trials.filter(set="bad").group_by("subject").agg(pl.col("error").mean())["error"]
    row = (
        summarize([trials.filter(pl.col("subject") <= 2), trials.filter(pl.col("subject") > 2)])
        .filter(set="bad")
        .row(0, named=True)
    )
    assert (row["error"] - row["error_ci"], row["error"] + row["error_ci"]) == pytest.approx(
        stats.ttest_1samp(errors, 0).confidence_interval()
    )
