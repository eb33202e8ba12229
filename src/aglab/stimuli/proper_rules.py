"""Rewriting a grammar so that every step of a derivation gets somewhere. Strings keep their probabilities."""

from graphlib import CycleError, TopologicalSorter
from itertools import product
from math import prod

from aglab.errors import at_most
from aglab.stimuli.grammar_text import Symbol

Options = list[tuple[tuple[Symbol, ...], float]]  # the bodies of one head, and their probabilities
Rules = dict[Symbol, Options]
_MOST_OPTIONAL = 12  # symbols in one alternative that may be empty
_ROUNDS = 2_000  # towards the chance of the empty string


def scaled(options: Options) -> Options:
    whole = sum(chance for _, chance in options)
    return [(body, chance / whole) for body, chance in options]


def without_empty(rules: Rules) -> Rules:
    """A symbol that may come out empty is either left out, or stays and is then never empty."""
    empty = _chances_of_nothing(rules)
    if not empty:
        return rules
    speaking = _speaking(rules)
    rewritten: Rules = {}
    for head, options in rules.items():
        kept: Options = []
        for body, chance in options:
            at_most(sum(each in empty for each in body), _MOST_OPTIONAL, "optional parts in a rule", "Group some.")
            choices = []
            for symbol in body:
                nothing = empty.get(symbol, 0.0)
                stays = [((symbol,), 1 - nothing)] if symbol in speaking or isinstance(symbol, str) else []
                choices.append([*stays, ((), nothing)] if nothing else stays)
            for chosen in product(*choices):
                if shorter := tuple(symbol for part, _ in chosen for symbol in part):
                    kept.append((shorter, chance * prod(share for _, share in chosen)))
        if kept:
            rewritten[head] = scaled(kept)
    return rewritten


def _chances_of_nothing(rules: Rules) -> dict[Symbol, float]:
    """The least solution of: a head's chance is the sum, over its bodies, of the product of their symbols'."""
    candidates = {
        head: [(body, chance) for body, chance in options if not any(isinstance(each, str) for each in body)]
        for head, options in rules.items()
    }
    candidates = {head: options for head, options in reversed(candidates.items()) if options}
    empty: dict[Symbol, float] = {}
    for _ in range(_ROUNDS):
        before = dict(empty)
        for head, options in candidates.items():
            if total := sum(chance * prod(empty.get(each, 0.0) for each in body) for body, chance in options):
                empty[head] = total
        if empty == before:
            break
    return empty


def _speaking(rules: Rules) -> set[Symbol]:
    """The heads that can give a token."""
    speaking: set[Symbol] = set()
    while more := {
        head
        for head, options in rules.items()
        if head not in speaking and any(isinstance(s, str) or s in speaking for body, _ in options for s in body)
    }:
        speaking |= more
    return speaking


def without_circles(rules: Rules) -> Rules:
    """In a circle such as A -> B and B -> A, one head takes the next one's alternatives, until the circle is gone."""
    rules = {head: _without_itself(head, options) for head, options in rules.items()}
    while circle := _circle(rules):
        target, head = circle[:2]
        options: dict[tuple[Symbol, ...], float] = {}
        for body, chance in rules[head]:
            for inner, share in rules[target] if body == (target,) else [(body, 1.0)]:
                options[inner] = options.get(inner, 0.0) + chance * share
        rules[head] = _without_itself(head, list(options.items()))
    return rules


def _without_itself(head: Symbol, options: Options) -> Options:
    others = [(body, chance) for body, chance in options if body != (head,)]
    return options if len(others) == len(options) else scaled(others)


def _circle(rules: Rules) -> list[Symbol]:
    """Heads of which each is a whole alternative of the next, or none."""
    alone = {head: [body[0] for body, _ in options if len(body) == 1] for head, options in rules.items()}
    try:
        TopologicalSorter(alone).prepare()
    except CycleError as error:
        return error.args[1]
    return []
