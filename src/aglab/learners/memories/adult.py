"""aglab's own model of an adult listener. It was designed on the benchmark's studies: see docs/adult.md."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from aglab.common.settings import Fraction, NonNegative, Positive
from aglab.kernels import adult
from aglab.kernels.tries import Heard, Trie
from aglab.learners import nodes
from aglab.learners.counting.counting import row_of
from aglab.learners.lessons import Items, Lesson, Load, Random, Task
from aglab.learners.memories.listener import OnlineListener
from aglab.learners.weights import Weights, stack
from aglab.stimuli.tokens import END, START


class Adult(OnlineListener):
    """Cues compete to predict each token, and the kinds of cue that help are learned faster.

    A token's cues are the chunks before it, its place, distant tokens, and repetitions. For each token w heard so far:

        z(w) = priming recency(w) + the sum over the cues c of W[c, w]
        P(w) = exp z(w) / (1 + sum over v of exp z(v))         the 1 stands for something new
        d(w) = [w is the token heard] - P(w)
        error = -log P(the token heard) - 0.575 (H + level)    H is P's entropy, and `level` its running mean

    Then, for each cue c, with the rate and the attention of its kind:

        attention *= 1 + attention_rate * (W[c] . d, kept within -1 and 1)
        W[c] += hold * min(4, rate * attention * boost) d      with the attention from before

    `boost` is 1 / the different tokens heard for a chunk, exp(variability * the entropy of P at the token before) for a
    distant cue, and else 1. `hold` is 4 / the item's length for places and distant cues, within 0.02 and 1, and else 1.
    A repetition has a weight for each lag, which counts for the token that was heard so many steps before.
    """

    groups = ("output",)
    takes_features = True  # and ignores them
    uses_codes = False
    primed = True
    error_unit = "nats beyond the expected"

    chunk_rate: NonNegative = 0.041
    """The learning rate of the one to four tokens just before."""
    place_rate: NonNegative = 1.1
    """That of a token's place in its item, and of being its last."""
    distant_rate: NonNegative = 0.0021
    """That of the token two steps before, and of an item's first token as a cue to its last."""
    repetition_rate: NonNegative = 0.0028
    """That of repeating a token from up to twelve steps before, anywhere and at this place."""
    attention_rate: Fraction = 0.026
    """How fast those four rates follow their cues' success."""
    variability: Annotated[float, Field(ge=0, le=20, strict=True)] = 3.37
    """Distant cues are learned faster by the number of tokens that could stand in between, to this power."""
    priming: NonNegative = 5.0
    """The activation that a token has from having just been heard."""
    half_life: Positive = 34.0
    """The tokens after which priming has halved."""

    def start(self, task: Task, random: Random) -> Weights:
        weights = nodes.empty(task.subjects, {})
        weights["output.weights"] = np.zeros((task.subjects, 0, _width(task)), np.float32)
        weights["output.attention"] = np.ones((task.subjects, adult.KINDS))
        weights["output.recency"] = np.full((task.subjects, task.tokens), adult.UNHEARD)
        weights["output.level"] = np.zeros((task.subjects, 1))
        return weights

    def learn(self, weights: Weights, task: Task, lesson: Lesson, online: bool) -> Iterator[tuple[Weights, NDArray]]:
        for part in lesson:
            items = part.items.take(part.trials())
            subjects = []
            errors = []
            for s in range(task.subjects):
                room = adult.KINDS + 1 + adult.MOST_CUES * int(items.starts[s, -1])
                own = _with_room(nodes.of_subject(weights, s), room)
                errors.append(self._hear(own, task, items, s, scores=online, learns=not lesson.frozen))
                subjects.append(_with_room(own, 0))
            weights = stack(subjects)
            yield weights, np.concatenate(errors)

    def score(self, weights: Weights, task: Task, items: Items, carry: bool) -> Iterator[NDArray]:
        for s in range(task.subjects):
            yield self._hear(_with_room(nodes.of_subject(weights, s), 0), task, items, s, scores=True, learns=False)

    def _hear(self, own: Weights, task: Task, items: Items, s: int, scores: bool, learns: bool) -> NDArray[np.float64]:
        """The errors of one subject's marked tokens. Markers are not heard, and an end marker's error is 0."""
        tokens = items.tokens[s, : items.starts[s, -1]]
        is_heard = (tokens != row_of(START, task)) & (tokens != row_of(END, task))
        starts = np.append(0, is_heard.cumsum())[items.starts[s]].astype(np.int32)
        heard = Heard(tokens[is_heard], starts, is_heard[is_heard], items.streams[s])

        trie = Trie(*nodes.arrays_of(own, Trie._fields))
        memory = adult.Memory(*nodes.arrays_of(own, adult.Memory._fields))
        rule = adult.Rule(
            rates=np.array([self.chunk_rate, self.place_rate, self.distant_rate, self.repetition_rate], float),
            attention_rate=self.attention_rate,
            variability=self.variability,
            priming=self.priming,
            kept=2 ** (-1 / self.half_life),
        )
        scratch = adult.Scratch(*np.empty((2, adult.MOST_CUES), np.int32), *np.empty((3, task.tokens)))
        found = np.zeros(len(heard.tokens))
        adult.hear(found, trie, memory, heard, rule, scratch, scores, learns)

        errors = np.zeros(len(tokens))
        errors[is_heard] = found
        return errors[items.marked[s, : len(tokens)]]

    def grow(self, weights: Weights, before: Task, task: Task, random: Random) -> Weights:
        wider = _width(task) - _width(before)
        new = task.tokens - before.tokens
        return weights | {
            "output.weights": np.pad(weights["output.weights"], [(0, 0), (0, 0), (0, wider)]),
            "output.recency": np.pad(weights["output.recency"], [(0, 0), (0, new)], constant_values=adult.UNHEARD),
        }

    def maps(self, weights: Weights, task: Task) -> Weights:
        return {}

    def footprint(self, task: Task, tokens: int) -> int:
        return super().footprint(task, tokens) + 2 * _numbers(task, tokens)

    def memory(self, task: Task, load: Load) -> float:
        return 3 * 4.0 * _numbers(task, load.heard)

    def effort(self, task: Task) -> float:
        return 500 + 100 * task.tokens


def _width(task: Task) -> int:
    return max(task.tokens, adult.LAGS)


def _numbers(task: Task, heard: float) -> int:
    """The most weights after so many tokens. Nearly all belong to chunks of several tokens."""
    return int(min((adult.LONGEST_CHUNK - 1) * heard, task.tokens**adult.LONGEST_CHUNK)) * _width(task)


def _with_room(own: Weights, more: int) -> Weights:
    return nodes.with_room(own, more, others=("output.attention", "output.recency", "output.level"))
