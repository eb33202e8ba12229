"""How far verdicts depend on choices: picking the readings, and counting over them."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import polars as pl

from aglab.common.columns import OF_READINGS


def choose_readings(choices: Mapping[str, Sequence[Any]], most: int) -> list[dict[str, Any]]:
    """Every combination, primary first. Past `most`: the primary, each single change, and a balanced sample."""
    levels = list(choices.values())
    if math.prod(map(len, levels)) <= most:
        return [dict(zip(choices, reading)) for reading in product(*levels)]
    primary = tuple(each[0] for each in levels)
    singles = [(*primary[:i], other, *primary[i + 1 :]) for i, each in enumerate(levels) for other in each[1:]]
    chosen = dict.fromkeys([primary, *singles])
    random = np.random.default_rng(0)
    while (room := most - len(chosen)) > 0:
        columns = [[each[i % len(each)] for i in random.permutation(max(room, len(each)))] for each in levels]
        chosen |= dict.fromkeys(list(zip(*columns))[:room])
    return [dict(zip(choices, reading)) for reading in chosen]


def choices_of(readings: pl.DataFrame) -> list[str]:
    """The columns that vary among one claim's readings."""
    return [name for name in readings.columns if name not in OF_READINGS and readings[name].n_unique() > 1]


def shares(readings: pl.DataFrame, choice: str) -> pl.DataFrame:
    """For each level of a choice: in how many readings that learned something the claim holds."""
    learned = readings.filter("learned").group_by(level=choice, maintain_order=True)
    return learned.agg(readings=pl.len(), holds=(pl.col("verdict") == "holds").sum()).with_columns(
        share=pl.col("holds") / pl.col("readings")
    )


def deciders(readings: pl.DataFrame) -> str:
    """The three choices whose levels differ most in the share that holds, if by 20 points or more.

    In a sample of the readings such a gap can be luck, so there it must also pass a chi-squared test at .01.
    """
    from scipy.stats import chi2_contingency

    found = []
    choices = choices_of(readings)
    sampled = len(readings) < math.prod(readings[choice].n_unique() for choice in choices)
    for choice in choices:
        table = shares(readings, choice).sort("share", maintain_order=True)
        if len(table) < 2 or (spread := table["share"][-1] - table["share"][0]) < 0.2:
            continue
        if not sampled or chi2_contingency([table["holds"], table["readings"] - table["holds"]]).pvalue < 0.01:
            best, worst = (f"{table['level'][i]}: {table['holds'][i]}/{table['readings'][i]}" for i in (-1, 0))
            found.append((spread, f"{choice} ({best}, {worst})"))
    return "; ".join(text for _, text in sorted(found, reverse=True)[:3])


def tally(readings: pl.DataFrame) -> pl.DataFrame:
    """One row a claim. `holds`, `partly`, `fails` and `nothing_learned` add up to `readings`."""
    rows = []
    for (name,), own in readings.group_by("id", maintain_order=True):
        verdicts = own.filter("learned")["verdict"].to_list()
        counts = {verdict: verdicts.count(verdict) for verdict in ("holds", "partly", "fails")}
        rows.append(
            {"id": name, "readings": len(own), **counts, "nothing_learned": len(own) - len(verdicts)}
            | {"share": counts["holds"] / len(verdicts) if verdicts else None}
            | {"primary": own["verdict"][0], "decided_by": deciders(own)}
        )
    return pl.DataFrame(rows, schema_overrides={"share": pl.Float64})
