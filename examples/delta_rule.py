"""A learner in NumPy alone. Use it as kind = "delta_rule:DeltaRule"."""

import numpy as np

import aglab


class DeltaRule(aglab.Learner):
    """Associates each token with the next, by the delta rule."""

    learning_rate: float = 0.02

    def output_function(self, localist):
        return "linear"

    def start(self, task, random):
        return {"links": np.zeros((task.subjects, task.inputs, task.outputs))}

    def train(self, weights, task, lesson):
        for part in lesson:
            for subject, tokens, marked in part:
                links = weights["links"][subject]
                for t in np.flatnonzero(marked):
                    x, target = task.codes[subject, tokens[t - 1]], task.targets[subject, tokens[t]]
                    links += self.learning_rate * np.outer(x, target - x @ links)
            yield weights

    def predict(self, weights, task, items, carry):
        for subject, tokens, marked in items:
            yield task.codes[subject, tokens[:-1][marked[1:]]] @ weights["links"][subject]
