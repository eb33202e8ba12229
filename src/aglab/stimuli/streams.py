"""Unbroken streams of words, and the part-words that straddle them."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from aglab import limits
from aglab.errors import InputError, at_most
from aglab.stimuli.followers import even_followers
from aglab.stimuli.tokens import Item


def kinds(words: Sequence[Item], no_repeat: str) -> list[Item]:
    """What must differ between neighbours: the word, or its first token."""
    return [word[:1] if no_repeat == "first" else word for word in words]


def in_order(
    words: Sequence[Item],
    times: Any,
    no_repeat: str,
    pause: str | None,
    random: np.random.Generator,
    balanced: bool = False,
) -> list[Item]:
    """The words in random order. `times` counts all words alike, each word, or each word's followers."""
    times = times if isinstance(times, list) else [times] * len(words)
    table = bool(times) and isinstance(times[0], list)
    rows = [times, *times] if table else [times]
    if not words or any(len(row) != len(words) for row in rows):
        raise InputError(f"'times' does not fit the {len(words)} words. Give one number, or one for each word.")
    counts = [sum(row) for row in times] if table else times
    size = sum(count * (len(word) + bool(pause)) for word, count in zip(words, counts))
    at_most(size, limits.TOKENS, "tokens in the stream", "Lower 'times'.")
    if table:
        bag = _circuit(times, random)
    else:
        bag = random.permutation(np.repeat(np.arange(len(words)), counts)).tolist()
        kind = None if no_repeat == "none" else kinds(words, no_repeat)
        if kind:
            bag = _without_repeats(bag, kind, random)
        if balanced:
            bag = _circuit(even_followers(counts, kind, random), random)
            cut = random.integers(len(bag))  # a circuit can be entered anywhere
            bag = bag[cut:] + bag[:cut]
    spoken = [(*word, pause) for word in words] if pause else words
    return [spoken[word] for word in bag]


def is_made_of(item: Item, words: Sequence[Item]) -> bool:
    """Whether the item is some of the words, one after another."""
    known = set(words)
    lengths = {len(word) for word in known}
    boundaries = {0}
    for place in range(len(item)):
        if place in boundaries:
            boundaries.update(place + n for n in lengths if item[place : place + n] in known)
    return len(item) in boundaries


def _circuit(followers: list[list[int]], random: np.random.Generator) -> list[int]:
    """An order from the first word that makes every transition its number of times (Hierholzer's method).

    The last transition, back to the first word, is not heard.
    """
    unused = [random.permutation(np.repeat(np.arange(len(row)), row)).tolist() for row in followers]
    path = [0]
    order = []
    while path:
        if unused[path[-1]]:
            path.append(unused[path[-1]].pop())
        else:
            order.append(path.pop())
    if any(unused) or (np.sum(followers, axis=0) != np.sum(followers, axis=1)).any():
        raise InputError("no stream has these transitions. Make each word's row and column of 'times' add up alike.")
    return order[:0:-1]


def _without_repeats(bag: list[int], kind: list[Item], random: np.random.Generator) -> list[int]:
    """Draw from the bag, putting back a repeat. A kind that fills half of what is left must come next."""
    left = Counter(kind[word] for word in bag)
    heap = [(-count, each) for each, count in left.items()]  # its counts are brought up to date when they are on top
    heapq.heapify(heap)

    def most_common() -> tuple[Item, int]:
        while -heap[0][0] != left[top := heap[0][1]]:
            heapq.heapreplace(heap, (-left[top], top))
        return top, left[top]

    commonest, most = most_common()
    if 2 * most > len(bag) + 1:
        raise InputError(
            f"'{' '.join(commonest)}' fills over half of the stream, so it must repeat. "
            'Add words, or set no_repeat = "none".'
        )
    order: list[int] = []
    luck: list[float] = []
    previous = None
    while bag:
        if 2 * most > len(bag):  # `most` is an upper bound, refreshed only when it matters
            commonest, most = most_common()
        luck = luck or random.random(1024).tolist()
        place = int(luck.pop() * len(bag))
        word = bag[place]
        if kind[word] != previous and (2 * most <= len(bag) or kind[word] == commonest):
            bag[place] = bag[-1]
            bag.pop()
            order.append(word)
            previous = kind[word]
            left[previous] -= 1
    return order


def part_words(words: Sequence[Item], no_repeat: str) -> list[Item]:
    """The end of one word and the start of a possible next one, as long as the first word."""
    size = len(words) * sum(len(word) - 1 for word in words)
    at_most(size, limits.ITEMS, "part-words", "List those you need under 'items'.")
    kind = kinds(words, no_repeat)
    whole = set(words)
    parts = (
        first[cut:] + second[:cut]
        for i, first in enumerate(words)
        for j, second in enumerate(words)
        if no_repeat == "none" or kind[i] != kind[j]
        for cut in range(1, min(len(first), len(second) + 1))
    )
    return [part for part in dict.fromkeys(parts) if part not in whole]
