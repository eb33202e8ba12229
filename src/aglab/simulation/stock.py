"""Each subject's sets. Procedures that differ only in their markers, encoding or measures draw them once."""

from dataclasses import dataclass, field
from functools import lru_cache

from aglab.experiment.procedure import Procedure, digest
from aglab.simulation.randomness import generator
from aglab.stimuli.lists import ItemList
from aglab.stimuli.sets import Stimuli

_REMEMBERED = 64
_DECISIVE = {"seed", "case", "classes", "grammars", "stimuli"}


class Stock:
    """A procedure's stimuli, and the sets that have been built from them.

    Attributes:
        remembered: The number of subjects whose sets are kept once they are built.
    """

    def __init__(self, procedure: Procedure, taught: list[str]) -> None:
        self._seed = procedure.seed
        self.stimuli = Stimuli(procedure.classes, procedure.stimuli, procedure.grammars, procedure.case, taught)
        self.remembered = max(_REMEMBERED, len(procedure.participants))
        self._first = lru_cache(1)(self._build)  # subject 1 stands for all in many checks
        self._others = lru_cache(self.remembered)(self._build)

    def sets(self, subject: int) -> dict[str, ItemList]:
        return self._others(subject) if subject != 1 else self._first(1)

    def _build(self, subject: int) -> dict[str, ItemList]:
        return self.stimuli.build(
            subject, lambda name, shared: generator(self._seed, 0 if shared else subject, f"set {name}")
        )


@dataclass(frozen=True)
class _Request:
    """Two are equal if their keys are."""

    key: str
    procedure: Procedure = field(compare=False)
    taught: list[str] = field(compare=False)


def stock_of(procedure: Procedure, taught: list[str]) -> Stock:
    """`taught` names the sets that are trained on, which foils must avoid."""
    decisive = {name: value for name, value in procedure.table.items() if name in _DECISIVE}
    return _stock(_Request(digest([decisive, taught, len(procedure.participants)]), procedure, taught))


@lru_cache(maxsize=64)
def _stock(request: _Request) -> Stock:
    return Stock(request.procedure, request.taught)
