"""t tests and intervals with the subject as the unit, for any number of groups at once."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

ROUNDING = 1e-6  # scores are float32, so a difference or a spread this small beside them is none


def critical(df: NDArray, alpha: float = 0.05) -> NDArray:
    from scipy.special import stdtrit

    return stdtrit(df, 1 - alpha / 2)


def two_sided(t: NDArray, df: NDArray) -> NDArray:
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(t))


def least_p(first: NDArray, second: NDArray, paired: NDArray | bool) -> NDArray:
    """The chance that random labels would separate two samples of these sizes completely, in either direction."""
    from scipy.special import comb

    return np.minimum(1, np.where(paired, 2.0 ** (1 - first), 2 / np.fmax(1, comb(first + second, first))))


def _grouped(frame: pl.DataFrame, by: Sequence[str], aggregates: dict[str, pl.Expr]) -> pl.DataFrame:
    return frame.group_by(by, maintain_order=True).agg(**aggregates) if by else frame.select(**aggregates)


def means(frame: pl.DataFrame, measure: str, by: Sequence[str] = ()) -> pl.DataFrame:
    """From one row a subject: n, mean, and the low and high ends of its 95% interval. Nulls are left out."""
    value = pl.col(measure).cast(pl.Float64)
    table = _grouped(frame, by, {"n": value.count(), "mean": value.mean(), "sd": value.std()})
    n = table["n"].to_numpy().astype(float)
    margin = pl.Series(critical(n - 1) * table["sd"].to_numpy() / np.sqrt(np.maximum(n, 1)), nan_to_null=True)
    return table.with_columns(low=pl.col("mean") - margin, high=pl.col("mean") + margin)


def compare(frame: pl.DataFrame, by: Sequence[str] = (), test: str = "paired", alpha: float = 0.05) -> pl.DataFrame:
    """Compare the columns `first` and `second`, which have one row a subject, in each group.

    `test` is paired, welch or student; all are two-sided. The effect size is Cohen's d: of the differences
    when paired, else with the pooled standard deviation. Where nothing varies there is no t, and p is that of a
    permutation test. Undefined numbers are null, and `note` says why.

    A column `size` gives the magnitude of the scores behind the two. By default it is their sum.
    """
    a = pl.col("first").cast(pl.Float64)
    b = pl.col("second").cast(pl.Float64)
    if test == "paired":
        a, b = (pl.when((a - b).is_not_null()).then(each) for each in (a, b))
    size = pl.col("size").mean() if "size" in frame.columns else a.mean().abs() + b.mean().abs()
    moments = {"n_first": a.count(), "n_second": b.count(), "first": a.mean(), "second": b.mean(), "size": size}
    variances = {".first": a.var(), ".second": b.var(), ".difference": (a - b).var()}
    table = _grouped(frame, by, moments | variances)
    na, nb, ma, mb, size, va, vb, vd = table.drop(by).cast(pl.Float64).to_numpy().T
    with np.errstate(all="ignore"):
        spread = np.sqrt(vd if test == "paired" else ((na - 1) * va + (nb - 1) * vb) / (na + nb - 2))
        if test == "paired":
            error = spread / np.sqrt(na)
            df = na - 1
        elif test == "student":
            error = spread * np.sqrt(1 / na + 1 / nb)
            df = na + nb - 2
        else:
            error = np.sqrt(va / na + vb / nb)
            df = error**4 / ((va / na) ** 2 / (na - 1) + (vb / nb) ** 2 / (nb - 1))
        constant = spread <= ROUNDING * size
        difference = np.where(np.abs(ma - mb) <= ROUNDING * size, 0, ma - mb)
        error = np.where(constant, 0, error)
        t = np.where(constant, np.nan, difference / error)
        margin = np.where(constant, 0, critical(df, alpha) * error)
        p = np.where(constant, np.where(difference == 0, 1, least_p(na, nb, test == "paired")), two_sided(t, df))
        effect = np.where(constant, np.nan, difference / spread)
    note = np.select(
        [np.minimum(na, nb) < 2, constant & (difference == 0), constant],
        ["too few subjects to test", "no variance and no difference", "no variance: all subjects differ alike"],
        "",
    )
    numbers = {"difference": difference, "low": difference - margin, "high": difference + margin, "effect_size": effect}
    numbers |= {"se": error, "t": t, "df": np.where(df > 0, df, np.nan), "p": p}
    columns = [pl.Series(name, values, nan_to_null=True) for name, values in numbers.items()]
    return table.drop(*variances).with_columns(*columns, test=pl.lit(test), note=pl.Series(note, dtype=pl.String))


def corrected(p: pl.Series, method: str) -> pl.Series:
    """Holm's step-down correction, or Benjamini and Hochberg's false discovery rate."""
    values = p.to_numpy().astype(float)
    tested = np.flatnonzero(~np.isnan(values))
    if method == "fdr" and len(tested):
        from scipy.stats import false_discovery_control

        values[tested] = false_discovery_control(values[tested])
    elif method == "holm":
        order = tested[values[tested].argsort()]
        values[order] = np.minimum(1, np.maximum.accumulate(values[order] * np.arange(len(order), 0, -1)))
    return pl.Series(values, nan_to_null=True)


def wilson(successes: int, trials: int) -> tuple[float, float]:
    """The 95% interval of a proportion."""
    from scipy.stats import binomtest

    low, high = binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def means_by(groups: NDArray, values: NDArray, size: int, otherwise: float) -> NDArray[np.float64]:
    """The mean of the values in each of `size` groups, and `otherwise` for a group that has none."""
    counts = np.bincount(groups, minlength=size)
    return np.where(counts > 0, np.bincount(groups, values, size) / np.maximum(counts, 1), otherwise)
