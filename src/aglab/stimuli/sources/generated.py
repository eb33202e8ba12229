"""Sets that a pattern or a grammar makes."""

from itertools import compress, cycle, islice
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from aglab import limits
from aglab.common.settings import Count
from aglab.errors import InputError, at_most
from aglab.stimuli.lists import ItemList
from aglab.stimuli.patterns import Pattern
from aglab.stimuli.sources.base import Judge, Scope, Source, Supply, Terms
from aglab.stimuli.tokens import Item

_Length = Annotated[int, Field(ge=1, le=limits.PATTERN_LENGTH, strict=True)]
_SMALLER = "Use smaller classes, or draw some items with 'sample'."
_UNBALANCED = "'balance' needs them all listed. Use smaller classes, or leave it out."
_MISSES = 20_000  # draws in a row that give nothing new
_BY_CHANCE = 2_000  # misses after which a pattern's distinct tokens are no longer left to chance
_WASTE = 200_000  # a grammar's steps in draws that miss: so many,
_WASTE_A_STEP = 200  # and this many more for each step in a draw that is kept
_FRESH_SAMPLE = 200  # strings that stand for a fresh set in `until`, `learning_check` and estimates of size


class _Collection:
    """Drawn items, until there are enough."""

    def __init__(self, wanted: int, excluded: set[Item], replace: bool) -> None:
        self.items: list[Item] = []
        self.misses = 0  # in a row
        self._wanted = wanted
        self._excluded = excluded
        self._replace = replace
        self._tokens = 0

    @property
    def lacking(self) -> int:
        return self._wanted - len(self.items)

    def offer(self, items: list[Item]) -> list[int]:
        """The places of those that are kept. An empty one is a miss."""
        excluded = self._excluded
        kept = list(compress(range(len(items)), items))
        if excluded or not self._replace:
            drawn = kept
            kept = []
            for place in drawn:
                if items[place] not in excluded:
                    kept.append(place)
                    if not self._replace:
                        excluded.add(items[place])
        del kept[self.lacking :]
        self.misses = len(items) - 1 - kept[-1] if kept else self.misses + len(items)
        new = items if len(kept) == len(items) else [items[place] for place in kept]
        self.items += new
        self._tokens += sum(map(len, new))
        at_most(self._tokens, limits.TOKENS, "tokens in the set", "Lower 'sample'.")
        return kept


class FromPattern(Source):
    """Every item that fits a pattern."""

    pattern: str
    """A pattern of classes, such as "A B A"."""
    distinct: bool = False
    """Leave out items in which separate draws happen to give the same token."""
    balance: Count | None = None
    """Spread the `sample` evenly over the tokens at this position. With `replace`, an item comes again only when all
    that share its token have come."""

    @model_validator(mode="after")
    def _sampled(self) -> Self:
        if not self.sample:
            self.forbid("balance", where="without 'sample'")
        return self

    def supply(self, terms: Terms) -> Supply:
        pattern = Pattern(self.pattern, terms.classes, terms.spell, self.distinct)
        tokens = pattern.count * pattern.longest
        if self.sample and not self.balance and tokens > limits.ITEMS // 10:  # drawing is then quicker than listing
            return Supply(pattern.tokens, pattern=pattern)
        remedy = _UNBALANCED if self.balance else _SMALLER
        at_most(pattern.count, limits.ITEMS, "items fit the pattern", remedy)
        at_most(tokens, limits.TOKENS, "tokens in the set", remedy)
        items = list(pattern)
        return Supply({token for item in items for token in item}, [ItemList(items)], pattern)

    def make(self, name: str, scope: Scope, random: np.random.Generator) -> ItemList:
        supply = scope.supplies[name]
        if self.balance:
            excluded = scope.excluded(name)
            return self._balanced([item for item in supply.lists[0].items if item not in excluded], random)
        if supply.lists:
            return super().make(name, scope, random)
        assert supply.pattern and self.sample
        drawn = _Collection(self.sample, scope.excluded(name), self.replace)
        apart = False
        while drawn.lacking:
            if drawn.misses > _MISSES:
                raise self.too_few(len(drawn.items))
            apart |= self.distinct and drawn.misses > _BY_CHANCE
            if apart:
                drawn.offer([supply.pattern.draw_apart(random)])
            else:  # no more at a time than could pass the moment for drawing apart
                most = _BY_CHANCE + 1 - (drawn.misses if self.distinct else 0)
                drawn.offer(supply.pattern.draw(random, min(most, drawn.lacking + drawn.misses)))
        return ItemList(drawn.items)

    def _balanced(self, items: list[Item], random: np.random.Generator) -> ItemList:
        """The tokens take turns, in a random order."""
        assert self.sample and self.balance
        groups: dict[str, list[Item]] = {}
        for item in items:
            if len(item) < self.balance:
                raise InputError(f"balance = {self.balance}, but '{' '.join(item)[:40]}' is shorter. Lower it.")
            groups.setdefault(item[self.balance - 1], []).append(item)
        most = len(groups) * min(map(len, groups.values()), default=0)
        if not most or (self.sample > most and not self.replace):
            raise self.too_few(most)
        queues = [[own[place] for place in random.permutation(len(own))] for own in groups.values()]
        turns = [cycle(queues[place]) for place in random.permutation(len(queues))]
        return ItemList([next(queue) for queue in islice(cycle(turns), self.sample)])

    def judge(self, name: str, scope: Scope) -> Judge:
        pattern = scope.supplies[name].pattern
        assert pattern
        return pattern.__contains__


class FromGrammar(Source):
    """The strings of a grammar."""

    grammar: str
    """The grammar's name."""
    length: Annotated[list[_Length], Field(min_length=2, max_length=2)] | None = None
    """The least and the most tokens in a string."""
    fresh: bool | None = None
    """Make no list, and draw a new string on each of a phase's `trials`. Default: if the strings are endless."""

    @model_validator(mode="after")
    def _sampled_or_fresh(self) -> Self:
        if self.sample:
            self.forbid("fresh", where="beside 'sample'")
        return self

    @property
    def grammar_used(self) -> str | None:
        return self.grammar

    def supply(self, terms: Terms) -> Supply:
        grammar = terms.grammar(self.grammar)
        if self.sample:
            return Supply(grammar.tokens)
        if self.fresh or (self.fresh is None and self.length is None and grammar.is_endless):
            return Supply(grammar.tokens, fresh=True)
        strings = grammar.strings(self.length)
        listed = ItemList(list(strings), list(strings.values()), implied=not grammar.uneven)
        return Supply({token for item in strings for token in item}, [listed])

    def make(self, name: str, scope: Scope, random: np.random.Generator) -> ItemList:
        supply = scope.supplies[name]
        if supply.lists:
            return super().make(name, scope, random)
        drawn = _Collection(self.sample or _FRESH_SAMPLE, scope.excluded(name), self.replace or supply.fresh)
        allowance = _WASTE
        draws = scope.terms.grammar(self.grammar).sampler.items(random, self.length)
        while drawn.lacking:
            if drawn.misses > _MISSES or allowance < 0:
                raise self._too_rare(len(drawn.items))
            items, steps = next(draws)
            useful = int(steps[drawn.offer(items)].sum())
            allowance += _WASTE_A_STEP * useful - (int(steps.sum()) - useful)
        return ItemList(drawn.items)

    def judge(self, name: str, scope: Scope) -> Judge:
        return scope.terms.grammar(self.grammar).judge()

    def _too_rare(self, found: int) -> InputError:
        cause = (
            "by the grammar's probabilities, nearly every draw grows past its 'length' or 'depth', falls short of it"
        )
        if not self.sample:
            return InputError(f"{cause}, or is excluded. Change the probabilities, or those keys.")
        return InputError(
            f"sample = {self.sample}, but only {found} items were found: {cause}, or repeats an earlier one. Lower the "
            "sample, set replace = true or change the probabilities. Or list the strings in a set of their own, and "
            "sample that."
        )
