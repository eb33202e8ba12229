"""The exact lists that a subject hears."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from aglab.commands.inputs import ExperimentLike, as_experiment, hearings, items_of
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_table
from aglab.errors import at_most, refuse_unknown, within
from aglab.experiment.phases import Training
from aglab.results.overwriting import is_listing, refuse_to_destroy
from aglab.simulation.materials import Materials
from aglab.simulation.schedules import schedule

_MOST = 5_000_000  # rows


def list_stimuli(
    experiment: ExperimentLike,
    out: Place | None = None,
    *,
    subject: int = 1,
    phase: str | None = None,
    set: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """A subject's items in every set that has a list.

    Args:
        experiment: A TOML file, an Experiment or a dict.
        out: A .csv, .tsv or .parquet file to write them to.
        subject: Its number, from 1.
        phase: List this phase's trials instead, in the order in which they are heard.
        set: Keys to change, as in {"seed": 2}.
    """
    experiment = as_experiment(experiment, set)
    tables = []
    inputs = []
    for hearing in hearings(experiment, subject):
        with within(experiment.place(hearing.labels)):
            table = _listing(hearing.materials, phase)
        front = pl.DataFrame([hearing.labels | {"subject": subject}])
        tables.append(front.join(table, how="cross", maintain_order="right"))
        inputs += hearing.inputs
    if out is not None:
        refuse_to_destroy(user_path(out), is_listing, tables[0].columns, inputs)
        write_table(user_path(out), tables)
    return pl.concat(tables)


def _listing(materials: Materials, name: str | None) -> pl.DataFrame:
    design = materials.design
    phases = {phase.name: phase for phase in design.procedure.phases}
    if name is None:
        design.check_streams(phases.values())
        return _sets(materials, [each for each in design.procedure.stimuli if not design.stimuli.supplies[each].fresh])
    refuse_unknown("phase", [name], phases)
    phase = phases[name]
    design.check_streams([phase])
    return _trials(materials, phase) if isinstance(phase, Training) else _sets(materials, phase.scored_sets)


def _sets(materials: Materials, sets: list[str]) -> pl.DataFrame:
    rows = [(name, trial, item) for name in sets for trial, item in enumerate(items_of(materials, name), 1)]
    return pl.DataFrame(rows, {"set": pl.String, "trial": pl.Int64, "item": pl.String}, orient="row")


def _trials(materials: Materials, phase: Training) -> pl.DataFrame:
    trials = materials.design.trials(phase, materials.subjects[0])
    at_most(trials, _MOST, "trials to list", f"List the sets, or --set phases.{phase.name}.epochs=1.")
    heard = []
    spoken = None
    for trial_list in schedule(materials, phase):
        if trial_list.items is not spoken:
            spoken = trial_list.items
            sets = pl.Series(phase.trained_sets).gather(trial_list.sets[0])
            items = pl.DataFrame({"set": sets, "item": materials.texts(spoken)})
        heard.append(items[np.tile(trial_list.order[0], trial_list.epochs)])
    return pl.concat(heard).select("set", pl.int_range(1, pl.len() + 1).alias("trial"), "item")
