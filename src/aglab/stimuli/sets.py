"""Building the sets of an experiment from their descriptions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import cast

import numpy as np

from aglab import limits
from aglab.errors import InputError, at_most, listing, unknown, within
from aglab.stimuli import streams
from aglab.stimuli.foils import foils
from aglab.stimuli.grammar_text import GrammarSettings
from aglab.stimuli.grammars import Grammar
from aglab.stimuli.lists import ItemList, pooled
from aglab.stimuli.patterns import Pattern
from aglab.stimuli.sources import NovelClass, StimulusSet
from aglab.stimuli.tokens import SPLIT_HINT, Item, Stream, normal, refuse_case_twins

Streams = Callable[[str, bool], np.random.Generator]
"""The random stream for a set, given its name and whether all subjects share the draw."""
_SMALLER = "Use smaller classes, or draw some items with 'sample'."
_MISSES = 20_000  # draws in a row that give nothing new
_BY_CHANCE = 2_000  # misses after which a pattern's distinct tokens are no longer left to chance
_WASTE, _WASTE_A_STEP = 200_000, 200  # a grammar's steps in draws that miss: so many, and more for each step kept
_LONG, _LONG_ALONE = 500, 32  # a typed item of more tokens is taken for a stream; the second, if its set has no other


class Stimuli:
    """The classes and sets of one experiment.

    Items are written in symbols: the named tokens, and a placeholder for each novel member of a class. Which
    token fills a placeholder differs between subjects, and is not decided here.
    """

    def __init__(
        self,
        classes: Mapping[str, list[str] | NovelClass],
        sets: Mapping[str, StimulusSet],
        grammars: Mapping[str, GrammarSettings],
        case: str | None,
        trained: Iterable[str],
    ) -> None:
        self._fold, self.sets = case == "fold", sets
        self.placeholders: list[str] = []
        self.classes: dict[str, Item] = {}
        self.grammars: dict[str, Grammar] = {}
        self.patterns: dict[str, Pattern] = {}
        self._listed: dict[str, ItemList] = {}  # what each source gives before any random choice
        self._fixed: dict[str, ItemList] = {}  # the finished sets that are the same for all subjects
        for name, members in classes.items():
            with within(f"classes.{name}"):
                self.classes[name] = self._members(name, members)
        for name, grammar in grammars.items():
            with within(f"grammars.{name}"):
                self.grammars[name] = Grammar(grammar, self.spell)
        self._tokens = {token for members in self.classes.values() for token in members}
        self._needs = {name: _sources(settings) + _names(settings.exclude) for name, settings in sets.items()}
        self.varying: set[str] = set()
        self._order = self._in_order()
        self._heard = self._without_foils(trained)  # the sets whose items no foil may be
        for name in (name for name, settings in sets.items() if settings.foils is not None):
            self._needs[name] += self._heard
        self._order = self._in_order()
        for name in self._order:
            with within(f"stimuli.{name}"):
                self._prepare(name, sets[name])
        self.tokens = sorted(self._tokens - set(self.placeholders))
        at_most(len(self._tokens), limits.VOCABULARY, "different tokens", f"Are the items split? {SPLIT_HINT}")
        if case is None:
            refuse_case_twins(self.tokens)

    def build(self, random: Streams) -> dict[str, ItemList]:
        """Every set, for one subject."""
        built = dict(self._fixed)
        for name in self._order:
            if name not in built:
                with within(f"stimuli.{name}"):
                    built[name] = self._finish(name, built, random(name, self.sets[name].shared))
        return built

    def classes_in(self, name: str) -> list[str]:
        """The classes in the patterns that a set is made from."""
        own = self.patterns[name].classes if name in self.patterns else []
        sources = _sources(self.sets[name])
        return list(dict.fromkeys([*own, *(each for source in sources for each in self.classes_in(source))]))

    def behind(self, names: Iterable[str]) -> list[str]:
        """These sets, and those that they are made from."""
        found = set(names)
        for name in reversed(self._order):
            if name in found:
                found.update(_sources(self.sets[name]))
        return [name for name in self._order if name in found]

    def tokens_in(self, name: str) -> set[str]:
        """The symbols that a set can hold, for any subject."""
        settings = self.sets[name]
        if name in self._fixed:
            return {token for item in self._fixed[name].items for token in item}
        tokens = {self.spell(settings.pause)} if settings.pause else set()
        if name in self._listed:
            return tokens.union(*self._listed[name].items)
        if name in self.patterns:
            return self.patterns[name].tokens
        if settings.source == "grammar":
            return self.grammars[settings.grammar or ""].tokens
        return tokens.union(*map(self.tokens_in, _sources(settings)))

    def _can_make(self, name: str, built: dict[str, ItemList]) -> Callable[[Item], bool]:
        """Whether a set's source can make an item, whatever was then sampled or excluded."""
        settings = self.sets[name]
        if name in self.patterns:
            return self.patterns[name].__contains__
        if settings.source == "grammar":
            return self.grammars[settings.grammar or ""].judge()
        if settings.sets is not None:
            parts = [self._can_make(other, built) for other in settings.sets]
            return lambda item: any(part(item) for part in parts)
        if settings.stream is not None:
            pause = (self.spell(settings.pause),) if settings.pause else ()
            words = [word + pause for word in self._words(name, built)]
            return lambda item: streams.is_made_of(item, words)
        if settings.part_words is not None:
            return set(self._part_words(settings.part_words, built)).__contains__
        return set(self._listed.get(name, built[name]).items).__contains__

    def spell(self, token: str) -> str:
        token = normal(token)
        if len(token.split()) != 1:
            raise InputError(f"the token '{token[:60]}' is empty or holds a space. Write one token an entry.")
        return token.lower() if self._fold else token

    def _members(self, name: str, members: list[str] | NovelClass) -> Item:
        named, novel = (members, 0) if isinstance(members, list) else (members.tokens, members.novel)
        placeholders = [f"\0{name} {rank:05}" for rank in range(novel)]
        self.placeholders += placeholders
        if not named and not novel:
            raise InputError("the class is empty. List its tokens, or write { novel = 5 }.")
        return (*map(self.spell, named), *placeholders)

    def _in_order(self) -> list[str]:
        for name, needs in self._needs.items():
            for other in set(needs) - set(self.sets):
                raise InputError(f"stimuli.{name}: {unknown('set', other, self.sets)}")
        try:
            return list(TopologicalSorter(self._needs).static_order())
        except CycleError as error:
            raise InputError(f"the sets {listing(error.args[1][1:])} are made from one another.") from None

    def _without_foils(self, names: Iterable[str]) -> list[str]:
        """Those of the sets that do not depend on any foils."""
        dependent: set[str] = set()
        for name in self._order:
            if self.sets[name].foils is not None or dependent.intersection(self._needs[name]):
                dependent.add(name)
        return [name for name in dict.fromkeys(names) if name not in dependent]

    def _prepare(self, name: str, settings: StimulusSet) -> None:
        if settings.grammar is not None and settings.grammar not in self.grammars:
            raise unknown("grammar", settings.grammar, self.grammars)
        texts = settings.stream if isinstance(settings.stream, list) else settings.items
        if settings.pattern is not None:
            pattern = self.patterns[name] = Pattern(settings.pattern, self.classes, self.spell, settings.distinct)
            self._tokens |= pattern.tokens
            if not settings.sample or pattern.count * pattern.longest <= limits.ITEMS // 10:
                at_most(pattern.count, limits.ITEMS, "items fit the pattern", _SMALLER)
                at_most(pattern.count * pattern.longest, limits.TOKENS, "tokens in the set", _SMALLER)
                self._listed[name] = ItemList(list(pattern))
        elif texts is not None:
            items = cast(list[list[str]], texts)  # experiment/resolving.py has split any text
            spelled = {token: self.spell(token) for token in {token for item in items for token in item}}
            kinds = [Stream if _is_stream(settings, len(item), len(items)) else tuple for item in items]
            listed = [kind(map(spelled.__getitem__, item)) for kind, item in zip(kinds, items)]
            self._listed[name] = ItemList(listed, settings.weights)
            self._tokens.update(spelled.values(), [self.spell(settings.pause)] if settings.pause else [])
        elif settings.source == "grammar":
            grammar = self.grammars[settings.grammar or ""]
            self._tokens |= grammar.tokens
            if not settings.sample:
                strings = grammar.strings(settings.length)
                self._listed[name] = ItemList(list(strings), list(strings.values()), implied=not grammar.uneven)
        elif settings.pause:
            self._tokens.add(self.spell(settings.pause))
        if settings.sample or settings.source in ("stream", "foils") or self.varying & set(self._needs[name]):
            self.varying.add(name)
        else:
            self._fixed[name] = self._finish(name, self._fixed, np.random.default_rng(0))

    def _finish(self, name: str, built: dict[str, ItemList], random: np.random.Generator) -> ItemList:
        settings = self.sets[name]
        excluded = {item for other in _names(settings.exclude) for item in built[other].items}
        listed = self._source(name, built, excluded, random)
        if listed is None:
            listed = ItemList(self._draw(name, excluded, random))
        else:
            kept = [i for i, item in enumerate(listed.items) if item not in excluded] if excluded else None
            listed = listed if kept is None else listed.take(kept)
            if listed.weights and not sum(listed.weights):
                raise InputError("all the weights are zero. Give some item a weight.")
            listed = _sample(listed, settings, random) if settings.sample and listed.items else listed
        if not listed.items:
            raise InputError("the set is empty. Check its source, and any 'exclude', 'length' or 'distinct'.")
        at_most(len(listed.items), limits.ITEMS, "items", "Draw some with 'sample'.")
        at_most(sum(map(len, listed.items)), limits.TOKENS, "tokens in the set", "Use fewer or shorter items.")
        return listed

    def _source(
        self, name: str, built: dict[str, ItemList], excluded: set[Item], random: np.random.Generator
    ) -> ItemList | None:
        """The items before exclusion and sampling, or None if they are too many to list."""
        settings = self.sets[name]
        if settings.stream is not None:
            pause = self.spell(settings.pause) if settings.pause else None
            return ItemList(
                [streams.stream(self._words(name, built), settings.times, settings.no_repeat, pause, random)]
            )
        if settings.part_words is not None:
            return ItemList(self._part_words(settings.part_words, built))
        if settings.foils is not None:
            items = built[settings.foils].items
            heard = (built[other].items for other in self._heard)
            taken = excluded.union(items, *heard)  # avoided while drawing, so that every item keeps its foil
            if settings.grammar is None:
                legal = self._can_make(settings.foils, built)
            else:
                legal = self.grammars[settings.grammar].judge()
            made = foils(items, lambda item: item in taken or legal(item), settings.changes, random)
            origins = [origin or item for origin, item in zip(built[settings.foils].all_origins, items)]
            return ItemList(made, origins=[*origins])
        if settings.sets is not None:
            parts = [built[other] for other in settings.sets]
            at_most(sum(len(part.items) for part in parts), limits.ITEMS, "items", "Join fewer sets.")
            return pooled(parts)
        return self._listed.get(name)

    def _part_words(self, stream: str, built: dict[str, ItemList]) -> list[Item]:
        if self.sets[stream].stream is None:
            raise InputError(f"'{stream}' is no stream. Name a set that has 'stream'.")
        return streams.part_words(self._words(stream, built), self.sets[stream].no_repeat)

    def _words(self, name: str, built: dict[str, ItemList]) -> list[Item]:
        source = self.sets[name].stream
        words = (built[source] if isinstance(source, str) else self._listed[name]).items
        if not all(words):
            raise InputError("one of the words is empty. Remove it.")
        return words

    def _draw(self, name: str, excluded: set[Item], random: np.random.Generator) -> list[Item]:
        settings, drawn = self.sets[name], list[Item]()
        misses, size, allowance, apart = 0, 0, _WASTE, False
        while len(drawn) < (settings.sample or 0):
            if name in self.patterns:
                apart |= settings.distinct and misses > _BY_CHANCE
                item, steps = self.patterns[name].draw(random, apart), 0
            else:
                item, steps = self.grammars[settings.grammar or ""].draw(random, settings.length)
            if item and item not in excluded:
                drawn.append(item)
                excluded.update([] if settings.replace else [item])
                misses, size, allowance = 0, size + len(item), allowance + _WASTE_A_STEP * steps
                at_most(size, limits.TOKENS, "tokens in the set", "Lower 'sample'.")
                continue
            misses, allowance = misses + 1, allowance - steps
            if misses > _MISSES or allowance < 0:
                raise _too_few(len(drawn), settings) if name in self.patterns else _too_rare(len(drawn), settings)
        return drawn


def _names(value: str | Iterable[str] | None) -> list[str]:
    return [value] if isinstance(value, str) else list(value or [])


def _sources(settings: StimulusSet) -> list[str]:
    """The sets that a set is made from."""
    stream = settings.stream if isinstance(settings.stream, str) else None
    return [name for source in (stream, settings.part_words, settings.foils, settings.sets) for name in _names(source)]


def _is_stream(settings: StimulusSet, tokens: int, items: int) -> bool:
    """Whether a typed item of this many tokens, in a set of this many items, is an unbroken stream."""
    if settings.unbroken is not None:
        return settings.unbroken
    return tokens > (_LONG_ALONE if items == 1 else _LONG)


def _sample(listed: ItemList, settings: StimulusSet, random: np.random.Generator) -> ItemList:
    chances = listed.chances(settings.replace)
    available = len(listed.items) if chances is None else int(np.count_nonzero(chances))
    if not settings.replace and (settings.sample or 0) > available:
        raise _too_few(available, settings)
    places = random.choice(len(listed.items), settings.sample or 0, replace=settings.replace, p=chances)
    return replace(listed.take(places.tolist()), weights=None, implied=False)


def _too_few(found: int, settings: StimulusSet) -> InputError:
    return InputError(
        f"sample = {settings.sample}, but only {found} items were found. "
        "Lower it, widen the source or its 'length', or set replace = true."
    )


def _too_rare(found: int, settings: StimulusSet) -> InputError:
    return InputError(
        f"sample = {settings.sample}, but only {found} items were found: by the grammar's probabilities, nearly every "
        "draw grows past its 'length' or 'depth', falls short of it, or repeats an earlier one. Lower the sample, set "
        "replace = true or change the probabilities. Or list the strings in a set of their own, and sample that."
    )
