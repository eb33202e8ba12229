"""Listing a grammar's strings by its leftmost derivations, in the order of its rules.

A form is the tokens so far and the symbols still to expand. All derivations that reach one form go on as one, so the
work grows with the number of strings and not with their parses.
"""

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager

from aglab import limits
from aglab.errors import InputError, at_most
from aglab.stimuli.grammar_text import Symbol
from aglab.stimuli.proper_rules import Rules
from aglab.stimuli.tokens import Item

_Form = tuple[int, int]  # two linked lists, by their numbers: the tokens so far, and what is still to come


@contextmanager
def _without_collection() -> Iterator[None]:
    """Python's collector would take two thirds of the time, searching so many new tuples for cycles."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Derivations:
    def __init__(self, rules: Rules, growth: dict[Symbol, list[int]], depth: float, longest: int) -> None:
        """`growth` says by how much each alternative lengthens the shortest string."""
        self._depth = depth
        self._longest = longest
        self._options = {  # backwards, as they go onto stacks
            head: [(body[::-1], chance, grown) for (body, chance), grown in zip(own, growth[head])][::-1]
            for head, own in rules.items()
        }
        self._links: list[tuple] = [()]  # 0 is the empty list
        self._numbers: dict[tuple, int] = {}

    def strings(self, start: Symbol, shortest: int) -> dict[Item, float]:
        """Each string with the summed probability of its derivations."""
        first = (0, self._link((start, frozenset(), 0)))
        with _without_collection():
            following, finished = self._explore(first, shortest)
        chances = dict.fromkeys(following, 0.0) | {first: 1.0}
        for form in reversed(finished):
            for after, chance in following[form]:
                chances[after] += chances[form] * chance
        found = {}
        size = 0
        for (done, todo), chance in chances.items():
            if not todo:
                item = self._tokens(done)
                found[item] = chance
                size += len(item)
                at_most(size, limits.TOKENS, "tokens in the grammar's strings", "Lower 'length' or set 'sample'.")
        return found

    def _explore(self, first: _Form, least: int) -> tuple[dict[_Form, list[tuple[_Form, float]]], list[_Form]]:
        """What follows each form, in the order of first visits; and the forms, each after all that follow it."""
        following: dict[_Form, list[tuple[_Form, float]]] = {}
        finished = []
        pending: list[tuple[_Form, int | None]] = [(first, least)]  # with the least length; None on the way back
        while pending:
            form, size = pending.pop()
            if size is None:
                finished.append(form)
            elif form not in following:
                following[form] = []
                pending.append((form, None))
                for after, chance, growth in self._steps(form, size) if form[1] else ():
                    following[form].append((after, chance))
                    pending.append((after, size + growth))
                if len(following) > limits.GRAMMAR_STEPS:
                    raise InputError("the grammar has too many strings to list. Lower 'length' or set 'sample'.")
        return following, finished

    def _steps(self, form: _Form, size: int) -> Iterator[tuple[_Form, float, int]]:
        """The forms that expanding the first symbol gives, with the rule's probability and growth."""
        head, above, rest = self._links[form[1]]
        if self._depth < math.inf:
            counts = dict(above)  # how often each head stands above this one
            counts[head] = counts.get(head, 0) + 1
            if counts[head] > self._depth:
                return
            above = frozenset(counts.items())
        for backwards, chance, growth in self._options[head]:
            if size + growth <= self._longest:
                done = form[0]
                todo = rest
                for symbol in backwards:
                    todo = self._link((symbol, None if isinstance(symbol, str) else above, todo))
                while todo and self._links[todo][1] is None:  # tokens at the front are done
                    token, _, todo = self._links[todo]
                    done = self._link((token, done))
                yield (done, todo), chance, growth

    def _link(self, link: tuple) -> int:
        """Equal lists get one number."""
        number = self._numbers.setdefault(link, len(self._links))
        if number == len(self._links):
            self._links.append(link)
        return number

    def _tokens(self, done: int) -> Item:
        tokens = []
        while done:
            token, done = self._links[done]
            tokens.append(token)
        return tuple(reversed(tokens))
