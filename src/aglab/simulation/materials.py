"""The stimuli of a group of subjects, as arrays of token numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from aglab.encodings.random_codes import keys_of, scrambled
from aglab.errors import InputError
from aglab.experiment.phases import Phase, Positions, names
from aglab.learners.lessons import Items
from aglab.simulation.design import Design, stream
from aglab.stimuli.novelty import membership
from aglab.stimuli.tokens import END, START, Stream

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
        if self.design.codebook.rows is not None or self.design.procedure.vocabulary == "named":
            return np.array([random.permutation(tokens) for random in self.random("novel")])
        return self._from_inventory(tokens)

    def _from_inventory(self, tokens: NDArray[np.int32]) -> NDArray[np.int32]:
        """An order that naming one more token, or testing one more novel class, hardly changes.

        Each token's place follows from its own spelling. Training takes tokens from the front, and tests from the back.
        """
        keys = keys_of(self.design.codebook.tokens[len(self.design.named) :])
        salts = np.array([random.integers(2**64, dtype=np.uint64) for random in self.random("novel")])
        order = tokens[scrambled(keys ^ salts[:, None]).argsort(axis=1)]
        tested = np.isin(np.arange(len(tokens)), self.design.untrained_roles)
        spare = np.empty_like(order)
        spare[:, ~tested] = order[:, : (~tested).sum()]
        spare[:, tested] = order[:, ::-1][:, : tested.sum()]
        return spare

    @cached_property
    def lexicon(self) -> NDArray[np.int32]:
        """Subjects x symbols: the token that each symbol stands for."""
        lexicon = np.tile(np.arange(len(self.design.symbols), dtype=np.int32), (len(self.subjects), 1))
        if novel := len(self.design.stimuli.placeholders):
            lexicon[:, -novel:] = self.spare[:, :novel]
        return lexicon

    @cached_property
    def _row_of_token(self) -> NDArray[np.int32]:
        """Subjects x tokens: the learner's row for each token, or -1. A spare token has the row of its role."""
        rows, named = self.design.codebook.rows, len(self.design.named)
        assert rows is not None
        table = np.tile(rows, (len(self.subjects), 1))
        if len(rows) > named:
            np.put_along_axis(table, self.spare, rows[None, named:], axis=1)
        return table

    @cached_property
    def token_of_row(self) -> NDArray[np.int32]:
        """Subjects x rows: the token that has each row. Rows that stand in for untrained tokens have -1."""
        table = np.full((len(self.subjects), self.design.codebook.size), -1, np.int32)
        subjects, tokens = np.nonzero(self._row_of_token >= 0)
        table[subjects, self._row_of_token[subjects, tokens]] = tokens
        return table

    def rows_of(self, tokens: NDArray[np.int32]) -> NDArray[np.int32]:
        """The learner's rows for these tokens (subjects x any number), with -1 where it has none."""
        if self.design.codebook.rows is None:
            return tokens
        return np.take_along_axis(self._row_of_token, tokens, axis=1)

    def symbols(self, sets: Sequence[str], positions: Positions, training: bool = False) -> tuple[Items, list[int]]:
        """The sets' items one after another, still in symbols, and each set's size."""
        design, varying = self.design, self.design.stimuli.varying.intersection(sets)
        marks = positions if isinstance(positions, str) else tuple(positions)
        rows = [_row(design, subject, tuple(sets), marks, training) for subject in (self.subjects if varying else [1])]
        if len({row.sizes for row in rows}) > 1:
            raise InputError(f"the sets {', '.join(varying)} differ in size between subjects. Give them a 'sample'.")
        subjects, count = len(self.subjects), sum(rows[0].sizes)
        width = max(len(row.tokens) for row in rows)
        items = Items(
            tokens=np.zeros((subjects, width), np.int32),
            starts=np.empty((subjects, count + 1), np.int32),
            marked=np.zeros((subjects, width), bool),
            streams=np.empty((subjects, count), bool),
        )
        for number, row in enumerate(rows):
            s = slice(number, number + 1) if varying else slice(None)
            items.tokens[s, : len(row.tokens)] = row.tokens
            items.marked[s, : len(row.tokens)] = row.marked
            items.starts[s] = row.starts
            items.streams[s] = row.streams
        return items, list(rows[0].sizes)

    def origins(self, sets: Sequence[str]) -> NDArray:
        """For every subject's items in these sets: the text of the item that it is a foil of, or None."""
        lists = [self.design.sets(1)[name] for name in sets]
        if not any(each.origins for each in lists):
            return np.full(len(self.subjects) * sum(len(each.items) for each in lists), None, object)
        own = (self.design.sets(subject)[name] for subject in self.subjects for name in sets)
        return np.array([origin and " ".join(origin) for each in own for origin in each.all_origins], object)

    def spoken(self, items: Items, lexicon: NDArray[np.int32] | None = None) -> Items:
        """Items in symbols, as items in tokens."""
        lexicon = self.lexicon if lexicon is None else lexicon
        return replace(items, tokens=lexicon[np.arange(len(lexicon))[:, None], items.tokens])

    def coded(self, items: Items) -> Items:
        """Items in tokens, as items in the learner's rows (see encodings/localist.py for tokens that have none)."""
        book = self.design.codebook
        if book.rows is None:
            return items
        rows = self.rows_of(items.tokens)
        if (unheard := rows < 0).any():
            rows[unheard] = 0  # the filling after the last item needs some row too
            unheard &= items.real
            ranks = _ranks_within_items(items.numbers[unheard], items.tokens[unheard])
            rows[unheard] = book.size - book.unheard + ranks % book.unheard
        return replace(items, tokens=rows)

    def iterations(self, phase: Phase) -> Iterator[tuple[Items, Iterator[List]]]:
        """For each iteration of a training phase: its items in tokens, and the lists in which they are heard."""
        symbols, sizes = self.symbols(names(phase.train), phase.learn, training=True)
        if not symbols.marked.any():
            raise InputError(f"learn = {phase.learn} leaves no position to train. Choose one that the items have.")
        streams = self.random(f"{phase.name} order")
        chances = self._chances(phase) if phase.trials else []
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

    def _chances(self, phase: Phase) -> list[NDArray]:
        """For each subject, the running total of its items' chances."""
        totals = []
        for subject in self.subjects if self.design.stimuli.varying else [1]:
            weights = [self.design.sets(subject)[name].relative_weights() for name in names(phase.train)]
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


def _ranks_within_items(items: NDArray[np.int64], tokens: NDArray[np.int32]) -> NDArray[np.int64]:
    """For tokens listed item by item: 0 for an item's first, 1 for its next different one, and so on."""
    _, first, which = np.unique(items << 32 | tokens, return_index=True, return_inverse=True)
    is_first = np.zeros(len(tokens), bool)
    is_first[first] = True
    earlier = is_first.cumsum() - is_first  # different tokens before this one, over all items
    return earlier[first[which]] - earlier[np.searchsorted(items, items)]


class _Row(NamedTuple):
    """One subject's part of an Items, and the sizes of its sets."""

    tokens: NDArray[np.int32]
    starts: NDArray[np.int64]
    marked: NDArray[np.bool_]
    streams: NDArray[np.bool_]
    sizes: tuple[int, ...]


@lru_cache(maxsize=64)
def _row(design: Design, subject: int, sets: tuple[str, ...], positions: str | tuple[int, ...], training: bool) -> _Row:
    """A stream is trained on without markers: they would teach that items begin and end as it happens to."""
    lists = [design.sets(subject)[name].items for name in sets]
    plain = list(chain(*lists))
    streams = np.array([isinstance(item, Stream) for item in plain])
    framed = ~(streams & training)
    head = (START,) if design.procedure.start_marker else ()
    tail = (END,) if design.procedure.end_marker else ()
    items = [(*head, *item, *tail) if frame else item for item, frame in zip(plain, framed.tolist())]
    lengths = np.array([len(item) for item in items])
    starts = np.concatenate([[0], lengths.cumsum()])
    tokens = np.fromiter(map(design.symbols.__getitem__, chain(*items)), np.int32, starts[-1])
    place = np.arange(starts[-1]) - np.repeat(starts[:-1], lengths)
    marked = place > 0
    if positions != "all":
        wanted = (-1,) if positions == "last" else positions
        from_start = place + 1 - np.repeat(framed * len(head), lengths)  # the first token is 1
        from_end = place - np.repeat(lengths - framed * len(tail), lengths)  # the last token is -1
        marked &= (np.isin(from_start, wanted) | np.isin(from_end, wanted)) & (from_end < 0)
    return _Row(tokens, starts, marked, streams, tuple(map(len, lists)))
