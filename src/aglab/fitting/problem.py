"""A fit, checked before any work starts: the experiment, the participants' trials and the models."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.analysis.rules.base import Observations
from aglab.errors import InputError, listing, refuse_unknown, unknown, within
from aglab.experiment.experiment import ONLY_CONDITION, Experiment
from aglab.experiment.factors import SETTABLE
from aglab.experiment.fits import Data, Fitting
from aglab.experiment.overrides import DEFAULT, merged
from aglab.experiment.procedure import Procedure
from aglab.fitting.folds import Folds, folds_of
from aglab.fitting.lists import TRIALS, Lists
from aglab.fitting.models import Model
from aglab.fitting.spaces import space_of
from aglab.learners import registry
from aglab.participants.covariates import Covariates
from aglab.participants.items import Spelling
from aglab.participants.trials import Trials, read_trials
from aglab.simulation.design import design_of
from aglab.spreadsheets.cells import label
from aglab.stimuli.sets import Stimuli
from aglab.stimuli.splitting import Splitter
from aglab.sweeps.plan import first_subject, size_of_jobs, untrained_notice

CHANCE = "chance"
CUES = "surface cues"
CEILING = "noise ceiling"
_MOST_LEVELS = 15  # of ratings; more are put into so many bins:
_BINS = 10


class Problem:
    """Everything that a fit needs.

    Attributes:
        settings: The file's `fit` table.
        models: The user's, in the file's order.
        plain: The experiment with no model's changes. The surface cues are those of its exposure.
        notes: What a reader of the results must know.
    """

    def __init__(self, experiment: Experiment) -> None:
        self.experiment = experiment
        self.notes: list[str] = []
        conditions = experiment.factors[0].levels
        with within(experiment.name):
            if len(experiment.factors) > 1:
                raise InputError("a fit has no 'sweep'. Remove it, and list the values to try under [models].")
            if not experiment.table.get("data"):
                raise InputError("there is no [data] table. For an example, run: aglab init fit.toml --template fit")
            with within("data"):
                data = Data.parse(experiment.table["data"])
            with within("fit"):
                self.settings = Fitting.parse(experiment.table.get("fit", {}))
            tables = model_tables(experiment)
            open_ended = _with_a_test(experiment)
            procedures = [open_ended.cell({"condition": name}, [c, _NO_LEARNER]).procedure for name, c in conditions]
            self.seed = procedures[0].seed
            with within("data"):
                self.trials = read_trials(data, experiment.folder, _spelling(experiment, procedures))
                people = _by_condition(self.trials, [name for name, _ in conditions])
                self.folds = self._folds()
            if self.trials.absent:
                self.notes.append(f"These participants have rows, but none is a trial: {listing(self.trials.absent)}.")
            lists_for = cache(lambda own: Lists(self.trials, people, own))
            self.plain = Model("", _NO_LEARNER, open_ended, data, self.settings.networks, lists_for)
            self.models = []
            for name, table in tables.items():
                with within(f"models.{name}"):
                    self.models.append(Model(name, table, open_ended, data, self.settings.networks, lists_for))
            self._check_models()

    @property
    def inputs(self) -> set[Path]:
        return set(self.trials.sheet.paths).union(*(model.inputs for model in self.models))

    def observations(self, columns: NDArray[np.int64], cues: Covariates | None = None) -> Observations:
        """The responses, for errors in these `columns`."""
        trials = self.trials
        if cues and self.folds.people is not None and not trials.foils:
            cues = {name: _within_people(values, trials.who) for name, values in cues.items()}
        covariates = trials.covariates | {f"cue: {name}": values for name, values in (cues or {}).items()}
        responses, levels = self._scaled
        return Observations(
            task=trials.data.task,
            responses=responses,
            out_of=trials.out_of,
            who=trials.who,
            columns=columns,
            covariates=np.array(list(covariates.values())).reshape(-1, len(responses)).T,
            names=list(covariates),
            levels=levels,
            log=trials.data.log,
            shrunk=len(cues or {}),
        )

    @cached_property
    def _scaled(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The responses, and the possible ones in order. A slider's ratings are replaced by the means of their bins."""
        data = self.trials.data
        responses = self.trials.responses.copy()
        if data.task != "rating":
            return responses, np.array([] if data.task == "time" else [0.0, 1.0])
        given = responses[self.trials.fitted]
        if len(np.unique(given)) > _MOST_LEVELS:
            shares = pl.Series(given).rank().to_numpy() / (len(given) + 1)
            bins = np.unique((shares * _BINS).astype(int), return_inverse=True)[1]
            given = responses[self.trials.fitted] = (np.bincount(bins, given) / np.bincount(bins))[bins]
            self.notes.append(f"The ratings have many values, so they were put into {bins.max() + 1} ordered bins.")
        is_reversed = data.scale and data.scale[0] > data.scale[1]
        return responses, np.unique(given)[:: -1 if is_reversed else 1]

    def _folds(self) -> Folds:
        trials = self.trials
        by_items = self.settings.leave_out == "items"
        names = trials.item_texts if by_items else pl.Series(trials.everyone).gather(trials.who)
        folds = folds_of(
            names, None if by_items else trials.condition_texts, trials.fitted, self.settings.folds, self.seed
        )
        if by_items and len(trials.everyone) >= 3:
            folds = replace(folds, people=trials.who)
        if folds.count < 3:
            other = "participants" if by_items else "items"
            raise InputError(
                f"there are responses for {folds.count} {self.settings.leave_out} only, too few to leave some out. "
                f'Set leave_out = "{other}" under [fit].'
            )
        if silent := sorted(set(range(len(trials.everyone))) - set(trials.who[trials.fitted].tolist())):
            self.notes.append(
                f"These participants have no response to fit: {listing(trials.everyone[n] for n in silent)}."
            )
        return folds

    def _check_models(self) -> None:
        untrained: set[str] = set()
        for model in self.models:
            for point in model.space.extremes():
                with within(model.place(point)):
                    for cell in model.cells(point).values():
                        if not (cell.procedure.trainings or cell.procedure.saved):
                            raise InputError(
                                "nothing is learned. Add a phase with 'train', or under [data] set 'exposure' or "
                                "learn = true."
                            )
                        size_of_jobs(cell, first_subject(cell))
            for cell in model.cells(model.space.centres()[0]).values():
                untrained.update(design_of(cell.procedure).untrained_tokens())
        if untrained:
            self.notes.append(untrained_notice(untrained))


_NO_LEARNER = {"learner": DEFAULT}


def _within_people(values: NDArray[np.float64], who: NDArray[np.int64]) -> NDArray[np.float64]:
    """Where nobody is left out, many cues could tell people apart by their exposure, and so fit their biases."""
    return values - (np.bincount(who, values) / np.bincount(who))[who]


def _with_a_test(experiment: Experiment) -> Experiment:
    """A file may have no sets or phases beside its data. So a test stands in for those, until `Lists` replaces it."""
    table = experiment.table
    phases = table.get("phases", [])
    if not isinstance(phases, list) or not isinstance(table.get("stimuli", {}), dict):
        raise InputError("write each phase under [[phases]], and the sets under [stimuli].")
    stimuli = table.get("stimuli", {}) | {TRIALS: {"items": [["0"]]}}
    return Experiment.located(
        table | {"stimuli": stimuli, "phases": [*phases, {"name": TRIALS, "test": TRIALS}]}, "", experiment.folder
    )


def model_tables(experiment: Experiment) -> dict[str, dict[str, Any]]:
    """Each model's changes, with whatever the experiment's own learner leaves free."""
    learner = experiment.table.get("learner", {})
    if not isinstance(learner, Mapping):
        raise InputError('learner: write a table, as in learner = { kind = "srn" }.')
    kind = learner.get("kind", "srn")
    only = str(kind).rpartition(":")[2] if isinstance(kind, str) and "cohort" not in experiment.table else "learner"
    models = experiment.table.get("models") or {only: {}}
    if not isinstance(models, Mapping) or not all(isinstance(table, Mapping) for table in models.values()):
        raise InputError('models: each must be a table of changes, as in [models.bigram] with learner.kind = "ngram".')
    free = {each.path[1]: learner[each.path[1]] for each in space_of({"learner": learner}).free}
    tables = {}
    for name, table in models.items():
        with within(f"models.{name}"):
            if label(name) in (CHANCE, CUES, CEILING, "people", ""):
                raise InputError("this name is taken. Choose another.")
            refuse_unknown("key", table, [*SETTABLE, "score"])
            own = table.get("learner", {})
            inherited = free.copy()
            if isinstance(own, Mapping) and isinstance(own.get("kind"), str) and own["kind"] != kind:
                known = ["kind", *registry.find(own["kind"], experiment.folder).model_fields]
                inherited |= {key: DEFAULT for key in learner if key not in known}
            tables[name] = merged({"learner": inherited} if inherited else {}, table)
    return tables


def _spelling(experiment: Experiment, procedures: list[Procedure]) -> Spelling:
    tokens: set[str] = set()
    for procedure in procedures:
        sets = {name: source for name, source in procedure.stimuli.items() if name != TRIALS}
        tokens.update(Stimuli(procedure.classes, sets, procedure.grammars, procedure.case, []).tokens)
        if procedure.saved:
            tokens.update(design_of(Procedure.parse(procedure.saved.procedure)).stimuli.tokens)
    tables = experiment.table.get("stimuli", {}).values()
    splits = {table["split"] for table in tables if isinstance(table, Mapping) and "split" in table}
    first = procedures[0]
    splitter = Splitter(first.encoding.kind == "ipa", first.punctuation == "keep", first.file_names)
    return Spelling(splitter, splits.pop() if len(splits) == 1 else None, frozenset(tokens), first.case == "fold")


def _by_condition(trials: Trials, conditions: list[str]) -> dict[str, list[int]]:
    """The participants of each of the experiment's conditions that has any."""
    everyone = list(range(len(trials.everyone)))
    if conditions == [ONLY_CONDITION] or (len(conditions) == 1 and not trials.data.condition):
        return {conditions[0]: everyone}
    if not trials.data.condition:
        raise InputError(f"name the column that says who was in which of {listing(conditions)}, under 'condition'.")
    people: dict[str, list[int]] = {label(name): [] for name in conditions}
    for person, condition in enumerate(trials.conditions):
        if label(condition) not in people:
            raise trials.sheet.fault(trials.sequences[person][0], str(unknown("condition", condition, conditions)))
        people[label(condition)].append(person)
    return {name: people[label(name)] for name in conditions if people[label(name)]}
