"""What one cohort goes through: an experiment after its conditions and sweep have been resolved."""

import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from aglab.encodings.feature_files import read_features
from aglab.encodings.settings import Encoding
from aglab.errors import InputError, RunError, unknown, within
from aglab.experiment.phases import Phase, names
from aglab.learners import registry
from aglab.learners.base import Learner
from aglab.paths import user_path
from aglab.settings import Settings
from aglab.stimuli.files import read_items
from aglab.stimuli.grammars import GrammarSettings
from aglab.stimuli.settings import FILE_KEYS, NovelClass, StimulusSet
from aglab.stimuli.tokens import SPLIT_HINT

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
                for name in [*names(phase.train), *phase.scored_sets, *names(phase.until.set if phase.until else None)]:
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


def read_procedure(table: dict[str, Any], folder: Path) -> Procedure:
    """Validate a procedure, and put the contents of its files in place of their names."""
    procedure, table = Procedure.parse(table), dict(table)
    _refuse_unsplit_items(procedure)
    files = {name: settings for name, settings in procedure.stimuli.items() if settings.file is not None}
    for name, settings in files.items():
        with within(f"stimuli.{name}"):
            kept = {k: v for k, v in table["stimuli"][name].items() if k not in [*FILE_KEYS.split(), "split"]}
            items = read_items(settings, folder / user_path(settings.file or ""))
            if settings.join:
                kept.setdefault("unbroken", True)
            table["stimuli"] = table["stimuli"] | {name: kept | items}
    if (encoding := procedure.encoding).file is not None:
        with within("encoding"):
            table["encoding"] = read_features(folder / user_path(encoding.file), encoding.sheet, encoding.charset)
    return Procedure.parse(table) if files or encoding.file is not None else procedure


def _refuse_unsplit_items(procedure: Procedure) -> None:
    """Typed items that are all one token are most likely words that still have to be split."""
    if "start_marker" in procedure.model_fields_set:
        return
    used = {name for phase in procedure.phases for name in [*names(phase.train), *phase.scored_sets]}
    used.update(name for settings in procedure.stimuli.values() for name in settings.sets or [])
    for name, settings in procedure.stimuli.items():
        typed = name in used and settings.items and "split" not in settings.model_fields_set
        if typed and all(isinstance(item, str) and len(item.split()) == 1 for item in settings.items or []):
            raise InputError(
                f"stimuli.{name}: every item is one token, so there is nothing to predict from, and the items seem "
                f'not to be split. {SPLIT_HINT} If one token is meant, set split = "spaces".'
            )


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
