"""What one cohort goes through: an experiment after its conditions and sweep have been resolved."""

import functools
import hashlib
import json
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from aglab.common.settings import Settings
from aglab.encodings.kinds import AnyEncoding, Localist
from aglab.errors import InputError, listing, refuse_unknown, within
from aglab.experiment.phases import AnyPhase, Training
from aglab.stimuli.classes import NovelClass
from aglab.stimuli.grammar_text import GrammarSettings
from aglab.stimuli.sources import AnySource
from aglab.stimuli.sources.derived import Foils

UNTRAINED = "untrained"
COHORT = "cohort"  # the state in which a saved cohort came


class ExtraMeasures(Settings):
    """Measures that are taken on request, wherever anything is scored. They need the localist encoding."""

    least_activation: bool = False
    """The least activation of the target over an item's scored positions."""
    accepted: Annotated[float, Field(lt=1, strict=True)] | None = None
    """A threshold. An item has 1 if the target's activation is above it at every scored position, and else 0."""
    luce_ratio: bool = False
    """The target's activation divided by that of all token units."""
    legal_probability: str | None = None
    """A grammar. The share of the token units' activation that lies on the tokens which it allows next."""

    @property
    def names(self) -> list[str]:
        return [name for name, value in self if value is not None and value is not False]


class SavedCohort(Settings):
    """What stands for a cohort's file once that has been read."""

    contents: str  # a digest of its weights
    subjects: int
    procedure: dict[str, Any]

    @functools.cached_property
    def participants(self) -> list[str]:
        return Procedure.parse(self.procedure).participants


class Procedure(Settings):
    """Everything about a cohort but its learner and its size."""

    seed: Annotated[int, Field(ge=0, lt=2**63, strict=True)] = 1
    """With the subject's number, decides everything that is random."""
    encoding: AnyEncoding = Field(default_factory=lambda: Localist(kind="localist"))
    """How tokens become vectors."""
    reset: bool = True
    """Whether the state is cleared before each item."""
    start_marker: bool = True
    """Put the token `<start>` before each item. Without it, an item's first token is neither trained nor scored."""
    end_marker: bool = False
    """Put the token `<end>` after each item. It is trained and scored under "all", but is not "last"."""
    vocabulary: Literal["trained", "named"] | list[str] = "trained"
    """The tokens that a learner is built for: those that it is trained on, those and a list of others, or all that
    the experiment names. Under "named", scores depend on what else is tested."""
    case: Literal["keep", "fold"] | None = None
    """Whether tokens that differ only in case are kept apart. Without it, such tokens are refused."""
    punctuation: Literal["keep"] | None = None
    """Accept tokens that hold a comma or the like, or that differ only by marks. Without it, they are refused."""
    file_names: Literal["name", "path"] | None = None
    """Whether a sound or image file's token is its bare name or its whole path. Without it, the name is taken, and
    two files of one name are refused."""
    cohort: str | SavedCohort | None = None
    """A saved cohort to start from, relative to the experiment file. It brings its learner and its encoding."""
    measures: ExtraMeasures = Field(default_factory=ExtraMeasures)
    """Measures to take beside the usual ones."""
    classes: dict[str, list[str] | NovelClass] = {}
    """Named lists of tokens, for patterns."""
    grammars: dict[str, GrammarSettings] = {}
    """Named grammars."""
    stimuli: Annotated[dict[str, AnySource], Field(min_length=1)]
    """Named sets of items."""
    phases: Annotated[list[AnyPhase], Field(min_length=1, max_length=1000)]
    """What happens, in order."""

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        earlier = [UNTRAINED, COHORT] if self.cohort else [UNTRAINED]
        for phase in self.phases:
            with within(f"phases.{phase.name}"):
                if phase.name in earlier:
                    raise InputError("this name is taken. Give each phase its own.")
                if phase.start_from is not None:
                    refuse_unknown("earlier phase", [phase.start_from], earlier)
                refuse_unknown("set", phase.used_sets, self.stimuli)
                if isinstance(phase, Training):
                    refuse_unknown("set", phase.criterion_sets, self.stimuli)
            earlier.append(phase.name)
        if self.measures.legal_probability is not None:
            with within("measures.legal_probability"):
                refuse_unknown("grammar", [self.measures.legal_probability], self.grammars)
        return self

    @model_validator(mode="after")
    def _same_participants(self) -> Self:
        everyone = {name for source in self.stimuli.values() for name in source.participants}
        for name, source in self.stimuli.items():
            if source.participants and (lacking := everyone - set(source.participants)):
                raise InputError(
                    f"stimuli.{name}: there are no items for {listing(sorted(lacking))}, who have some in another "
                    "set. Give every such set the same participants, spelled alike."
                )
        earlier = set(self.saved.participants) if self.saved else set()
        if everyone and earlier and everyone != earlier:
            raise InputError(
                f"cohort: each of its networks stands for one participant, but only one of the two experiments has "
                f"{listing(sorted(everyone ^ earlier))}. Train the cohort on the participants who are in both, and "
                "keep only those here; 'where' picks them from a file."
            )
        return self

    @functools.cached_property
    def participants(self) -> list[str]:
        """Those who have lists of their own, here or in the saved cohort. Subjects take them in turn."""
        own = next((source.participants for source in self.stimuli.values() if source.participants), [])
        return own or (self.saved.participants if self.saved else [])

    @property
    def optional_columns(self) -> list[str]:
        return (["participant"] if self.participants else []) + self.measures.names

    @property
    def trainings(self) -> list[Training]:
        return [phase for phase in self.phases if isinstance(phase, Training)]

    @property
    def saved(self) -> SavedCohort | None:
        return self.cohort if isinstance(self.cohort, SavedCohort) else None

    def are_foils(self, one: str, other: str) -> bool:
        """Whether one of two sets holds a foil for each item of the other, in its order."""
        pairs = [(self.stimuli[one], other), (self.stimuli[other], one)]
        return any(isinstance(source, Foils) and source.foils == name and not source.sample for source, name in pairs)

    @functools.cached_property
    def table(self) -> dict[str, Any]:
        """As plain data that `parse` accepts."""
        return self.model_dump(mode="json", exclude_unset=True)

    @functools.cached_property
    def digest(self) -> str:
        """Equal for procedures that say the same, whether or not they spell out defaults."""
        table = self.model_dump(mode="json", exclude_defaults=True)
        for name in ("grammars", "stimuli"):  # the order of classes decides which novel tokens each gets
            table[name] = sorted(table.get(name, {}).items())
        return digest(table)

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Procedure) and self.digest == other.digest


def with_defaults(table: dict[str, Any]) -> dict[str, Any]:
    """A procedure's table, with the plain settings that it leaves out."""
    plain = ("seed", "reset", "start_marker", "end_marker", "vocabulary")
    return {key: Procedure.model_fields[key].default for key in plain} | {"encoding": {"kind": "localist"}} | table


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:20]
