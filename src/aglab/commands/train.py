"""One cohort held in memory: to look inside, to save, and to train further."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
import psutil
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from aglab.commands.run import Source, as_experiment
from aglab.common.paths import Place, user_path
from aglab.errors import InputError, at_most, listing, unknown, within
from aglab.experiment.phases import Phase, names
from aglab.experiment.procedure import Procedure
from aglab.learners.base import Learner
from aglab.simulation import archive, feasibility
from aglab.simulation.records import spelled
from aglab.simulation.simulation import Simulation

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Cohort:
    """The subjects of one cell, part-way through its phases or past them. Made by `train` and `load_cohort`."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation

    @property
    def done(self) -> list[str]:
        """The phases that have been run."""
        return list(self._simulation.done)

    def run(self, through: str | None = None) -> Self:
        """Run the remaining phases, or those up to and including `through`."""
        phases = {phase.name: phase for phase in self._simulation.procedure.phases if phase.name not in self.done}
        if through is not None and through not in phases:
            raise unknown("remaining phase", through, phases)
        with threadpool_limits(1, "blas"):
            for name, phase in phases.items():
                self._simulation.run(phase)
                if name == through:
                    break
        return self

    def add_phase(self, **phase: Any) -> Self:
        """Run one more phase now, given by the keys of a [[phases]] table. It can use the experiment's sets.

        If it trains on tokens that the networks have no units for, larger ones go through all the phases so far.
        """
        old, table = self._simulation, self._simulation.procedure.table
        phases = [*table["phases"][: len(old.done)], phase, *table["phases"][len(old.done) :]]
        new = Simulation(Procedure.parse(table | {"phases": phases}), old.learner, old.subjects)
        new.check_learner()
        _check_memory(new)
        new.check_stimuli()
        new.design.check_streams([new.procedure.phases[len(old.done)]])
        lacks_state = phase.get("start_from") not in (None, *old.states)
        if new.design.codebook.tokens != old.design.codebook.tokens or lacks_state:
            raise InputError(
                "this phase needs novel tokens or an earlier state that the cohort lacks. Put it in the experiment."
            )
        if new.design.codebook.units == old.design.codebook.units:
            new.states, new.rows, new.done = old.states, old.rows, old.done
        self._simulation = Cohort(new).run(phase["name"])._simulation
        return self

    def table(self, name: str = "trials") -> pl.DataFrame:
        """The rows so far of trials, curves, endpoints, positions or training."""
        if name not in self._simulation.rows:
            raise unknown("table", name, self._simulation.rows)
        return self._simulation.table(name)

    @property
    def weights(self) -> dict[str, NDArray]:
        """Copies of the weight matrices: subjects x sending units x receiving units."""
        simulation = self._simulation
        return {
            name: np.array(array)
            for name, array in simulation.learner.maps(simulation.state.weights, simulation.task).items()
        }

    def states(self, set: str, subject: int | None = None) -> pl.DataFrame:
        """The hidden state after every token of a set's items, for one subject or for all."""
        simulation = self._simulation
        if set not in simulation.procedure.stimuli:
            raise unknown("set", set, simulation.procedure.stimuli)
        chosen = slice(None) if subject is None else slice(self._row(subject), subject)
        own = Simulation(simulation.procedure, simulation.learner, simulation.subjects[chosen])
        items, tokens = own.materials.spoken(own.materials.symbols([set], "all")[0]), own.design.codebook.tokens
        at_most(
            items.tokens.size * getattr(own.learner, "units", 1), 10**9, "numbers in the states", "Ask for one subject."
        )
        weights = {name: array[chosen] for name, array in simulation.state.weights.items()}
        real, lengths = items.real, np.diff(items.starts)
        states = own.learner.states(weights, own.task, own.materials.coded(items), not own.task.reset)[real]
        owner, place = np.nonzero(real)
        item = items.numbers[real]
        texts = pl.Series(spelled(items, tokens).tolist())
        return pl.DataFrame({
            "subject": np.array(own.subjects)[owner],
            "trial": item % lengths.shape[1] + 1,
            "item": texts.str.slice(0, 200).gather(item),
            "position": place - items.starts[:, :-1].ravel()[item] + int(not simulation.procedure.start_marker),
            "token": pl.Series(tokens).gather(items.tokens[real]),
            **{f"unit_{number}": column for number, column in enumerate(states.T, 1)},
        })  # fmt: skip

    def _row(self, subject: int) -> int:
        if subject not in self._simulation.subjects:
            raise InputError(
                f"there is no subject {subject}. They are numbered from 1 to {len(self._simulation.subjects)}."
            )
        if self._simulation.state.diverged[subject - 1]:
            raise InputError(f"subject {subject} diverged. Choose another, or lower the learning_rate.")
        return subject - 1

    def plot_states(self, set: str, subject: int = 1, ax: Axes | None = None) -> Axes:
        """One subject's hidden states on their first two principal components."""
        from aglab.report import insides

        return insides.components(self.states(set, subject), ax)

    def plot_clusters(self, set: str, subject: int = 1, ax: Axes | None = None) -> Axes:
        """A tree of one subject's mean hidden state after each token."""
        from aglab.report import insides

        return insides.clusters(self.states(set, subject), ax)

    def plot_weights(self, name: str = "input", subject: int = 1, ax: Axes | None = None) -> Axes:
        from aglab.report import insides

        if name not in (weights := self.weights):
            raise unknown("weight matrix", name, weights)
        matrix, units = weights[name][self._row(subject)], self._simulation.design.codebook.units
        rows, columns = units * name.startswith("input"), units[: matrix.shape[1]] * name.startswith("output")
        return insides.weight_map(matrix, rows, columns, ax)

    def save(self, path: Place) -> None:
        archive.save(self._simulation, user_path(path))

    @property
    def sets(self) -> list[str]:
        """The sets that have been trained on, the latest first, and then the others."""
        phases: list[Phase] = self._simulation.procedure.phases[: len(self.done)]
        trained = [name for phase in reversed(phases) for name in names(phase.train)]
        return list(dict.fromkeys([*trained, *self._simulation.procedure.stimuli]))

    def __repr__(self) -> str:
        simulation = self._simulation
        return f"<Cohort of {len(simulation.subjects)} {type(simulation.learner).__name__} after: {listing(self.done)}>"


def train(
    experiment: Source,
    *,
    condition: str | None = None,
    through: str | None = None,
    set: Mapping[str, Any] | None = None,
) -> Cohort:
    """Take the subjects of one cell through the phases, or through those up to and including `through`."""
    experiment = as_experiment(experiment, set)
    conditions, *swept = experiment.factors
    known = [label for label, _ in conditions.levels]
    with within(experiment.name):
        if condition is None and len(known) > 1:
            raise InputError(
                f"a cohort is one condition. Choose one with --condition (condition= in Python): {listing(known)}."
            )
        if condition not in (None, *known):
            raise unknown("condition", condition, known)
        if several := [factor.name for factor in swept if len(factor.levels) > 1]:
            raise InputError(f"a cohort is one setting. Give {listing(several)} a value with --set (set= in Python).")
    cell = next(cell for cell in experiment.cells() if condition in (None, cell.labels["condition"]))
    with within(experiment.name):
        simulation = Simulation(cell.procedure, cell.learner, range(1, cell.subjects + 1))
        simulation.check_learner()
        _check_memory(simulation)
        feasibility.check_subjects(simulation.design, cell.subjects)
        simulation.check_stimuli()
        simulation.design.check_streams(cell.procedure.phases)
    return Cohort(simulation).run(through)


def _check_memory(simulation: Simulation) -> None:
    """Unlike a run, a cohort holds all its subjects at once."""
    load = feasibility.load_of(simulation.design)
    each = feasibility.bytes_needed(simulation.learner, simulation.task, load)
    needed = each * math.ceil(len(simulation.subjects) / simulation.learner.team)
    if needed > (installed := psutil.virtual_memory().total):
        raise InputError(
            f"a cohort of {len(simulation.subjects):,} would need about {needed / 1e9:,.0f} GB of memory, and this "
            f"computer has {installed / 1e9:,.0f}. Use fewer subjects, or `run`, which takes a few at a time."
        )


def load_cohort(path: Place, learner: type[Learner] | None = None) -> Cohort:
    """A saved cohort. If its learner is your own, pass the class: a file never decides what code is imported."""
    return Cohort(archive.load(user_path(path), learner))
