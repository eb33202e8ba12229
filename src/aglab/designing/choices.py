"""The pairs that were chosen for one version, and the tables that describe them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.analysis.audit import item_cues, share_won
from aglab.analysis.cues import cues_called
from aglab.designing.candidates import Roles, candidates
from aglab.designing.matching import match
from aglab.designing.versions import Version
from aglab.errors import InputError, listing, within
from aglab.experiment.designs import Designing
from aglab.experiment.phases import names
from aglab.stimuli.tokens import Item

Pairs = tuple[NDArray[np.int64], NDArray[np.int64]]  # places in the two pools


@dataclass(frozen=True)
class Choice:
    version: Version  # with its whole pools
    pairs: Pairs
    intended: list[str]
    levels: list[str] = field(default_factory=list)  # of a crossed cue, for each pair
    conflicts: list[list[str]] = field(default_factory=list)
    is_proven: bool = False  # whether every possible pair was considered

    @cached_property
    def sets(self) -> dict[str, list[Item]]:
        pools = self.version.pools
        return {name: [self.version.sets[name][n] for n in own] for name, own in zip(pools, self.pairs)}

    def items(self) -> pl.DataFrame:
        """A row for each chosen item, with its cues."""
        tables = []
        for (name, items), places, cues in zip(self.sets.items(), self.pairs, self.version.cues):
            table = item_cues(name, items, {cue: values[places] for cue, values in cues.items()})
            tables.append(table.insert_column(3, pl.Series("level", self.levels)) if self.levels else table)
        return pl.concat(tables).select(pl.lit(self.version.name).alias("condition"), pl.all())

    def balance(self, tolerance: float) -> pl.DataFrame:
        """A row for each cue, and each level of a crossed one: the share of pairs in which the first item has more."""
        rows = []
        for level in dict.fromkeys(self.levels) or [None]:
            own = np.array(self.levels) == level if level else slice(None)
            for cue in self.version.cues[0]:
                a, b = (cues[cue][places][own] for cues, places in zip(self.version.cues, self.pairs))
                wins = share_won(a, b)
                status = "balanced" if abs(wins - 0.5) <= tolerance + 1e-9 else "unbalanced"
                row = {"condition": self.version.name} | ({"level": level} if level else {})
                row |= {"cue": cue, "first_mean": a.mean(), "second_mean": b.mean(), "wins": wins}  # type: ignore[dict-item]
                rows.append(row | {"status": "intended" if cue in self.intended else status})
        return pl.DataFrame(rows)

    def trouble(self) -> str:
        """Why it is not balanced, or nothing."""
        if not self.conflicts:
            return ""
        alone = [group[0] for group in self.conflicts if len(group) == 1]
        reasons = [f"even alone: {listing(alone, 40)}"] if alone else []
        reasons += [f"together: {listing(group, 40)}" for group in self.conflicts if len(group) > 1]
        scope = "" if self.is_proven else " among the most promising pairs"
        return (
            f"NOT BALANCED: no balanced set was found{scope}, so this is the nearest one. These cues could not be "
            f"balanced {'; and these '.join(reasons)}. Widen the pools, lower 'items', raise 'tolerance', or name a "
            "cue under 'intended'."
        )


def intended_in(version: Version, settings: Designing) -> list[str]:
    with within("intended"):
        return cues_called(names(settings.intended), list(version.cues[0]))


def matched(version: Version, settings: Designing, random: np.random.Generator) -> Choice:
    cues = list(version.cues[0])
    intended = intended_in(version, settings)
    with within("crossed"):
        crossed = cues_called(names(settings.crossed), cues)
        if len(crossed) > 1 or set(crossed) & set(intended):
            raise InputError(f"name one cue, which is not intended. This stands for: {listing(crossed)}.")
    is_intended = np.isin(cues, intended)
    roles = Roles(~is_intended, is_intended, cues.index(crossed[0]) if crossed else None)
    a, b = (np.column_stack(list(own.values())) for own in version.cues)
    pairs = candidates(a, b, roles, settings.items, random)
    rows, conflicts = match(pairs, settings.items, settings.tolerance)
    rows = rows[np.argsort(~pairs.high[rows], kind="stable")]
    matched_cues = [cue for cue in cues if cue not in intended]
    return Choice(
        version,
        (pairs.first[rows], pairs.second[rows]),
        intended,
        levels=["high" if high else "low" for high in pairs.high[rows]] if crossed else [],
        conflicts=[[matched_cues[cue] for cue in group] for group in conflicts],
        is_proven=pairs.complete,
    )


def refuse_small_pools(version: Version, wanted: int) -> None:
    for name in version.pools:
        if (size := len(version.sets[name])) < wanted:
            raise InputError(f"items = {wanted}, but the pool '{name}' has only {size}. Lower it, or widen the pool.")
