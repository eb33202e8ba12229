"""Choosing pairs that no cue can tell apart, by integer programming.

With x = 1 for a chosen pair, and s = +1, 0 or -1 as its first item has more, as much or less of a cue:

    each item is in at most one pair        sum x = n
    |sum s x| <= 2 tolerance n              the cue wins a share of the pairs that is near one half; ties count half
    |sum s x| <= 6.3 + 0.1 sum |s| x        and up to 500 pairs, the audit's sign test cannot reach p < .01

Among such designs, we want a low sum of the pairs' costs and of the cues' mean gaps. With a crossed cue, the first two
lines hold for each half. If there is no such design, the bounds may be passed at a high price.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aglab.designing.candidates import Candidates
from aglab.errors import InputError

_NODES = 300  # of the solver's search. Unlike a limit of time, this gives every computer the same design.
_GAP = 0.1  # how far above the least cost a design may be


class Matching(NamedTuple):
    rows: NDArray[np.int64]  # of the candidates
    conflicts: list[list[int]]  # groups of matched cues that could not be balanced together


def match(pairs: Candidates, wanted: int, tolerance: float) -> Matching:
    program = _Program(pairs, wanted, tolerance)
    cues = np.flatnonzero(pairs.gaps.any(axis=0)).tolist()
    if (rows := program.solve(cues, cheapest=True)) is not None:
        return Matching(rows, [])
    if (rows := program.solve(cues, cheapest=True, elastic=True)) is None:
        raise InputError(f"no {wanted} pairs could be made of these pools. Lower 'items'.")
    return Matching(rows, _conflicts(program, cues))


def _conflicts(program: "_Program", cues: list[int]) -> list[list[int]]:
    """Each cue that cannot be balanced even alone. Then, of the others, a group from which none can be spared."""
    conflicts = [[cue] for cue in cues if program.solve([cue]) is None]
    group = [cue for cue in cues if [cue] not in conflicts]
    if conflicts and program.solve(group) is not None:
        return conflicts
    for cue in list(group):
        others = [each for each in group if each != cue]
        if program.solve(others) is None:
            group = others
    return [*conflicts, group]


class _Program:
    def __init__(self, pairs: Candidates, wanted: int, tolerance: float) -> None:
        from scipy import sparse

        self._pairs = pairs
        self._wanted = wanted
        self._halves = np.array([pairs.high == level for level in np.unique(pairs.high)], float)  # one, if not crossed
        self._each = wanted // len(self._halves)
        self._most = np.floor(2 * tolerance * self._each + 1e-9)
        rows = np.arange(len(pairs.cost))
        items = (np.unique(pool, return_inverse=True)[1] for pool in (pairs.first, pairs.second))
        self._uses = sparse.vstack([sparse.csr_array((np.ones(len(rows)), (own, rows))) for own in items])

    def solve(self, cues: Sequence[int], cheapest: bool = False, elastic: bool = False) -> NDArray[np.int64] | None:
        """The chosen pairs, or None if none were found. The variables are x, each cue's excess, and its mean gap."""
        from scipy import sparse
        from scipy.optimize import Bounds, LinearConstraint, milp

        n = len(self._pairs.cost)
        gaps = self._pairs.gaps[:, cues].T
        signs = np.sign(gaps)
        one = np.eye(len(cues))
        none = np.zeros_like(one)

        def of_pairs(matrix: NDArray) -> NDArray:
            return sparse.hstack([sparse.csr_array(matrix), sparse.csr_array((matrix.shape[0], 2 * len(cues)))])

        constraints = [
            LinearConstraint(of_pairs(self._uses), ub=1),
            LinearConstraint(of_pairs(self._halves), self._each, self._each),
        ]
        for side in (1, -1) if cues else ():
            for half in self._halves:
                constraints.append(LinearConstraint(np.hstack([side * signs * half, -one, none]), ub=self._most))
            if self._most * len(self._halves) > 7:  # else it holds anyway
                sign_test = side * signs - 0.1 * np.abs(signs)
                constraints.append(LinearConstraint(np.hstack([sign_test, -one, none]), ub=6.3))
            if cheapest:
                constraints.append(LinearConstraint(np.hstack([side * gaps, none, -one]), ub=0))

        cost = self._pairs.cost - self._pairs.cost.min() + 0.1  # above 0, since the solver's gap is a ratio
        prices = [cost, np.full(len(cues), self._wanted * cost.max()), np.full(len(cues), 2 / max(1, len(cues)))]
        highest = [np.ones(n), np.full(len(cues), np.inf if elastic else 0), np.full(len(cues), np.inf)]
        found = milp(
            np.concatenate(prices) * cheapest,
            integrality=np.arange(n + 2 * len(cues)) < n,
            bounds=Bounds(0, np.concatenate(highest)),
            constraints=constraints,
            options={"node_limit": _NODES, "mip_rel_gap": _GAP / 100 if elastic else _GAP, "presolve": False},
        )
        return None if found.x is None else np.flatnonzero(found.x[:n] > 0.5)
