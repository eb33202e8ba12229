"""What an experiment file may ask of its results and its stimuli. None of it changes what is run."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from aglab.common.measures import name_of_measure
from aglab.common.settings import Settings
from aglab.errors import InputError
from aglab.experiment.means import Human

FLOOR = 0.01  # simulated subjects can be so alike that any difference at all is significant
Pair = Annotated[list[str], Field(min_length=2, max_length=2)]
Conditions = str | Annotated[list[str], Field(min_length=1)]
Over = Literal["subjects and items", "subjects"]


class Contrast(Settings):
    """A comparison of two sets, of two conditions, or of the difference between two sets in two conditions."""

    name: str | None = None
    """Default: the things compared."""
    sets: Pair | None = None
    """Two sets. Alone, they are compared in every condition. With `conditions`, their difference is compared."""
    conditions: Annotated[list[Conditions], Field(min_length=2, max_length=2)] | None = None
    """Two conditions. Either may be a list of conditions, which are pooled."""
    pool: str | Annotated[list[str], Field(min_length=2)] | None = None
    """Average each subject over the levels of this factor, such as "condition", or over this list of conditions."""
    set: str | None = None
    """With `conditions` alone: the set they are compared on. Default: each tested set."""
    phase: str | None = None
    """A test phase, a monitored phase at its last checkpoint, or an `online` one over all its trials.
    Default: the last that scores the sets."""
    measure: Annotated[str, name_of_measure("choice", "discrimination", "trials")] = "error"
    """A column; with `sets`, "choice" or "discrimination"; without, "trials" heard in a phase with `until`."""
    pairs: Literal["in-order", "all"] | None = None
    """With `sets`: the first item goes with the first, and so on, or every item meets every other. Default:
    "in-order" for "choice" and for a set and its foils."""
    expect: Literal["lower", "higher", "different"] = "different"
    """How the first compares with the second if the hypothesis holds. Tests are two-sided."""
    over: Over | None = None
    """What the verdict generalizes over. Default: the experiment's `over`."""
    test: Literal["paired", "welch", "student"] | None = None
    """The test over subjects. Default: paired, but Welch's for conditions with different seeds or sizes."""

    @property
    def sides(self) -> list[list[str]]:
        """The conditions that the contrast names: two groups that it compares, one that it pools, or none."""
        if self.conditions:
            return [[side] if isinstance(side, str) else side for side in self.conditions]
        return [self.pool] if isinstance(self.pool, list) else []

    @property
    def pooled_factor(self) -> str | None:
        return self.pool if isinstance(self.pool, str) else None

    @property
    def paired(self) -> bool:
        """Whether the items of the two sets go together in order."""
        return self.pairs == "in-order" or (self.pairs is None and self.measure == "choice")

    def pairs_in_order(self, are_foils: bool) -> bool:
        """The same, once it is known whether one set holds the other's foils."""
        return self.paired or (self.pairs is None and are_foils)

    @property
    def title(self) -> str:
        if self.name:
            return self.name
        parts = [" vs ".join(self.sets or []), " vs ".join("+".join(side) for side in self.sides)]
        if self.pooled_factor:
            parts.append(f"over {self.pooled_factor}")
        return ", ".join(filter(None, parts))

    @model_validator(mode="after")
    def _one_comparison(self) -> Self:
        named = [name for side in self.sides for name in side]
        if not (self.sets or self.conditions) or (self.sets and self.sets[0] == self.sets[1]):
            raise InputError("a contrast has two different 'sets', two different 'conditions', or both.")
        if len({*named}) < len(named):
            raise InputError("a contrast names each condition once. Remove the repeated one.")
        if self.conditions and (isinstance(self.pool, list) or self.pool == "condition"):
            raise InputError('to pool conditions within a side, write conditions = [["a", "b"], ["c", "d"]].')
        if self.sets:
            self.forbid("set", where="beside 'sets'")
        else:
            self.forbid("pairs", where="without 'sets'")
        if self.measure == "trials":
            self.forbid("sets", "set", "over", where="on the trials heard, which compare conditions")
        if self.measure in ("choice", "discrimination"):
            if not self.sets:
                raise InputError(f"measure = \"{self.measure}\" is made from two 'sets'. Name them as well.")
            if not self.conditions:
                self.forbid("test", where="on one value a subject")
        return self


class Audit(Settings):
    """What `aglab audit` is told: the cues that are meant to differ, and labels to check against a grammar."""

    intended: str | list[str] = []
    """Cues that are the regularity under study, and are not flagged. A part of a name stands for all that have it."""
    grammar: str | None = None
    """The grammar that decides what is legal."""
    legal: list[str] = []
    """Sets that should be legal. Training sets count as such unless listed under `illegal`."""
    illegal: list[str] = []
    """Sets that should be illegal."""

    @model_validator(mode="after")
    def _labels_need_a_grammar(self) -> Self:
        if self.grammar is None:
            self.forbid("legal", "illegal", where="without 'grammar'")
        return self


class Effect(Settings):
    """A discrimination between two sets."""

    sets: Pair
    """The set that should seem familiar, then the other."""
    condition: str | list[str] | None = None
    """Default: the mean over all conditions."""
    phase: str = "test"
    """The test phase."""
    human: float | None = None
    """The size of the effect in people, in the units that the finding states. The report shows it."""


class Finding(Settings):
    """A human result, for `aglab benchmark`: an effect is present, and perhaps larger than another."""

    name: str
    """A short identifier."""
    statement: str = ""
    """The finding in a sentence."""
    human: str = ""
    """The human result as the source gives it."""
    sourcing: Literal["primary", "secondary", "direction"] = "direction"
    """Read in the paper, taken from another source, or known only as a direction."""
    effect: Effect
    """The discrimination in question."""
    exceeds: Effect | None = None
    """A discrimination that was smaller or absent in people."""
    null: bool = False
    """People showed no effect, and the study has no positive condition to compare with. Shown, not scored."""
    contested: bool = False
    """Later studies did not find it."""


class Provenance(Settings):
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
    over: Over = "subjects and items"
    """What verdicts generalize over. Under "subjects" they speak of the tested items only."""
    floor: Annotated[float, Field(ge=0, lt=1)] = FLOOR
    """A difference is negligible if it is less than this share of the sum of the two things compared."""
    audit: Audit | None = None
    """Intended cues, and labels to check against a grammar."""
    source: Provenance | None = None
    """The human study that the file describes."""
    findings: list[Finding] = []
    """The directions of that study's results."""
    human: Human | None = None
    """Its measured means."""
