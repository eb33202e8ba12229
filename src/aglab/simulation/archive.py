"""A cohort in one file: a ZIP of JSON, NumPy arrays and Parquet tables. Nothing in it is pickled."""

import io
import json
import zipfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.common.columns import TABLES, schema_of
from aglab.common.manifests import FORMAT
from aglab.common.writing import writing
from aglab.errors import InputError
from aglab.experiment.cells import Cell
from aglab.experiment.procedure import Procedure
from aglab.experiment.saved import HEADER, Header, described, opened, read_header
from aglab.learners import registry
from aglab.learners.base import Learner
from aglab.learners.counting.counting import Counting
from aglab.learners.networks.network import Network
from aglab.learners.weights import Weights, copied
from aglab.simulation.simulation import Simulation
from aglab.simulation.state import FLAGS, State
from aglab.version import __version__

_ORIGIN = "origin"  # the folder of the state from which a cohort was started, if that was a saved one


def save(simulation: Simulation, path: Path) -> None:
    if path.exists() and not _is_cohort(path):
        raise InputError(f"{path} exists and is no saved cohort. Choose another name.")
    learner = simulation.learner
    states = simulation.states_to_keep()
    header = {
        "format": FORMAT,
        "aglab": __version__,
        "subjects": len(simulation.subjects),
        "done": simulation.done,
        "learner": described(learner, path.resolve().parent),
        "procedure": simulation.procedure.table,
        "defaults": learner.model_dump(mode="json", exclude=learner.model_fields_set),
        "states": {phase: list(state.weights) for phase, state in states.items()},
    }
    folders = {f"states/{number}": state for number, state in enumerate(states.values())}
    if simulation.origin:
        folders[_ORIGIN] = simulation.origin
    with writing(path) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr(HEADER, json.dumps(header, indent=1, ensure_ascii=False))
        for folder, state in folders.items():
            arrays = {f"weights/{name}": array for name, array in state.weights.items()}
            for name, array in (arrays | {flag: getattr(state, flag) for flag in FLAGS}).items():
                with file.open(f"{folder}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        for name in simulation.tables:
            simulation.table(name).write_parquet(buffer := io.BytesIO())
            file.writestr(f"tables/{name}.parquet", buffer.getvalue())


def _is_cohort(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as file:
        return HEADER in file.namelist()


def load(path: Path, own: type[Learner] | None) -> Simulation:
    header = read_header(path)
    kind = header.learner["kind"]
    if kind not in registry.KINDS and own is None:
        raise InputError(f"{path} holds a cohort of {kind}. Pass that class as learner=.")
    with opened(path) as file:
        procedure = Procedure.parse(header.procedure)
        learner = header.learner_of(own or registry.find(kind))
        origin = _state(file, _ORIGIN, next(iter(header.states.values()))) if procedure.saved else None
        simulation = Simulation(procedure, learner, range(1, header.subjects + 1), origin)
        fresh = simulation.state.weights
        states = {}
        for number, (phase, names) in enumerate(header.states.items()):
            state = _state(file, f"states/{number}", names)
            states[phase] = State(
                _fitted(state.weights, fresh, header, learner), state.seen, state.current, state.diverged
            )
        tables = {}
        for name in TABLES:
            if f"tables/{name}.parquet" in file.namelist():
                empty = pl.DataFrame(schema=schema_of(name, procedure.optional_columns, origins=True))
                tables[name] = [
                    pl.concat([empty, pl.read_parquet(file.read(f"tables/{name}.parquet"))], how="diagonal")
                ]
        simulation.resume(header.done, states, tables)
        return simulation


def origin_of(cell: Cell, subjects: Sequence[int]) -> State | None:
    """If the cell starts from a saved cohort: the latest state of these subjects in it."""
    for given in cell.inputs:
        if given.is_cohort:
            return _latest(given.path, given.contents, type(cell.learner)).of(np.array(subjects) - 1)
    return None


@lru_cache(maxsize=4)
def _latest(path: Path, contents: str, kind: type[Learner]) -> State:
    if read_header(path).contents != contents:
        raise InputError(f"{path} was replaced during the run. Start again.")
    return load(path, kind).state


def _state(file: zipfile.ZipFile, folder: str, names: list[str]) -> State:
    def array(name: str) -> NDArray:
        return np.load(io.BytesIO(file.read(f"{folder}/{name}.npy")))

    return State(copied({name: array(f"weights/{name}") for name in names}), *map(array, FLAGS))


def _fitted(weights: Weights, fresh: Weights, header: Header, learner: Learner) -> Weights:
    """The weights in today's form. A built-in learner's must have their shapes, since the kernels trust those."""
    if header.format == 1 and "updates" in weights and "updates" not in fresh:  # Adam had one count for all groups
        count = weights.pop("updates")
        weights |= {name: count.copy() for name in fresh if name.endswith(".updates")}
    if header.learner["kind"] == "adult":  # it had no level in 0.3.0
        weights.setdefault("output.level", fresh["output.level"].copy())
    is_compiled = isinstance(learner, Network | Counting)
    for name, expected in fresh.items():
        fits = (weights[name].shape, weights[name].dtype) == (expected.shape, expected.dtype)
        if is_compiled and expected.size and not fits:
            raise ValueError(f"the weights '{name}' do not fit the learner")
    return weights
