"""Taking a group of subjects through phases. Every run, replication and benchmark comes through here."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from aglab.errors import InputError, unknown, within
from aglab.experiment.phases import Phase
from aglab.experiment.procedure import UNTRAINED, Procedure
from aglab.learners.base import Learner
from aglab.simulation import records
from aglab.simulation.design import design_of
from aglab.simulation.materials import Materials
from aglab.simulation.probes import Probe
from aglab.simulation.training import State, Training


class Simulation:
    """Some subjects of one cell, their weights, and the rows that they have produced."""

    def __init__(self, procedure: Procedure, learner: Learner, subjects: Sequence[int]) -> None:
        self.procedure, self.learner, self.subjects = procedure, learner, subjects
        self.design = design_of(procedure)
        self.materials = Materials(self.design, subjects)
        with within("learner"):
            self.task = self.design.task(learner, subjects)
        self.states: dict[str, State] = {}  # after the latest phase, and those that a later one starts from
        self.done: list[str] = []
        self.rows: dict[str, list[records.Rows]] = {table: [] for table in records.SCHEMAS}

    def check_stimuli(self) -> None:
        """Raise an InputError now for whatever in the phases' stimuli would raise one later."""
        for phase in self.procedure.phases:
            with within(f"phases.{phase.name}"):
                if phase.test:
                    Probe(self.materials, self.task, phase, phase.scored_sets)
                    continue
                Training(self.materials, self.task, phase)
                next(self.materials.iterations(phase))
                if phase.until:
                    self.check_measure(phase.until.measure)

    def check_measure(self, measure: str) -> None:
        if measure in ("activation", "share", "class_activation") and not self.task.localist:
            raise InputError(f'{measure} needs the localist encoding. Use measure = "error" or "correct".')
        if measure in ("share", "class_activation") and not self.design.classes:
            raise InputError(f"{measure} needs the targets to be in [classes]. Define them.")

    def check_learner(self) -> None:
        """Raise an InputError now if the learner cannot take the phases."""
        learner = self.learner
        with within("learner"):
            learner.check(self.task, any(phase.learn != "all" for phase in self.procedure.phases))
        for phase in self.procedure.phases:
            if phase.freeze or phase.reinitialize or phase.learning_rate is not None:
                with within(f"phases.{phase.name}"):
                    for group in {*phase.freeze, *phase.reinitialize} - set(learner.groups):
                        raise unknown(f"group of {type(learner).__name__}'s weights", group, learner.groups)
                    self._learner_in(phase)

    def _learner_in(self, phase: Phase) -> Learner:
        if phase.learning_rate is None:
            return self.learner
        if "learning_rate" not in type(self.learner).model_fields:
            raise InputError(f"{type(self.learner).__name__} has no learning_rate. Remove it.")
        return self.learner.parse(self.learner.model_dump(exclude_unset=True) | {"learning_rate": phase.learning_rate})

    @property
    def state(self) -> State:
        if not self.states:
            nothing = np.zeros((len(self.subjects), self.task.tokens), bool)
            weights = self.learner.start(self.task, lambda purpose: self.materials.random(f"weights {purpose}"))
            self.states[UNTRAINED] = State(weights, nothing, nothing, nothing[:, 0])
        return next(reversed(self.states.values()))

    def run(self, phase: Phase, pulse: Callable[[], None] = lambda: None) -> None:
        """One phase. `pulse` is called every so often, and may raise to stop the work."""
        state, tokens = self.state, self.design.codebook.tokens
        if phase.start_from is not None:
            state = self.states[phase.start_from]
        with within(f"phases.{phase.name}"), np.errstate(all="ignore"):  # divergence is flagged, not warned of
            if phase.test:
                probe = Probe(self.materials, self.task, phase, phase.scored_sets)
                scores = probe.score(self.learner, state.weights, state.candidates(phase))
                trials = records.test_rows(self.subjects, phase.name, tokens, probe, scores, state.diverged)
                self.rows["trials"].append(trials)
                if phase.by_position:
                    self.rows["positions"].append(records.position_rows(trials, tokens, probe, scores))
            else:
                state = self._train(phase, state, pulse)
        self.done.append(phase.name)
        needed = {each.start_from for each in self.procedure.phases}
        self.states = {name: kept for name, kept in self.states.items() if name in needed} | {phase.name: state}

    def _train(self, phase: Phase, state: State, pulse: Callable[[], None]) -> State:
        if phase.reinitialize:
            fresh = self.learner.start(
                self.task, lambda purpose: self.materials.random(f"{phase.name} weights {purpose}")
            )
            chosen = {name: array for name, array in fresh.items() if name.partition(".")[0] in phase.reinitialize}
            state = replace(state, weights=state.weights | chosen)
        training = Training(self.materials, self.task, phase)
        state, log = training.run(self._learner_in(phase), state, pulse)
        who = self.subjects, phase.name
        self.rows["training"].append(records.training_rows(*who, log, bool(phase.until), state.diverged))
        if training.monitor and log.latest:
            tokens = self.design.codebook.tokens
            self.rows["curves"].append(records.curve_rows(*who, phase.scored_sets, log, state.diverged))
            self.rows["endpoints"].append(records.test_rows(*who, tokens, training.monitor, log.latest, state.diverged))
        return state

    def table(self, name: str) -> pl.DataFrame:
        return records.frame(records.SCHEMAS[name], self.rows[name])

    def stored_tables(self) -> dict[str, pl.DataFrame]:
        """The tables that have rows, as a results folder keeps them."""
        return {name: records.frame(records.stored_schema(name), rows) for name, rows in self.rows.items() if rows}
