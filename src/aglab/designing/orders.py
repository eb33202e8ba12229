"""Random orders with limits on what may follow what."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from aglab.stimuli import streams
from aglab.stimuli.tokens import Item

_TRIES = 50


def without_repeats(items: Sequence[Item], random: np.random.Generator) -> list[Item]:
    """No item comes twice running, unless one fills over half of the list."""
    counts = Counter(items)
    is_possible = 2 * max(counts.values()) <= len(items) + 1
    return streams.in_order(list(counts), list(counts.values()), "word" if is_possible else "none", None, random)


def with_short_runs(
    answers: Sequence[int], pairs: Sequence[int], longest: int, random: np.random.Generator
) -> list[int]:
    """An order of trials whose answers are 0 and 1, about equally often.

    No answer comes more than `longest` times running. If it can be helped, no pair comes twice running.
    """
    best: tuple[int, list[int]] | None = None
    for _ in range(_TRIES):
        waiting = [random.permutation(np.flatnonzero(np.equal(answers, answer))).tolist() for answer in (0, 1)]
        order: list[int] = []
        clashes = 0
        for answer in _answers([len(each) for each in waiting], longest, random):
            others = (trial for trial in waiting[answer] if not order or pairs[trial] != pairs[order[-1]])
            trial = next(others, waiting[answer][0])
            clashes += bool(order) and pairs[trial] == pairs[order[-1]]
            waiting[answer].remove(trial)
            order.append(trial)
        best = min(best or (clashes, order), (clashes, order), key=lambda each: each[0])
        if not clashes:
            break
    assert best
    return best[1]


def _answers(left: list[int], longest: int, random: np.random.Generator) -> list[int]:
    """Each is drawn from what is left, unless it would make a run too long, now or later."""
    answers: list[int] = []
    run = 0

    def run_with(answer: int) -> int:
        return run + 1 if answers and answers[-1] == answer else 1

    def is_possible(answer: int) -> bool:
        own = left[answer] - 1
        other = left[1 - answer]
        room = longest - run_with(answer)  # in the present run. Each of the other answer's trials opens one more.
        return own >= 0 and room >= 0 and own <= room + longest * other and other <= longest * (own + 1)

    while sum(left):
        answer = int(random.random() * sum(left) >= left[0])
        if not is_possible(answer):
            answer = 1 - answer
        run = run_with(answer)
        left[answer] -= 1
        answers.append(answer)
    return answers
