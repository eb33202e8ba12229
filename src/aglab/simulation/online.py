"""Scoring each trial of a training phase before it is learned."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from aglab.errors import InputError
from aglab.experiment.phases import Training
from aglab.learners.base import Learner, OnlineLearner
from aglab.learners.lessons import Part, Task
from aglab.learners.weights import Weights
from aglab.simulation.answers import ask
from aglab.simulation.design import Design
from aglab.simulation.framing import remarked
from aglab.simulation.materials import Materials
from aglab.simulation.meters import Meter, Scores, by_item, meter_for
from aglab.simulation.records import Records
from aglab.simulation.schedules import TrialList
from aglab.simulation.steps import steps_of, trained_items
from aglab.stimuli.tokens import Stream

_METHODS = {"train", "train_online", "score", "predict"}


def reports_itself(design: Design, phase: Training, learner: Learner) -> bool:
    """Whether `train_online` serves. If not, the trials are scored and learned in turn, which no stream can be."""
    is_stream = _are_streams(design, phase)
    if not phase.teaches and design.procedure.reset:  # nothing changes, so a test will do
        return False
    if not isinstance(learner, OnlineLearner) or _bypasses(type(learner)):
        obstacle: str | None = "no method train_online"
    elif phase.learn not in ("all", phase.score):
        obstacle = "positions that are scored but not learned"
    else:
        obstacle = learner.refusal_online(only_streams=all(is_stream))
    if obstacle and any(is_stream):
        raise InputError(
            f"with {obstacle}, {type(learner).__name__} cannot be scored inside a stream while it learns. "
            "Change that, or use 'monitor' for a curve."
        )
    return obstacle is None


def _are_streams(design: Design, phase: Training) -> list[bool]:
    lists = (trained_items(design, phase, subject) for subject in design.typical_subjects)
    return [isinstance(item, Stream) for items in lists for item in items]


def _bypasses(kind: type[Learner]) -> bool:
    """Whether a user's subclass changes how its parent learns or scores, which `train_online` would miss."""
    for base in kind.__mro__:
        if "train_online" in vars(base):
            return False
        if _METHODS & vars(base).keys() and not base.__module__.startswith("aglab."):
            return True
    return False


class _Noted(NamedTuple):
    """The scores of one part."""

    trial_list: TrialList
    meter: Meter
    scores: Scores
    items: NDArray[np.int64]  # subjects x trials, counted on from one subject to the next
    first: int  # the trials before it, in the phase


class OnlineScores:
    """The scores of one phase as they come, and then their table. `known` marks the tokens that may be predicted."""

    def __init__(self, materials: Materials, task: Task, learner: Learner, phase: Training, known: NDArray) -> None:
        self._materials = materials
        self._task = task
        self._learner = learner
        self._phase = phase
        self._known = known.copy()
        self._noted: list[_Noted] = []
        self._meter: Meter | None = None
        self._trials = 0

    def test(self, weights: Weights, trial_list: TrialList, part: Part) -> None:
        """Score a part's trials by asking the learner."""
        meter = self._meter_of(trial_list)
        pieces = ask(self._learner, weights, self._task, meter.coded.take(part.trials()), carry=False)
        self._note(pieces, trial_list, part)

    def take(self, reported: NDArray, trial_list: TrialList, part: Part) -> None:
        """Score them from what `train_online` gave for the trained positions."""
        meter = self._meter_of(trial_list)
        if self._phase.score != self._phase.learn:
            trials = part.trials()
            reported = reported[meter.coded.take(trials).marked[part.items.take(trials).marked]]
        self._note([reported], trial_list, part)

    def _meter_of(self, trial_list: TrialList) -> Meter:
        if self._meter is None or self._noted[-1].trial_list.items is not trial_list.items:
            items = trial_list.items
            if self._phase.score != self._phase.learn:
                items = remarked(self._materials.design, items, self._phase.score)
            self._meter = meter_for(self._materials, self._task, self._phase, items, self._learner)
        return self._meter

    def _note(self, pieces: Iterable[ArrayLike], trial_list: TrialList, part: Part) -> None:
        assert self._meter
        items = self._meter.items_of(part.trials())
        learning = self._phase.teaches
        scores = self._meter.measure(pieces, self._meter.rows_of(items), self._known, learning)
        self._noted.append(
            _Noted(trial_list, self._meter, scores, items.reshape(self._task.subjects, -1), self._trials)
        )
        self._trials += part.stop - part.start

    def table(self, records: Records, heard: NDArray[np.int64]) -> pl.DataFrame:
        """Each subject's rows, up to the number of trials that it has `heard`."""
        design = self._materials.design
        has_streams = any(_are_streams(design, self._phase))
        by_position = self._learner.has_positions() and (self._phase.by_position or has_streams)
        tokens = np.zeros(self._task.subjects, np.int64)  # heard so far
        pieces = [self._columns(records, noted, by_position, tokens) for noted in self._by_list()]
        columns = {name: _concatenated([piece[name] for piece in pieces]) for name in pieces[0]}
        owners = columns.pop("owner")
        table = records.table("online", owners, columns)
        kept = np.flatnonzero(columns["trial"] <= heard[owners])
        if len(pieces) == 1 and len(kept) == len(table):
            return table
        return table[kept[owners[kept].argsort(kind="stable")]]

    def _by_list(self) -> Iterable[_Noted]:
        """Consecutive parts with the same items as one, so that their texts are made once."""
        for _, group in groupby(self._noted, lambda noted: id(noted.meter)):
            first, *rest = parts = list(group)
            if not rest:
                yield first
                continue
            counts = np.array([first.meter.counts[part.items].sum(axis=1) for part in parts])  # parts x subjects
            order = np.tile(np.arange(counts.shape[1]), len(parts)).repeat(counts.ravel()).argsort(kind="stable")
            measures = {
                name: np.concatenate([part.scores.measures[name] for part in parts]) for name in first.scores.measures
            }
            predicted = _concatenated([part.scores.predicted for part in parts])
            items = np.hstack([part.items for part in parts])
            yield first._replace(scores=Scores(measures, predicted).take(order), items=items)

    def _columns(self, records: Records, noted: _Noted, by_position: bool, tokens: NDArray) -> dict[str, Any]:
        """`tokens` has the tokens that each subject heard before these trials, and gains theirs."""
        meter = noted.meter
        items = noted.items.ravel()
        counts = meter.counts[items]
        rows = meter.rows_of(items)
        lengths = np.diff(meter.spoken.starts).ravel()[noted.items]
        before = (tokens[:, None] + lengths.cumsum(axis=1) - lengths).ravel()
        tokens += lengths.sum(axis=1)

        # `trial` has the place in `items` of each row of the table. A trial with no scored position has no row.
        columns: dict[str, Any]
        if by_position:
            trial = np.arange(len(items)).repeat(counts)
            columns = {"position": meter.positions[rows], **noted.scores.measures}
            columns["token"] = records.spelled(meter.spoken.tokens[meter.spoken.targets][rows])
            columns["predicted"] = records.predictions(meter, noted.scores, rows, None)
            token_number = before[trial] + columns["position"]
        else:
            trial = np.flatnonzero(counts)
            columns = {}
            columns |= by_item(noted.scores, counts[trial])
            columns["predicted"] = records.predictions(meter, noted.scores, rows, counts[trial])
            token_number = before[trial] + lengths.ravel()[trial]
        owner, number = np.divmod(trial, noted.items.shape[1])
        texts = pl.Series(self._materials.texts(meter.spoken)).set(pl.Series(meter.spoken.streams.ravel()), None)
        columns["owner"] = owner
        columns["trial"] = noted.first + number + 1
        columns["item"] = texts.gather(items[trial])
        columns["set"] = pl.Series(self._phase.trained_sets).gather(noted.trial_list.sets.ravel()[items[trial]])
        columns["step"] = self._steps(columns["trial"], token_number)
        return columns

    def _steps(self, trials: NDArray, tokens: NDArray) -> NDArray:
        """The first checkpoint at or after each row."""
        design = self._materials.design
        steps = steps_of(design, self._phase)
        if self._phase.novelty:
            in_iteration = design.trials(self._phase, self._materials.subjects[0]) // self._phase.novelty.iterations
            trials = -(-trials // in_iteration)
        ends = np.array(sorted({*steps.checkpoints, steps.last}))
        return ends[np.searchsorted(ends[:-1], tokens if steps.in_tokens else trials)]


def _concatenated(pieces: list[Any]) -> Any:
    if pieces[0] is None or len(pieces) == 1:
        return pieces[0]
    if isinstance(pieces[0], np.ndarray):
        return np.concatenate(pieces)
    return pl.concat([pl.Series(piece, dtype=pl.String) for piece in pieces])
