"""The page of a fit."""

from pathlib import Path

import polars as pl

from aglab.common.formatting import readable_comparison, readable_recovery, with_intervals
from aglab.experiment.fits import Data, Fitting
from aglab.report import fits
from aglab.report.methods import scored
from aglab.report.page import Page

_RESPONSES = {
    "yes-no": "Share of yes",
    "choice": "Share choosing the item",
    "rating": "Mean rating",
    "recall": "Share recalled",
    "time": "Time, in the data's units",
}
_RULES = {
    "yes-no": "P(yes) = logistic(criterion - slope × error)",
    "choice": "P(item) = lapse / 2 + (1 - lapse) × logistic(slope × (the foil's error - the item's))",
    "rating": "P(a rating past r, towards the familiar end) = logistic(criterion past r - slope × error)",
    "recall": "P(recalling each thing) = logistic(criterion - slope × error)",
    "time": "time = the participant's baseline + slope × error + normal noise with the standard deviation sigma",
}
_FIGURES = ("comparison", "conditions", "items", "trials", "settings")
_MOST_LEVELS = 60  # in a figure
_MOST_MODELS = 7  # as many as there are colours


def write_page(
    folder: Path,
    title: str,
    data: Data,
    settings: Fitting,
    networks: dict[str, tuple[int, bool]],
    ceiling: str | None,
    notices: list[str],
    tables: dict[str, pl.DataFrame],
    methods: list[str],
) -> Path:
    """`networks` has each model's number of them, and whether that is for each participant.

    `ceiling` says what the noise ceiling knows the true means of.
    """
    page = Page(folder, f"Fit: {title}", *notices)
    for path in [each for name in _FIGURES for each in folder.glob(f"figures/{name}.[sp][vn]g")]:  # of an earlier fit
        path.unlink()
    models = tables["fits"].drop_nulls("held_out")["model"].to_list()[:_MOST_MODELS]
    if len(tables["fits"]) > _MOST_MODELS:
        page.text(f"The figures show the best {_MOST_MODELS} models, and the tables all.", kind="notice")
    _comparison(page, settings, ceiling, tables, models)
    _beside_people(page, data, tables["means"].filter(pl.col("source").is_in([fits.PEOPLE, *models])))
    _settings(page, settings.leave_out, tables, models)
    _rule(page, data, networks, tables["rules"])
    if "participants" in tables:
        _each(page, tables["participants"])
    if "recovery" in tables:
        _recovery(page, tables["recovery"], tables["recovered"])
    page.heading("Methods")
    page.text(*methods, _formula(data) + ".")
    return page.write()


def _comparison(page: Page, settings: Fitting, ceiling: str | None, tables: dict, models: list[str]) -> None:
    unit = settings.leave_out
    page.heading("Which model predicts best")
    page.text(
        f"The {unit} were dealt into up to {settings.folds} groups. Each group was predicted with all settings and "
        "response parameters chosen on the others. The numbers are log likelihoods in nats, so higher is better. "
        f"Intervals are 95%, over {unit}. Chance is the response rule without a model, and the surface cues are a "
        "regression on the audit's cues.",
        f"The noise ceiling estimates what knowing the true mean of {ceiling} would give, and explained is the share "
        "of its gain. A model that follows each person's own history can pass it." if ceiling else "",
    )  # fmt: skip
    page.table(readable_comparison(tables["comparison"]))
    hidden = set(tables["fits"]["model"]) - set(models)
    shown = tables["comparison"].filter(~pl.col("model").is_in(hidden))
    page.figure(
        "comparison",
        fits.gains(shown, models, unit),
        f"Each model's gain over chance, with its 95% interval over {unit}.",
    )
    page.table(with_intervals(tables["differences"], "difference", "low", "high"))


def _beside_people(page: Page, data: Data, means: pl.DataFrame) -> None:
    response = _RESPONSES[data.task]
    how = "People's means have 95% intervals over participants. Models are as fitted to all the data."
    if data.task == "time":
        how += f" Means are {'geometric, and ' if data.log else ''}without the differences between people's baselines."
    how += f" Errors are of {scored(data.score)}, unless a model has its own 'score'."
    chance = 0.5 if data.task == "choice" else None
    how += " The dotted line is chance." if chance else ""
    page.heading("People beside models")
    conditions = means.filter(view="condition")
    if conditions["level"].n_unique() <= _MOST_LEVELS:
        page.figure("conditions", fits.by_condition(conditions, response, chance), f"By condition. {how}")
    else:
        page.text("There are too many conditions for a figure. means.csv has them.")
    page.figure(
        "items",
        fits.by_item(means.filter(view="item"), response),
        "By item, in each condition. A larger point has more participants. On the line, model and people agree.",
    )
    page.figure(
        "trials",
        fits.over_time(means.filter(view="trial"), response, chance),
        f"Over time, in stretches of trials. {how}",
    )


def _settings(page: Page, unit: str, tables: dict, models: list[str]) -> None:
    if tables["settings"].is_empty():
        return
    page.heading("Settings")
    page.text(
        f"The best for all the data, with 95% intervals over {unit}. A setting is not identified if its interval is "
        "the whole range. If it lies at a bound, the best value may be beyond that."
    )
    page.table(tables["settings"])
    tried = tables["profiles"].filter(pl.col("model").is_in(models))
    if len(tried):
        caption = "The best log likelihood that was found at each value tried. The band is the interval."
        page.figure("settings", fits.profiles(tried, tables["settings"], models), caption)


def _formula(data: Data) -> str:
    return "The rule is " + ("log " if data.task == "time" and data.log else "") + _RULES[data.task]


def _rule(page: Page, data: Data, networks: dict[str, tuple[int, bool]], rules: pl.DataFrame) -> None:
    added = [*data.predictors, *(["a practice curve"] if data.has_practice else [])]
    if rules["parameter"].str.starts_with("condition = ").any():
        added.append("a shift of the criterion for each condition")
    sizes = [f"{name}, {n} for each {'participant' if own else 'condition'}" for name, (n, own) in networks.items()]
    page.heading("The response rule")
    page.text(
        f"{_formula(data)}. " + (f"Beside the error stand: {', '.join(added)}. " if added else "")
        + f"Predictions are averaged over simulated learners: {'; '.join(sizes)}. "
        "The intervals hold each model's settings fixed."
    )  # fmt: skip
    page.table(rules.filter(~pl.col("parameter").str.starts_with("practice from trial")))


def _each(page: Page, participants: pl.DataFrame) -> None:
    page.heading("Each participant")
    page.text(
        "Each person's best model, on that person's left-out items. One person's data seldom decide between models."
    )
    best = participants.filter(pl.col("rank").fill_null(1) == 1)
    page.table(best.group_by("model").len("participants").sort("participants", "model", descending=[True, False]))
    best = with_intervals(best, "over_chance", "over_chance_low", "over_chance_high")
    ends = [name for name in best.columns if name.endswith(("_low", "_high"))]
    page.table(best.drop("condition", "rank", "log_likelihood", "held_out", *ends))


def _recovery(page: Page, recovery: pl.DataFrame, recovered: pl.DataFrame) -> None:
    page.heading("What this design can tell apart")
    page.text(
        f"{recovery['data_sets'][0]} data sets were simulated from each fitted model, with these participants' trials, "
        "and all models were fitted again. Each row shows how often each model ranked first, and in brackets how often "
        "it was also better than all others. The simulated people are all alike, so real ones tell less."
    )
    page.table(readable_recovery(recovery))
    if len(recovered):
        page.text("Settings that came back: the median and the middle 90% in a range, and the share right in a list.")
        page.table(recovered)
