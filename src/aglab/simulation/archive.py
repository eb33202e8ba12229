"""A cohort in one file: a ZIP of JSON, NumPy arrays and Parquet tables. Nothing in it is pickled."""

import io
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from aglab.common.writing import FORMAT, check_format, writing
from aglab.errors import InputError
from aglab.experiment import format_1
from aglab.experiment.procedure import Procedure
from aglab.learners import registry
from aglab.learners.base import Learner
from aglab.learners.lessons import Weights
from aglab.simulation.simulation import Simulation
from aglab.simulation.training import State, copied
from aglab.version import __version__

_FLAGS = ("seen", "current", "diverged")
_DAMAGE = (OSError, zipfile.BadZipFile, zlib.error, LookupError, ValueError, TypeError, pl.exceptions.PolarsError)


def save(simulation: Simulation, path: Path) -> None:
    if path.exists() and not _is_cohort(path):
        raise InputError(f"{path} exists and is no saved cohort. Choose another name.")
    contents = {"format": FORMAT, "aglab": __version__, "subjects": len(simulation.subjects), "done": simulation.done}
    contents |= {"learner": registry.describe(simulation.learner), "procedure": simulation.procedure.table}
    contents |= {"defaults": simulation.learner.model_dump(mode="json", exclude=simulation.learner.model_fields_set)}
    contents |= {"states": {phase: list(state.weights) for phase, state in simulation.states.items()}}
    with writing(path) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("cohort.json", json.dumps(contents, indent=1, ensure_ascii=False))
        for number, state in enumerate(simulation.states.values()):
            arrays = {f"weights/{name}": array for name, array in state.weights.items()}
            for name, array in (arrays | {flag: getattr(state, flag) for flag in _FLAGS}).items():
                with file.open(f"states/{number}/{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)
        for table in simulation.rows:
            simulation.table(table).write_parquet(buffer := io.BytesIO())
            file.writestr(f"tables/{table}.parquet", buffer.getvalue())


def _is_cohort(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as file:
        return "cohort.json" in file.namelist()


def load(path: Path, own: type[Learner] | None) -> Simulation:
    try:
        with zipfile.ZipFile(path) as file:
            contents = json.loads(file.read("cohort.json"))
            check_format(contents["format"], path)
            procedure = contents["procedure"]
            if contents["format"] == 1:
                procedure = format_1.migrated(procedure)
            subjects = range(1, contents["subjects"] + 1)
            simulation = Simulation(Procedure.parse(procedure), _learner(contents, own, path), subjects)
            fresh = simulation.state.weights
            simulation.states, simulation.done = {}, contents["done"]
            for number, (phase, names) in enumerate(contents["states"].items()):
                simulation.states[phase] = _state(file, f"states/{number}", names, fresh, contents["format"])
            for table, rows in simulation.rows.items():
                if table == "endpoints" and contents["format"] == 1:
                    continue
                if len(frame := pl.read_parquet(file.read(f"tables/{table}.parquet"))):
                    rows.append({column.name: np.array(column.to_numpy()) for column in frame})
            return simulation
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"cannot read the cohort {path}: {error}. Check the path, or save it again.") from None


def _learner(contents: dict[str, Any], own: type[Learner] | None, path: Path) -> Learner:
    settings = dict(contents["learner"])
    if (kind := settings.pop("kind")) not in registry.KINDS and own is None:
        raise InputError(f"{path} holds a cohort of {kind}. Pass that class as learner=.")
    learner = (own or registry.find(kind)).parse(settings)
    now = learner.model_dump(mode="json")
    then = {key: value for key, value in contents["defaults"].items() if now[key] != value}
    return learner.model_copy(update=then)  # the defaults as they were, should a later release change one


def _state(file: zipfile.ZipFile, folder: str, names: list[str], fresh: Weights, format: int) -> State:
    def array(name: str) -> NDArray:
        return np.load(io.BytesIO(file.read(f"{folder}/{name}.npy")))

    weights = {name: array(f"weights/{name}") for name in names}
    if format == 1 and "updates" in weights and "updates" not in fresh:  # Adam had one count for all groups
        count = weights.pop("updates")
        weights |= {name: count for name in fresh if name.endswith(".updates")}
    for name, expected in fresh.items():  # the kernels trust these shapes
        if expected.size and (weights[name].shape, weights[name].dtype) != (expected.shape, expected.dtype):
            raise ValueError(f"the weights '{name}' do not fit the learner")
    return State(copied(weights), *map(array, _FLAGS))
