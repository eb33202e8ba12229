"""Patterns such as `A B A`, `A[i] X{0,3} B[i]` and `A A 'di'`."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aglab import limits
from aglab.errors import InputError, at_most, unknown
from aglab.kernels import patterns
from aglab.stimuli.sampling import as_items
from aglab.stimuli.tokens import Item

_SYMBOL = re.compile(
    r"""(?: (?P<quote>['"]) (?P<token>\S+) (?P=quote) | (?P<name>\w+) )
        (?: \[ (?P<index>\w+) (?P<shift>[+-]\d{1,6})? \] )?
        (?: \{ (?P<least>\d{1,6}) (?: , (?P<most>\d{1,6}) )? \} )?""",
    re.VERBOSE,
)
_SYNTAX = "Write a class (A), a class with an index (A[i], A[i+1]), a span (X{1,3}) or a quoted token ('di')."


@dataclass(frozen=True)
class _Symbol:
    members: Item
    index: str | None  # symbols with one index take members of one rank; None draws freely at each position
    shift: int
    counts: range


_Bound = tuple[tuple[str, int], ...]  # indexes, with the ranks that they have drawn


class _Match(NamedTuple):
    counts: tuple[int, ...]  # one choice of spans that fits
    ways: int  # how many do


class Pattern:
    """All the items that fit a pattern."""

    def __init__(self, text: str, classes: Mapping[str, Item], spell: Callable[[str], str], distinct: bool) -> None:
        self._distinct = distinct
        self.classes: list[str] = []
        self._sizes: dict[str, int] = {}
        words = re.sub(r"(?<=[,\[{+-]) | (?=[,\]}+-])", "", " ".join(text.split())).split()
        self._symbols = [self._read(word, classes, spell) for word in words]
        if not self._symbols:
            raise InputError(f"the pattern is empty. {_SYNTAX}")
        longest = sum(symbol.counts[-1] for symbol in self._symbols)
        at_most(longest, limits.PATTERN_LENGTH, "tokens in one item", "Use a stream for longer material.")
        self.tokens = {token for symbol in self._symbols for token in symbol.members}
        self.count = math.prod(self._sizes.values()) * math.prod(sum(_ways(each)) for each in self._symbols)
        self.longest = longest
        for word, symbol in zip(words, self._symbols):
            if distinct and not any(_ways(symbol, apart=True)):
                raise InputError(f"'{word}' asks for more distinct tokens than its class has. Shorten it.")

    def _read(self, word: str, classes: Mapping[str, Item], spell: Callable[[str], str]) -> _Symbol:
        match = _SYMBOL.fullmatch(word)
        if not match or (match["token"] and match["index"]):
            raise InputError(f"cannot read '{word[:60]}' in the pattern. {_SYNTAX}")
        least = int(match["least"] or 1)
        counts = range(least, int(match["most"] or least) + 1)
        if not counts:
            raise InputError(f"the span in '{word}' runs backwards. Put the smaller number first.")
        if match["token"]:
            return _Symbol((spell(match["token"]),), None, 0, counts)
        name = match["name"]
        if name not in classes:
            spaced = f' Separate classes by spaces: "{" ".join(name)}".' if set(name) <= set(classes) else ""
            error = unknown("class", name, classes)
            raise InputError(f"{error}{spaced or ' Define it under [classes], or put a fixed token in quotes.'}")
        members = classes[name]
        self.classes += [name] if name not in self.classes else []
        index = match["index"] or (None if match["least"] else f"class {name}")
        if index and self._sizes.setdefault(index, len(members)) != len(members):
            raise InputError(
                f"the index '{index}' pairs classes of {self._sizes[index]} and {len(members)} tokens. "
                "Paired classes must be equally long."
            )
        return _Symbol(members, index, int(match["shift"] or 0), counts)

    def __iter__(self) -> Iterator[Item]:
        """An item that several choices of spans can make, as in `X{1,2} X{1,2}`, comes only with the first."""
        earlier: set[Item] = set()
        for counts in product(*(symbol.counts for symbol in self._symbols)):
            slots, sizes = self._slots(counts)
            filled = (self._fill(slots, ranks) for ranks in product(*map(range, sizes)))
            items = [item for item in filled if item and item not in earlier]
            if self._may_be_ambiguous:
                earlier.update(items)
            yield from items

    def draw(self, random: np.random.Generator, count: int) -> list[Item]:
        """So many attempts, in which each item is equally likely. One that fails, as by `distinct`, is empty."""
        symbols = self._for_kernel
        tokens = np.empty(count * self.longest, np.int32)
        lengths = np.empty(count, np.int32)
        sizes = (len(self._sizes), len(self._sizes), len(self._symbols), len(self._words))
        scratch = patterns.Scratch(*(np.full(size, -1, np.int32) for size in sizes))
        filled = patterns.draw(tokens, lengths, symbols, scratch, random)
        items = as_items(self._words, tokens[:filled], lengths)
        if self._may_be_ambiguous:  # an item that n draws can give is kept once in n times
            for place, item in enumerate(items):
                ways = self._draws_that_give(item)
                if ways > 1 and random.random() >= 1 / ways:
                    items[place] = ()
        return items

    def draw_apart(self, random: np.random.Generator) -> Item:
        """One attempt in which each draw is among the tokens not yet drawn. It is empty if none is left.

        This is for where chance would hardly ever keep them distinct. Items are equally likely only if no two classes
        overlap.
        """
        pairs = zip(self._symbols, self._chances_apart)
        counts = [symbol.counts[random.choice(len(p), p=p) if len(p) > 1 else 0] for symbol, p in pairs]
        slots, sizes = self._slots(tuple(counts))
        ranks = _ranks_apart(slots, sizes, random)
        return () if ranks is None else self._fill(slots, ranks) or ()

    @cached_property
    def _may_be_ambiguous(self) -> bool:
        """Whether two draws may give one item: two spans trade tokens, or an index is drawn and then not used."""
        varying = sum(len(symbol.counts) > 1 for symbol in self._symbols)
        overlap = sum(len(set(symbol.members)) for symbol in self._symbols) > len(self.tokens)
        always_used = {symbol.index for symbol in self._symbols if symbol.counts[0]}
        return (varying > 1 and overlap) or not always_used.issuperset(self._sizes)

    @cached_property
    def _chances_apart(self) -> list[list[float]]:
        """Of each symbol's spans."""
        return [_shares(_ways(symbol, apart=True)) for symbol in self._symbols]

    @cached_property
    def _words(self) -> NDArray[np.object_]:
        return np.array(sorted(self.tokens), object)

    @cached_property
    def _for_kernel(self) -> patterns.Symbols:
        number = {token: place for place, token in enumerate(self._words)}
        indexes = {index: place for place, index in enumerate(self._sizes)}
        table = []
        members: list[int] = []
        chances: list[float] = []
        for symbol in self._symbols:
            index = indexes[symbol.index] if symbol.index else patterns.FREE
            counts = symbol.counts
            table.append(
                [index, symbol.shift, counts[0], len(members), len(symbol.members), len(chances), len(counts) - 1]
            )
            members += [number[token] for token in symbol.members]
            running = np.cumsum(_shares(_ways(symbol)))
            chances += (running / running[-1]).tolist()
        return patterns.Symbols(
            np.array(table, np.int64), np.array(members, np.int32), np.array(chances), self._distinct
        )

    def __contains__(self, item: Item) -> bool:
        """Whether the pattern can make the item."""
        return any(self._fill(*way) == item for way in self._ways_to_make(item))

    def _draws_that_give(self, item: Item) -> int:
        """An index that the item leaves unused may have drawn any rank."""
        total = 0
        for bound, match in self._matches(item).items():
            unused = self._sizes.keys() - dict(bound).keys()
            total += match.ways * math.prod(self._sizes[index] for index in unused)
        return total

    def _ways_to_make(self, item: Item) -> Iterator[tuple[list[tuple[Item, int, int]], list[int]]]:
        """The slots and ranks that give the item, before `distinct` is applied."""
        for bound, match in self._matches(item).items():
            slots, sizes = self._slots(match.counts)
            indexes = [symbol.index for symbol, count in zip(self._symbols, match.counts) for _ in range(count)]
            ranks = [0] * len(sizes)
            for token, index, (members, draw, _) in zip(item, indexes, slots):
                ranks[draw] = dict(bound)[index] if index else members.index(token)
            yield slots, ranks

    def _matches(self, item: Item) -> dict[_Bound, _Match]:
        """The ranks of the indexes with which the pattern fits the whole item."""
        reached: dict[tuple[int, _Bound], _Match] = {(0, ()): _Match((), 1)}  # by the tokens matched, and the ranks
        for symbol in self._symbols:
            following: dict[tuple[int, _Bound], _Match] = {}
            for (place, bound), match in reached.items():
                ends = {(place, bound): 0} if symbol.counts[0] == 0 else {}
                for allowed, now_bound in _choices(symbol, bound):
                    run = sum(1 for _ in takewhile(allowed.__contains__, item[place : place + symbol.counts[-1]]))
                    ends |= {(place + count, now_bound): count for count in range(symbol.counts[0] or 1, run + 1)}
                for end, count in ends.items():
                    other_ways = following[end].ways if end in following else 0
                    following[end] = _Match((*match.counts, count), match.ways + other_ways)
            reached = following
        return {bound: match for (place, bound), match in reached.items() if place == len(item)}

    def _fill(self, slots: list[tuple[Item, int, int]], ranks: Sequence[int]) -> Item | None:
        item = tuple([members[(ranks[draw] + shift) % len(members)] for members, draw, shift in slots])
        if self._distinct:
            drawn = {(draw, token) for token, (members, draw, _) in zip(item, slots) if len(members) > 1}
            if len(drawn) > len({token for _, token in drawn}):
                return None
        return item

    def _slots(self, counts: tuple[int, ...]) -> tuple[list[tuple[Item, int, int]], list[int]]:
        """For given spans: each position's class, draw and shift, and how many outcomes each draw has."""
        draws: dict[object, tuple[int, int]] = {}
        slots: list[tuple[Item, int, int]] = []
        for symbol, count in zip(self._symbols, counts):
            for _ in range(count):
                draw, _size = draws.setdefault(symbol.index or len(slots), (len(draws), len(symbol.members)))
                slots.append((symbol.members, draw, symbol.shift))
        return slots, [size for _, size in draws.values()]


def _choices(symbol: _Symbol, bound: _Bound) -> Iterator[tuple[Item, _Bound]]:
    """The tokens that a symbol may stand for, with the ranks of the indexes once it has chosen them."""
    if symbol.index is None:
        yield symbol.members, bound
        return
    size = len(symbol.members)
    ranks = dict(bound)
    for rank in [ranks[symbol.index]] if symbol.index in ranks else range(size):
        yield (symbol.members[(rank + symbol.shift) % size],), tuple((ranks | {symbol.index: rank}).items())


def _ways(symbol: _Symbol, apart: bool = False) -> list[int]:
    """For each span of a symbol, the number of ways to fill it."""
    size = len(symbol.members)
    if symbol.index or size == 1:
        return [1] * len(symbol.counts)
    return [math.perm(size, count) if apart else size**count for count in symbol.counts]


def _shares(ways: list[int]) -> list[float]:
    total = sum(ways)
    return [each / total for each in ways]


def _ranks_apart(slots: list[tuple[Item, int, int]], sizes: list[int], random: np.random.Generator) -> list[int] | None:
    """A rank for each draw whose tokens no earlier draw has. The smallest classes choose first."""
    own: dict[int, list[tuple[Item, int]]] = {}
    for members, draw, shift in slots:
        own.setdefault(draw, []).append((members, shift))
    ranks = [0] * len(sizes)
    taken = set[str]()
    for draw in sorted((draw for draw, size in enumerate(sizes) if size > 1), key=sizes.__getitem__):
        for rank in random.permutation(sizes[draw]).tolist():
            tokens = [members[(rank + shift) % len(members)] for members, shift in own[draw]]
            if taken.isdisjoint(tokens):
                break
        else:
            return None
        ranks[draw] = rank
        taken.update(tokens)
    return ranks
