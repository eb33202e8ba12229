"""How often each word follows each other in a balanced stream."""

from collections.abc import Hashable, Sequence

import numpy as np

from aglab.errors import InputError, at_most

_MOST_WORDS = 200
_SCALINGS = 500
_TRIES = 200


def even_followers(
    counts: Sequence[int], kinds: Sequence[Hashable] | None, random: np.random.Generator
) -> list[list[int]]:
    """Words x their followers. Rows and columns add up to the `counts`, and words of one kind never meet.

    Rows and columns are scaled in turn, which gives the most even such table. Each entry is then rounded up or down, at
    random but so that the sums hold, until the table can be heard as one stream.
    """
    from scipy import sparse
    from scipy.optimize import Bounds, LinearConstraint, milp

    n = len(counts)
    at_most(n, _MOST_WORDS, "words in a balanced stream", "Remove 'balanced'.")
    wanted = np.array(counts, float)
    even = np.ones((n, n)) if kinds is None else np.array([[a != b for b in kinds] for a in kinds], float)
    for _ in range(_SCALINGS if even.any() else 0):
        even *= (wanted / even.sum(axis=1))[:, None]
        even *= wanted / even.sum(axis=0)

    ones = np.ones((1, n))
    sums = sparse.vstack([sparse.kron(sparse.eye(n), ones), sparse.kron(ones, sparse.eye(n))])
    rounding = Bounds(np.floor(even + 1e-6).ravel(), np.ceil(even - 1e-6).ravel())
    margins = LinearConstraint(sums, np.tile(wanted, 2), np.tile(wanted, 2))
    for _ in range(_TRIES):
        found = milp(random.random(n * n), integrality=1, bounds=rounding, constraints=margins).x
        if found is None:
            break
        table = found.round().astype(int).reshape(n, n)
        if sparse.csgraph.connected_components(table)[0] == 1:
            return table.tolist()
    raise InputError("no stream has even transitions with these 'times'. Make them larger or more alike.")
