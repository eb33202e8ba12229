"""One cohort held in memory: to look inside, to save, and to train further."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
import psutil
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from aglab.common.columns import TABLES
from aglab.common.paths import Place, user_path
from aglab.errors import InputError, at_most, listing, refuse_unknown, unknown
from aglab.experiment.procedure import COHORT, UNTRAINED, Procedure
from aglab.learners.weights import group_of, of_subjects
from aglab.simulation import archive, feasibility, loads
from aglab.simulation.simulation import Simulation
from aglab.simulation.tasks import task_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_NUMBERS = 10**9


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
        old = self._simulation
        phases = list(old.procedure.table["phases"])
        phases.insert(len(old.done), phase)
        procedure = Procedure.parse(old.procedure.table | {"phases": phases})
        new = checked(Simulation(procedure, old.learner, old.subjects, old.origin))
        lacks_state = phase.get("start_from") not in (None, UNTRAINED, COHORT, *old.states)
        if new.design.codebook.tokens != old.design.codebook.tokens or lacks_state:
            raise InputError(
                "this phase needs novel tokens or an earlier state that the cohort lacks. Put it in the experiment."
            )
        if new.design.codebook.units == old.design.codebook.units:
            new.resume(old.done, old.states, old.tables)
        self._simulation = Cohort(new).run(phase["name"])._simulation
        return self

    def table(self, name: str = "trials") -> pl.DataFrame:
        """The rows so far of a result table, such as trials, curves or training."""
        refuse_unknown("table", [name], TABLES)
        return self._simulation.table(name)

    @property
    def weights(self) -> dict[str, NDArray]:
        """Copies of the weight matrices: subjects x sending units x receiving units."""
        simulation = self._simulation
        return {
            name: np.array(array)
            for name, array in simulation.learner.maps(simulation.state.weights, simulation.task).items()
        }

    @property
    def biases(self) -> dict[str, NDArray]:
        """Copies of the biases: subjects x receiving units. A Transformer's `distance` is subjects x heads x span."""
        simulation = self._simulation
        biases = simulation.learner.bias_maps(simulation.state.weights, simulation.task)
        return {name: np.array(array) for name, array in biases.items()}

    def states(self, set: str, subject: int | None = None) -> pl.DataFrame:
        """The hidden state after every token of a set's items, for one subject or for all."""
        simulation = self._simulation
        refuse_unknown("set", [set], simulation.procedure.stimuli)
        rows = np.arange(len(simulation.subjects)) if subject is None else np.array([self._row(subject)])
        if subject is None and set in simulation.design.stimuli.ragged:
            return pl.concat(self._states(set, rows[row : row + 1]) for row in rows)
        return self._states(set, rows)

    def _states(self, name: str, rows: NDArray) -> pl.DataFrame:
        learner = self._simulation.learner
        materials = self._simulation.materials.of(rows)
        task = task_of(materials, learner)
        items = materials.spoken(materials.symbols([name], "all"))
        numbers = learner.footprint(task, items.tokens.size) // 2
        at_most(numbers, _MOST_NUMBERS, "numbers in the states", "Ask for one subject.")
        weights = of_subjects(self._simulation.state.weights, rows)
        states = learner.states(weights, task, materials.coded(items), not task.reset)[items.real]
        owner, place = np.nonzero(items.real)
        item = items.numbers[items.real]
        first_position = 0 if self._simulation.procedure.start_marker else 1
        columns = {
            "subject": np.array(materials.subjects)[owner],
            "trial": item % items.count + 1,
            "item": pl.Series(materials.texts(items)).str.slice(0, 200).gather(item),
            "position": place - items.starts[:, :-1].ravel()[item] + first_position,
            "token": pl.Series(materials.words.tolist()).gather(items.tokens[items.real]),
        }
        return pl.DataFrame(columns | {f"unit_{number}": column for number, column in enumerate(states.T, 1)})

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

    def matrix(self, name: str = "input", subject: int = 1) -> tuple[NDArray, list[str], list[str]]:
        """One of a subject's `weights`, with the names of its rows and of its columns where they have any."""
        weights = self.weights
        refuse_unknown("weight matrix", [name], weights)
        matrix = weights[name][self._row(subject)]
        units = self._simulation.design.codebook.units
        rows = units if group_of(name) == "input" else []
        columns = units[: matrix.shape[1]] if group_of(name) == "output" else []
        return matrix, rows, columns

    def plot_weights(self, name: str = "input", subject: int = 1, ax: Axes | None = None) -> Axes:
        """One of a subject's `weights` as a map."""
        from aglab.report import insides

        return insides.weight_map(*self.matrix(name, subject), ax)

    def save(self, path: Place) -> None:
        """Write a file for `load_cohort`, for an experiment's `cohort`, or for the benchmark."""
        archive.save(self._simulation, user_path(path))

    @property
    def sets(self) -> list[str]:
        """The sets that have been trained on, the latest first, and then the others."""
        phases = self._simulation.procedure.phases[: len(self.done)]
        trained = [name for phase in reversed(phases) for name in phase.trained_sets]
        return list(dict.fromkeys([*trained, *self._simulation.procedure.stimuli]))

    def __repr__(self) -> str:
        simulation = self._simulation
        return f"<Cohort of {len(simulation.subjects)} {type(simulation.learner).__name__} after: {listing(self.done)}>"


def checked(simulation: Simulation) -> Simulation:
    """Raise an InputError now for what would go wrong later. Unlike a run, a cohort holds all its subjects at once."""
    feasibility.check_learner(simulation)
    each = loads.bytes_needed(simulation.learner, simulation.task, loads.load_of(simulation.design))
    needed = each * math.ceil(len(simulation.subjects) / simulation.learner.team)
    if needed > (installed := psutil.virtual_memory().total):
        raise InputError(
            f"a cohort of {len(simulation.subjects):,} would need about {needed / 1e9:,.0f} GB of memory, and this "
            f"computer has {installed / 1e9:,.0f}. Use fewer subjects, or `run`, which takes a few at a time."
        )
    feasibility.check_stimuli(simulation, len(simulation.subjects))
    origin = simulation.origin
    feasibility.rehearse(
        simulation.procedure,
        simulation.learner,
        len(simulation.subjects),
        lambda subjects: origin and origin.of(np.array(subjects) - 1),
    )
    return simulation
