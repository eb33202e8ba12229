"""Languages with the same structure, in which the tokens have changed roles.

People come with preferences for some sounds and sequences. Over several languages, those fall on both sets alike.
"""

from collections.abc import Iterable

import numpy as np

from aglab.designing.choices import Choice
from aglab.designing.versions import Version
from aglab.errors import InputError, listing
from aglab.experiment.phases import Training
from aglab.stimuli.tokens import Item

Exchange = dict[str, str]  # for each token, the one that takes its role
_TRIED = 300  # exchanges for each language
_REVERSED = 24  # pairs that an exchange is built around


def other_languages(choice: Choice, count: int, random: np.random.Generator) -> list[Version]:
    """So many more versions, beside the one that the pairs were chosen for. They keep its name."""
    version = choice.version
    groups = _exchangeable(version)
    exchanges: list[Exchange] = [{token: token for group in groups for token in group}]
    while len(exchanges) <= count:
        tried = [_completed({}, groups, random) for _ in range(_TRIED)]
        tried += [_completed(_reversing(choice, groups, random), groups, random) for _ in range(_TRIED)]
        new = [each for each in tried if each not in exchanges]
        if not new:
            raise InputError(f"the tokens can change roles in only {len(exchanges)} ways. Lower 'languages'.")
        exchanges.append(_most_unlike(new, exchanges, choice))
    return [
        version.with_sets({name: _exchanged(items, exchange) for name, items in version.sets.items()})
        for exchange in exchanges[1:]
    ]


def _exchangeable(version: Version) -> list[list[str]]:
    """Tokens that are in the same classes, and are all heard in the exposure or all not."""
    trained = [name for phase in version.phases if isinstance(phase, Training) for name in phase.trained_sets]
    heard = {token for name in trained for item in version.sets[name] for token in item}
    tokens = {token for items in version.sets.values() for item in items for token in item}
    groups: dict[tuple[bool, ...], list[str]] = {}
    for token in sorted(tokens - version.pauses):
        groups.setdefault((token in heard, *(token in members for members in version.roles)), []).append(token)
    return list(groups.values())


def _reversing(choice: Choice, groups: list[list[str]], random: np.random.Generator) -> Exchange:
    """A part of an exchange, which turns as many right items into foils as happen to fit together."""
    group_of = {token: number for number, group in enumerate(groups) for token in group}
    right, wrong = (own[:_REVERSED] for own in choice.sets.values())
    exchange: Exchange = {}
    for number in random.permutation(len(right) * len(wrong))[: 4 * _REVERSED].tolist():
        item, foil = right[number // len(wrong)], wrong[number % len(wrong)]
        wider = dict(zip(item, foil)) | exchange
        is_possible = tuple(map(wider.__getitem__, item)) == foil if len(item) == len(foil) else False
        is_one_to_one = len(set(wider.values())) == len(wider)
        if is_possible and is_one_to_one and all(group_of.get(a, a) == group_of.get(b, b) for a, b in wider.items()):
            exchange = wider
    return exchange


def _completed(part: Exchange, groups: list[list[str]], random: np.random.Generator) -> Exchange:
    """The other tokens change roles at random."""
    exchange: Exchange = {}
    for group in groups:
        free = [token for token in group if token not in part.values()]
        order = iter(random.permutation(len(free)).tolist())
        exchange |= {token: part[token] if token in part else free[next(order)] for token in group}
    return exchange


def _exchanged(items: Iterable[Item], exchange: Exchange) -> list[Item]:
    return [type(item)(exchange.get(token, token) for token in item) for item in items]


def _most_unlike(tried: list[Exchange], earlier: list[Exchange], choice: Choice) -> Exchange:
    """First, few of its right items were right before. Then, many were foils, if that can hold for half of them.

    Then, few tokens have had the same role.
    """
    version = choice.version
    right, wrong = choice.sets.values()
    were_right = {item for each in earlier for item in _exchanged(version.sets[version.pools[0]], each)}
    were_wrong = {item for each in earlier for item in _exchanged(wrong, each)}

    def likeness(exchange: Exchange) -> tuple[int, int, int]:
        items = set(_exchanged(right, exchange))
        turned = len(items & were_wrong)
        same_roles = sum(exchange[token] == each[token] for each in earlier for token in exchange)
        return len(items & were_right), -turned if 2 * turned >= len(items) else 0, same_roles

    return min(tried, key=likeness)


def reversals(languages: list[Choice]) -> str:
    """How far the languages of one condition are each other's controls."""
    _, foils = languages[0].sets.values()
    counts = [len(set(next(iter(each.sets.values()))) & set(foils)) for each in languages[1:]]
    first = languages[0].version.name
    return f"Of the {len(foils)} foils of {first}, the later languages test {listing(counts, 24)} as right items."
