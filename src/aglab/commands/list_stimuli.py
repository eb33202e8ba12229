"""The exact lists that a subject hears."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from aglab.commands.run import Source, as_experiment
from aglab.common.paths import Place, user_path
from aglab.common.writing import write_table
from aglab.errors import at_most, unknown, within
from aglab.experiment.experiment import Experiment
from aglab.experiment.phases import Phase, names
from aglab.experiment.procedure import Procedure
from aglab.results.overwriting import is_listing, refuse_to_destroy
from aglab.simulation.design import design_of
from aglab.simulation.materials import Materials
from aglab.simulation.records import spelled

_MOST = 5_000_000  # rows


def procedures(experiment: Experiment) -> list[tuple[dict[str, Any], Procedure]]:
    """The experiment's procedures, labelled by the factors that are not about the learner."""
    kept = [f.name for f in experiment.factors if any(set(changes) - {"learner"} for _, changes in f.levels)]
    found = {}
    for cell in experiment.cells():
        labels = {name: cell.labels[name] for name in dict.fromkeys(["condition", *kept])}
        with within(experiment.place(labels)):
            design_of(cell.procedure)
        found[*labels.values()] = labels, cell.procedure
    return list(found.values())


def items_of(materials: Materials, name: str) -> list[str]:
    """One subject's items of a set, as text."""
    return spelled(materials.spoken(materials.symbols([name], "all")[0]), materials.design.codebook.tokens).tolist()


def list_stimuli(
    experiment: Source,
    out: Place | None = None,
    *,
    subject: int = 1,
    phase: str | None = None,
    set: Mapping[str, Any] | None = None,
) -> pl.DataFrame:
    """A subject's items in every set or, for a phase, its trials in the order in which they are heard."""
    tables, experiment = [], as_experiment(experiment, set)
    for labels, procedure in procedures(experiment):
        materials, phases = Materials(design_of(procedure), [subject]), {each.name: each for each in procedure.phases}
        with within(experiment.place(labels)):
            if phase is not None and phase not in phases:
                raise unknown("phase", phase, phases)
            materials.design.check_streams(procedure.phases if phase is None else [phases[phase]])
            if phase is not None and phases[phase].train:
                table = _trials(materials, phases[phase])
            else:
                lists = {
                    name: items_of(materials, name)
                    for name in (phases[phase].scored_sets if phase else procedure.stimuli)
                }
                rows = [(name, trial, item) for name, items in lists.items() for trial, item in enumerate(items, 1)]
                table = pl.DataFrame(rows, ["set", "trial", "item"], orient="row")
        tables.append(pl.DataFrame([labels | {"subject": subject}]).join(table, how="cross", maintain_order="right"))
    if out is not None:
        refuse_to_destroy(user_path(out), is_listing, tables[0].columns, experiment.inputs)
        write_table(user_path(out), tables)
    return pl.concat(tables)


def _trials(materials: Materials, phase: Phase) -> pl.DataFrame:
    design, sets = materials.design, names(phase.train)
    at_most(design.trials(phase), _MOST, "trials to list", f"List the sets, or --set phases.{phase.name}.epochs=1.")
    owners = pl.Series("set", np.repeat(sets, materials.symbols(sets, "all")[1]))
    heard = []
    for items, lists in materials.iterations(phase):
        table = pl.DataFrame([owners, pl.Series("item", spelled(items, design.codebook.tokens).tolist())])
        heard += [table[np.tile(order[0], epochs)] for order, epochs in lists]
    return pl.concat(heard).select("set", pl.int_range(1, pl.len() + 1).alias("trial"), "item")
