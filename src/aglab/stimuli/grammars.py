"""Probabilistic context-free grammars. A finite-state grammar is read as a right-linear one."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from aglab import limits
from aglab.errors import InputError, at_most, listing, unknown
from aglab.settings import Settings
from aglab.stimuli.tokens import Item

_Symbol = str | tuple[str]  # a token, or a 1-tuple naming a rule or state
_Rule = tuple[_Symbol, tuple[_Symbol, ...], float]
_Lines = Annotated[list[str], Field(min_length=1, max_length=limits.GRAMMAR_RULES)]
_CHANCE = re.compile(r"\[([0-9]{1,12}\.?[0-9]{0,18}|\.[0-9]{1,18})\]")
_WORK = 3_000_000  # expansions tried while listing one grammar's strings


class GrammarSettings(Settings):
    """A finite-state grammar (`transitions`) or a context-free one (`rules`)."""

    transitions: _Lines | None = None
    """Lines of `state token next-state`, each with an optional `[probability]`."""
    rules: _Lines | None = None
    """Lines such as `S -> a S b [0.4] | a b [0.6]`. Symbols that have no rule are tokens."""
    start: str | None = None
    """The first state or symbol. Default: that of the first line."""
    end: str | list[str] = "end"
    """The state or states in which a string may end."""
    depth: Annotated[int, Field(ge=1, le=limits.GRAMMAR_DEPTH, strict=True)] | None = None
    """How often a symbol may occur along one branch: `S -> a S b | a b` at depth 3 stops at three pairs."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if (self.transitions is None) == (self.rules is None):
            raise InputError("a grammar has either 'transitions' or 'rules'. Give one of the two.")
        if self.rules:
            self.forbid("end", "in a grammar of rules")
        return self


class Grammar:
    """Lists, samples and recognises the strings of a grammar."""

    def __init__(self, settings: GrammarSettings, spell: Callable[[str], str]) -> None:
        ends = [settings.end] if isinstance(settings.end, str) else settings.end
        rules = _read_rules(settings.rules) if settings.rules else _read_transitions(settings.transitions or [], ends)
        at_most(sum(len(body) for _, body, _ in rules), 10 * limits.GRAMMAR_RULES, "symbols", "Use fewer rules.")
        self.uneven = _uneven(settings)
        self._depth = settings.depth or math.inf
        self._start: _Symbol = (settings.start,) if settings.start else rules[0][0]
        self._rules: dict[_Symbol, list[tuple[tuple[_Symbol, ...], float]]] = {}
        for head, body, chance in rules:
            spelled = tuple(spell(symbol) if isinstance(symbol, str) else symbol for symbol in body)
            self._rules.setdefault(head, []).append((spelled, chance))
        if self._start not in self._rules:
            raise unknown("start", settings.start, (head[0] for head in self._rules))
        for head, options in self._rules.items():
            whole = sum(chance for _, chance in options)
            self._rules[head] = [(body, chance / whole) for body, chance in options]
        symbols = {symbol for options in self._rules.values() for body, _ in options for symbol in body}
        self.tokens = {symbol for symbol in symbols if isinstance(symbol, str)}
        self._shortest = self._shortest_strings()
        if stuck := sorted(symbol[0] for symbol in {*symbols, *self._rules} if symbol not in self._shortest):
            remedy = "an alternative made of tokens" if settings.rules else f"a path to {listing(ends)}"
            raise InputError(f"the grammar cannot end from {listing(stuck)}. Give each {remedy}.")

    def _shortest_strings(self) -> dict[_Symbol, int]:
        shortest: dict[_Symbol, int] = dict.fromkeys(self.tokens, 1)
        changed = True
        while changed:
            changed = False
            for head, options in reversed(self._rules.items()):
                for body, _ in options:
                    if all(symbol in shortest for symbol in body):
                        length = sum(shortest[symbol] for symbol in body)
                        if length < shortest.get(head, math.inf):
                            shortest[head], changed = length, True
        return shortest

    def _derive(self, longest: int, choose: Callable[[list], Sequence]) -> Iterator[tuple[Item, float]]:
        """Leftmost derivations, following the alternatives that `choose` picks. Lists are linked pairs."""
        pending: list[tuple] = [(None, ((self._start, {}), None), self._shortest[self._start], 1.0)]
        work = 0
        while pending:
            done, todo, length, chance = pending.pop()
            while todo and isinstance(todo[0][0], str):
                done, todo = (todo[0][0], done), todo[1]
            if not todo:
                yield _unlink(done), chance
                work += length // 8
                continue
            (head, above), rest = todo
            above = {**above, head: above.get(head, 0) + 1} if self._depth < math.inf else above
            for body, share in choose(self._rules[head]) if above.get(head, 0) <= self._depth else ():
                work += 1 + (len(body) + len(above)) // 8
                grown, stack = length - self._shortest[head] + sum(self._shortest[each] for each in body), rest
                if grown <= longest:
                    for symbol in reversed(body):
                        stack = ((symbol, above), stack)
                    pending.append((done, stack, grown, chance * share))
            if work > _WORK:
                raise InputError("the grammar has too many strings to list. Lower 'length' or set 'sample'.")

    def strings(self, length: Sequence[int] | None) -> dict[Item, float]:
        """Every string within the lengths and the depth, with its probability."""
        if length is None and self._depth == math.inf and self._recursive():
            raise InputError("the grammar has endlessly many strings. Set length = [least, most] or 'sample'.")
        least, most = length or (1, limits.PATTERN_LENGTH)
        found: dict[Item, float] = defaultdict(float)
        for item, chance in self._derive(most, lambda options: options[::-1]):
            if len(item) >= least:
                found[item] += chance
        return dict(sorted(found.items(), key=lambda entry: len(entry[0])))

    def draw(self, random: np.random.Generator, length: Sequence[int] | None) -> Item | None:
        """One string by the probabilities, or None if this attempt broke the limits of length or depth."""

        def choose(options: list) -> list:
            luck = random.random()
            for option in options:
                if (luck := luck - option[1]) < 0:
                    break
            return [option]

        least, most = length or (1, limits.PATTERN_LENGTH)
        return next((item for item, _ in self._derive(most, choose) if len(item) >= least), None)

    def _recursive(self) -> bool:
        unresolved = {head: {symbol for body, _ in options for symbol in body} for head, options in self._rules.items()}
        while leaves := [head for head, below in unresolved.items() if unresolved.keys().isdisjoint(below)]:
            for head in leaves:
                del unresolved[head]
        return self._start in unresolved

    def __contains__(self, item: Item) -> bool:
        """Whether the rules can make the item at any depth: Earley's recogniser."""
        waiting: list[dict[_Symbol, list[tuple]]] = []
        agenda: list[tuple] = [(None, (self._start,), 0, 0)]
        for position in range(len(item) + 1):
            seen = set(agenda)
            waiting.append(defaultdict(list))
            while agenda:
                head, body, dot, origin = agenda.pop()
                if dot == len(body):
                    found = waiting[origin].get(head, [])
                else:
                    options = () if waiting[-1][body[dot]] else self._rules.get(body[dot], ())
                    waiting[-1][body[dot]].append((head, body, dot + 1, origin))
                    found = [(body[dot], option, 0, position) for option, _ in options]
                agenda += [state for state in found if state not in seen]
                seen.update(found)
            agenda = list(waiting[-1][item[position]]) if position < len(item) else []
        return (None, (self._start,), 1, 0) in seen


def _uneven(settings: GrammarSettings) -> bool:
    """Whether the alternatives of some state or symbol were given different probabilities."""
    chances: dict[str, set[float]] = defaultdict(set)
    for line in settings.rules or settings.transitions or []:
        head = re.split(r"\s|->|→", line.strip())[0]
        chances[head].update(map(float, _CHANCE.findall(line)))
    return any(len(each) > 1 for each in chances.values())


def _unlink(done: tuple | None) -> Item:
    tokens = []
    while done:
        token, done = done
        tokens.append(token)
    return tuple(reversed(tokens))


def _words_and_chance(text: str) -> tuple[list[str], float | None]:
    words = text.split()
    if not words or not words[-1].startswith("["):
        return words, None
    match = _CHANCE.fullmatch(words[-1])
    if not match or not match[1].strip("0."):
        raise InputError(f"'{words[-1][:30]}' is no probability. Write a number above zero, such as [0.25].")
    return words[:-1], float(match[1])


def _read_transitions(lines: list[str], ends: list[str]) -> list[_Rule]:
    read = [_words_and_chance(line) for line in lines]
    for line, (words, _) in zip(lines, read):
        if len(words) != 3:
            raise InputError(f"cannot read '{line[:60]}'. Write a state, a token and the next state: \"0 T 1\".")
    _all_or_no_chances([(words[0], chance) for words, chance in read])
    sources = {words[0] for words, _ in read}
    rules: list[_Rule] = []
    for (source, token, target), chance in read:
        bodies: list[tuple[_Symbol, ...]] = [(token,)] if target in ends else []
        bodies += [(token, (target,))] if target in sources or target not in ends else []
        rules += [((source,), body, (chance or 1.0) / len(bodies)) for body in bodies]
    return rules


def _read_rules(lines: list[str]) -> list[_Rule]:
    read = []
    for line in lines:
        head, arrow, right = line.replace("→", "->").partition("->")
        options = [_words_and_chance(option) for option in right.split("|")]
        if not arrow or len(head.split()) != 1 or not all(words for words, _ in options):
            raise InputError(f"cannot read '{line[:60]}'. Write rules such as \"S -> a S b | a b\", none empty.")
        read += [(head.strip(), words, chance) for words, chance in options]
    _all_or_no_chances([(head, chance) for head, _, chance in read])
    heads = {head for head, *_ in read}
    return [((head,), tuple((w,) if w in heads else w for w in words), p or 1.0) for head, words, p in read]


def _all_or_no_chances(options: list[tuple[str, float | None]]) -> None:
    given = {head for head, chance in options if chance is not None}
    if mixed := sorted({head for head, chance in options if chance is None and head in given}):
        raise InputError(f"only some alternatives of {listing(mixed)} have a probability. Give all one, or none.")
