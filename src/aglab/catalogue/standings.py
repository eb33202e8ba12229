"""The tables of how much each learner explains."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from aglab.catalogue.explaining import Bench, Scored
from aglab.common.settings import flatten

Scores = Mapping[str, Mapping[str, Scored]]  # by learner and study
_FAR = 3.0  # standard errors


def setting_text(setting: Mapping[str, Any]) -> str:
    values = ((key, float(f"{value:.3g}") if isinstance(value, float) else value) for key, value in flatten(setting))
    return ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values)


def _interval(draws: np.ndarray) -> dict[str, float]:
    return dict(zip(("low", "high"), np.quantile(draws, [0.025, 0.975]).tolist()))


def explained(scores: Scores) -> pl.DataFrame:
    rows = []
    for learner, studies in scores.items():
        for study, scored in studies.items():
            score = scored.score
            row = {"learner": learner, "study": study, "cells": len(score.predicted), "explained": score.explained}
            row |= _interval(score.draws)
            row["rmse"] = score.rmse if scored.taken else None
            row["subjects"] = len(scored.errors.by_subject) if scored.errors else 0
            rows.append(row | {"noise": scored.noise, "setting": setting_text(scored.setting), "note": scored.note})
    return pl.DataFrame(rows, schema_overrides={"rmse": pl.Float64})


def leaderboard(scores: Scores, settings: Mapping[str, Mapping[str, Any]]) -> pl.DataFrame:
    """Each learner's mean over the studies, the best first. `settings` are the tuned ones that are best for all."""
    rows = []
    for learner, studies in scores.items():
        row = {"learner": learner, "explained": np.mean([each.score.explained for each in studies.values()])}
        row |= _interval(np.mean([each.score.draws for each in studies.values()], axis=0))
        row["noise"] = math.hypot(*(each.noise for each in studies.values())) / len(studies)
        taken = sum(each.taken for each in studies.values())
        rows.append(row | {"studies_taken": taken, "setting": setting_text(settings.get(learner, {}))})
    return pl.DataFrame(rows).sort("explained", descending=True, maintain_order=True)


def cells(bench: Bench, scores: Scores) -> pl.DataFrame:
    """People beside each learner. A study that a learner did not take has no predictions."""
    rows = []
    for learner, studies in scores.items():
        for study, scored in studies.items():
            for cell, predicted in zip(bench.human(study).means, scored.score.predicted):
                rows.append(
                    (learner, study, cell.title, cell.mean, cell.se, cell.n, predicted if scored.taken else None)
                )
    schema: dict[str, Any] = dict.fromkeys(("learner", "study", "cell"), pl.String)
    schema |= {"people": pl.Float64, "se": pl.Float64, "n": pl.Int64, "predicted": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")


def unexplained(cells: pl.DataFrame) -> pl.DataFrame:
    """The cells that every learner misses by over three standard errors, with the one that comes nearest."""
    miss = (pl.col("predicted") - pl.col("people")).abs() / pl.col("se")
    rows = cells.drop_nulls("predicted").with_columns(errors_away=miss).sort("errors_away", maintain_order=True)
    nearest = rows.unique(["study", "cell"], keep="first", maintain_order=True).filter(pl.col("errors_away") > _FAR)
    return nearest.select(
        "study", "cell", "people", pl.col("learner").alias("nearest"), "predicted", "errors_away"
    ).reverse()
