"""The two measures of the paper: significant discrimination, and accuracy."""

import polars as pl

from aglab import Estimate, Results, mean_of
from aglab.analysis.scores import side_by_side
from aglab.analysis.statistics import compare, wilson
from aglab.common.columns import factors_of

GRAMMARS = ("ABA", "ABB")
OUTCOMES = ("significant", "reversed", "not significant")
FOOTNOTE_7 = {"learner.units": 200, "learner.spectral_radius": 0.9, "learner.noise": 1e-5, "learner.learning_rate": 0.4}
FOOTNOTE_7 |= {"phases.familiarization.epochs": 100, "learner.input_scaling": 1.0}


def settings(table: pl.DataFrame) -> list[str]:
    return factors_of(table)[1:]


def outcomes(results: Results, test: str = "extended") -> pl.DataFrame:
    """For each grammar and setting, the uncorrected t test of consistent against inconsistent accuracy.

    A setting whose networks diverged has no outcome.
    """
    trials = results.trials.filter(phase=test).with_columns(pl.col("set").str.strip_prefix("original-"))
    subjects = side_by_side(trials, "set", "consistent", "inconsistent", "correct", [*factors_of(trials), "subject"])
    tests = compare(subjects, factors_of(trials), trials["t test"][0] if "t test" in trials.columns else "student")
    direction = pl.when(pl.col("difference") > 0).then(pl.lit(OUTCOMES[0])).otherwise(pl.lit(OUTCOMES[1]))
    outcome = pl.when(pl.col("p") < 0.05).then(direction).when(pl.col("p").is_not_null()).then(pl.lit(OUTCOMES[2]))
    return tests.select(*factors_of(trials), outcome=outcome)


def share(flags: pl.Series) -> Estimate:
    """A share of the settings that did not diverge. Its interval treats the grid as a sample of settings."""
    hits = int(flags.sum())
    total = flags.count()
    low, high = wilson(hits, total) if total else (None, None)
    return Estimate(hits / total if total else None, low, high, flags.null_count())


def counts(table: pl.DataFrame) -> str:
    found = table["outcome"].to_list()
    lost = f" and {found.count(None)} diverged" if None in found else ""
    return "/".join(str(found.count(outcome)) for outcome in OUTCOMES) + lost


def consistent(results: Results) -> pl.DataFrame:
    """Trials of the extended test that follow the familiar grammar."""
    return results.trials.filter(phase="extended", set="consistent")


def last_quarter(results: Results) -> pl.DataFrame:
    return results.curves.filter(pl.col("step") > 0.75 * pl.col("step").max())


def at_footnote_7(table: pl.DataFrame) -> pl.DataFrame:
    return table.filter(True, *(pl.col(name) == value for name, value in FOOTNOTE_7.items() if name in table.columns))


def by_grammar(table: pl.DataFrame) -> list[Estimate]:
    return [mean_of(table.filter(condition=grammar), "correct") for grammar in GRAMMARS]


def by_setting(table: pl.DataFrame) -> pl.DataFrame:
    """Mean accuracy for each setting, in a column for each grammar, and the `worse` of the two."""
    means = table.group_by(settings(table) or pl.lit(0), maintain_order=True).agg(
        pl.col("correct").filter(pl.col("condition") == grammar).mean().alias(grammar) for grammar in GRAMMARS
    )
    return means.with_columns(
        worse=pl.when(pl.col("ABA") < pl.col("ABB")).then("ABA").when(pl.col("ABA") >= pl.col("ABB")).then("ABB")
    )


def worse(estimates: list[Estimate]) -> Estimate:
    return min(estimates, key=lambda each: each.value or 0)
