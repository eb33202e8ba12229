"""The schedule of a training phase: for each subject, the items in the order in which they are heard.

Whether an order was shuffled, drawn or read from a participant's file is decided here. Nothing after this can tell.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aglab.errors import InputError
from aglab.experiment.phases import Training
from aglab.learners.lessons import Items
from aglab.simulation.framing import Strings, framed, stacked, strings_of
from aglab.simulation.materials import Materials
from aglab.stimuli.novelty import membership
from aglab.stimuli.sources.generated import FromGrammar

LIST_TRIALS = 8192  # trials in one list when they are drawn or reshuffled


class TrialList(NamedTuple):
    """A schedule is a series of these. Consecutive ones may have the very same `items`."""

    items: Items  # in tokens, with the trained positions marked
    sets: NDArray[np.int64]  # subjects x items: the place of each item's set among the phase's
    order: NDArray[np.int32]  # subjects x trials in one epoch: numbers of items
    epochs: int


def schedule(materials: Materials, phase: Training) -> Iterator[TrialList]:
    symbols = materials.symbols(phase.trained_sets, phase.learn, training=True)
    sizes = materials.sizes(phase.trained_sets)
    sets = np.broadcast_to(np.arange(len(sizes)).repeat(sizes), symbols.streams.shape)
    generators = materials.random(f"{phase.name} order")
    chances = _chances(materials, phase) if phase.trials else []
    fresh = _FreshStrings(materials, phase)
    for lexicon in _lexicons(materials, phase):
        items = materials.spoken(symbols, lexicon)
        if not phase.trials:
            for order, epochs in _shuffled(phase, shuffle_of(materials, phase), sum(sizes), generators):
                yield TrialList(items, sets, order, epochs)
            continue
        for order in _drawn(phase, chances, sizes, generators):
            if fresh.sources:  # each trial is then an item of its own
                in_turn = np.tile(np.arange(order.shape[1], dtype=np.int32), (len(order), 1))
                trials = fresh.trials(order, sets[0][order])
                yield TrialList(materials.spoken(trials, lexicon), sets[0][order], in_turn, 1)
            else:
                yield TrialList(items, sets, order, 1)


def shuffle_of(materials: Materials, phase: Training) -> str:
    """Participants' own lists keep their order, unless the phase says otherwise."""
    own = [name for name in phase.trained_sets if materials.design.stimuli.is_participants(name)]
    if phase.shuffle is None and own and len(phase.trained_sets) > 1:
        raise InputError(
            f"set '{own[0]}' has each participant's own order, and is pooled with another. Set shuffle = \"never\" to "
            'hear one set after the other, or "once" to mix them.'
        )
    return phase.shuffle or ("never" if own else "once")


def _lexicons(materials: Materials, phase: Training) -> Iterator[NDArray[np.int32]]:
    """For each iteration, subjects x symbols: the token that each symbol stands for."""
    if phase.novelty is None:
        yield materials.lexicon
        return
    design = materials.design
    classes = [design.classes[name] for name in design.renewed[phase.name]]
    unheard = materials.spare[:, design.spare[phase.name]]
    members = [
        membership(phase.novelty, [own[each] for each in classes], spare, random)
        for own, spare, random in zip(materials.lexicon, unheard, materials.random(f"{phase.name} novelty"))
    ]
    renewed = np.concatenate(classes)
    for current in np.stack(members, axis=1):
        lexicon = materials.lexicon.copy()
        lexicon[:, renewed] = current
        yield lexicon


def _shuffled(phase: Training, shuffle: str, items: int, generators: list) -> Iterator[tuple[NDArray[np.int32], int]]:
    """Orders, and how often each is heard. Epochs that are shuffled anew are joined into longer lists."""
    listed = np.tile(np.arange(items, dtype=np.int32), phase.repeats)
    if shuffle != "epoch":
        order = np.tile(listed, (len(generators), 1))
        if shuffle == "once":
            for row, random in zip(order, generators):
                random.shuffle(row)
        yield order, phase.epochs
        return
    together = max(1, LIST_TRIALS // len(listed))
    for first in range(0, phase.epochs, together):
        epochs = np.tile(listed, (len(generators), min(together, phase.epochs - first), 1))
        for rows, random in zip(epochs, generators):
            random.permuted(rows, axis=1, out=rows)
        yield epochs.reshape(len(generators), -1), 1


def _chances(materials: Materials, phase: Training) -> list[NDArray]:
    """For each subject, the running total of its items' chances, from 0 to 1."""
    design = materials.design
    totals = []
    for subject in materials.subjects if design.stimuli.varying else [1]:
        weights = [design.sets(subject)[name].relative_weights() for name in phase.trained_sets]
        if isinstance(phase.train, dict):
            weights = [each * share / each.sum() for each, share in zip(weights, phase.train.values())]
        running = np.concatenate([[0], *weights]).cumsum()
        totals.append(running / running[-1])
    return totals if design.stimuli.varying else totals * len(materials.subjects)


def _drawn(phase: Training, chances: list[NDArray], sizes: list[int], generators: list) -> Iterator[NDArray[np.int32]]:
    """One iteration's trials. Each is the item on whose stretch of the running total a uniform number falls."""
    assert phase.trials
    spans = [(0.0, 1.0)] * len(generators)  # where the numbers start, and how far they reach
    if phase.novelty and phase.novelty.alternate:  # only over one set's stretch
        edges = [running[np.cumsum([0, *sizes])] for running in chances]
        picks = [np.searchsorted(each, random.random(), "right") for each, random in zip(edges, generators)]
        spans = [(each[pick - 1], each[pick] - each[pick - 1]) for each, pick in zip(edges, picks)]
    for first in range(0, phase.trials, LIST_TRIALS):
        order = np.empty((len(generators), min(LIST_TRIALS, phase.trials - first)), np.int32)
        for row, running, (low, span), random in zip(order, chances, spans, generators):
            row[:] = np.searchsorted(running[1:-1], low + span * random.random(len(row)), "right")
        yield order


class _FreshStrings:
    """Puts a new string from its grammar in the place of each trial that falls on a fresh set."""

    def __init__(self, materials: Materials, phase: Training) -> None:
        self._materials = materials
        self._phase = phase
        stimuli = materials.design.stimuli
        self.sources: dict[int, FromGrammar] = {}  # by their places among the phase's sets
        self._generators: dict[int, list[np.random.Generator]] = {}
        for place, name in enumerate(phase.trained_sets):
            source = stimuli.sources[name]
            if isinstance(source, FromGrammar) and stimuli.supplies[name].fresh:
                self.sources[place] = source
                self._generators[place] = materials.random(f"{phase.name} strings of {name}")

    def trials(self, order: NDArray[np.int32], sets: NDArray) -> Items:
        """Subjects x trials as items in symbols, from the numbers of the listed items and of their sets."""
        rows = [self._of_subject(row, order[row], sets[row]) for row in range(len(order))]
        return stacked(rows, len(rows))

    def _of_subject(self, row: int, order: NDArray[np.int32], sets: NDArray) -> Items:
        design = self._materials.design
        subject = self._materials.subjects[row]
        pool = [strings_of(design, subject, self._phase.trained_sets)]
        order = order.copy()
        for place, source in self.sources.items():
            trials = np.flatnonzero(sets == place)
            order[trials] = sum(len(strings.lengths) for strings in pool) + np.arange(len(trials))
            sampler = design.stimuli.grammars[source.grammar].sampler
            excluded = {item for name in source.excludes for item in design.sets(subject)[name].items}
            tokens, lengths = sampler.strings(self._generators[place][row], source.length, len(trials), excluded)
            symbols = np.array([design.symbols[token] for token in sampler.tokens], np.int32)
            pool.append(Strings(symbols[tokens], lengths, np.zeros(len(lengths), bool)))
        everything = Strings(*(np.concatenate(arrays) for arrays in zip(*pool)))
        return framed(design, everything, self._phase.learn, training=True).take(order[None])
