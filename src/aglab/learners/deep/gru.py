"""The GRU."""

from typing import Any

from aglab.learners.deep.deep import Deep


class GRU(Deep):
    """A network of gated recurrent units (extra: deep)."""

    def cell(self, inputs: int, key: Any) -> Any:
        from aglab.learners.deep.cells import GRUCell

        return GRUCell(inputs, self.units, key)
