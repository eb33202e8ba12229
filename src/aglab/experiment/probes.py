"""Scoring a cohort on some sets, without learning."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aglab.errors import InputError
from aglab.experiment.materials import Materials
from aglab.experiment.phases import Phase
from aglab.kernels import memory, scoring
from aglab.learners.base import Learner
from aglab.learners.lessons import Items, Task, Weights


@dataclass(frozen=True)
class Scores:
    """One row for each scored position, in the order of the probe's items."""

    measures: NDArray[np.float32]  # rows x scoring.MEASURES
    predicted: NDArray[np.int32]


def present(items: Items, tokens: int) -> NDArray[np.bool_]:
    """Subjects x tokens: whether a token occurs in the items."""
    found = np.zeros((len(items.tokens), tokens + 1), bool)
    real = np.arange(items.tokens.shape[1]) < items.starts[:, -1:]
    found[np.arange(len(found))[:, None], np.where(real, items.tokens, tokens)] = True
    return found[:, :tokens]


class Probe:
    """Some sets, ready to be scored again and again."""

    def __init__(self, materials: Materials, task: Task, phase: Phase, sets: Sequence[str]) -> None:
        self.sets, self._task, self._materials = list(sets), task, materials
        symbols, self.sizes = materials.symbols(sets, phase.score)
        self.items = self._heard = materials.spoken(symbols)
        before = np.pad(self.items.marked.cumsum(axis=1), [(0, 0), (1, 0)])
        self.counts = np.diff(np.take_along_axis(before, self.items.starts, axis=1))  # scored positions an item
        if not self.counts.all():
            raise InputError(
                f"score = {phase.score} leaves no position to score in some items of {', '.join(sets)}. "
                "Choose positions that all items have, after the first."
            )
        self._firsts = self.counts.cumsum() - self.counts.ravel()
        self.carry, self._rows = not task.reset and not phase.independent, None
        if self.carry:  # as for people, the sets are mixed in an order of the subject's own
            streams = materials.random(f"{phase.name} test order")
            order = np.array([random.permutation(sum(self.sizes)) for random in streams], np.int32)
            self._heard = self.items.take(order)
            owner = (order + np.arange(len(order))[:, None] * order.shape[1]).ravel()
            self._rows = np.repeat(owner, self.counts.ravel()[owner]).argsort(kind="stable")
        self._targets = self._heard.tokens[self._heard.targets]
        self._own = present(self.items, task.tokens)

    @cached_property
    def _geometry(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The targets as columns, and minus half their squared lengths."""
        task = self._task
        if task.localist:
            return memory.empty(1, task.outputs, 0), np.zeros((1, task.tokens), np.float32)
        targets = task.targets[:1] if task.targets.strides[0] == 0 else task.targets
        columns = memory.zeros(len(targets), task.outputs, memory.padded(task.tokens))
        columns[:, :, : task.tokens] = targets.transpose(0, 2, 1)
        return columns, -0.5 * (targets * targets).sum(axis=2)

    @cached_property
    def _classes(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """For each subject and token, where the members of the token's first class lie in the second array."""
        lexicon, classes = self._materials.lexicon, list(self._materials.design.classes.values())
        spans, members = np.zeros((len(lexicon), self._task.tokens, 2), np.int32), [lexicon[:, :0]]
        for symbols in reversed(classes if self._task.localist else []):
            first = sum(each.shape[1] for each in members)
            members.append(lexicon[:, list(dict.fromkeys(symbols))])
            spans[np.arange(len(lexicon))[:, None], members[-1]] = first, first + members[-1].shape[1]
        return spans, np.ascontiguousarray(np.hstack(members))

    def score(self, learner: Learner, weights: Weights, candidates: NDArray[np.bool_]) -> Scores:
        task, subjects, (columns, lengths) = self._task, self._heard.targets[0], self._geometry
        measures = np.empty((len(subjects), len(scoring.MEASURES)), np.float32)
        predicted, scratch = np.empty(len(subjects), np.int32), memory.empty(1, memory.padded(task.tokens))
        bias = np.full((task.subjects, scratch.shape[1]), -np.inf, np.float32)
        np.copyto(bias[:, : task.tokens], lengths, where=candidates | self._own)
        done = 0
        for piece in learner.predict(weights, task, self._heard, self.carry):
            outputs = np.ascontiguousarray(piece, np.float32)
            rows = slice(done, done + len(outputs))
            if outputs.ndim != 2 or outputs.shape[1] != task.outputs or rows.stop > len(subjects):
                raise _misfit(learner, f"an array of shape {outputs.shape} after {done} rows", len(subjects), task)
            scoring.score(
                measures[rows], predicted[rows], scratch, np.require(outputs, requirements="W"), subjects[rows],
                self._targets[rows], task.padded_targets, task.output == "softmax", task.localist, columns, bias,
                *self._classes,
            )  # fmt: skip
            done = rows.stop
        if done != len(subjects):
            raise _misfit(learner, f"{done} rows", len(subjects), task)
        return (
            Scores(measures, predicted) if self._rows is None else Scores(measures[self._rows], predicted[self._rows])
        )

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


def _misfit(learner: Learner, found: str, rows: int, task: Task) -> ValueError:
    return ValueError(
        f"{type(learner).__name__}.predict gave {found}; expected {rows} rows in all, one for each marked token, "
        f"of {task.outputs} outputs."
    )
