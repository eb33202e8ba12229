"""A procedure made concrete: its stimuli, vocabulary and codes, checked against one another."""

import hashlib
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aglab import limits
from aglab.encodings.codebook import Vocabulary
from aglab.errors import InputError, at_most, unknown, within
from aglab.experiment.phases import Phase, names
from aglab.experiment.procedure import Procedure
from aglab.kernels.simd import memory
from aglab.learners.base import Learner
from aglab.learners.lessons import Task
from aglab.stimuli.lists import ItemList
from aglab.stimuli.sets import Stimuli
from aglab.stimuli.tokens import END, SPLIT_HINT, START, refuse_punctuation_twins


def stream(seed: int, subject: int, purpose: str) -> np.random.Generator:
    """The random numbers of one subject for one purpose. They depend on nothing else."""
    entropy = hashlib.sha256(f"{seed} {subject} {purpose}".encode()).digest()
    return np.random.Generator(np.random.PCG64(np.frombuffer(entropy, "<u4", 4)))


class Design:
    """What all subjects of a procedure share.

    Symbols are numbered as the named tokens, then the placeholders of novel classes. Tokens are numbered as
    the named ones, then the spare ones that fill placeholders and feed novelty. The codebook says which of the
    learner's rows stands for each.
    """

    def __init__(self, procedure: Procedure) -> None:
        self.procedure = procedure
        taught = [name for phase in procedure.phases if phase.teaches for name in names(phase.train)]
        stimuli = Stimuli(procedure.classes, procedure.stimuli, procedure.grammars, procedure.case, taught)
        self.stimuli = stimuli
        if procedure.punctuation is None:
            refuse_punctuation_twins(stimuli.tokens)
        markers = [START] * procedure.start_marker + [END] * procedure.end_marker
        with within("vocabulary"):
            listed = procedure.vocabulary if isinstance(procedure.vocabulary, list) else []
            self._declared = [stimuli.spell(token) for token in listed]
        self.named = sorted({*stimuli.tokens, *markers, *self._declared})
        self.symbols = {symbol: number for number, symbol in enumerate([*self.named, *stimuli.placeholders])}
        self.classes = {name: [self.symbols[each] for each in members] for name, members in stimuli.classes.items()}
        self._first_sets: dict[str, ItemList] | None = None  # subject 1 stands for all in many checks
        self._sets = lru_cache(maxsize=64)(self._build_sets)
        self.renewed: dict[str, list[str]] = {}  # for each novelty phase, its classes
        for phase in procedure.phases:
            with within(f"phases.{phase.name}"):
                self._check(phase)
                if phase.novelty:
                    self.renewed[phase.name] = self._renewed(phase)
        novel, self.spare = self._novel_roles()
        trained = None if procedure.vocabulary == "named" else self._built_for(novel, markers)
        self.untrained_roles = []  # the placeholders that are only tested, by their numbers among the roles
        if trained is not None:
            built_for = set(trained)
            self.untrained_roles = [n for n, role in enumerate(stimuli.placeholders) if role not in built_for]
        pauses = [settings.pause for settings in procedure.stimuli.values() if settings.pause]
        fold = procedure.case == "fold"
        with within("encoding"):
            vocabulary = Vocabulary(self.named, novel, trained, markers + pauses, stimuli.classes, fold)
            self.codebook = procedure.encoding.codebook(vocabulary)
        self._check_spare()

    def _novel_roles(self) -> tuple[list[str], dict[str, slice]]:
        """A name for the use of each spare token, and which of them each novelty phase may use."""
        roles, used, recycling = list(self.stimuli.placeholders), {}, []
        for phase in self.procedure.phases:
            if phase.novelty and phase.novelty.recycle:
                recycling.append(phase.name)
            elif phase.novelty:
                wanted = (phase.novelty.iterations - 1) * phase.novelty.replace * len(self.renewed[phase.name])
                at_most(wanted, limits.ITEMS, "novel tokens", "Ask for less novelty, or set novelty.recycle = true.")
                used[phase.name] = slice(len(roles), len(roles) + wanted)
                roles += [f"\0in {phase.name} {rank}" for rank in range(wanted)]
        used |= dict.fromkeys(recycling, slice(len(roles), None))  # they share what is left
        if recycling:
            roles += [f"\0recycled {rank}" for rank in range(_RECYCLED)]
        return roles, used

    def _built_for(self, novel: list[str], markers: list[str]) -> list[str]:
        """The markers and declared tokens, then the tokens and roles of each phase that teaches."""
        roles = sorted({*markers, *self._declared})
        for phase in self.procedure.phases:
            if phase.teaches:
                roles += sorted(self._symbols_in(names(phase.train)))
                roles += novel[self.spare[phase.name]] if phase.novelty else []
        return list(dict.fromkeys(roles))

    def _symbols_in(self, sets: Iterable[str]) -> set[str]:
        return {symbol for name in sets for symbol in self.stimuli.tokens_in(name)}

    def untrained_tokens(self) -> list[str]:
        """The named tokens that are scored but never trained, unless the vocabulary declares them."""
        phases = self.procedure.phases
        trained = self._symbols_in(name for phase in phases if phase.teaches for name in names(phase.train))
        scored = self._symbols_in(name for phase in phases for name in phase.scored_sets)
        return sorted(scored - trained - {*self._declared, *self.stimuli.placeholders})

    def check_streams(self, phases: Iterable[Phase]) -> None:
        """Raise an InputError if a stream in these phases would ignore the weights of its words."""
        used = [name for phase in phases for name in phase.used_sets]
        for name in self.stimuli.behind(used):
            words = self.procedure.stimuli[name].stream
            if isinstance(words, str) and self.sets(1)[words].has_stated_weights:
                raise InputError(
                    f"stimuli.{name}: set '{words}' has weights, which have no effect in a stream. Remove them, and "
                    "say how often each word occurs, as in times = [90, 10]."
                )

    def sets(self, subject: int) -> dict[str, ItemList]:
        """A subject's sets, in symbols."""
        if subject != 1 and self.stimuli.varying:
            return self._sets(subject)
        self._first_sets = self._first_sets or self._build_sets(1)
        return self._first_sets

    def _build_sets(self, subject: int) -> dict[str, ItemList]:
        seed = self.procedure.seed
        return self.stimuli.build(lambda name, shared: stream(seed, 0 if shared else subject, f"set {name}"))

    def list_length(self, phase: Phase) -> int:
        """Trials in one epoch."""
        return phase.trials or phase.repeats * sum(len(self.sets(1)[name].items) for name in names(phase.train))

    def trials(self, phase: Phase) -> int:
        """Trials in the whole phase."""
        return self.list_length(phase) * phase.epochs * (phase.novelty.iterations if phase.novelty else 1)

    def check_lengths(self, phase: Phase, subject: int) -> None:
        procedure = self.procedure
        for name in phase.used_sets:
            shortest = min(self.sets(subject)[name].items, key=len)
            if len(shortest) + procedure.start_marker + procedure.end_marker < 2 or not shortest:
                raise InputError(
                    f"the item '{' '.join(shortest)[:60]}' of set '{name}' has under two tokens, so there is "
                    f"nothing to predict. {SPLIT_HINT} Or set start_marker = true."
                )

    def _check(self, phase: Phase) -> None:
        self.check_lengths(phase, 1)
        if self.procedure.reset:
            phase.forbid("independent", "while reset = true")
        if phase.train and not phase.trials:
            at_most(self.list_length(phase), limits.ITEMS, "items in the list", "Use 'epochs' or 'trials'.")
            for name in (name for name in names(phase.train) if self.sets(1)[name].has_stated_weights):
                raise InputError(f"set '{name}' has weights, which a list ignores. Use 'trials', or 'sample' the set.")
        at_most(self.trials(phase), limits.TRIALS, "trials", "Train for less.")

    def _renewed(self, phase: Phase) -> list[str]:
        assert phase.novelty
        used = list(dict.fromkeys(each for name in names(phase.train) for each in self.stimuli.classes_in(name)))
        renewed = phase.novelty.classes or used
        if not renewed:
            raise InputError("novelty replaces members of classes. Train on a pattern, or set novelty.classes.")
        heard = {token for name in names(phase.train) for item in self.sets(1)[name].items for token in item}
        for name in renewed:
            if name not in self.classes:
                raise unknown("class", name, self.classes)
            if name not in used and heard.isdisjoint(self.stimuli.classes[name]):
                raise InputError(f"class {name} is not trained on here. Remove it from novelty.classes.")
            if phase.novelty.replace > len(self.classes[name]):
                raise InputError(f"novelty.replace exceeds the {len(self.classes[name])} members of {name}. Lower it.")
        members = [symbol for name in renewed for symbol in self.classes[name]]
        if len(set(members)) < len(members):
            raise InputError("novelty needs classes that share no token. Choose some with novelty.classes.")
        return renewed

    def _check_spare(self) -> None:
        available = len(self.codebook.tokens) - len(self.named)
        remedy = "Ask for less, or use an encoding with more tokens, such as random."
        if (wanted := len(self.stimuli.placeholders)) > available:
            raise InputError(f"classes: {wanted} novel tokens are asked for, but {available} are unused. {remedy}")
        for phase in self.procedure.phases:
            if novelty := phase.novelty:
                left = len(range(available)[self.spare[phase.name]])
                steps = min(1, novelty.iterations - 1) if novelty.recycle else novelty.iterations - 1
                if (wanted := steps * novelty.replace * len(self.renewed[phase.name])) > left:
                    raise InputError(
                        f"phases.{phase.name}: novelty needs {wanted} unheard tokens, but {left} are unused. "
                        f"{remedy} Or set novelty.recycle = true."
                    )

    @cached_property
    def _tables(self) -> dict[str, Any]:
        """The parts of a Task that all subjects share."""
        book = self.codebook
        size, inputs, outputs = book.size, len(book.units), book.outputs
        groups = memory.zeros(2, memory.padded(outputs))
        groups[0, : size if book.localist else outputs] = 1
        groups[1, :outputs] = 1 - groups[0, :outputs]
        own = np.arange(size, dtype=np.int32)
        if book.features is not None:
            codes, runs = memory.zeros(size, memory.padded(inputs)), np.zeros((size, 1), np.int32)
            codes[:, :outputs] = book.features[:, :outputs]
            if book.start is not None:
                codes[book.start, outputs] = 1
        elif book.category is None:  # the identity matrix as windows on one row, in memory that grows with the size
            spike = np.zeros(size + memory.padded(size) - 1, np.float32)
            spike[size - 1] = 1
            codes, runs = sliding_window_view(spike, memory.padded(size))[::-1], own[:, None]
        else:
            codes, runs = memory.zeros(size, memory.padded(inputs)), np.column_stack([own, book.category])
            np.put_along_axis(codes, runs, 1, axis=1)
        targets = codes if outputs == inputs else _padded(codes[:, :outputs])
        return {
            "codes": codes,
            "targets": targets,
            "inputs": inputs,
            "outputs": outputs,
            "groups": groups,
            "runs": runs,
        }

    def task(self, learner: Learner, subjects: Sequence[int]) -> Task:
        book, tables, seed = self.codebook, self._tables, self.procedure.seed
        output = learner.output_function(book.localist)
        codes, targets, groups = tables["codes"], tables["targets"], tables["groups"]
        if book.redraw:
            drawn = [book.redraw(stream(seed, subject, "codes")) for subject in subjects]
            codes = targets = _padded(np.array(drawn))
        if output == "logistic" and book.features is not None and book.features.min() < 0:
            targets = _padded((targets[..., : tables["outputs"]] + 1) / 2)
        separate = output == "softmax" and groups[1].any()
        return Task(
            np.broadcast_to(codes, (len(subjects), *codes.shape[-2:])),
            np.broadcast_to(targets, (len(subjects), *targets.shape[-2:])),
            tables["inputs"], tables["outputs"], output, groups if separate else groups.sum(axis=0, keepdims=True),
            tables["runs"], 1 if book.localist else tables["inputs"], book.localist, self.procedure.reset,
        )  # fmt: skip


_RECYCLED = 240  # spare tokens that an encoding without an inventory makes for recycling phases


def _padded(table: NDArray) -> NDArray[np.float32]:
    padded = memory.zeros(*table.shape[:-1], memory.padded(table.shape[-1]))
    padded[..., : table.shape[-1]] = table
    return padded


@lru_cache(maxsize=64)
def design_of(procedure: Procedure) -> Design:
    return Design(procedure)
