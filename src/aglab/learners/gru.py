"""The GRU."""

from typing import Any

from aglab.learners.deep import Deep


class GRU(Deep):
    """A network of gated recurrent units (extra: deep)."""

    def cell(self, inputs: int, key: Any) -> Any:
        from aglab.learners.autodiff.cells import GRUCell

        return GRUCell(inputs, self.units, key)
