"""A condition with all its random choices made: one exposure for everyone, and two pools of test items."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from aglab import limits
from aglab.analysis.cues import cue_values
from aglab.errors import InputError, listing, refuse_unknown
from aglab.experiment.phases import Phase, Testing, Training
from aglab.experiment.procedure import Procedure
from aglab.simulation.design import Design, design_of
from aglab.simulation.exposures import features_of, heard_before
from aglab.simulation.materials import Materials
from aglab.simulation.randomness import generator
from aglab.simulation.schedules import schedule
from aglab.stimuli.tokens import Item, Stream

_MOST_DRAWS = 300
_FRUITLESS = 20  # draws in a row that add nothing, after which a pool counts as complete


@dataclass(frozen=True)
class Version:
    """One condition in one language."""

    name: str
    condition: str
    keys: dict[str, Any]  # of its procedure, but for the stimuli
    sets: dict[str, list[Item]]  # all that its phases use
    pools: tuple[str, str]  # the two among them that are chosen from
    test: str  # the phase in which participants meet those
    pauses: frozenset[str]  # tokens that stand for silence
    roles: list[Item]  # the experiment's classes

    def with_sets(self, sets: Mapping[str, list[Item]]) -> "Version":
        return replace(self, sets=self.sets | dict(sets))

    @cached_property
    def table(self) -> dict[str, Any]:
        """Its whole procedure, with every item written out."""
        return self.keys | {"stimuli": {name: _written(items) for name, items in self.sets.items()}}

    @cached_property
    def _procedure(self) -> Procedure:
        return Procedure.parse(self.table)

    @cached_property
    def phases(self) -> list[Phase]:
        """Up to the test, which is the last."""
        phases = self._procedure.phases
        return phases[: [phase.name for phase in phases].index(self.test) + 1]

    @cached_property
    def cues(self) -> tuple[dict[str, NDArray], dict[str, NDArray]]:
        """For each pool, the audit's values of its items."""
        design = design_of(self._procedure)
        heard = next(heard for phase, heard in heard_before(Materials(design, [1])) if phase.name == self.test)
        values = cue_values(heard, {name: self.sets[name] for name in self.pools}, *features_of(design))
        first, second = self.pools
        return values[first], values[second]


def _written(items: list[Item]) -> dict[str, Any]:
    streams = {isinstance(item, Stream) for item in items}
    return {"items": list(map(list, items))} | ({"unbroken": streams.pop()} if len(streams) == 1 else {})


def version_of(condition: str, given: Procedure, pools: Sequence[str], notices: list[str]) -> Version:
    """What the first subject would hear, once every random set behind the exposure is shared."""
    refuse_unknown("set", pools, given.stimuli)
    _refuse_what_has_no_list(given)
    table, test = _with_test(given, pools)
    table = _without_later_training(table, test, notices)
    design = design_of(_with_shared_exposure(Procedure.parse(table)))
    design.check_streams(design.procedure.phases)
    materials = Materials(design, [1])
    words = dict(zip(design.symbols, materials.words[materials.lexicon[0]].tolist()))

    def spoken(items: Sequence[Item]) -> list[Item]:
        return [type(item)(map(words.__getitem__, item)) for item in items]

    sets = {}
    phases = []
    for phase, keys in zip(design.procedure.phases, table["phases"]):
        if isinstance(phase, Training) and (phase.trials or set(phase.trained_sets) & set(pools)):
            name = f"heard in {phase.name}"  # a pool shrinks to the chosen items, and the exposure must not
            listed = [item for each in phase.trained_sets for item in design.sets(1)[each].items]
            sets[name] = _drawn_trials(materials, phase) if phase.trials else spoken(listed)
            keys = {key: value for key, value in keys.items() if key != "trials"} | {"train": name}
            used = phase.used_sets[len(phase.trained_sets) :]
        else:
            used = phase.used_sets
        sets |= {name: spoken(design.sets(1)[name].items) for name in used}
        phases.append(keys)
    first, second = (spoken(_pool(design, name, notices)) for name in pools)
    if both := set(first) & set(second):
        notices.append(f"{len(both):,} items are in both pools, and are left out of both.")
    sets |= {name: [item for item in own if item not in both] for name, own in zip(pools, (first, second))}

    keys = {key: value for key, value in table.items() if key != "stimuli"} | {"phases": phases}
    pauses = frozenset(filter(None, (getattr(source, "pause", None) for source in given.stimuli.values())))
    roles = spoken(list(design.stimuli.classes.values()))
    keys |= {"classes": {name: list(own) for name, own in zip(design.stimuli.classes, roles)}} if roles else {}
    return Version(condition, condition, keys, sets, (pools[0], pools[1]), test, pauses, roles)


def _refuse_what_has_no_list(procedure: Procedure) -> None:
    remedy = "Remove it for the design, and add it to the experiment that is written."
    if procedure.saved:
        raise InputError(f"participants have heard nothing of a 'cohort'. {remedy}")
    if procedure.participants:
        raise InputError("items are matched against one exposure, but here each participant has their own. Give one.")
    for phase in procedure.phases:
        for key in ("novelty", "until", "start_from"):
            if getattr(phase, key, None):
                raise InputError(f"phases.{phase.name}: lists for participants cannot have '{key}'. {remedy}")


def _with_test(procedure: Procedure, pools: Sequence[str]) -> tuple[dict[str, Any], str]:
    """The procedure's keys, and the last test of both pools. If there is none, one is added."""
    table = procedure.table
    tests = [each for each in procedure.phases if isinstance(each, Testing) and set(pools) <= set(each.scored_sets)]
    before = procedure.phases[: procedure.phases.index(tests[-1])] if tests else procedure.phases
    if not any(isinstance(phase, Training) for phase in before):
        raise InputError("items are matched against what was heard before them. Add a phase with 'train'.")
    if tests:
        return table, tests[-1].name
    name = "test of the design" if any(phase.name == "test" for phase in procedure.phases) else "test"
    return table | {"phases": [*table["phases"], {"name": name, "test": list(pools)}]}, name


def _without_later_training(table: dict[str, Any], test: str, notices: list[str]) -> dict[str, Any]:
    """A fit trains its models on every phase, and participants are tested before these."""
    phases = table["phases"]
    tested = [phase["name"] for phase in phases].index(test)
    end = next((n for n, phase in enumerate(phases) if n > tested and "train" in phase), len(phases))
    if dropped := [phase["name"] for phase in phases[end:]]:
        notices.append(f"These phases come after the test, and are in none of the files: {listing(dropped)}.")
    return table | {"phases": phases[:end]}


def _with_shared_exposure(procedure: Procedure) -> Procedure:
    trained = [name for phase in procedure.trainings for name in phase.trained_sets]
    stimuli = dict(procedure.table["stimuli"])
    for name in design_of(procedure).stimuli.behind(trained, needed_too=True):
        if procedure.stimuli[name].sample or procedure.stimuli[name].draws:
            stimuli[name] = stimuli[name] | {"shared": True}
    return Procedure.parse(procedure.table | {"stimuli": stimuli})


def _drawn_trials(materials: Materials, phase: Training) -> list[Item]:
    if (phase.trials or 0) > limits.LISTED_TRIALS:
        raise InputError(f"phases.{phase.name}: no participant can sit through so many trials. Lower 'trials'.")
    trials: list[Item] = []
    for each in schedule(materials, phase):
        texts = materials.texts(each.items)
        trials += [(Stream if each.items.streams[0, n] else tuple)(texts[n].split()) for n in each.order[0].tolist()]
    return trials


def _pool(design: Design, name: str, notices: list[str]) -> list[Item]:
    """The different items of a set. One that is drawn at random, as foils are, is drawn again and again."""
    found = Counter(design.sets(1)[name].items)
    fruitless = 0
    for subject in range(2, _MOST_DRAWS + 1) if name in design.stimuli.varying else []:
        if fruitless == _FRUITLESS or len(found) >= limits.POOL:
            break
        before = len(found)
        found.update(design.sets(subject)[name].items)
        fruitless = 0 if len(found) > before else fruitless + 1
    items = list(found)
    if any(isinstance(item, Stream) for item in items):
        raise InputError(f"'{name}' is an unbroken stream. Choose from its words, and from its part-words.")
    if len(items) <= limits.POOL:
        return items
    notices.append(f"The pool '{name}' was cut to {limits.POOL:,} items at random.")
    places = generator(design.procedure.seed, 0, f"pool {name}").choice(len(items), limits.POOL, replace=False)
    return [items[place] for place in sorted(places)]
