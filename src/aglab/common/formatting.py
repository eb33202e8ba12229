"""Values and tables as people read them, on a page or in a terminal."""

import re
from collections.abc import Callable, Iterable
from itertools import chain, count

import polars as pl

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")  # not tabs and line breaks


def printable(text: str) -> str:
    """Control characters as their escapes: they would steer a terminal, and an SVG file may not hold them."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def distinct(names: Iterable[str], key: Callable[[str], str] = str) -> list[str]:
    """The names, with a number after each whose key an earlier one has."""
    found: dict[str, str] = {}
    for name in names:
        numbered = chain([name], (f"{name} ({number})" for number in count(2)))
        free = next(each for each in numbered if key(each) not in found)
        found[key(free)] = free
    return list(found.values())


def naturally(name: str) -> list[tuple[int, str]]:
    """A key by which p2 sorts before p10. Among numbers, the longer is the larger."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(part.lstrip("0")), part.lstrip("0")) if part.isdigit() else (0, part) for part in parts] + [(0, name)]


def slug(name: str) -> str:
    """A name as part of a file name."""
    words = re.sub(r"\W+", "-", name).strip("-") or "unnamed"
    return words if len(words) <= 80 else f"{words[:40]}-{words[-39:]}"


def cell_text(value: object) -> str:
    if value is None:
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    text = str(value)
    return printable(text if len(text) <= 600 else f"{text[:600]} …")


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
        *contrasts.columns[: contrasts.columns.index("phase") + (contrasts["phase"].n_unique() > 1)],
        "measure",
        "result",
        "first",
        "second",
        pl.Series("difference", intervals),
        pl.col("effect_size").alias("d"),
        pl.col("p_subjects_corrected").alias("p over subjects"),
        pl.col("p_corrected").alias("p"),
        *_trials_heard(contrasts),
        *(name for name in ("diverged", "censored", "note") if name in contrasts.columns),
    )
    return _informative(shown)


def _trials_heard(contrasts: pl.DataFrame) -> list[pl.Series]:
    if "heard_first" not in contrasts.columns:
        return []
    rows = contrasts.select("heard_first", "heard_second").iter_rows()
    texts = ["" if first is None or second is None else f"{first:,.0f} vs {second:,.0f}" for first, second in rows]
    return [pl.Series("trials heard", texts)]


def _informative(table: pl.DataFrame) -> pl.DataFrame:
    idle = {"condition": "main", "diverged": 0, "censored": 0, "note": ""}
    return table.drop(name for name in table.columns if name in idle and (table[name].drop_nulls() == idle[name]).all())


def with_intervals(table: pl.DataFrame, value: str, low: str, high: str) -> pl.DataFrame:
    """Three columns of nats as one of text."""
    rows = table.select(value, low, high).iter_rows()
    texts = [("" if v is None else f"{v:,.1f}") + ("" if a == b else f" [{a:,.1f}, {b:,.1f}]") for v, a, b in rows]
    return table.with_columns(pl.Series(value, texts, pl.String)).drop(low, high)


def readable_comparison(comparison: pl.DataFrame) -> pl.DataFrame:
    for name in ("over_chance", "over_best"):
        comparison = with_intervals(comparison, name, f"{name}_low", f"{name}_high")
    held_out = [None if value is None else f"{value:,.1f}" for value in comparison["held_out"]]
    explained = ["" if share is None else f"{round(100 * share)}%" for share in comparison["explained"]]
    columns = {"model": comparison["model"], "left out": held_out, "over chance": comparison["over_chance"]}
    return pl.DataFrame(columns | {"over the best model": comparison["over_best"], "explained": explained})


def readable_recovery(recovery: pl.DataFrame) -> pl.DataFrame:
    """A row for each model that was simulated, and a column for each that was fitted."""
    texts = [f"{first:.0%} ({clear:.0%})" for first, clear in recovery.select("first", "clearly_first").iter_rows()]
    table = recovery.select(
        pl.col("simulated").alias("simulated from"), pl.format("{} first", "model"), text=pl.Series(texts)
    )
    return table.pivot("model", index="simulated from", values="text")


def readable_balance(balance: pl.DataFrame) -> pl.DataFrame:
    wins = pl.Series("wins", [f"{share:.0%}" for share in balance["wins"]])
    return _informative(balance.with_columns(wins).rename({"first_mean": "first set", "second_mean": "second set"}))


def readable_found(recovery: pl.DataFrame) -> pl.DataFrame:
    """A row for each model that was simulated, and a column for each choice of items."""
    texts = [f"{found:.0%} ({lead:+.1f})" for found, lead in recovery.select("found", "lead").iter_rows()]
    table = recovery.select(
        pl.col("simulated").alias("simulated from"), pl.format("{} items", "items"), text=pl.Series(texts)
    )
    return table.pivot("items", index="simulated from", values="text")


def readable_power(power: pl.DataFrame, column: str) -> pl.DataFrame:
    table = power.with_columns(pl.format("{} items", "items"), pl.Series(column, [f"{p:.2f}" for p in power[column]]))
    return table.pivot("items", index="participants", values=column)


def readable_studies(explained: pl.DataFrame) -> pl.DataFrame:
    """A row for each study, and a column for each learner."""
    texts = [
        "-" if rmse is None else f"{share:.2f}" for share, rmse in explained.select("explained", "rmse").iter_rows()
    ]
    table = explained.select("learner", pl.col("study").alias("explained in"), text=pl.Series(texts))
    return table.pivot("learner", index="explained in", values="text")


def readable_leaderboard(leaderboard: pl.DataFrame) -> pl.DataFrame:
    rows = leaderboard.select("explained", "low", "high").iter_rows()
    texts = pl.Series("explained", [f"{share:.2f} [{low:.2f}, {high:.2f}]" for share, low, high in rows])
    table = leaderboard.select("learner", texts, pl.col("studies_taken").alias("studies taken"), "setting")
    return table if (table["setting"] != "").any() else table.drop("setting")


def revisions(texts: pl.DataFrame) -> list[str]:
    """A sentence for each language model in the table `texts`."""
    models = texts.select("model", "revision").unique(maintain_order=True)
    return [f"The model is {model}, at revision {revision}." for model, revision in models.iter_rows()]
