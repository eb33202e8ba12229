"""Learners with faults, for the tests."""

import os

import numpy as np

from aglab.learners.srn import SRN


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
