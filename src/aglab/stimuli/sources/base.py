"""What a source of items is asked, and what it is given.

resolved   once, before anything travels: read files and split text
supply     once for all subjects: whatever needs no other set and no random choice
make       for each subject: the items, before `exclude` and `sample`
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from aglab import limits
from aglab.common.settings import Settings
from aglab.errors import InputError, refuse_unknown
from aglab.stimuli.grammars import Grammar
from aglab.stimuli.lists import ItemList
from aglab.stimuli.patterns import Pattern
from aglab.stimuli.splitting import Splitter
from aglab.stimuli.tokens import Item

Judge = Callable[[Item], bool]


@dataclass(frozen=True)
class Terms:
    """What the sets of an experiment can refer to."""

    classes: Mapping[str, Item]
    grammars: Mapping[str, Grammar]
    spell: Callable[[str], str]  # a token as the experiment spells it

    def grammar(self, name: str) -> Grammar:
        refuse_unknown("grammar", [name], self.grammars)
        return self.grammars[name]


@dataclass(frozen=True)
class Supply:
    """What a source has before any random choice."""

    tokens: set[str] = field(default_factory=set)  # the symbols that it brings itself
    lists: list[ItemList] = field(default_factory=list)  # one; or one for each participant; or none, if it is drawn
    pattern: Pattern | None = None
    fresh: bool = False  # whether each trial draws its own item. The set's list is then only a sample of those.


@dataclass(frozen=True)
class Scope:
    """One subject's sets so far."""

    terms: Terms
    sources: Mapping[str, "Source"]
    supplies: Mapping[str, Supply]
    trained: list[str]  # the training sets that depend on no foils
    subject: int
    built: dict[str, ItemList]

    def judge(self, name: str) -> Judge:
        """Whether a set's source can make an item, whatever was then sampled or excluded."""
        return self.sources[name].judge(name, self)

    def excluded(self, name: str) -> set[Item]:
        return {item for other in self.sources[name].excludes for item in self.built[other].items}


class Source(Settings):
    """The keys that every set may have."""

    draws: ClassVar[bool] = False
    """Whether it makes random choices even without `sample`."""

    exclude: str | list[str] = []
    """Leave out the items of these sets."""
    sample: Annotated[int, Field(ge=1, le=limits.ITEMS, strict=True)] | None = None
    """Draw this many different items for each subject; from a grammar, by its probabilities."""
    replace: bool = False
    """An item may be drawn again."""
    shared: bool = False
    """All subjects get the same random draw."""

    @model_validator(mode="after")
    def _draws_something(self) -> Self:
        if self.sample is None:
            self.forbid("replace", where="without 'sample'")
            if not self.draws:
                self.forbid("shared", where="in a set that draws nothing at random")
        return self

    @property
    def excludes(self) -> list[str]:
        return [self.exclude] if isinstance(self.exclude, str) else self.exclude

    @property
    def made_from(self) -> list[str]:
        """The other sets that it takes items from."""
        return []

    @property
    def grammar_used(self) -> str | None:
        return None

    @property
    def participants(self) -> list[str]:
        """Those who have lists of their own, in the order of the subjects."""
        return []

    def resolved(self, given: dict[str, Any], folder: Path, splitter: Splitter) -> dict[str, Any]:
        """The table `given`, with lists of tokens in place of any text or file. Files lie in `folder`."""
        return given

    def supply(self, terms: Terms) -> Supply:
        return Supply()

    def make(self, name: str, scope: Scope, random: np.random.Generator) -> ItemList:
        """The items of the set `name`. A source that has no list of them does its own excluding and sampling."""
        lists = scope.supplies[name].lists
        return self.chosen(lists[(scope.subject - 1) % len(lists)], scope.excluded(name), random)

    def judge(self, name: str, scope: Scope) -> Judge:
        lists = scope.supplies[name].lists or [scope.built[name]]
        return {item for each in lists for item in each.items}.__contains__

    def chosen(self, listed: ItemList, excluded: set[Item], random: np.random.Generator) -> ItemList:
        """What `exclude` and `sample` leave of a list."""
        if excluded:
            listed = listed.take(place for place, item in enumerate(listed.items) if item not in excluded)
        if listed.weights and not sum(listed.weights):
            raise InputError("all the weights are zero. Give some item a weight.")
        if not self.sample or not listed.items:
            return listed
        chances = listed.chances(self.replace)
        available = len(listed.items) if chances is None else int(np.count_nonzero(chances))
        if not self.replace and self.sample > available:
            raise self.too_few(available)
        places = random.choice(len(listed.items), self.sample, replace=self.replace, p=chances)
        drawn = listed.take(places.tolist())
        return ItemList(drawn.items, origins=drawn.origins)

    def too_few(self, found: int) -> InputError:
        return InputError(
            f"sample = {self.sample}, but only {found} items were found. "
            "Lower it, widen the source or its 'length', or set replace = true."
        )
