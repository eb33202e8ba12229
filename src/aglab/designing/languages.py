"""Languages with the same structure, in which the tokens have changed roles.

People come with preferences for some sounds and sequences. Over several languages, those fall on both sets alike.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from aglab.designing.versions import Version
from aglab.errors import InputError
from aglab.experiment.phases import Training
from aglab.stimuli.tokens import Item

Exchange = dict[str, str]  # for each token, the one that takes its role
_TRIED = 300  # exchanges for each language
_COMPARED = 500  # items of a pool


def languages_of(version: Version, count: int, random: np.random.Generator, alone: bool) -> list[Version]:
    """The first is the version itself. If it is the experiment's only condition (`alone`), its name is left out."""
    if count == 1:
        return [version]
    groups = _exchangeable(version)
    exchanges: list[Exchange] = [{token: token for group in groups for token in group}]
    while len(exchanges) < count:
        tried = [_shuffled(groups, random) for _ in range(_TRIED)]
        new = [each for each in tried if each not in exchanges]
        if not new:
            raise InputError(f"the tokens can change roles in only {len(exchanges)} ways. Lower 'languages'.")
        exchanges.append(_most_unlike(new, exchanges, version))
    languages = []
    for number, exchange in enumerate(exchanges, 1):
        sets = {name: _exchanged(items, exchange) for name, items in version.sets.items()}
        name = f"language {number}" if alone else f"{version.name}, language {number}"
        languages.append(replace(version, name=name, sets=sets))
    return languages


def _exchangeable(version: Version) -> list[list[str]]:
    """Tokens that are in the same classes, and are all heard in the exposure or all not."""
    trained = [name for phase in version.phases if isinstance(phase, Training) for name in phase.trained_sets]
    heard = {token for name in trained for item in version.sets[name] for token in item}
    tokens = {token for items in version.sets.values() for item in items for token in item}
    groups: dict[tuple[bool, ...], list[str]] = {}
    for token in sorted(tokens - version.pauses):
        groups.setdefault((token in heard, *(token in members for members in version.roles)), []).append(token)
    return list(groups.values())


def _shuffled(groups: list[list[str]], random: np.random.Generator) -> Exchange:
    return {token: group[place] for group in groups for token, place in zip(group, random.permutation(len(group)))}


def _exchanged(items: Iterable[Item], exchange: Exchange) -> list[Item]:
    return [type(item)(exchange.get(token, token) for token in item) for item in items]


def _most_unlike(tried: list[Exchange], earlier: list[Exchange], version: Version) -> Exchange:
    """Few of its right items were right before, many were foils, and few of its tokens had the same role."""
    right, wrong = (version.sets[name][:_COMPARED] for name in version.pools)
    were_right = {item for each in earlier for item in _exchanged(right, each)}
    were_wrong = {item for each in earlier for item in _exchanged(wrong, each)}

    def likeness(exchange: Exchange) -> tuple[int, int, int]:
        items = set(_exchanged(right, exchange))
        same_roles = sum(exchange[token] == each[token] for each in earlier for token in exchange)
        return len(items & were_right), -len(items & were_wrong), same_roles

    return min(tried, key=likeness)
