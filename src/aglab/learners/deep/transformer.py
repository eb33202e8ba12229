"""The Transformer."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from aglab.common.settings import Count, NonNegative
from aglab.errors import InputError
from aglab.learners.deep.deep import Deep


class Transformer(Deep):
    """A small causal Transformer with a sliding window and learned relative positions (extra: deep)."""

    learning_rate: NonNegative = 0.003
    """The size of a step."""
    layers: Annotated[int, Field(ge=1, le=12, strict=True)] = 1
    """Blocks of attention and a feed-forward layer."""
    heads: Count = 2
    """Attention heads in a block."""
    span: Annotated[int, Field(ge=1, le=512, strict=True)] = 8
    """How many tokens a block attends to, the present one included."""

    @model_validator(mode="after")
    def _whole_heads(self) -> Self:
        if self.units % self.heads:
            raise InputError(f"units = {self.units} is no multiple of heads = {self.heads}. Change one.")
        return self

    def core_size(self) -> int:
        return 8 * self.layers * self.units**2

    def state_size(self) -> int:
        return self.layers * self.units * (1 + self.span // 8)

    def cell(self, inputs: int, key: Any) -> Any:
        from aglab.learners.deep.cells import AttentionCell

        return AttentionCell(inputs, self.units, self.layers, self.heads, self.span, key)
