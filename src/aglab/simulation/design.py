"""A procedure made concrete: its stimuli, vocabulary and codes, checked against one another."""

from collections.abc import Iterable
from functools import cached_property, lru_cache

from aglab import limits
from aglab.encodings.codebook import Codebook, Vocabulary
from aglab.errors import InputError, at_most, refuse_unknown, within
from aglab.experiment.phases import Phase, Training
from aglab.experiment.procedure import Procedure
from aglab.simulation.stock import stock_of
from aglab.stimuli.lists import ItemList
from aglab.stimuli.sources.derived import WordStream
from aglab.stimuli.tokens import END, START, refuse_punctuation_twins

_RECYCLED = 240  # spare tokens that an encoding without an inventory makes for recycling phases


class Design:
    """What all subjects of a procedure share.

    A token has up to three numbers. As a symbol, it is one of the named tokens or, after those, a placeholder of a
    novel class. As a token, it is one of the named ones or, after those, a spare one that fills a placeholder or feeds
    novelty. And the codebook gives it a row in the learner's tables.

    Attributes:
        earlier: The design of a saved cohort that this one goes on from.
        remembered: The number of subjects whose sets are kept once they are built.
        renewed: For each phase with novelty, the classes whose members it replaces.
        spare: For each such phase, which of a subject's spare tokens it may use.
        untrained_roles: The placeholders that are only tested, by their numbers among the roles of spare tokens.
    """

    def __init__(self, procedure: Procedure) -> None:
        self.procedure = procedure
        self.earlier = design_of(Procedure.parse(procedure.saved.procedure)) if procedure.saved else None
        self._taught = [name for phase in procedure.trainings if phase.teaches for name in phase.trained_sets]
        self._stock = stock_of(procedure, self._taught)
        self.stimuli = self._stock.stimuli
        if procedure.punctuation is None:
            refuse_punctuation_twins(self.stimuli.tokens)

        self.head = [START] if procedure.start_marker else []
        self.tail = [END] if procedure.end_marker else []
        with within("vocabulary"):
            listed = procedure.vocabulary if isinstance(procedure.vocabulary, list) else []
            self._declared = [self.stimuli.spell(token) for token in listed]
        self._inherited = self.earlier.codebook.handed_down if self.earlier else []
        self.named = sorted({*self.stimuli.tokens, *self.head, *self.tail, *self._declared, *self._inherited})
        self.symbols = {symbol: number for number, symbol in enumerate([*self.named, *self.stimuli.placeholders])}
        self.classes = {name: [self.symbols[each] for each in own] for name, own in self.stimuli.classes.items()}

        self.sets(1)  # a fault in them is told before any in the phases
        self.remembered = self._stock.remembered
        self.renewed: dict[str, list[str]] = {}
        for phase in procedure.phases:
            with within(f"phases.{phase.name}"):
                self._check(phase)
                if isinstance(phase, Training) and phase.novelty:
                    self.renewed[phase.name] = self._renewed(phase)

        novel, self.spare = self._novel_roles()
        self.vocabulary = self._vocabulary(novel)
        self.untrained_roles = []
        if self.vocabulary.trained is not None:
            built_for = set(self.vocabulary.trained)
            self.untrained_roles = [n for n, role in enumerate(self.stimuli.placeholders) if role not in built_for]
        with within("encoding"):
            self.codebook: Codebook = procedure.encoding.codebook(self.vocabulary)
        self.check_spare(len(self.codebook.tokens) - len(self.named))

    def sets(self, subject: int) -> dict[str, ItemList]:
        """A subject's sets, in symbols."""
        return self._stock.sets(self.first_like(subject))

    def first_like(self, subject: int) -> int:
        """The first subject who surely has the same sets. Subjects take the participants' lists in turn."""
        return subject if self.stimuli.drawn else (subject - 1) % len(self.typical_subjects) + 1

    @cached_property
    def typical_subjects(self) -> range:
        """Subjects who stand for all in estimates of size: the first, or one for each participant."""
        return range(1, max(1, len(self.procedure.participants)) + 1)

    def list_length(self, phase: Training, subject: int) -> int:
        """Trials in one epoch."""
        return phase.trials or phase.repeats * sum(len(self.sets(subject)[name].items) for name in phase.trained_sets)

    def trials(self, phase: Training, subject: int) -> int:
        """Trials in the whole phase."""
        return self.list_length(phase, subject) * phase.epochs * (phase.novelty.iterations if phase.novelty else 1)

    def untrained_tokens(self) -> list[str]:
        """The named tokens that are scored but never trained, unless the vocabulary declares them."""
        used = (name for phase in self.procedure.phases for name in phase.used_sets if name not in phase.trained_sets)
        scored = self._symbols_in(used)
        return sorted(scored - self._ever_trained() - set(self.stimuli.placeholders))

    def _ever_trained(self) -> set[str]:
        before = self.earlier._ever_trained() if self.earlier else set()
        return before | self._symbols_in(self._taught) | set(self._declared)

    def check_streams(self, phases: Iterable[Phase]) -> None:
        """Raise an InputError if a stream in these phases would ignore the weights of its words."""
        for name in self.stimuli.behind(name for phase in phases for name in phase.used_sets):
            source = self.procedure.stimuli[name]
            weighted = [words for words in source.made_from if self.sets(1)[words].has_stated_weights]
            if isinstance(source, WordStream) and weighted:
                raise InputError(
                    f"stimuli.{name}: set '{weighted[0]}' has weights, which have no effect in a stream. Remove them, "
                    "and say how often each word occurs, as in times = [90, 10]."
                )

    def check_spare(self, available: int) -> None:
        """Raise an InputError unless so many spare tokens are enough."""
        remedy = "Ask for less, or use an encoding with more tokens, such as random."
        if (wanted := len(self.stimuli.placeholders)) > available:
            raise InputError(f"classes: {wanted} novel tokens are asked for, but {available} are unused. {remedy}")
        for phase in self.procedure.trainings:
            if novelty := phase.novelty:
                left = len(range(available)[self.spare[phase.name]])
                steps = min(1, novelty.iterations - 1) if novelty.recycle else novelty.iterations - 1
                if (wanted := steps * novelty.replace * len(self.renewed[phase.name])) > left:
                    raise InputError(
                        f"phases.{phase.name}: novelty needs {wanted} unheard tokens, but {left} are unused. "
                        f"{remedy} Or set novelty.recycle = true."
                    )

    def _symbols_in(self, sets: Iterable[str]) -> set[str]:
        return {symbol for name in sets for symbol in self.stimuli.tokens_in(name)}

    def _novel_roles(self) -> tuple[list[str], dict[str, slice]]:
        """A name for the use of each spare token, and which of them each novelty phase may use."""
        roles = list(self.stimuli.placeholders)
        used = {}
        recycling = []
        for phase in self.procedure.trainings:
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

    def _vocabulary(self, novel: list[str]) -> Vocabulary:
        """A learner is built for the markers and declared tokens, and then for what each phase teaches."""
        trained = sorted({*self.head, *self.tail, *self._declared})
        for phase in self.procedure.trainings:
            if phase.teaches:
                trained += sorted(self._symbols_in(phase.trained_sets))
                trained += novel[self.spare[phase.name]] if phase.novelty else []
        pauses = [each.pause for each in self.procedure.stimuli.values() if isinstance(each, WordStream) and each.pause]
        return Vocabulary(
            named=self.named,
            novel=novel,
            trained=None if self.procedure.vocabulary == "named" else list(dict.fromkeys(trained)),
            silent=self.head + self.tail + pauses + (self.earlier.vocabulary.silent if self.earlier else []),
            classes=self.stimuli.classes,
            fold=self.procedure.case == "fold",
            earlier=self.earlier.codebook if self.earlier else None,
        )

    def _check(self, phase: Phase) -> None:
        if self.procedure.reset:
            phase.forbid("independent", where="while reset = true")
        self.stimuli.refuse_fresh(phase.scored_sets)
        if not isinstance(phase, Training):
            return
        if not phase.trials:
            self.stimuli.refuse_fresh(phase.used_sets)
            at_most(self.list_length(phase, 1), limits.ITEMS, "items in the list", "Use 'epochs' or 'trials'.")
            if weighted := [name for name in phase.trained_sets if self.sets(1)[name].has_stated_weights]:
                raise InputError(
                    f"set '{weighted[0]}' has weights, which a list ignores. Use 'trials', or 'sample' the set."
                )
        fresh = [name for name in phase.trained_sets if self.stimuli.supplies[name].fresh]
        if fresh and isinstance(phase.train, list) and len(phase.train) > 1:
            raise InputError(
                f"set '{fresh[0]}' has no number of items by which to share the trials. Give the shares, as in "
                "train = { a = 1, b = 3 }."
            )
        at_most(self.trials(phase, 1), limits.TRIALS, "trials", "Train for less.")

    def _renewed(self, phase: Training) -> list[str]:
        assert phase.novelty
        used = list(dict.fromkeys(each for name in phase.trained_sets for each in self.stimuli.classes_in(name)))
        renewed = phase.novelty.classes or used
        if not renewed:
            raise InputError("novelty replaces members of classes. Train on a pattern, or set novelty.classes.")
        refuse_unknown("class", renewed, self.classes)
        heard = {token for name in phase.trained_sets for item in self.sets(1)[name].items for token in item}
        for name in renewed:
            if name not in used and heard.isdisjoint(self.stimuli.classes[name]):
                raise InputError(f"class {name} is not trained on here. Remove it from novelty.classes.")
            if phase.novelty.replace > len(self.classes[name]):
                raise InputError(f"novelty.replace exceeds the {len(self.classes[name])} members of {name}. Lower it.")
        members = [symbol for name in renewed for symbol in self.classes[name]]
        if len(set(members)) < len(members):
            raise InputError("novelty needs classes that share no token. Choose some with novelty.classes.")
        return renewed


@lru_cache(maxsize=64)
def design_of(procedure: Procedure) -> Design:
    return Design(procedure)
