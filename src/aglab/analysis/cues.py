"""Surface cues by which a test item can resemble training, without any rule."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import extractOne

from aglab.errors import unknown
from aglab.stimuli.tokens import Item, Stream

Cue = Callable[[Item], float]
View = Callable[[Item], tuple]


def scaled(cue: str, values: Sequence[float]) -> NDArray[np.float64]:
    """A cue's values as they enter a response rule: counts as logarithms."""
    is_count = any(word in cue for word in ("frequency", "strength", "distance since"))
    return np.log1p(values) if is_count else np.array(values, float)


def _grams(item: Item, size: int) -> list[Item]:
    return list(zip(*(item[i:] for i in range(size))))


def _chunks(item: Item) -> list[Item]:
    return _grams(item, 2) + _grams(item, 3)


def _windows(item: Item, length: int) -> list[Item]:
    return _grams(item, length) if isinstance(item, Stream) and len(item) > length else [item]


def _count(counter: Counter, keys: Iterable[tuple], weight: float) -> None:
    for key in keys:
        counter[key] += weight  # type: ignore[assignment]  # a Counter of floats


def _mean(values: Sequence[float]) -> float:
    return fmean(values) if values else 0.0


def _shape(item: Sequence) -> tuple[int, ...]:
    """Which positions repeat which: le di le is (0, 1, 0)."""
    first: dict = {}
    return tuple(first.setdefault(token, len(first)) for token in item)


class Exposure:
    """What was heard in training, with each item's weight."""

    def __init__(self, items: Mapping[Item, float]) -> None:
        self.items: dict[Item, float] = {}
        self._windows = dict[int, Counter[Item]]()
        self._views: dict[tuple[View, int], Counter[tuple]] = {}
        self._totals: dict[int, float] = {}  # of the windows of each length
        self.grams, self.openings, self.closings, self.followed = (Counter[Item]() for _ in range(4))
        for item, weight in items.items():
            self.hear(item, weight)

    def hear(self, item: Item, weight: float = 1) -> None:
        self.items[item] = self.items.get(item, 0) + weight
        _count(self.grams, _grams(item, 1) + _chunks(item), weight)
        _count(self.followed, _grams(item[:-1], 1), weight)
        _count(self.openings, {item[:2], item[:3]}, weight)
        _count(self.closings, {item[-2:], item[-3:]}, weight)
        for length, windows in self._windows.items():
            _count(windows, _windows(item, length), weight)
            self._totals[length] += weight * len(_windows(item, length))
        for (view, length), seen in self._views.items():
            _count(seen, map(view, _windows(item, length)), weight)

    def comparable(self, length: int) -> Counter[Item]:
        """Training items, with each stream cut into all its windows of this length."""
        if length not in self._windows:
            windows = self._windows[length] = Counter[Item]()
            for item, weight in self.items.items():
                _count(windows, _windows(item, length), weight)
            self._totals[length] = windows.total()
        return self._windows[length]

    def transitions(self, item: Item) -> list[float]:
        return [self.grams[pair] / (self.followed[pair[:1]] or 1) for pair in _grams(item, 2)]

    def distance(self, item: Item) -> float:
        """The fewest edits that turn the item into something heard."""
        nearest = extractOne(item, self.comparable(len(item)).keys(), scorer=Levenshtein.distance)
        return nearest[1] if nearest else len(item)

    def share_alike(self, view: View) -> Cue:
        """The share of training that looks, through `view`, as the item does."""

        def cue(item: Item) -> float:
            if (view, len(item)) not in self._views:
                seen = Counter[tuple]()
                for each, weight in self.comparable(len(item)).items():
                    seen[view(each)] += weight
                self._views[view, len(item)] = seen
            return self._views[view, len(item)][view(item)] / (self._totals[len(item)] or 1)

        return cue

    def cues(self, features: Mapping[str, NDArray], names: Sequence[str]) -> Iterator[tuple[str, Cue]]:
        grams = self.grams
        yield "length", len
        for name, size in [("token", 1), ("bigram", 2), ("trigram", 3)]:
            yield f"{name} frequency", lambda item, n=size: _mean([grams[each] for each in _grams(item, n)])  # type: ignore[misc]
        yield "chunk strength", lambda item: _mean([grams[chunk] for chunk in _chunks(item)])
        yield "edge chunk strength", lambda item: _mean(
            [self.openings[item[:2]], self.openings[item[:3]], self.closings[item[-2:]], self.closings[item[-3:]]]
        )  # fmt: skip
        yield "chunk novelty", lambda item: _mean([not grams[chunk] for chunk in _chunks(item)])
        yield "mean transition probability", lambda item: _mean(self.transitions(item))
        yield "least transition probability", lambda item: min(self.transitions(item), default=0.0)
        yield "edit distance to training", self.distance
        yield "repetition pattern", self.share_alike(_shape)
        if features:
            heard = np.array([features[token] for token in features if grams[token,]])
            nearest = {token: float((heard == vector).mean(axis=1).max()) for token, vector in features.items()}
            yield "feature overlap", lambda item: _mean([nearest[token] for token in item])
        for index, name in enumerate(names):
            values = {token: float(vector[index]) for token, vector in features.items()}
            yield f"feature order ({name})", self.share_alike(lambda item, v=values: tuple(map(v.__getitem__, item)))  # type: ignore[misc]


def cue_values(
    training: Mapping[Item, float],
    tests: Mapping[str, Sequence[Item]],
    features: Mapping[str, NDArray],
    names: Sequence[str],
) -> dict[str, dict[str, NDArray[np.float64]]]:
    """By set and cue, each item's value. They are rounded, so that sums in another order still tie."""
    cues = list(Exposure(training).cues(features, names))
    return {
        name: {cue: np.round(np.array([measure(item) for item in items], float), 10) for cue, measure in cues}
        for name, items in tests.items()
    }


def cues_called(given: Iterable[str], cues: Sequence[str]) -> list[str]:
    """The cues of these names. A text that is no cue's name stands for all whose names hold it."""
    found = []
    for text in given:
        wanted = " ".join(text.casefold().replace("_", " ").split())
        own = [cue for cue in cues if cue.casefold() == wanted] or [cue for cue in cues if wanted in cue.casefold()]
        if not own or not wanted:
            raise unknown("cue", text, cues)
        found += own
    return list(dict.fromkeys(found))
