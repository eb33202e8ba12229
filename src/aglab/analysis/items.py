"""Tests that generalize over items as well as subjects (Clark, 1973).

Items that all subjects meet do not average out as subjects are added. So the variance of a difference is

    V = V_subjects + max(0, V_items - V_residual)

V_subjects is that of the t test over subjects, and V_items that of the test over items. V_residual, the noise of
single subjects on single items, is in both, and so is taken out once. With every subject on every item these are
the mean squares of the quasi-F ratio, each divided by the number of observations. If no two subjects share an item,
the last two are equal, and the test is the one over subjects.

The degrees of freedom follow Satterthwaite's rule, in a form that has no jump where the items' term sets in, and they
never fall below both tests' own:

    df = V^2 / (V_subjects^2 / df_subjects + max(0, V_items^2 - V_residual^2) / df_items)
"""

import numpy as np
import polars as pl

from aglab.analysis.effects import CASE, PAIR, SECOND_OF_PAIR
from aglab.analysis.statistics import ROUNDING, critical, least_p, two_sided


def item_variances(shares: pl.DataFrame) -> pl.DataFrame:
    """For each case: V_items, V_residual, their degrees of freedom, and the numbers of different items.

    `shares` has the columns of effects.item_shares, where a share is now one of the cohort's mean difference.
    A `group` holds `n` subjects who are independent of the other group's. Rows keep their order throughout, so
    that sums round alike in every run.
    """
    origin = (pl.col("row").cast(pl.Int64) * 2 + pl.col("second")).min()  # the cell and set in which a key first stands
    subjects = shares.group_by(*CASE, "group", "key", "subject", maintain_order=True).agg(
        pl.col("share").sum(), pl.col("role", "n").min(), origin=origin
    )
    share = pl.col("share")
    n = pl.col("n").first()
    groups = subjects.group_by(*CASE, "group", "key", maintain_order=True).agg(
        share.sum(), pl.col("role", "origin").min(), residual=(n * (share**2).sum() - share.sum() ** 2) / (n - 1)
    )
    keys = groups.group_by(*CASE, "key", maintain_order=True).agg(
        pl.col("share", "residual").sum(), pl.col("role", "origin").min()
    )
    sign = pl.when(pl.col("role") == PAIR).then(-1).otherwise(1)
    families = keys.group_by(*CASE, "origin", maintain_order=True).agg(
        variance=(sign * share**2).sum().clip(0),
        residual=(sign * pl.col("residual")).sum(),
        pairs=(pl.col("role") == PAIR).sum(),
        singles=(pl.col("role") != PAIR).sum(),
    )
    units = pl.when(pl.col("pairs") > 0).then(pl.min_horizontal("pairs", pl.col("singles") - 1)).otherwise("singles")
    variance = pl.col("variance")
    table = families.group_by(CASE, maintain_order=True).agg(
        v_items=variance.sum(),
        v_residual=pl.col("residual").sum().clip(0),
        df_items=variance.sum() ** 2 / (variance**2 / (units.cast(pl.Float64) - 1).clip(1)).sum(),  # as in Welch's test
        matched=(pl.len() == 1) | (pl.col("pairs").sum() > 0),
    )
    items = shares.filter(pl.col("role") <= SECOND_OF_PAIR)
    in_sets = items.group_by(*CASE, "side", "second", "role").agg(pl.col("key").n_unique())
    in_cells = items.group_by(*CASE, "row", "second", "role").agg(pl.col("key").n_unique())
    counts = in_sets.group_by(CASE).agg(n_items=pl.col("key").min(), most_items=pl.col("key").max())
    return table.join(counts, CASE).join(in_cells.group_by(CASE).agg(in_one_cell=pl.col("key").min()), CASE)


def over_items(table: pl.DataFrame, discrete: bool, alpha: float) -> pl.DataFrame:
    """From the test over subjects and `item_variances`: `p_items`, and low, high, t, df and p over both.

    A t test misleads where nothing varies, or on a `discrete` measure of few items, which can all fall one way by
    luck. There p is at least the chance that labelling the items at random would separate them completely.
    """

    def column(name: str) -> np.ndarray:
        return table[name].cast(pl.Float64).to_numpy()

    difference = column("difference")
    noise = ROUNDING * column("size")
    v_subjects = column("se") ** 2
    df_subjects = np.nan_to_num(column("df"), nan=np.inf)
    v_items = column("v_items")
    df_items = np.nan_to_num(column("df_items"), nan=np.inf)
    v_residual = column("v_residual")
    luck = least_p(column("n_items"), column("most_items"), table["matched"].fill_null(False).to_numpy())
    testable = column("in_one_cell") > 1

    def test(variance: np.ndarray, df: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        constant = np.sqrt(variance) <= noise
        t = np.where(constant, np.nan, difference / np.sqrt(variance))
        p = np.where(constant, np.where(difference == 0, 1, luck), two_sided(t, df))
        return t, np.maximum(p, luck) if discrete else p

    with np.errstate(all="ignore"):
        shared = np.sqrt(v_items - v_residual) > noise  # else items add nothing to what subjects show
        variance = np.where(shared, v_subjects + v_items - v_residual, v_subjects)
        doubt = v_subjects**2 / df_subjects + (v_items**2 - v_residual**2) / df_items
        df = np.where(shared, np.maximum(np.minimum(df_subjects, df_items), variance**2 / doubt), column("df"))
        t, p = test(variance, df)
        p = np.where(np.isnan(t), np.maximum(p, np.nan_to_num(column("p"))), p)
        margin = np.where(np.isnan(t), np.nan, critical(df, alpha) * np.sqrt(variance))
        numbers = {"low": difference - margin, "high": difference + margin, "t": t, "df": df, "p": p}
        numbers["p_items"] = test(v_items, df_items)[1]
    columns = (
        pl.Series(name, np.where(testable, values, np.nan), nan_to_null=True) for name, values in numbers.items()
    )
    return table.with_columns(columns)
