"""Participants' trials as the last phases of an experiment, and each trial's error out of those phases' tables.

If nothing sets one participant's history apart from another's, a condition's cohort is tested once on its different
items. Otherwise each participant has networks of their own, which meet that person's trials in order.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.analysis.statistics import means_by
from aglab.errors import InputError, listing
from aglab.experiment.phases import Positions, Testing, Training
from aglab.experiment.procedure import Procedure, digest
from aglab.participants.trials import Trials
from aglab.spreadsheets.cells import label
from aglab.stimuli.tokens import END, Item

# Names of sets and phases. They seed results.
TRIALS = "trials of the data"
FOILS = "foils of the data"
EXPOSURE = "exposure in the data"


@dataclass(frozen=True)
class _Group:
    """The participants of one of the experiment's conditions."""

    people: list[int]
    sets: dict[str, dict[str, Any]]  # TRIALS, and any FOILS
    of_tokens: NDArray[np.int64] | None  # in streams: for each scored token, the place of its trial
    size: int  # the errors in each set


class Lists:
    """Scores are networks x columns, in the order of the conditions and their sets.

    Args:
        trials: The data.
        conditions: For each of the experiment's, its participants.
        own: Whether each participant has networks of their own.

    Attributes:
        items: For each trial, the column of its item among the scores.
        foils: The same for the foils of a choice, and else None.
        columns: For each trial, its column in `evidence`.
    """

    def __init__(self, trials: Trials, conditions: Mapping[str, list[int]], own: bool) -> None:
        self._trials = trials
        self.own = own
        self.groups: dict[str, _Group] = {}
        self.items = np.zeros(len(trials.who), np.int64)
        foils = np.zeros_like(self.items)
        used = 0
        for condition, people in conditions.items():
            rows = np.concatenate([trials.sequences[person] for person in people])
            group, places = self._own(people, rows) if own else self._shared(people, rows)
            self.groups[condition] = group
            self.items[rows] = used + places
            foils[rows] = used + group.size + places
            used += group.size * len(group.sets)
        self.foils = foils if trials.foils else None
        self._distinct, firsts, self.columns = np.unique(self.items, return_index=True, return_inverse=True)
        self._distinct_foils = foils[firsts]
        lengths = list(map(len, trials.items)) if trials.data.stream else []
        self.digest = digest([trials.data.task == "time", lengths])  # what decides scores and is in no procedure

    def evidence(self, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        """What a response rule takes: the errors, or in a choice the item's less the foil's."""
        return scores if self.foils is None else scores[:, self._distinct] - scores[:, self._distinct_foils]

    def _sides(self) -> dict[str, list[Item]]:
        trials = self._trials
        return {TRIALS: trials.items, FOILS: trials.foils} if trials.foils else {TRIALS: trials.items}

    def _shared(self, people: list[int], rows: NDArray) -> tuple[_Group, NDArray]:
        sides = self._sides()
        shown = [tuple(items[row] for items in sides.values()) for row in rows]
        places = {each: place for place, each in enumerate(sorted(set(shown)))}
        sets = {
            name: {"items": [list(each[side]) for each in places], "unbroken": False} for side, name in enumerate(sides)
        }
        return _Group(people, sets, None, len(places)), np.array([places[each] for each in shown])

    def _own(self, people: list[int], rows: NDArray) -> tuple[_Group, NDArray]:
        trials = self._trials
        sets = {}
        for name, items in self._sides().items():
            lists = {trials.everyone[person]: self._list(items, trials.sequences[person]) for person in people}
            sets[name] = {"by_subject": lists, "unbroken": trials.data.stream}
        of_tokens = None
        if trials.data.stream:  # nothing predicts a stream's first token
            scored = np.array([len(trials.items[row]) for row in rows]) - trials.starts[rows]
            of_tokens = np.arange(len(rows)).repeat(scored)
        return _Group(people, sets, of_tokens, len(rows)), np.arange(len(rows))

    def _list(self, items: list[Item], rows: NDArray) -> list[list[str]]:
        if not self._trials.data.stream:
            return [list(items[row]) for row in rows]
        streams = np.split(rows, np.flatnonzero(self._trials.starts[rows])[1:])
        return [[token for row in stream for token in items[row]] for stream in streams]

    def completed(self, procedure: Procedure, condition: str, score: Positions) -> Procedure:
        """The procedure without its tests, followed by this condition's trials."""
        trials = self._trials
        group = self.groups[condition]
        names = [trials.everyone[person] for person in group.people]
        phases, sets = _exposure(procedure)
        sets = {name: _of_participants(name, table, names) for name, table in sets.items()} | group.sets
        if trials.data.exposure:
            lists = {trials.everyone[person]: list(map(list, trials.heard[person])) for person in group.people}
            sets[EXPOSURE] = {"by_subject": lists, "unbroken": trials.data.exposure.stream}
            phases.append({"name": EXPOSURE, "train": EXPOSURE})
        phases.append(self._phase(list(group.sets), score, procedure.reset))
        return Procedure.parse(procedure.table | {"stimuli": sets, "phases": phases})

    def _phase(self, sets: list[str], score: Positions, reset: bool) -> dict[str, Any]:
        data = self._trials.data
        phase: dict[str, Any] = {"name": TRIALS} | ({} if score == "all" else {"score": score})
        if data.learn:
            return phase | {"train": TRIALS, "online": True} | ({"against": FOILS} if FOILS in sets else {})
        if data.stream:
            return phase | {"test": sets, "by_position": True}
        # The data do not say which item of a choice came first, so neither may follow the other.
        return phase | {"test": sets} | ({"independent": True} if FOILS in sets and not reset else {})

    @property
    def table(self) -> str:
        """The result table that has the trials' errors."""
        data = self._trials.data
        return "online" if data.learn else "positions" if data.stream else "trials"

    def scores(self, tables: Mapping[str, Sequence[pl.DataFrame]], networks: int) -> NDArray[np.float32]:
        """From each condition's `table`, in pieces by subject. A network that diverged has NaN."""
        blocks = []
        for condition, group in self.groups.items():
            rows = pl.concat(tables[condition]).lazy().filter(phase=TRIALS)
            if group.of_tokens is not None:
                rows = rows.filter(pl.col("position") > 1, pl.col("token") != END)
            for name in group.sets:
                errors = rows.filter(set=name).select("error").collect()["error"].to_numpy().reshape(networks, -1)
                blocks.append(errors if group.of_tokens is None else _by_trial(errors, group.of_tokens, group.size))
        scores = np.hstack(blocks).astype(np.float32)
        if self._trials.data.task == "time":  # see analysis/rules/times.py
            return scores.mean(axis=0, keepdims=True)
        return scores[:1] if (scores == scores[0]).all() else scores


def _by_trial(errors: NDArray, of_tokens: NDArray, size: int) -> NDArray[np.float64]:
    """The mean over each trial's tokens. A trial that has none is not fitted, and gets the mean of all."""
    overall = errors.mean()
    return np.array([means_by(of_tokens, own, size, overall) for own in errors])


def _exposure(procedure: Procedure) -> tuple[list[dict[str, Any]], dict[str, dict[str, Any]]]:
    """The phases that decide what is learned, and the sets that they need, as tables."""
    branched = {phase.start_from for phase in procedure.phases}
    phases = []
    wanted: list[str] = []
    for phase, table in zip(procedure.phases, procedure.table["phases"]):
        if not isinstance(phase, Testing) or phase.start_from or phase.name in branched:
            phases.append(table)
            wanted += phase.used_sets + (phase.criterion_sets if isinstance(phase, Training) else [])
    if procedure.vocabulary == "named":
        wanted += [name for name in procedure.stimuli if name != TRIALS]
    for name in wanted:  # which grows meanwhile
        if source := procedure.stimuli.get(name):
            wanted += [other for other in source.made_from + source.excludes if other not in wanted]
    return phases, {name: table for name, table in procedure.table["stimuli"].items() if name in wanted}


def has_own_lists(procedure: Procedure) -> bool:
    in_cohort = bool(procedure.saved and procedure.saved.participants)
    return in_cohort or any("by_subject" in table for table in _exposure(procedure)[1].values())


def _of_participants(name: str, table: dict[str, Any], participants: list[str]) -> dict[str, Any]:
    """A set of participants' own lists, cut down to these, and with their names as the data spell them."""
    if "by_subject" not in table:
        return table
    lists = {label(person): items for person, items in table["by_subject"].items()}
    if lacking := [person for person in participants if label(person) not in lists]:
        raise InputError(
            f"stimuli.{name}: there is no list for {listing(lacking)}, who are in the data. It has: "
            f"{listing(table['by_subject'])}. Spell the names alike, or name these under data.exclude."
        )
    return table | {"by_subject": {person: lists[label(person)] for person in participants}}
