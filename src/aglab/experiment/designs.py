"""What an experiment file says about choosing its test items, and about the lists for participants."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, model_validator

from aglab import limits
from aglab.common.settings import NonNegative, Settings
from aglab.errors import InputError
from aglab.experiment.questions import Pair

Key = Annotated[str, Field(pattern=r"^[a-z]$")]


class Designing(Settings):
    """The items to choose, and how participants meet them."""

    sets: Pair
    """The two pools to choose from: the one that should seem familiar, and then the other."""
    items: Annotated[int, Field(ge=2, le=limits.PAIRS, strict=True)]
    """How many are chosen from each, in pairs."""
    intended: str | list[str] = []
    """Cues on which the pairs are meant to differ. A part of a name stands for all the cues that have it."""
    crossed: str | None = None
    """A cue that is high in half of the pairs and low in the others. Each half is balanced on its own."""
    tolerance: Annotated[float, Field(ge=0, lt=0.25)] = 0.1
    """How far from one half the share of pairs that a cue wins may lie."""
    disagree: StrictBool | Annotated[list[str], Field(min_length=2)] = False
    """In place of matching, choose the pairs that best tell these `models` apart. `true` names them all."""
    task: Literal["choice", "yes-no", "rating"] = "choice"
    """What participants do: choose one item of a pair, say whether an item is familiar, or rate it from 1 to 7."""
    participants: Annotated[int, Field(ge=1, le=limits.PARTICIPANTS, strict=True)] = 24
    """How many are assigned to lists, over all conditions."""
    languages: Annotated[int, Field(ge=1, le=24, strict=True)] = 1
    """Versions of each condition, in which the tokens have changed roles."""
    lists: Annotated[int, Field(ge=1, le=100, strict=True)] = 2
    """Orders of the trials in each condition and language. Every second list swaps the sides."""
    repeats: Annotated[int, Field(ge=1, le=20, strict=True)] = 1
    """How often each pair or item is tested."""
    longest_run: Annotated[int, Field(ge=1, strict=True)] = 3
    """The most trials in a row that have the same correct answer."""
    keys: Annotated[list[Key], Field(min_length=2, max_length=2)] = ["f", "j"]
    """The letters to press for left and right, or for yes and no."""
    separator: str = " "
    """What participants see between tokens."""
    simulate: StrictBool | str = False
    """Also write the responses of simulated participants who follow this one of the `models`; with `true`, the first,
    or else the `learner`."""
    sensitivity: NonNegative = 0.5
    """For simulated participants: the logits that one standard deviation of the pools' errors is worth."""

    @property
    def band(self) -> str:
        """The shares of pairs that a balanced cue may win."""
        return f"{0.5 - self.tolerance:.0%} to {0.5 + self.tolerance:.0%}"

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.sets[0] == self.sets[1]:
            raise InputError("'sets' names two different pools. Change one.")
        if self.keys[0] == self.keys[1]:
            raise InputError("the two 'keys' are the same. Change one.")
        if self.crossed and self.items % 2:
            raise InputError("a crossed cue halves the pairs. Give an even number of 'items'.")
        if self.disagree:
            self.forbid("crossed", where="beside 'disagree'")
        elif not self.simulate:
            self.forbid("sensitivity", where="without 'simulate' or 'disagree'")
        if self.task == "rating":
            self.forbid("keys", where="in ratings, which are given by the keys 1 to 7")
        return self
