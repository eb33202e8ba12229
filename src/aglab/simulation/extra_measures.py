"""The measures that an experiment's [measures] table asks for. With y the outputs of the token units:

    least_activation     y[target], of which an item has the least
    accepted             1 if y[target] > threshold, else 0, of which an item has the least
    luce_ratio           y[target] / sum(y)
    legal_probability    sum(y[token] for each token that the grammar allows next) / sum(y)

In the two ratios, a negative output counts as 0.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aglab.learners.lessons import Items
from aglab.simulation.materials import Materials
from aglab.stimuli.tokens import END, START


class ExtraMeter:
    """For the marked tokens of the items `spoken`, numbered subject after subject."""

    def __init__(self, materials: Materials, spoken: Items) -> None:
        self._materials = materials
        self._spoken = spoken
        self._wanted = materials.design.procedure.measures
        self.names = self._wanted.names

    def measure(self, outputs: NDArray, activation: NDArray, rows: NDArray) -> dict[str, NDArray]:
        """From rows x outputs, and the target's output in each of those rows."""
        wanted = self._wanted
        found = {}
        if wanted.least_activation:
            found["least_activation"] = activation
        if wanted.accepted is not None:
            found["accepted"] = activation > np.float32(wanted.accepted)
        if wanted.luce_ratio or wanted.legal_probability:
            y = np.maximum(outputs[:, : self._materials.design.codebook.size], 0)
            total = y.sum(axis=1, dtype=float)
            if wanted.luce_ratio:
                found["luce_ratio"] = np.maximum(activation, 0) / total
            if wanted.legal_probability:
                masks, mask_of_row = self._legal
                found["legal_probability"] = (y * masks[mask_of_row[rows]]).sum(axis=1, dtype=float) / total
        return found

    @cached_property
    def _legal(self) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """Each different set of successors as ones among the token units, and the set of each marked token.

        Where the grammar allows nothing, as after a violation, the row is NaN, and so the measure has no value.
        """
        design = self._materials.design
        grammar = design.stimuli.grammars[self._wanted.legal_probability or ""]
        numbers: dict[frozenset[str], int] = {}
        known: dict[tuple[str, ...], NDArray[np.int64]] = {}
        of_rows = [np.empty(0, np.int64)]
        for _, tokens, marked in self._spoken.spelled():
            if (key := tuple(tokens)) not in known:
                successors = grammar.successors(tuple(token for token in tokens if token not in (START, END)))
                if not design.tail:
                    successors = [each - {END} for each in successors]
                if tokens[0] == START:  # nothing predicts the marker itself
                    successors.insert(0, frozenset())
                known[key] = np.array([numbers.setdefault(each, len(numbers)) for each in successors[: len(tokens)]])
            of_rows.append(known[key][marked])
        names = design.codebook.row_names
        masks = [[name in allowed if allowed else np.nan for name in names] for allowed in numbers]
        return np.array(masks, np.float32), np.concatenate(of_rows)
