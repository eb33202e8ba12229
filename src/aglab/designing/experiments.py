"""The experiment files that a design writes: ready for audit, run, power and fit."""

from collections.abc import Sequence
from typing import Any

import tomli_w

from aglab.common.formatting import printable
from aglab.designing.choices import Choice
from aglab.experiment.designs import Designing
from aglab.experiment.experiment import Experiment
from aglab.experiment.loading import anchored
from aglab.experiment.phases import names
from aglab.stimuli.sources.written import LONG_ALONE

EXPERIMENT = "experiment.toml"
SIMULATED = "simulated.csv"
DATA = "data"
_KEPT = ("title", "subjects", "learner", "correction", "alpha", "over", "floor", "sweep", "models", "fit", "power")
Table = dict[str, Any]


def experiment_table(experiment: Experiment, choices: Sequence[Choice], settings: Designing) -> Table:
    """What the conditions share stands once."""
    table = {key: experiment.table[key] for key in _KEPT if key in experiment.table}
    table = anchored(table, experiment.folder.resolve())
    levels = dict(experiment.factors[0].levels)
    conditions = {}
    for choice in choices:
        own = {key: value for key, value in levels[choice.version.condition].items() if key in ("learner", "subjects")}
        conditions[choice.version.name] = _procedure(choice, settings) | own
    first, *others = conditions.values()
    for key in [key for key in first if key not in ("learner", "subjects")]:
        if all(each.get(key) == first[key] for each in others):
            table[key] = first[key]
            for each in conditions.values():
                del each[key]
    if others or first or experiment.table.get("conditions"):
        table["conditions"] = conditions

    audit = experiment.table.get("audit", {}) if settings.languages == 1 else {}
    intended = [cue for choice in choices for cue in choice.intended]
    audit = audit | ({"intended": list(dict.fromkeys(intended))} if intended else {})
    for label in {"legal", "illegal"} & set(audit):
        audit[label] = [name for name in audit[label] if all(name in each.version.sets for each in choices)]
    table |= {"audit": audit} if audit else {}
    return table | {"contrasts": _contrasts(experiment, choices, settings), "data": _data(choices, settings)}


def _procedure(choice: Choice, settings: Designing) -> Table:
    table = choice.version.with_sets(choice.sets).table
    stimuli = {name: _as_text(own) for name, own in table["stimuli"].items()}
    for level in dict.fromkeys(choice.levels):
        for name in choice.sets:
            items = [item for item, own in zip(stimuli[name]["items"], choice.levels) if own == level]
            stimuli[f"{name}, {level}"] = stimuli[name] | {"items": items}
    is_outdated = settings.languages > 1 and "legal_probability" not in table.get("measures", {})
    return {key: value for key, value in table.items() if key != "grammars" or not is_outdated} | {"stimuli": stimuli}


def _as_text(written: Table) -> Table:
    items = written["items"]
    must_be_said = written.get("unbroken") or ("unbroken" in written and max(map(len, items)) > LONG_ALONE)
    keys = {"unbroken": written["unbroken"]} if must_be_said else {}
    keys |= {"split": "spaces"} if max(map(len, items)) == 1 else {}
    return keys | {"items": [" ".join(item) for item in items]}


def _contrasts(experiment: Experiment, choices: Sequence[Choice], settings: Designing) -> list[Table]:
    """The experiment's own, with the pairs in order. A condition stands for all its languages."""

    def in_languages(conditions: str | list[str]) -> list[str]:
        named = [conditions] if isinstance(conditions, str) else conditions
        return [each.version.name for each in choices if each.version.condition in named] or named

    phases = {phase["name"] for each in choices for phase in each.version.keys["phases"]}
    sets = {name for each in choices for name in each.version.sets}
    contrasts = [
        each.model_dump(exclude_unset=True)
        for each in experiment.questions.contrasts
        if set(names(each.phase)) <= phases and {*names(each.sets), *names(each.set)} <= sets
    ]
    if not any(set(each.get("sets", [])) == set(settings.sets) for each in contrasts):
        contrasts.append({"sets": settings.sets})
    for contrast in contrasts:
        if set(contrast.get("sets", [])) == set(settings.sets):
            contrast["pairs"] = "in-order"
        if settings.languages > 1 and "conditions" in contrast:
            contrast["conditions"] = list(map(in_languages, contrast["conditions"]))
        if settings.languages > 1 and isinstance(contrast.get("pool"), list):
            contrast["pool"] = in_languages(contrast["pool"])
    return contrasts


def _data(choices: Sequence[Choice], settings: Designing) -> Table:
    """For the files that the jsPsych page saves."""
    tests = list(dict.fromkeys(each.version.test for each in choices))
    data: Table = {"file": f"{DATA}/*.csv", "task": settings.task, "participant": "participant"}
    data |= {"condition": "condition"} if len(choices) > 1 else {}
    data |= {"where": {"phase": tests}, "item": "item", "split": "spaces"}
    by = ["cue_level"] if settings.crossed else []
    if settings.task == "choice":
        data |= {"foil": "foil", "response": "correct", "covariates": "item_left"}
    else:
        by.insert(0, "item_set")
        data["response"] = "response"
        data |= {"scale": [1, 7]} if settings.task == "rating" else {"codes": dict(zip(settings.keys, (1, 0)))}
    score = choices[0].version.phases[-1].score
    return data | ({"by": by} if by else {}) | ({} if score == "all" else {"score": score})


def experiment_files(table: Table, settings: Designing, trouble: Sequence[str], source: str | None) -> dict[str, str]:
    """`source` is the model behind the simulated responses, if there are any."""
    lead = ["Written by aglab design. Its [data] are the files that jspsych.html saves, in the folder data.", *trouble]
    response = "key_resp.corr" if settings.task == "choice" else "key_resp.keys"
    made = {
        EXPERIMENT: _toml(lead, table),
        "psychopy.toml": _toml(
            ["For data from PsychoPy, where the test's keyboard is called key_resp."],
            {"extends": EXPERIMENT, "data": {"file": table["data"]["file"], "response": response}},
        ),
    }
    if source:
        title = f"{table.get('title', 'Experiment')} (simulated data)"
        made["simulated.toml"] = _toml(
            [f"The responses are SIMULATED from the model '{source}', and no person gave them."],
            {"extends": EXPERIMENT, "title": title, "data": {"file": SIMULATED}},
        )
    return made


def _toml(comments: Sequence[str], table: Table) -> str:
    return "".join(f"# {printable(' '.join(text.split()))}\n" for text in comments) + tomli_w.dumps(table)
