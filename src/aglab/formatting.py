"""Values and tables as people read them, on a page or in a terminal."""

import polars as pl


def cell_text(value: object) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    return str(value) if len(str(value)) <= 600 else f"{str(value)[:600]} …"


def readable_summary(summary: pl.DataFrame) -> pl.DataFrame:
    """Means joined with their intervals, without columns that say nothing."""
    for name in [name for name in summary.columns if f"{name}_ci" in summary.columns]:
        pairs = summary.select(name, f"{name}_ci").iter_rows()
        texts = [None if m is None else f"{m:.3f}" + ("" if ci is None else f" ± {ci:.3f}") for m, ci in pairs]
        summary = summary.with_columns(pl.Series(name, texts, pl.String)).drop(f"{name}_ci")
    return _informative(summary)


def readable_contrasts(contrasts: pl.DataFrame) -> pl.DataFrame:
    if contrasts.is_empty():
        return contrasts
    rows = contrasts.select("difference", "low", "high").iter_rows()
    intervals = [cell_text(d) + ("" if low is None else f" [{low:.3g}, {high:.3g}]") for d, low, high in rows]
    shown = contrasts.select(
        *contrasts.columns[: contrasts.columns.index("phase")],
        "measure",
        "first",
        "second",
        pl.Series("difference", intervals),
        pl.col("effect_size").alias("d"),
        pl.col("p_corrected").alias("p"),
        "result",
        *(name for name in ("diverged", "censored", "note") if name in contrasts.columns),
    )
    return _informative(shown)


def _informative(table: pl.DataFrame) -> pl.DataFrame:
    idle = {"condition": "main", "diverged": 0, "censored": 0, "note": ""}
    return table.drop(name for name in table.columns if name in idle and (table[name].drop_nulls() == idle[name]).all())
