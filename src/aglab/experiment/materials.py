"""The stimuli of a group of subjects, as arrays of token numbers."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from aglab.errors import InputError
from aglab.experiment.design import Design, stream
from aglab.experiment.phases import Phase, Positions, names
from aglab.learners.lessons import Items
from aglab.stimuli.novelty import membership
from aglab.stimuli.tokens import END, START

LIST_TRIALS = 8192  # trials in one list when they are drawn or reshuffled
List = tuple[NDArray[np.int32], int]  # the order of one epoch (subjects x trials), and how many epochs


class Materials:
    def __init__(self, design: Design, subjects: Sequence[int]) -> None:
        self.design, self.subjects = design, subjects

    def random(self, purpose: str) -> list[np.random.Generator]:
        return [stream(self.design.procedure.seed, subject, purpose) for subject in self.subjects]

    @cached_property
    def spare(self) -> NDArray[np.int32]:
        """Each subject's unnamed tokens, in the order in which they are handed out."""
        tokens = np.arange(len(self.design.named), len(self.design.codebook.tokens), dtype=np.int32)
        return np.array([random.permutation(tokens) for random in self.random("novel")])

    @cached_property
    def lexicon(self) -> NDArray[np.int32]:
        """Subjects x symbols: the token that each symbol stands for."""
        lexicon = np.tile(np.arange(len(self.design.symbols), dtype=np.int32), (len(self.subjects), 1))
        if novel := len(self.design.stimuli.placeholders):
            lexicon[:, -novel:] = self.spare[:, :novel]
        return lexicon

    def symbols(self, sets: Sequence[str], positions: Positions) -> tuple[Items, list[int]]:
        """The sets' items one after another, still in symbols, and each set's size."""
        design, varying = self.design, self.design.stimuli.varying.intersection(sets)
        marks = positions if isinstance(positions, str) else tuple(positions)
        rows = [_row(design, subject, tuple(sets), marks) for subject in (self.subjects if varying else [1])]
        if len({sizes for *_, sizes in rows}) > 1:
            raise InputError(f"the sets {', '.join(varying)} differ in size between subjects. Give them a 'sample'.")
        shape = len(self.subjects), max(len(tokens) for tokens, *_ in rows)
        items = Items(np.zeros(shape, np.int32), np.empty((shape[0], len(rows[0][1])), np.int32), np.zeros(shape, bool))
        for row, (tokens, starts, marked, _) in enumerate(rows):
            s = slice(row, row + 1) if varying else slice(None)
            items.tokens[s, : len(tokens)], items.starts[s], items.marked[s, : len(tokens)] = tokens, starts, marked
        return items, list(rows[0][3])

    def spoken(self, items: Items, lexicon: NDArray[np.int32] | None = None) -> Items:
        """Items in symbols, as items in tokens."""
        lexicon = self.lexicon if lexicon is None else lexicon
        return Items(lexicon[np.arange(len(lexicon))[:, None], items.tokens], items.starts, items.marked)

    def iterations(self, phase: Phase) -> Iterator[tuple[Items, Iterator[List]]]:
        """For each iteration of a training phase: its items, and the lists in which they are heard."""
        symbols, sizes = self.symbols(names(phase.train), phase.learn)
        if not symbols.marked.any():
            raise InputError(f"learn = {phase.learn} leaves no position to train. Choose positions after the first.")
        streams = self.random(f"{phase.name} order")
        chances = self._chances(phase, sizes) if phase.trials else []
        listed = np.tile(np.arange(sum(sizes), dtype=np.int32), phase.repeats)
        for lexicon in self._lexicons(phase):
            lists = _drawn(phase, chances, sizes, streams) if phase.trials else _shuffled(phase, listed, streams)
            yield self.spoken(symbols, lexicon), lists

    def _lexicons(self, phase: Phase) -> Iterator[NDArray[np.int32]]:
        if phase.novelty is None:
            yield self.lexicon
            return
        classes = [self.design.classes[name] for name in self.design.renewed[phase.name]]
        unheard = self.spare[:, self.design.spare[phase.name]]
        members = [
            membership(phase.novelty, [own[each] for each in classes], spare, random)
            for own, spare, random in zip(self.lexicon, unheard, self.random(f"{phase.name} novelty"))
        ]
        lexicon, renewed = self.lexicon.copy(), np.concatenate(classes)
        for lexicon[:, renewed] in np.stack(members, axis=1):
            yield lexicon

    def _chances(self, phase: Phase, sizes: list[int]) -> list[NDArray]:
        """For each subject, the running total of its items' chances."""
        totals = []
        for subject in self.subjects if self.design.stimuli.varying else [1]:
            sets = {name: self.design.sets(subject)[name] for name in names(phase.train)}
            weights = [np.array(sets[name].weights or np.ones(size)) for name, size in zip(names(phase.train), sizes)]
            if isinstance(phase.train, dict):
                weights = [each * share / each.sum() for each, share in zip(weights, phase.train.values())]
            running = np.concatenate([[0], *weights]).cumsum()
            totals.append(running / running[-1])
        return totals * (len(self.subjects) // len(totals))


def _drawn(phase: Phase, chances: list[NDArray], sizes: list[int], streams: list) -> Iterator[List]:
    spans = [(0.0, 1.0)] * len(streams)
    if phase.novelty and phase.novelty.alternate:
        edges = [running[np.cumsum([0, *sizes])] for running in chances]
        picks = [np.searchsorted(each, random.random(), "right") for each, random in zip(edges, streams)]
        spans = [(each[pick - 1], each[pick] - each[pick - 1]) for each, pick in zip(edges, picks)]
    for first in range(0, phase.trials or 0, LIST_TRIALS):
        order = np.empty((len(streams), min(LIST_TRIALS, (phase.trials or 0) - first)), np.int32)
        for row, running, (low, span), random in zip(order, chances, spans, streams):
            row[:] = np.searchsorted(running[1:-1], low + span * random.random(len(row)), "right")
        yield order, 1


def _shuffled(phase: Phase, listed: NDArray[np.int32], streams: list) -> Iterator[List]:
    together = max(1, LIST_TRIALS // len(listed)) if phase.shuffle == "epoch" else phase.epochs
    for first in range(0, phase.epochs, together):
        epochs = min(together, phase.epochs - first)
        order = np.empty((len(streams), epochs if phase.shuffle == "epoch" else 1, len(listed)), np.int32)
        order[:] = listed
        for rows, random in zip(order, streams if phase.shuffle != "never" else ()):
            random.permuted(rows, axis=1, out=rows)
        yield order.reshape(len(streams), -1), 1 if phase.shuffle == "epoch" else epochs


@lru_cache(maxsize=64)
def _row(design: Design, subject: int, sets: tuple[str, ...], positions: str | tuple[int, ...]) -> tuple:
    """One subject's symbols, item starts, marks and set sizes."""
    head, tail = (START,) * design.procedure.start_marker, (END,) * design.procedure.end_marker
    lists = [design.sets(subject)[name].items for name in sets]
    items = [(*head, *item, *tail) for item in chain(*lists)]
    lengths = np.array([len(item) for item in items])
    starts = np.concatenate([[0], lengths.cumsum()])
    tokens = np.fromiter(map(design.symbols.__getitem__, chain(*items)), np.int32, starts[-1])
    place = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    marked = place > 0
    if positions != "all":
        wanted, position = (-1,) if positions == "last" else positions, place + 1 - len(head)
        from_end = place - np.repeat(lengths - len(tail), lengths)
        marked &= (np.isin(position, wanted) | np.isin(from_end, wanted)) & (from_end < 0)
    return tokens, starts, marked, tuple(map(len, lists))
