"""The trials of each list, and who gets which list.

No column has a name that Python or PsychoPy's Builder keeps for itself, such as `list`, `set` or `trial`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from aglab import limits
from aglab.designing import orders
from aglab.designing.choices import Choice
from aglab.errors import at_most
from aglab.experiment.designs import Designing
from aglab.experiment.phases import Training
from aglab.simulation.randomness import generator
from aglab.stimuli.tokens import Item, Stream

Row = dict[str, Any]


@dataclass(frozen=True)
class TrialList:
    name: str
    choice: Choice
    phases: dict[str, pl.DataFrame]  # in their order. The last is the test.

    @property
    def sizes(self) -> dict[str, tuple[int, int]]:
        """For each phase, its whole items and its tokens in streams."""
        tokens = {
            name: int(rows["in_stream"].sum()) if "in_stream" in rows else 0 for name, rows in self.phases.items()
        }
        return {name: (len(rows) - tokens[name], tokens[name]) for name, rows in self.phases.items()}


def trial_lists(choices: Sequence[Choice], settings: Designing, seed: int) -> list[TrialList]:
    lists: list[TrialList] = []
    for choice in choices:
        version = choice.version
        for number in range(settings.lists):
            name = f"list{len(lists) + 1}"
            random = generator(seed, number, f"list of {version.name}")
            rows = {
                phase.name: _exposure(choice, phase, settings, random)
                for phase in version.phases
                if isinstance(phase, Training)
            }
            sides = _sides(choice, generator(seed, number // 2, f"sides of {version.name}")) + number
            rows[version.test] = _test(choice, settings, sides, random)
            lists.append(
                TrialList(name, choice, {phase: _table(version.name, name, phase, own) for phase, own in rows.items()})
            )
    return lists


def _table(condition: str, name: str, phase: str, rows: list[Row]) -> pl.DataFrame:
    front = {"condition": condition, "list_name": name, "phase": phase}
    return pl.DataFrame([front | {"trial_number": number} | row for number, row in enumerate(rows, 1)])


def _shown(item: Item, choice: Choice, settings: Designing) -> str:
    return settings.separator.join(token for token in item if token not in choice.version.pauses)


def _exposure(choice: Choice, phase: Training, settings: Designing, random: np.random.Generator) -> list[Row]:
    """One epoch. A stream has a row for each token."""
    items = [item for name in phase.trained_sets for item in choice.version.sets[name]]
    size = phase.repeats * sum(len(item) if isinstance(item, Stream) else 1 for item in items)
    at_most(
        size,
        limits.LISTED_TRIALS,
        f"trials in the phase '{phase.name}'",
        "Put a model's further passes under 'epochs'.",
    )
    items *= phase.repeats
    if phase.shuffle != "never":
        items = orders.without_repeats(items, random)
    rows = []
    for item in items:
        in_stream = isinstance(item, Stream)
        for part in [(token,) for token in item] if in_stream else [item]:
            shown = _shown(part, choice, settings) or " "  # an empty cell would be read as None
            rows.append({"item": " ".join(part), "shown": shown, "in_stream": int(in_stream)})
    return rows


def _sides(choice: Choice, random: np.random.Generator) -> np.ndarray:
    """For each pair a number. Even and odd ones are equally many, within each level too."""
    pairs = len(choice.pairs[0])
    return np.argsort(np.lexsort((random.random(pairs), np.array(choice.levels or [""] * pairs))))


def _test(choice: Choice, settings: Designing, sides: np.ndarray, random: np.random.Generator) -> list[Row]:
    rows: list[Row] = []
    answers = []
    for repeat in range(settings.repeats):
        for pair, items in enumerate(zip(*choice.sets.values())):
            front: Row = {"pair": pair + 1} | ({"cue_level": choice.levels[pair]} if choice.levels else {})
            texts = [" ".join(item) for item in items]
            shown = [_shown(item, choice, settings) for item in items]
            if settings.task == "choice":
                side = int(sides[pair] + repeat) % 2  # of the first item; 0 is left
                row = {"item": texts[0], "foil": texts[1], "left": shown[side], "right": shown[1 - side]}
                rows.append(front | row | {"item_left": 1 - side, "correct_key": settings.keys[side]})
                answers.append(side)
                continue
            for answer, name in enumerate(choice.sets):
                row = {"item_set": name, "item": texts[answer], "shown": shown[answer]}
                rows.append(front | row | ({"correct_key": settings.keys[answer]} if settings.task == "yes-no" else {}))
                answers.append(answer)
    order = orders.with_short_runs(answers, [row["pair"] for row in rows], settings.longest_run, random)
    return [rows[trial] for trial in order]


def assignment(lists: Sequence[TrialList], participants: int, seed: int) -> pl.DataFrame:
    """Each round of participants takes every list once, and every condition before any comes again.

    So the groups stay even wherever testing stops, and more participants change nobody's list.
    """
    by_condition: dict[str, list[str]] = {}
    for each in lists:
        by_condition.setdefault(each.choice.version.name, []).append(each.name)
    conditions = list(by_condition)
    rows: list[tuple[str, str, str]] = []
    turn = 0
    while len(rows) < participants:
        for place in generator(seed, turn, "assignment").permutation(len(conditions)):
            own = by_condition[conditions[place]]
            rows.append((f"p{len(rows) + 1:03}", conditions[place], own[turn % len(own)]))
        turn += 1
    return pl.DataFrame(rows[:participants], ["participant", "condition", "list_name"], orient="row")
