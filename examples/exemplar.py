"""An exemplar model, which predicts nothing. Use it as kind = "exemplar:Exemplar"."""

from collections import Counter
from itertools import groupby

import numpy as np
from rapidfuzz.distance import Levenshtein

import aglab


class Exemplar(aglab.Learner):
    """Stores every item. error = -ln(0.001 + the mean over stored items of exp(-sensitivity * edit distance))."""

    sensitivity: float = 1.0

    def start(self, task, random):
        return {"memory": np.zeros((task.subjects, 0), int)}  # each subject's items, each after a 0

    def train(self, weights, task, lesson):
        for part in lesson:
            memories = [np.trim_zeros(row, "b").tolist() for row in weights["memory"]]
            for subject, tokens, _ in part:
                memories[subject] += [0, *(tokens + 1)]
            weights = aglab.stack([{"memory": np.array(memory)} for memory in memories])
            yield weights

    def score(self, weights, task, items, carry):
        stored = [
            Counter(tuple(item) for kept, item in groupby(row.tolist(), bool) if kept) for row in weights["memory"]
        ]
        for subject, tokens, _ in items:
            distances = [Levenshtein.distance(item, (tokens + 1).tolist()) for item in stored[subject]]
            times = list(stored[subject].values())
            yield -np.log(0.001 + np.exp(-self.sensitivity * np.array(distances)) @ times / max(1, sum(times)))
