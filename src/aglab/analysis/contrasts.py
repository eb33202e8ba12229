"""Testing the contrasts that an experiment declares."""

from collections.abc import Callable, Iterable

import polars as pl

from aglab.analysis import measures
from aglab.analysis.statistics import compare, corrected
from aglab.questions import Contrast, Questions

Pieces = Callable[[str], Iterable[pl.DataFrame]]
"""A table by its name, in pieces that never split a subject."""


def test_contrasts(questions: Questions, pieces: Pieces, cells: pl.DataFrame) -> pl.DataFrame:
    """One row for each contrast and cell. p values are corrected over all of them."""
    if not questions.contrasts:
        return pl.DataFrame()
    table = pl.concat(
        [_test(each, pieces, cells, questions.alpha) for each in questions.contrasts], how="diagonal_relaxed"
    )
    table = table.with_columns(p_corrected=corrected(table["p"], questions.correction))
    significant = (pl.col("p_corrected") < questions.alpha).fill_null(False)
    direction = pl.when(pl.col("difference") < 0).then(pl.lit("lower")).otherwise(pl.lit("higher"))
    result = pl.when(significant).then(direction).otherwise(pl.lit("not significant"))
    table = table.with_columns(result=pl.when(pl.col("p").is_null()).then(pl.lit("untested")).otherwise(result))
    table = table.with_columns(
        supported=significant & ((pl.col("expect") == "different") | (pl.col("expect") == direction))
    )
    front = ["contrast", *(name for name in [*cells.columns, "set"] if name in table.columns), "phase", "measure"]
    return table.select(*front, pl.exclude(*front, "note"), "note")


def _test(contrast: Contrast, pieces: Pieces, cells: pl.DataFrame, alpha: float) -> pl.DataFrame:
    values = pl.concat(_values(contrast, pieces))
    by, test = measures.labels(values), contrast.test or "paired"
    if contrast.conditions:
        by = [*by[1:], *(["set"] if "set" in values.columns else [])]
        sides = [cells.filter(condition=name).select(".seed", ".subjects") for name in contrast.conditions]
        test = contrast.test or ("paired" if sides[0].equals(sides[1]) else "welch")
        first, second = contrast.conditions
        pairs = measures.side_by_side(values, "condition", first, second, contrast.measure, [*by, "subject"])
        values = values.filter(pl.col("condition").is_in(contrast.conditions))
    else:
        pairs = values
    flags = pl.col("diverged", *(["censored"] if contrast.measure == "trials" else [])).sum()
    counts = values.group_by(by).agg(flags) if by else values.select(flags)
    table = compare(pairs, by, test, alpha)
    table = table.join(counts, by, maintain_order="left") if by else table.hstack(counts)
    names = {
        "contrast": contrast.title,
        "phase": contrast.phase,
        "measure": contrast.measure,
        "expect": contrast.expect,
    }
    return table.with_columns(**{name: pl.lit(value) for name, value in names.items()})


def _values(contrast: Contrast, pieces: Pieces) -> Iterable[pl.DataFrame]:
    """One row a subject (and set, between conditions), from whichever table has the contrast's phase."""
    for name in ("training",) if contrast.measure == "trials" else ("trials", "curves"):
        for piece in pieces(name):
            rows = piece.filter(phase=contrast.phase)
            if name == "training":
                fine = ~pl.col("diverged")
                yield rows.with_columns(pl.when(fine).then("trials"), censored=~pl.col("reached") & fine)
            elif name == "trials":
                yield _reduced(contrast, rows)
            elif len(rows):
                yield _reduced(contrast, measures.last_checkpoint(rows))


def _reduced(contrast: Contrast, rows: pl.DataFrame) -> pl.DataFrame:
    if not contrast.sets:
        return measures.by_subject(rows.filter(set=contrast.set) if contrast.set else rows)
    first, second = contrast.sets
    if contrast.measure == "choice":
        return (
            measures.forced_choice(rows, first, second, contrast.pairs)
            .rename({"choice": "first"})
            .with_columns(second=0.5)
        )
    if contrast.measure == "discrimination":
        return measures.discrimination(rows, first, second).rename({"discrimination": "first"}).with_columns(second=0.0)
    return measures.side_by_side(rows, "set", first, second, contrast.measure, [*measures.labels(rows), "subject"])
