"""What an experiment file may ask of its results and its stimuli. None of it changes what is run."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from aglab.errors import InputError
from aglab.settings import Measure, Settings

Pair = Annotated[list[str], Field(min_length=2, max_length=2)]


class Contrast(Settings):
    """A comparison of two sets or two conditions, with the subject as the unit."""

    name: str | None = None
    """Default: the two things compared."""
    sets: Pair | None = None
    """Two sets, compared in every condition."""
    conditions: Pair | None = None
    """Two conditions."""
    set: str | None = None
    """With `conditions`: the set they are compared on. Default: each tested set."""
    phase: str | None = None
    """A test phase, or a monitored phase at each subject's last checkpoint. Default: the last that scores the sets."""
    measure: Measure | Literal["choice", "discrimination", "trials"] = "error"
    """A column; for sets, "choice" or "discrimination"; for conditions, "trials" heard in a phase with `until`."""
    pairs: Literal["in-order", "all"] = "in-order"
    """With "choice": the first item meets the first, and so on, or every item meets every other."""
    expect: Literal["lower", "higher", "different"] = "different"
    """How the first compares with the second if the hypothesis holds. Tests are two-sided."""
    test: Literal["paired", "welch", "student"] | None = None
    """Default: paired, but Welch's for conditions with different seeds or sizes."""

    @property
    def title(self) -> str:
        return self.name or " vs ".join(self.sets or self.conditions or [])

    @model_validator(mode="after")
    def _one_comparison(self) -> Self:
        pair = self.sets or self.conditions
        if pair is None or (self.sets and self.conditions) or pair[0] == pair[1]:
            raise InputError("a contrast has either two different 'sets' or two different 'conditions'.")
        self.forbid("set" if self.sets else "", "beside 'sets'")
        self.forbid("" if self.measure == "choice" else "pairs", 'unless measure = "choice"')
        if self.measure in (("trials",) if self.sets else ("choice", "discrimination")):
            raise InputError(f'measure = "{self.measure}" compares {"conditions" if self.sets else "sets"}.')
        self.forbid("test" if self.measure in ("choice", "discrimination") else "", "on one value a subject")
        self.forbid("set" if self.measure == "trials" else "", "on the trials heard")
        return self


class Audit(Settings):
    """Labels for `aglab audit` to check against a grammar."""

    grammar: str
    """The grammar that decides what is legal."""
    legal: list[str] = []
    """Sets that should be legal. Training sets count as such unless listed under `illegal`."""
    illegal: list[str] = []
    """Sets that should be illegal."""


class Effect(Settings):
    """A discrimination between two sets."""

    sets: Pair
    """The set that should seem familiar, then the other."""
    condition: str | list[str] | None = None
    """Default: the mean over all conditions."""
    phase: str = "test"
    """The test phase."""
    human: float | None = None
    """The size of the effect in people, in the units that the finding states."""


class Finding(Settings):
    """A human result, for `aglab benchmark`: an effect is present, and perhaps larger than another."""

    name: str
    """A short identifier."""
    statement: str
    """The finding in a sentence."""
    human: str
    """The human result as the source gives it."""
    sourcing: Literal["primary", "secondary", "direction"]
    """Read in the paper, taken from another source, or known only as a direction."""
    effect: Effect
    """The discrimination in question."""
    exceeds: Effect | None = None
    """A discrimination that was smaller or absent in people."""
    null: bool = False
    """People showed no effect, and the study has no positive condition to compare with. Shown, not scored."""
    contested: bool = False
    """Later studies did not find it."""


class Source(Settings):
    """Where a human study comes from."""

    citation: str
    """The publication."""
    stimuli: Literal["primary", "secondary", "reconstructed"]
    """How well the stimuli are sourced."""
    note: str = ""
    """Where the numbers were read, and how the file departs from the study."""


class Questions(Settings):
    """The keys of an experiment that describe it or analyse it."""

    title: str | None = None
    """Heads the report."""
    contrasts: list[Contrast] = []
    """Comparisons to test."""
    correction: Literal["holm", "fdr", "none"] = "holm"
    """How p values are corrected over all contrasts, conditions and settings."""
    alpha: Annotated[float, Field(gt=0, lt=1)] = 0.05
    """The significance level."""
    audit: Audit | None = None
    """Labels to check against a grammar."""
    source: Source | None = None
    """The human study that the file describes."""
    findings: list[Finding] = []
    """That study's results."""
