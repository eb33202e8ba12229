"""The lists as PsychoPy and jsPsych take them, and simulated data in the form in which they come back."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.resources import files

import numpy as np
import polars as pl

from aglab.common.formatting import distinct, slug
from aglab.designing.evidence import Familiarity, on_trials, responses
from aglab.designing.trial_lists import TrialList
from aglab.errors import listing
from aglab.experiment.designs import Designing
from aglab.simulation.randomness import generator

Files = dict[str, str | pl.DataFrame]  # by their paths in the folder
_TEXTS = ("condition", "phase", "item_set", "item", "foil", "shown", "left", "right")
_NOT_TEXT = {"#N/A", "#N/A N/A", "#NA", "<NA>", "N/A", "NA", "NULL", "None", "n/a", "null"}  # to pandas, as is "nan"


def for_psychopy(lists: Sequence[TrialList], notices: list[str]) -> Files:
    """A condition file for each list and phase."""
    tables = {}
    for each in lists:
        for phase, table in zip(distinct(map(slug, each.phases), str.casefold), each.phases.values()):
            tables[f"lists/{each.name}-{phase}.csv"] = table
    columns = [table[name] for table in tables.values() for name in _TEXTS if name in table.columns]
    if altered := sorted({text for column in columns for text in _altered(column.unique().to_list())}):
        notices.append(
            f"There are no condition files for PsychoPy, which would not read these as they are: {listing(altered)}. "
            "Rename those tokens."
        )
        return {}
    return dict(tables)


def _altered(texts: list[str]) -> list[str]:
    """Those cells of a column that would come out otherwise: as numbers, lists or nothing, or guarded as formulas."""
    if all(text.isascii() and text.isdigit() and len(text) < 16 and text == str(int(text)) for text in texts):
        return []

    def is_altered(text: str) -> bool:
        with suppress(ValueError):
            float(text.replace(",", "."))
            return True
        is_list = text.startswith("[") and text.endswith("]")
        return is_list or text in _NOT_TEXT or text.startswith(tuple("=+-@")) or "\\n" in text

    return list(filter(is_altered, texts))


def for_jspsych(lists: Sequence[TrialList], people: pl.DataFrame, settings: Designing) -> Files:
    """Each list's timeline variables by phase, and a page that runs them."""
    from jinja2 import Environment

    variables = {each.name: {phase: table.to_dicts() for phase, table in each.phases.items()} for each in lists}
    made: Files = {
        f"lists/{name}.json": json.dumps(own, ensure_ascii=False, indent=1) for name, own in variables.items()
    }
    template = Environment(autoescape=True).from_string((files("aglab.designing") / "jspsych.html").read_text("utf-8"))
    made["jspsych.html"] = template.render(
        task=settings.task,
        keys=list("1234567") if settings.task == "rating" else settings.keys,
        people=dict(people.select("participant", "list_name").iter_rows()),
        lists={name: list(own.values()) for name, own in variables.items()},
    )
    return made


def simulated(
    lists: Sequence[TrialList], people: pl.DataFrame, models: Mapping[str, Familiarity], settings: Designing, seed: int
) -> pl.DataFrame:
    """Each participant's test, with the columns that the jsPsych page adds. `models` has one for each condition."""
    named = {each.name: each for each in lists}
    tables = []
    for number, (participant, condition, name) in enumerate(people.iter_rows()):
        choice = named[name].choice
        table = named[name].phases[choice.version.test]
        places = table["pair"].to_numpy() - 1
        if settings.task != "choice":
            places += settings.items * (table["item_set"] == choice.version.pools[1]).to_numpy()
        logits = on_trials(models[condition], choice.pairs, settings.task)
        random = generator(seed, number, "simulated participant")
        given = responses(logits[random.integers(len(logits)), places], settings.task, random)
        if settings.task == "rating":
            table = table.with_columns(response=given)
        else:
            is_first_key = given == (table["item_left"].to_numpy() if settings.task == "choice" else 1)
            table = table.with_columns(response=pl.Series(np.where(is_first_key, *settings.keys).tolist()))
            table = table.with_columns(correct=pl.col("response") == pl.col("correct_key"))
        tables.append(table.select(pl.lit(participant).alias("participant"), pl.all()))
    return pl.concat(tables)
