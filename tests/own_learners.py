"""Learners with faults, for the tests."""

import os
import zlib
from dataclasses import replace

import numpy as np

import aglab
from aglab import InputError
from aglab.learners.networks.srn import SRN


class Fragile(SRN):
    def start(self, task, random):
        if self.units == 13 and "MENDED" not in os.environ:
            raise ZeroDivisionError("unlucky")
        return super().start(task, random)


class Unseeded(SRN):
    def start(self, task, random):
        return super().start(task, lambda purpose: [np.random.default_rng() for _ in range(task.subjects)])


class Contagious(SRN):
    def start(self, task, random):
        return super().start(task, lambda purpose: random(purpose)[:1] * task.subjects)


class Restless(SRN):
    def predict(self, weights, task, items, carry):
        weights["context"] += 0.1
        return super().predict(weights, task, items, carry)


class Picky(SRN):
    def check(self, task, selective):
        raise InputError("no task will do.")


class Explosive(SRN):
    def start(self, task, random):
        return {name: array * 1e9 for name, array in super().start(task, random).items()}


class Idle(SRN):
    def train(self, weights, task, lesson):
        return (weights for _ in lesson)


class Silent(SRN):
    def train(self, weights, task, lesson):
        *_, last = super().train(weights, task, lesson)
        yield last


class Hasty(SRN):
    """Learns the whole lesson, and then yields the result once for each part."""

    def train(self, weights, task, lesson):
        return iter(list(super().train(weights, task, lesson)))


class Prefetching(SRN):
    """Reads all parts at once, which is allowed, and learns them in turn."""

    def train(self, weights, task, lesson):
        return super().train(weights, task, replace(lesson, parts=iter(list(lesson))))


class Unfreezable(SRN):
    def train(self, weights, task, lesson):
        return super().train(weights, task, replace(lesson, frozen=frozenset()))


class Unforgetting(SRN):
    def predict(self, weights, task, items, carry):
        return super().predict(weights, task, items, True)


class Counts(SRN):
    def predict(self, weights, task, items, carry):
        return (3 * piece for piece in super().predict(weights, task, items, carry))


class Short(SRN):
    def predict(self, weights, task, items, carry):
        return (piece[1:] for piece in super().predict(weights, task, items, carry))


class Peeking(SRN):
    """Mixes the target of the token at `place` into its output."""

    def place(self, length, target):
        return target

    def predict(self, weights, task, items, carry):
        outputs = np.vstack([piece.copy() for piece in super().predict(weights, task, items, carry)])
        seen = [task.targets[s, t[self.place(len(t), i)]] for s, t, marked in items for i in np.flatnonzero(marked)]
        yield 0.4 * outputs + 0.6 * np.array(seen)


class Farsighted(Peeking):
    def place(self, length, target):
        return length - 1


class Speller(aglab.Learner):
    """Conforms. Its error is minus the times that it has heard an item's text, which it keeps as checksums."""

    def start(self, task, random):
        return {"heard": np.zeros((task.subjects, 0), int)}

    def train(self, weights, task, lesson):
        for part in lesson:
            new = [zlib.crc32(" ".join(tokens).encode()) for _, tokens, _ in part.spelled()]
            weights = {"heard": np.hstack([weights["heard"], np.reshape(new, (task.subjects, -1))])}
            yield weights

    def score(self, weights, task, items, carry):
        for subject, tokens, _ in items.spelled():
            yield -np.sum(weights["heard"][subject] == zlib.crc32(" ".join(tokens).encode()))


class Misreporting(SRN):
    def train_online(self, weights, task, lesson):
        return ((learned, outputs[::-1]) for learned, outputs in super().train_online(weights, task, lesson))
