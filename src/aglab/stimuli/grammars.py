"""Probabilistic context-free grammars: listing, drawing and recognising their strings."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from aglab import limits
from aglab.errors import InputError, at_most, listing
from aglab.stimuli import proper_rules
from aglab.stimuli.derivations import Derivations
from aglab.stimuli.grammar_text import GrammarSettings, Symbol, read_rules
from aglab.stimuli.proper_rules import Rules
from aglab.stimuli.sampling import Sampler
from aglab.stimuli.tokens import END, Item

_Dotted = tuple[Symbol | None, tuple[Symbol, ...], int]  # a rule's head and body, and how much of that is matched
_JUDGING = 500_000  # steps spent on strings that all prove legal, before a search for an illegal one ends


class _Recognition(NamedTuple):
    legal: bool
    steps: int
    successors: list[frozenset[str]]


class Grammar:
    """No rule is empty here, and none leads in a circle back to its own head: see proper_rules.py."""

    def __init__(self, settings: GrammarSettings, spell: Callable[[str], str]) -> None:
        written, self.uneven = read_rules(settings)
        at_most(sum(len(rule.body) for rule in written), 10 * limits.GRAMMAR_RULES, "symbols", "Use fewer rules.")
        self._settings = settings
        self._depth = settings.depth or math.inf
        self._start: Symbol = (settings.start,) if settings.start else written[0].head
        rules: Rules = {}
        for head, body, chance in written:
            spelled = tuple(spell(symbol) if isinstance(symbol, str) else symbol for symbol in body)
            rules.setdefault(head, []).append((spelled, chance))
        symbols = {symbol for options in rules.values() for body, _ in options for symbol in body}
        self.tokens = {symbol for symbol in symbols if isinstance(symbol, str)}
        ending = self._shortest_strings(rules)
        if stuck := sorted(symbol[0] for symbol in {*symbols, *rules} if symbol not in ending):
            remedy = "an alternative made of tokens" if settings.rules else f"a path to {listing(settings.ends)}"
            raise InputError(f"the grammar cannot end from {listing(stuck)}. Give each {remedy}.")
        rules = {head: proper_rules.scaled(options) for head, options in rules.items()}
        self._rules = proper_rules.without_circles(proper_rules.without_empty(rules))
        if self._start not in self._rules:
            raise InputError("the grammar makes only the empty string. Give it some tokens.")
        self._shortest = self._shortest_strings(self._rules)
        self._growth = {  # by how much an alternative lengthens the shortest string that a derivation can still give
            head: [sum(map(self._shortest.__getitem__, body)) - self._shortest[head] for body, _ in options]
            for head, options in self._rules.items()
        }
        self._openings: dict[Symbol, dict[str | None, list[tuple[Symbol, ...]]]] = {}  # bodies by their first token
        for head, options in self._rules.items():
            for body, _ in options:
                first = body[0] if isinstance(body[0], str) else None
                self._openings.setdefault(head, {}).setdefault(first, []).append(body)

    def _shortest_strings(self, rules: Rules) -> dict[Symbol, int]:
        shortest: dict[Symbol, int] = dict.fromkeys(self.tokens, 1)
        changed = True
        while changed:
            changed = False
            for head, options in reversed(rules.items()):
                for body, _ in options:
                    if all(symbol in shortest for symbol in body):
                        length = sum(shortest[symbol] for symbol in body)
                        if length < shortest.get(head, math.inf):
                            shortest[head] = length
                            changed = True
        return shortest

    def strings(self, length: Sequence[int] | None) -> dict[Item, float]:
        """Every string within the lengths and the depth, the shortest first, with its probability."""
        if length is None and self.is_endless:
            raise InputError("the grammar has endlessly many strings. Set length = [least, most] or 'sample'.")
        least, most = length or (1, limits.PATTERN_LENGTH)
        found = Derivations(self._rules, self._growth, self._depth, most).strings(
            self._start, self._shortest[self._start]
        )
        return {item: found[item] for item in sorted(found, key=len) if len(item) >= least}

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler(self._rules, self._start, self._shortest, self._settings.depth)

    @property
    def is_endless(self) -> bool:
        return self._depth == math.inf and self._recursive()

    def _recursive(self) -> bool:
        unresolved = {head: {symbol for body, _ in options for symbol in body} for head, options in self._rules.items()}
        while leaves := [head for head, below in unresolved.items() if unresolved.keys().isdisjoint(below)]:
            for head in leaves:
                del unresolved[head]
        return self._start in unresolved

    def __contains__(self, item: Item) -> bool:
        """Whether the rules can make the item, at any depth."""
        return self._recognise(item).legal

    def successors(self, item: Item) -> list[frozenset[str]]:
        """After each of the item's openings, from the empty one to the whole: the tokens that may come next.

        END is among them where the string may end. Once the item has broken the grammar, there are none.
        """
        return self._recognise(item, look_ahead=False).successors

    def judge(self) -> Callable[[Item], bool]:
        """`in`, for a search for illegal strings. It gives up once much work has met only legal ones."""
        wasted = 0

        def is_legal(item: Item) -> bool:
            nonlocal wasted
            legal, steps, _ = self._recognise(item)
            wasted = wasted + steps if legal else 0
            if wasted > _JUDGING:
                raise InputError(
                    f"found no illegal string: every change that was tried, such as '{' '.join(item)[:60]}', is legal "
                    "in the grammar. Set another number of 'changes', or list the foils under 'items'."
                )
            return legal

        return is_legal

    def _recognise(self, item: Item, look_ahead: bool = True) -> _Recognition:
        """Earley's recogniser. With `look_ahead` it tries only rules that fit the next token, and lists no successors.

        The places at which a partly matched rule may have begun are the bits of one integer. That keeps even a
        very ambiguous grammar's steps to the square of the item's length.
        """
        waiting: list[dict[Symbol, dict[_Dotted, int]]] = []  # at each place: the rules that each symbol would advance
        agenda: list[tuple[_Dotted, int]] = [((None, (self._start,), 0), 1)]
        steps = 0
        successors = []
        complete = (None, (self._start,), 1)
        for place in range(len(item) + 1):
            waiting.append(defaultdict(dict))
            seen: dict[_Dotted, int] = {}
            while agenda:
                steps += 1
                rule, origins = agenda.pop()
                if not (origins := origins & ~seen.get(rule, 0)):
                    continue
                seen[rule] = seen.get(rule, 0) | origins
                head, body, matched = rule
                if matched < len(body):
                    wanted = waiting[place][body[matched]]
                    if not wanted:
                        openings = self._openings.get(body[matched], {})
                        firsts = ((None, item[place]) if place < len(item) else ()) if look_ahead else openings
                        options = [option for first in firsts for option in openings.get(first, ())]
                        agenda += [((body[matched], option, 0), 1 << place) for option in options]
                    wanted[head, body, matched + 1] = seen[rule]
                elif head is not None:
                    agenda += [entry for origin in _bits(origins) for entry in waiting[origin][head].items()]
            if not look_ahead:
                tokens = [symbol for symbol in waiting[place] if isinstance(symbol, str)]
                successors.append(frozenset([*tokens, END] if complete in seen else tokens))
            agenda = list(waiting[place][item[place]].items()) if place < len(item) else []
        return _Recognition(complete in seen, steps, successors)


def _bits(number: int) -> Iterator[int]:
    while number:
        place = number.bit_length() - 1
        yield place
        number ^= 1 << place
