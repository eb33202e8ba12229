"""The LSTM."""

from typing import Any

from aglab.learners.deep.deep import Deep


class LSTM(Deep):
    """A long short-term memory network (extra: deep)."""

    def cell(self, inputs: int, key: Any) -> Any:
        from aglab.learners.deep.cells import LSTMCell

        return LSTMCell(inputs, self.units, key)
