"""A cohort in one file: a ZIP of JSON, NumPy arrays and Parquet tables. Nothing in it is pickled."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
import polars as pl

from aglab.errors import InputError
from aglab.experiment.procedure import Procedure
from aglab.experiment.simulation import Simulation
from aglab.experiment.training import State, copied
from aglab.learners import registry
from aglab.learners.base import Learner
from aglab.outputs import FORMAT, check_format, writing
from aglab.version import __version__

_FLAGS = ("seen", "current", "diverged")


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
            settings = dict(contents["learner"])
            if (kind := settings.pop("kind")) not in registry.KINDS and own is None:
                raise InputError(f"{path} holds a cohort of {kind}. Pass that class as learner=.")
            learner = (own or registry.find(kind)).parse(settings)
            defaults = contents["defaults"].items()  # as they were, should a later release change one
            learner = learner.model_copy(update={k: v for k, v in defaults if learner.model_dump(mode="json")[k] != v})
            simulation = Simulation(Procedure.parse(contents["procedure"]), learner, range(1, contents["subjects"] + 1))
            expected = simulation.state.weights
            simulation.states, simulation.done = {}, contents["done"]
            for number, (phase, names) in enumerate(contents["states"].items()):
                members = [*(f"weights/{name}" for name in names), *_FLAGS]
                *arrays, seen, current, diverged = (
                    np.load(io.BytesIO(file.read(f"states/{number}/{m}.npy"))) for m in members
                )
                weights = dict(zip(names, arrays))
                for name, fresh in expected.items():  # the kernels trust these shapes
                    if fresh.size and (weights[name].shape, weights[name].dtype) != (fresh.shape, fresh.dtype):
                        raise ValueError(f"the weights '{name}' do not fit the learner")
                simulation.states[phase] = State(copied(weights), seen, current, diverged)
            for table, rows in simulation.rows.items():
                if len(frame := pl.read_parquet(file.read(f"tables/{table}.parquet"))):
                    rows.append({column.name: np.array(column.to_numpy()) for column in frame})
            return simulation
    except InputError:
        raise
    except (OSError, zipfile.BadZipFile, zlib.error, LookupError, ValueError, pl.exceptions.PolarsError) as error:
        raise InputError(f"cannot read the cohort {path}: {error}. Check the path, or save it again.") from None
