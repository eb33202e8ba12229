"""Scoring a cohort on some sets, without learning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aglab.errors import InputError
from aglab.experiment.phases import Phase
from aglab.kernels import scoring
from aglab.kernels.simd import memory
from aglab.learners.base import Learner
from aglab.learners.lessons import Task, Weights
from aglab.simulation.materials import Materials

_SLACK = 1e-3  # how far from 1 a row of probabilities may sum


@dataclass(frozen=True)
class Scores:
    """One row for each scored position, in the order of the probe's items."""

    measures: NDArray[np.float32]  # rows x scoring.MEASURES
    predicted: NDArray[np.int32]  # in the learner's numbering


class Probe:
    """Some sets, ready to be scored again and again."""

    def __init__(self, materials: Materials, task: Task, phase: Phase, sets: Sequence[str]) -> None:
        self.sets, self._task, self._materials = list(sets), task, materials
        self._book = materials.design.codebook
        symbols, self.sizes = materials.symbols(sets, phase.score)
        self.items = materials.spoken(symbols)
        self._coded = materials.coded(self.items)
        before = np.pad(self.items.marked.cumsum(axis=1), [(0, 0), (1, 0)])
        self.counts = np.diff(np.take_along_axis(before, self.items.starts, axis=1))  # scored positions an item
        if not self.counts.all():
            raise InputError(
                f"score = {phase.score} leaves no position to score in some items of {', '.join(sets)}. "
                "Choose positions that all items have; the first counts only with a start marker."
            )
        self._firsts = self.counts.cumsum() - self.counts.ravel()

        # Items are numbered across subjects. `_item_of` has the item of each scored position, in the order heard.
        self.carry = not task.reset and not phase.independent
        self._heard, order = self._coded, np.arange(self.counts.size)
        if self.carry:  # as for people, the sets are mixed in an order of the subject's own
            streams = materials.random(f"{phase.name} test order")
            shuffled = np.array([random.permutation(sum(self.sizes)) for random in streams], np.int32)
            self._heard = self._coded.take(shuffled)
            order = (shuffled + np.arange(len(shuffled))[:, None] * shuffled.shape[1]).ravel()
        self._item_of = np.repeat(order, self.counts.ravel()[order]).astype(np.int32)
        self._unshuffled = self._item_of.argsort(kind="stable") if self.carry else slice(None)
        self._targets = self._heard.tokens[self._heard.targets]
        self._find_candidates(phase)

    def _find_candidates(self, phase: Phase) -> None:
        """An item's own tokens may always be predicted for it.

        The start marker is no candidate, except under the "named" vocabulary if it is coded like any other token.
        """
        coded, size, procedure = self._coded, self._task.tokens, self._materials.design.procedure
        named = procedure.vocabulary == "named"
        bars_start = procedure.start_marker and not (named and self._book.start is None)
        wanted = coded.real
        if bars_start:
            wanted = wanted.copy()
            np.put_along_axis(wanted, coded.starts[:, :-1], False, axis=1)
        self._own_keys, first = np.unique(coded.numbers[wanted] * size + coded.tokens[wanted], return_index=True)
        self._own_spoken = self.items.tokens[wanted][first]
        self._own = (self._own_keys % size).astype(np.int32)
        self._own_starts = np.searchsorted(self._own_keys, np.arange(self.counts.size + 1) * size).astype(np.int32)
        default = "seen" if named else "trained"
        self._of_sets = coded.present(size) & ((phase.candidates or default) != "trained")
        self._open = np.ones((len(coded.tokens), size), bool)  # may be a candidate for items that lack it
        self._open[:, size - self._book.unheard :] = False
        if bars_start:
            self._open[:, coded.tokens[0, 0]] = False

    @cached_property
    def _geometry(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The targets as columns, and minus half their squared lengths."""
        task = self._task
        targets = task.targets[:1] if task.targets.strides[0] == 0 else task.targets
        if task.localist:
            return memory.empty(1, task.outputs, 0), memory.zeros(1, memory.padded(task.tokens))
        columns = memory.zeros(len(targets), task.outputs, memory.padded(task.tokens))
        columns[:, :, : task.tokens] = targets.transpose(0, 2, 1)
        lengths = memory.zeros(len(targets), memory.padded(task.tokens))
        lengths[:, : task.tokens] = -0.5 * (targets * targets).sum(axis=2) - self._book.unreachable_error
        return columns, lengths

    @cached_property
    def _classes(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """For each subject and token, where the members of the token's first class lie in the second array."""
        materials = self._materials
        rows = materials.rows_of(materials.lexicon)  # subjects x symbols
        spans, members = np.zeros((len(rows), self._task.tokens, 2), np.int32), [rows[:, :0]]
        for symbols in reversed(materials.design.classes.values() if self._task.localist else {}.values()):
            first = sum(each.shape[1] for each in members)
            members.append(rows[:, [symbol for symbol in dict.fromkeys(symbols) if rows[0, symbol] >= 0]])
            spans[np.arange(len(rows))[:, None], members[-1]] = first, first + members[-1].shape[1]
        return spans, np.ascontiguousarray(np.hstack(members))

    def score(self, learner: Learner, weights: Weights, trained: NDArray[np.bool_]) -> Scores:
        """`trained` (subjects x tokens) marks the candidates that do not come from the scored items."""
        task, subjects = self._task, self._heard.targets[0]
        columns, lengths = self._geometry
        measures = np.empty((len(subjects), len(scoring.MEASURES)), np.float32)
        predicted = np.empty(len(subjects), np.int32)
        scratch = memory.empty(2, memory.padded(task.tokens))
        barred = np.full((task.subjects, scratch.shape[1]), -np.inf, np.float32)
        barred[:, : task.tokens][(trained | self._of_sets) & self._open] = 0
        done = 0
        for piece in learner.predict(weights, task, self._heard, self.carry):
            outputs = np.ascontiguousarray(piece, np.float32)
            rows = slice(done, done + len(outputs))
            if outputs.ndim != 2 or outputs.shape[1] != task.outputs or rows.stop > len(subjects):
                raise _misfit(learner, f"an array of shape {outputs.shape} after {done} rows", len(subjects), task)
            outputs = np.require(outputs, requirements="W")
            if task.output == "softmax":
                _refuse_improper(learner, outputs[:, : task.tokens])
            scoring.score(
                measures[rows], predicted[rows], scratch, outputs, subjects[rows], self._targets[rows],
                task.padded_targets, task.output == "softmax", task.localist, columns, lengths, barred,
                self._item_of[rows], self._own_starts, self._own, *self._classes,
            )  # fmt: skip
            done = rows.stop
        if done != len(subjects):
            raise _misfit(learner, f"{done} rows", len(subjects), task)
        if self._book.unreachable_error.any():
            measures[:, scoring.MEASURES.index("error")] += self._book.unreachable_error[self._targets]
        return Scores(measures[self._unshuffled], predicted[self._unshuffled])

    def origins(self) -> NDArray:
        return self._materials.origins(self.sets)

    def choose(self, subjects: NDArray[np.bool_], theirs: Scores, others: Scores) -> Scores:
        """The first scores for the marked subjects, and the second for the rest."""
        rows = subjects.repeat(self.counts.sum(axis=1))
        measures = np.where(rows[:, None], theirs.measures, others.measures)
        return Scores(measures, np.where(rows, theirs.predicted, others.predicted))

    def predicted_tokens(self, scores: Scores) -> NDArray[np.int32]:
        """The predictions as numbers of the experiment's tokens, with ties left as they are."""
        rows, size = scores.predicted, self._task.tokens
        if self._book.rows is None:
            return rows
        items = np.arange(self.counts.size).repeat(self.counts.ravel())
        tokens = self._materials.token_of_row[items // self.counts.shape[1], rows]
        stand_in = rows >= size - self._book.unheard  # what such a row means differs from item to item
        tokens[stand_in] = self._own_spoken[np.searchsorted(self._own_keys, items[stand_in] * size + rows[stand_in])]
        return np.where(rows == scoring.TIE, scoring.TIE, tokens)

    def by_item(self, scores: Scores) -> NDArray[np.float64]:
        """Subjects x items x measures: the mean over scored positions."""
        sums = scores.measures.astype(float)
        if len(sums) > self.counts.size:
            sums = np.add.reduceat(sums, self._firsts) / self.counts.reshape(-1, 1)
        return sums.reshape(*self.counts.shape, -1)

    def by_set(self, scores: Scores) -> NDArray[np.float64]:
        """Subjects x sets x measures: the mean over items."""
        firsts = np.cumsum([0, *self.sizes[:-1]])
        return np.add.reduceat(self.by_item(scores), firsts, axis=1) / np.array(self.sizes)[:, None]


def _misfit(learner: Learner, found: str, rows: int, task: Task) -> InputError:
    return InputError(
        f"{type(learner).__name__}.predict gave {found}; expected {rows} rows in all, one for each marked token, "
        f"of {task.outputs} outputs."
    )


def _refuse_improper(learner: Learner, outputs: NDArray[np.float32]) -> None:
    """Rows must be probabilities. A diverged one, of NaN, passes."""
    improper = np.abs(outputs @ np.ones(outputs.shape[1], np.float32) - 1) > _SLACK
    if outputs.min(initial=0) < 0:
        improper |= (outputs < 0).any(axis=1)
    if improper.any():
        row = outputs[improper.argmax()]
        raise InputError(
            f"{type(learner).__name__}.predict gave outputs that are not probabilities: a row sums to {row.sum():.4g} "
            f'and its least is {row.min():.4g}. Divide each row by its sum, or return "linear" from output_function.'
        )
