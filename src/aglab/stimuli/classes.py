"""Classes: named lists of tokens, some of which may be novel."""

from typing import Annotated

from pydantic import Field

from aglab import limits
from aglab.common.settings import Settings


class NovelClass(Settings):
    """A class with tokens that are drawn for each subject from those that the experiment does not name."""

    novel: Annotated[int, Field(ge=1, le=limits.VOCABULARY, strict=True)]
    """How many tokens are drawn."""
    tokens: list[str] = []
    """Named members, which come first."""
