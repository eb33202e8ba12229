"""How a phase is described."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from aglab import limits
from aglab.common.settings import Count, Measure, NonNegative, Positive, Settings
from aglab.errors import InputError, at_most
from aglab.stimuli.novelty import Novelty

Positions = Literal["all", "last"] | Annotated[list[StrictInt], Field(min_length=1)]
Names = Annotated[str, Field(min_length=1)] | Annotated[list[str], Field(min_length=1)]
_TRAINING = "repeats epochs trials shuffle novelty until monitor checkpoints learn learning_rate freeze reinitialize"
_TRAINING += " learning_check"


def names(value: str | list[str] | dict[str, float] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])


class Criterion(Settings):
    """Stop each subject when a measure passes a level. The phase's `trials` or `epochs` are the cap."""

    measure: Measure = "activation"
    """What is checked, at the phase's scored positions."""
    above: float | None = None
    """Stop when the measure is at least this."""
    below: float | None = None
    """Stop when the measure is at most this."""
    set: str | None = None
    """The set that is checked. Default: the training sets."""
    every: Count = 50
    """Trials between checks."""

    @model_validator(mode="after")
    def _one_level(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise InputError("give either 'above' or 'below'.")
        return self


class Phase(Settings):
    """A stretch of training or a test. Phases run in order."""

    name: Annotated[str, Field(min_length=1)]
    """Names the phase in tables and overrides, and its random streams."""
    train: Names | Annotated[dict[str, Positive], Field(min_length=1)] | None = None
    """A set, a list of sets whose items are pooled, or (with `trials`) a table of sets and their weights."""
    test: Names | None = None
    """Sets that are scored without learning: the trials table."""
    repeats: Count = 1
    """How often each item stands in the training list."""
    epochs: Count = 1
    """How often the list is heard."""
    trials: Count | None = None
    """Instead of a list: this many items, drawn with replacement."""
    shuffle: Literal["once", "epoch", "never"] = "once"
    """When the list is shuffled. Under `novelty`, "once" is once an iteration."""
    novelty: Novelty | None = None
    """Incremental-Novelty Exposure."""
    until: Criterion | None = None
    """Train to a criterion."""
    monitor: Names | None = None
    """Sets that are scored along the way, without learning: the curves table."""
    checkpoints: Count | Annotated[list[Annotated[int, Field(ge=0, strict=True)]], Field(min_length=1)] | None = None
    """Steps between monitorings, or a list of steps (0 is before training). Default: each iteration, or 20 in all."""
    score: Positions = "all"
    """Scored positions: "all", "last", or a list counted from 1, or from the end by negative numbers."""
    learn: Positions = "all"
    """The positions that are trained, in the same terms."""
    learning_rate: NonNegative | None = None
    """The learner's rate in this phase. At 0, nothing changes but a carried state."""
    freeze: list[str] = []
    """Groups of weights that do not change in this phase: "input", "recurrent", "output"."""
    reinitialize: list[str] = []
    """Groups of weights that are drawn afresh before this phase."""
    start_from: str | None = None
    """Go on from a copy of the cohort as this earlier phase left it, or from "untrained"."""
    candidates: Literal["trained", "seen", "current", "all"] | None = None
    """What may be `predicted`. "trained": the tokens trained so far and the item's own. "seen": those and the
    tokens of all scored sets. "current": the latest list's and the scored sets'. "all": every token.
    Default: "trained", or "seen" under `vocabulary = "named"`."""
    independent: bool = False
    """With `reset = false`: each scored item starts from the state that training left, not from the item before."""
    learning_check: bool = False
    """Record the error on the training sets before and after the phase, in the training table."""
    by_position: bool = False
    """In a test: also record every scored position, in the positions table."""

    @property
    def used_sets(self) -> list[str]:
        """The sets that the phase trains on or scores."""
        return [*names(self.train), *self.scored_sets]

    @property
    def scored_sets(self) -> list[str]:
        return list(dict.fromkeys(names(self.test or self.monitor)))

    @property
    def teaches(self) -> bool:
        return self.train is not None and self.learning_rate != 0

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if (self.train is None) == (self.test is None):
            raise InputError("a phase has either 'train' or 'test'. To do both, use two phases or 'monitor'.")
        if self.test is not None:
            self.forbid(_TRAINING, "in a test phase")
            return self
        self.forbid("by_position", "in a training phase")
        if self.trials:
            self.forbid("repeats epochs shuffle", "beside 'trials'")
        elif isinstance(self.train, dict):
            raise InputError("a mixture with weights is drawn by 'trials'. Set it, or list the sets without weights.")
        if self.monitor is None:
            self.forbid(
                "checkpoints" if self.until else "checkpoints score candidates independent", "without 'monitor'"
            )
        if self.novelty and self.novelty.alternate and (len(names(self.train)) < 2 or not self.trials):
            raise InputError("novelty.alternate needs 'trials' and two or more training sets.")
        at_most(self.repeats, limits.ITEMS, "repeats", "Use 'epochs'.")
        return self
