"""The claims of Alhama & Zuidema (2018). Counts of settings read significant/reversed/not significant."""

import polars as pl

from aglab import Estimate, Evidence, Results, claim, difference, learned, mean_of

from .measures import (
    GRAMMARS,
    at_footnote_7,
    by_grammar,
    by_setting,
    consistent,
    counts,
    last_quarter,
    outcomes,
    settings,
    share,
    worse,
)

HIGH = 0.5  # the dotted line of the paper's Figure 7
EQUIVALENT = 0.04  # one of the extended test's 25 items
_ORDER = "significant/reversed/neither"


def _both_significant(tests: pl.DataFrame) -> pl.Series:
    keys = [name for name in tests.columns if name not in ("condition", "outcome")]
    return tests.group_by(keys or pl.lit(0)).agg(both=(pl.col("outcome") == "significant").all(ignore_nulls=False))[
        "both"
    ]


def _counts(tests: pl.DataFrame) -> str:
    return ", ".join(f"{grammar} {counts(tests.filter(condition=grammar))}" for grammar in GRAMMARS)


def _ridge_reading(results: Results) -> bool:
    return "readout" in results.trials.columns and results.trials["readout"][0] == "ridge"


@claim(
    "The SRN does not reproduce the infants' discrimination.",
    source="section 3, Figure 1",
    paper="Most settings give no significant difference, though many do for ABB on the extended test.",
    quantity="Share of tests not significant",
)
def srn_fails(srn: Results) -> Evidence:
    """Over both grammars and tests, most t tests are not significant; and on the extended test, under half of the
    settings favour the consistent items in both grammars."""
    original = outcomes(srn, "original")
    extended = outcomes(srn)
    null = share(pl.concat([original, extended])["outcome"] == "not significant")
    both = share(_both_significant(extended))
    measured = (
        f"Not significant: {null:.0%}. Significant in both grammars: {both:.0%}. Extended test "
        f"({_ORDER}): {_counts(extended)}."
    )
    return Evidence([null.exceeds(0.5), not both.reaches(0.5)], measured, null, learned(srn.training))


@claim(
    "The number of test items changes the result.",
    source="section 4, Figure 3",
    paper="The ESN's results on Marcus et al.'s test differ greatly from those on the extended test.",
    quantity="Share of outcomes that differ",
)
def test_set_size(esn: Results) -> Evidence:
    """For at least a quarter of the ESN's settings and grammars, the two tests have different outcomes."""
    original = outcomes(esn, "original")
    extended = outcomes(esn)
    differ = share(original["outcome"] != extended["outcome"])
    measured = (
        f"Outcomes differ in {differ:.0%}. Original ({_ORDER}): {_counts(original)}. Extended: {_counts(extended)}."
    )
    return Evidence([differ.reaches(0.25)], measured, differ, learned(esn.training))


@claim(
    "The plain ESN discriminates after ABB, but not after ABA.",
    source="section 4, Figure 3",
    paper="Over half of the settings are significant for ABB; under a quarter for ABA, most of them reversed.",
    quantity="Share significant for ABB",
)
def esn_asymmetry(esn: Results) -> Evidence:
    """The paper's three statements, on the extended test."""
    tests = outcomes(esn)
    aba, abb = (tests.filter(condition=grammar)["outcome"] for grammar in GRAMMARS)
    favoured = share(abb == "significant")
    either = share(aba.is_in(["significant", "reversed"]))
    parts = [favoured.exceeds(0.5), not either.reaches(0.25), (aba == "reversed").sum() > (aba == "significant").sum()]
    measured = (
        f"ABB significant: {favoured:.0%}. ABA significant either way: {either:.0%}. Counts ({_ORDER}): "
        f"{_counts(tests)}."
    )
    return Evidence(parts, measured, favoured, learned(esn.training))


@claim(
    "A delay line makes discrimination more frequent.",
    source="section 5, Figure 5",
    paper="More settings favour the consistent grammar, above all for ABA on the extended test.",
    quantity="Delay line's share significant for ABA",
)
def delay_line_discriminates(esn: Results, delay_line: Results) -> Evidence:
    """On the extended test, a larger share of settings is significant than for the plain ESN: for ABA, and over
    both grammars."""
    tests = outcomes(delay_line), outcomes(esn)
    wired, plain = (share(each["outcome"] == "significant") for each in tests)
    wired_aba, plain_aba = (share(each.filter(condition="ABA")["outcome"] == "significant") for each in tests)
    measured = (
        f"ABA: {wired_aba:.0%} against the ESN's {plain_aba:.0%}. Both grammars: {wired:.0%} against {plain:.0%}."
    )
    parts = [wired_aba.exceeds(plain_aba.value), wired.exceeds(plain.value)]
    return Evidence(parts, measured, wired_aba, learned(delay_line.training) and learned(esn.training))


@claim(
    "A delay line alone does not predict novel syllables accurately.",
    source="section 5",
    paper="Accuracy is rarely above 12% for ABA and 20% for ABB.",
    quantity="Share of settings above 12% for ABA",
)
def delay_line_inaccurate(delay_line: Results) -> Evidence:
    """In each grammar, at most a tenth of the settings exceed the paper's figure."""
    table = by_setting(consistent(delay_line))
    aba = share(table["ABA"] > 0.12)
    abb = share(table["ABB"] > 0.20)
    best = " and ".join(f"{Estimate(value)}" for value in table.select(GRAMMARS).max().row(0))
    measured = f"Settings above the paper's figure: ABA {aba:.0%}, ABB {abb:.0%}. The best reach {best}."
    return Evidence([not aba.exceeds(0.1), not abb.exceeds(0.1)], measured, aba, learned(delay_line.training))


@claim(
    "With novelty exposure, the delay line generalizes to novel syllables.",
    source="section 6, Figures 7 and 8",
    paper="Accuracy over the last quarter of the iterations is high for both grammars.",
    quantity="Accuracy in the worse grammar",
)
def novelty_generalizes(novelty: Results) -> Evidence:
    """At footnote 7's setting, accuracy over the last quarter is above 0.5 in each grammar."""
    aba, abb = by_grammar(at_footnote_7(last_quarter(novelty)))
    grid = by_setting(last_quarter(novelty))["worse"] > HIGH
    measured = f"ABA {aba}, ABB {abb}. Both exceed 0.5 at {grid.sum()} of {len(grid)} settings."
    return Evidence([aba.above(HIGH), abb.above(HIGH)], measured, worse([aba, abb]), learned(novelty.training))


@claim(
    "Only the delay line and novelty exposure together give accurate generalization.",
    source="abstract, Figure 8",
    paper="Without the delay line, accuracy is near 0 for ABA and about 20% for ABB.",
    quantity="Gain from the delay line, both grammars",
)
def both_needed(delay_line: Results, novelty: Results, novelty_esn: Results) -> Evidence:
    """At footnote 7's setting, the combination is above 0.5 in both grammars, and each technique alone is below
    0.5 in at least one. Other settings are the subject of esn-never-generalizes."""
    both, plain, wired = map(at_footnote_7, (last_quarter(novelty), last_quarter(novelty_esn), consistent(delay_line)))
    accuracies = [by_grammar(table) for table in (both, plain, wired)]
    together = all(each.above(HIGH) for each in accuracies[0])
    neither_alone = all(worse(pair).below(HIGH) for pair in accuracies[1:])
    names = ("Both", "Novelty alone", "Delay line alone")
    scored = all(each.value is not None for pair in accuracies for each in pair)  # divergence is no evidence
    measured = " ".join(f"{name}: ABA {aba}, ABB {abb}." for name, (aba, abb) in zip(names, accuracies))
    return Evidence(
        [together and neither_alone],
        measured,
        difference(both, plain, "correct"),
        scored and learned(novelty.training),
    )


@claim(
    "A plain ESN does not learn the rule under novelty exposure, whatever its setting.",
    source="implied by the abstract",
    paper="Only the combination of both techniques learns general identity rules.",
    quantity="Plain ESN's accuracy in its worse grammar",
)
def esn_never_generalizes(novelty_esn: Results) -> Evidence:
    """At its best setting, the plain ESN is significantly below 0.5 in its worse grammar."""
    curves = last_quarter(novelty_esn)
    grid = by_setting(curves)
    best = grid.sort("worse", nulls_last=False).tail(1)
    aba, abb = by_grammar(curves.join(best, settings(curves), how="semi") if settings(curves) else curves)
    good = grid.filter(pl.col("worse") > HIGH)
    scalings = (
        good["learner.input_scaling"].unique().sort().to_list() if "learner.input_scaling" in good.columns else []
    )
    where = f", with input scaling {' or '.join(map(str, scalings))}" if scalings else ""
    measured = f"Best setting: ABA {aba}, ABB {abb}. Both exceed 0.5 at {len(good)} of {len(grid)} settings{where}."
    least = worse([aba, abb])
    return Evidence([least.below(HIGH)], measured, least, learned(novelty_esn.training))


@claim(
    "After novelty exposure, the delay line also discriminates as infants do.",
    source="section 6",
    paper="Not reported: the analysis was left out for its cost, as the weaker criterion.",
    quantity="Share significant in both grammars",
)
def novelty_discriminates(novelty: Results) -> Evidence:
    """On the extended test, most settings favour the consistent items in both grammars."""
    tests = outcomes(novelty)
    both = share(_both_significant(tests))
    measured = f"Significant in both grammars: {both:.0%}. Counts ({_ORDER}): {_counts(tests)}."
    return Evidence([both.exceeds(0.5)], measured, both, learned(novelty.training))


@claim(
    "Gradient descent does no worse than ridge regression in the plain ESN.",
    source="footnote 5",
    paper="Backpropagation performs no worse.",
    quantity="Ridge minus gradient accuracy",
)
def ridge_no_better(esn: Results, ridge: Results) -> Evidence | None:
    """In each grammar, the whole interval of ridge regression's gain in accuracy, averaged over each grid, lies
    below 0.04, which is one of the 25 test items."""
    if _ridge_reading(esn):
        return None
    tables = consistent(ridge), consistent(esn)
    aba, abb = (difference(tables[0].filter(condition=g), tables[1].filter(condition=g), "correct") for g in GRAMMARS)
    measured = f"Ridge minus gradient: ABA {aba:+.3f}, ABB {abb:+.3f}."
    return Evidence(
        [aba.below(EQUIVALENT), abb.below(EQUIVALENT)], measured, difference(*tables, "correct"), learned(esn.training)
    )


@claim(
    "The SRN is more accurate with a smaller learning rate, fewer epochs and more units.",
    source="footnote 2",
    paper="All three have a significant effect in that direction.",
    quantity="Slope of accuracy over learning rates",
)
def srn_settings(srn: Results) -> Evidence:
    """Each subject's slope of accuracy on the setting's rank, scaled to run from 0 to 1, has the stated sign."""
    trials = consistent(srn)
    slopes = []
    for name in ("learner.learning_rate", "phases.familiarization.epochs", "learner.units"):
        rank = (pl.col(name).rank("dense") - 1) / (pl.col(name).n_unique() - 1)
        slope = pl.cov("rank", "correct") / pl.col("rank").var()
        slopes.append(
            mean_of(trials.with_columns(rank=rank).drop_nulls("correct").group_by("subject").agg(slope=slope), "slope")
        )
    rate, epochs, units = slopes
    measured = f"Change in accuracy from least to most: rate {rate:+.3f}, epochs {epochs:+.3f}, units {units:+.3f}."
    return Evidence([rate.negative, epochs.negative, units.positive], measured, rate, learned(srn.training))


@claim(
    "The ESN's accuracy depends on its input scaling and learning rate.",
    source="footnote 6",
    paper="Both have a significant effect.",
    quantity="Accuracy at the least minus the most input scaling",
)
def esn_settings(esn: Results) -> Evidence | None:
    """Friedman's test over subjects gives p < .05 for each setting."""
    from scipy.stats import friedmanchisquare

    if _ridge_reading(esn):
        return None
    trials = consistent(esn)
    found = {}
    for name in ("learner.input_scaling", "learner.learning_rate"):
        wide = trials.pivot(name, index="subject", values="correct", aggregate_function="mean").drop("subject")
        levels = wide.select(column for column in wide if column.count()).drop_nulls().to_numpy()
        testable = min(levels.shape) > 2 and (levels != levels[:, :1]).any()
        found[name.removeprefix("learner.")] = friedmanchisquare(*levels.T).pvalue if testable else 1.0
    scaling = pl.col("learner.input_scaling")
    gap = difference(trials.filter(scaling == scaling.min()), trials.filter(scaling == scaling.max()), "correct")
    measured = (
        ", ".join(f"{name}: p = {p:.2g}" for name, p in found.items()) + f". Least minus most scaling: {gap:+.3f}."
    )
    return Evidence([bool(p < 0.05) for p in found.values()], measured, gap, learned(esn.training))
