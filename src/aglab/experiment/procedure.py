"""What one cohort goes through: an experiment after its conditions and sweep have been resolved."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from aglab.common.settings import Settings
from aglab.encodings.kinds import Encoding
from aglab.errors import InputError, RunError, unknown, within
from aglab.experiment.phases import Phase, names
from aglab.learners import registry
from aglab.learners.base import Learner
from aglab.stimuli.grammar_text import GrammarSettings
from aglab.stimuli.sources import NovelClass, StimulusSet

UNTRAINED = "untrained"


class Procedure(Settings):
    """Everything about a cohort but its learner and its size."""

    seed: Annotated[int, Field(ge=0, lt=2**63, strict=True)] = 1
    """With the subject's number, decides everything that is random."""
    encoding: Encoding = Field(default_factory=Encoding)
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
    classes: dict[str, list[str] | NovelClass] = {}
    """Named lists of tokens, for patterns."""
    grammars: dict[str, GrammarSettings] = {}
    """Named grammars."""
    stimuli: Annotated[dict[str, StimulusSet], Field(min_length=1)]
    """Named sets of items."""
    phases: Annotated[list[Phase], Field(min_length=1, max_length=1000)]
    """What happens, in order."""

    @model_validator(mode="after")
    def _names_exist(self) -> Self:
        earlier = [UNTRAINED]
        for phase in self.phases:
            with within(f"phases.{phase.name}"):
                if phase.name in earlier:
                    raise InputError("this name is taken. Give each phase its own.")
                if phase.start_from not in (None, *earlier):
                    raise unknown("earlier phase", phase.start_from, earlier)
                for name in [*phase.used_sets, *names(phase.until.set if phase.until else None)]:
                    if name not in self.stimuli:
                        raise unknown("set", name, self.stimuli)
            earlier.append(phase.name)
        return self

    def are_foils(self, one: str, other: str) -> bool:
        """Whether one of two sets holds a foil for each item of the other, in its order."""
        pairs = [(self.stimuli[one], other), (self.stimuli[other], one)]
        return any(settings.foils == source and settings.sample is None for settings, source in pairs)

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


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class Cell:
    """One condition at one setting of the sweep."""

    labels: dict[str, Any]
    procedure: Procedure
    learner: Learner
    subjects: int
    code: dict[str, str]  # digests of a user's learner

    @functools.cached_property
    def key(self) -> str:
        """Names the cell's results: equal keys mean equal results for every subject."""
        settings = registry.describe(self.learner, complete=True)
        return digest([self.procedure.digest, settings, sorted(self.code.values())])

    def __reduce__(self) -> tuple[Any, ...]:
        """A learner from an experiment's folder travels as its place and settings: its name alone is ambiguous."""
        origin = registry.origins.get(type(self.learner))
        if origin is None:
            return Cell, (self.labels, self.procedure, self.learner, self.subjects, self.code)
        learner = origin.kind, origin.folder, self.learner.model_dump(exclude_unset=True)
        return _arrived, (self.labels, self.procedure, learner, self.subjects, self.code)


def _arrived(labels: dict, procedure: Procedure, learner: tuple[str, Path, dict], subjects: int, code: dict) -> Cell:
    kind, folder, settings = learner
    found = registry.find(kind, folder)
    if registry.source_digest(found) not in code.values():
        raise RunError(f"a worker has another version of {kind}. Give every machine the same file.")
    return Cell(labels, procedure, found.parse(settings), subjects, code)
