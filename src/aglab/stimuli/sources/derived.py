"""Sets that are made of other items: foils, streams, part-words, scrambled items and unions."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, Self, cast

import numpy as np
from pydantic import Field, model_validator

from aglab import limits
from aglab.common.settings import Count
from aglab.errors import InputError, at_most
from aglab.stimuli import streams
from aglab.stimuli.foils import foils
from aglab.stimuli.lists import ItemList, pooled
from aglab.stimuli.reading import TextSettings
from aglab.stimuli.sources.base import Judge, Scope, Source, Supply, Terms
from aglab.stimuli.sources.written import Texts, split_texts, without
from aglab.stimuli.splitting import Splitter
from aglab.stimuli.tokens import SPLIT_HINT, Item, Stream

_LONGEST_SYLLABLE = 3  # letters; a longer token that is a whole word has probably not been split


class Foils(Source):
    """One illegal item for each item of another set, of the same length and in the same order."""

    draws = True

    foils: str
    """That set."""
    grammar: str | None = None
    """The grammar to break. Default: whatever made that set."""
    changes: Count = 1
    """How many tokens are changed."""

    @property
    def made_from(self) -> list[str]:
        return [self.foils]

    @property
    def grammar_used(self) -> str | None:
        return self.grammar

    def supply(self, terms: Terms) -> Supply:
        if self.grammar is not None:
            terms.grammar(self.grammar)
        return Supply()

    def make(self, name: str, scope: Scope, random: np.random.Generator) -> ItemList:
        originals = scope.built[self.foils]
        excluded = scope.excluded(name)  # avoided while drawing, so that every item keeps its foil
        taken = excluded.union(originals.items, *(scope.built[other].items for other in scope.trained))
        judges: list[Judge] = [taken.__contains__]
        judges.append(scope.judge(self.foils) if self.grammar is None else scope.terms.grammar(self.grammar).judge())
        judges += [scope.judge(other) for other in scope.trained if scope.supplies[other].fresh]
        made = foils(originals.items, lambda item: any(judge(item) for judge in judges), self.changes, random)
        origins = [origin or item for origin, item in zip(originals.all_origins, originals.items)]
        return self.chosen(ItemList(made, origins=[*origins]), excluded, random)


class WordStream(Source, TextSettings):
    """One long item, made of words in random order."""

    draws = True

    stream: str | Texts
    """The words, or a set whose items they are."""
    times: Count | list[Count] | list[list[Annotated[int, Field(ge=0, strict=True)]]] = 1
    """How often each word occurs; one number for all, or one for each. Or a row for each word
    that says how often each word follows it."""
    no_repeat: Literal["word", "first", "none"] = "word"
    """Neighbouring words differ, differ in their first token, or are free."""
    balanced: bool = False
    """Each word is followed by each other as evenly as their numbers allow, and not by chance."""
    pause: str | None = None
    """A token that follows each word."""
    sentence: Count | None = None
    """Cut the stream into ordinary items of this many words."""

    @model_validator(mode="after")
    def _keys_apply(self) -> Self:
        self.forbid("item_end", where="beside 'stream'")
        if isinstance(self.times, list) and any(isinstance(row, list) for row in self.times):
            self.forbid("no_repeat", "balanced", where="when 'times' gives the transitions")
        if isinstance(self.stream, str):
            self.forbid("split", "drop", where="when the words come from a set")
        return self

    @property
    def made_from(self) -> list[str]:
        return [self.stream] if isinstance(self.stream, str) else []

    def resolved(self, given: dict[str, Any], folder: Path, splitter: Splitter) -> dict[str, Any]:
        if isinstance(self.stream, str):
            return given
        words = split_texts(self.stream, self, splitter)
        may_be_unsplit = words is not self.stream and "split" not in self.model_fields_set
        if may_be_unsplit and all(len(word) == 1 and len(word[0]) > _LONGEST_SYLLABLE for word in words):
            raise InputError(f"the word '{words[0][0][:40]}' is one token, so it seems not to be split. {SPLIT_HINT}")
        return without(given, TextSettings) | {"stream": words}

    def supply(self, terms: Terms) -> Supply:
        pauses = {terms.spell(self.pause)} if self.pause else set()
        if isinstance(self.stream, str):
            return Supply(pauses)
        words = [tuple(map(terms.spell, word)) for word in cast(list[list[str]], self.stream)]
        return Supply(pauses.union(*words), [ItemList(words)])

    def words(self, name: str, scope: Scope) -> list[Item]:
        listed = scope.built[self.stream] if isinstance(self.stream, str) else scope.supplies[name].lists[0]
        if not all(listed.items):
            raise InputError("one of the words is empty. Remove it.")
        return listed.items

    def make(self, name: str, scope: Scope, random: np.random.Generator) -> ItemList:
        pause = scope.terms.spell(self.pause) if self.pause else None
        spoken = streams.in_order(self.words(name, scope), self.times, self.no_repeat, pause, random, self.balanced)
        if self.sentence:
            starts = range(0, len(spoken), self.sentence)
            items = [tuple(chain(*spoken[start : start + self.sentence])) for start in starts]
        else:
            items = [Stream(chain.from_iterable(spoken))]
        return self.chosen(ItemList(items), scope.excluded(name), random)

    def judge(self, name: str, scope: Scope) -> Judge:
        pause = (scope.terms.spell(self.pause),) if self.pause else ()
        words = [word + pause for word in self.words(name, scope)]
        return lambda item: streams.is_made_of(item, words)


class PartWords(Source):
    """Every sequence as long as a word that straddles two words of a stream."""

    part_words: str
    """That stream."""

    @property
    def made_from(self) -> list[str]:
        return [self.part_words]

    def _all(self, scope: Scope) -> list[Item]:
        stream = scope.sources[self.part_words]
        if not isinstance(stream, WordStream):
            raise InputError(f"'{self.part_words}' is no stream. Name a set that has 'stream'.")
        return streams.part_words(stream.words(self.part_words, scope), stream.no_repeat)

    def make(self, name: str, scope: Scope, random: np.random.Generator) -> ItemList:
        return self.chosen(ItemList(self._all(scope)), scope.excluded(name), random)

    def judge(self, name: str, scope: Scope) -> Judge:
        return set(self._all(scope)).__contains__


class Scrambled(Source):
    """Each item of another set with its tokens in a random order, which may by chance be the same."""

    draws = True

    scramble: str
    """That set."""

    @property
    def made_from(self) -> list[str]:
        return [self.scramble]

    def make(self, name: str, scope: Scope, random: np.random.Generator) -> ItemList:
        originals = scope.built[self.scramble].items
        keys = iter(random.random(sum(map(len, originals))).tolist())
        items = [type(item)(sorted(item, key=lambda _: next(keys))) for item in originals]
        return self.chosen(ItemList(items), scope.excluded(name), random)


class Union(Source):
    """The items of other sets together."""

    sets: list[str]
    """Those sets."""

    @property
    def made_from(self) -> list[str]:
        return self.sets

    def make(self, name: str, scope: Scope, random: np.random.Generator) -> ItemList:
        parts = [scope.built[other] for other in self.sets]
        at_most(sum(len(part.items) for part in parts), limits.ITEMS, "items", "Join fewer sets.")
        return self.chosen(pooled(parts), scope.excluded(name), random)

    def judge(self, name: str, scope: Scope) -> Judge:
        judges = [scope.judge(other) for other in self.sets]
        return lambda item: any(judge(item) for judge in judges)
