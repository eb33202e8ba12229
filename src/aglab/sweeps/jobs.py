"""A job: some subjects of one cell, or of several that begin alike. It carries all that a worker needs."""

import functools
from collections import Counter
from dataclasses import dataclass, field

import polars as pl
from threadpoolctl import threadpool_limits

from aglab import version
from aglab.errors import RunError
from aglab.experiment.cells import Cell
from aglab.simulation.design import design_of
from aglab.simulation.lineage import stage_keys
from aglab.simulation.simulation import Pulse, Simulation, Stage
from aglab.simulation.state import State

Tables = list[dict[str, pl.DataFrame]]
"""For each of a job's cells, its tables by name."""


@dataclass(frozen=True)
class Job:
    cells: list[Cell]  # with one learner
    subjects: range
    origin: State | None  # those subjects in the saved cohort that the cells start from
    effort: float  # nanoseconds if no phase were shared, roughly
    memory: float  # bytes
    version: str = field(default_factory=lambda: version.__version__)


def run_job(job: Job, pulse: Pulse = lambda: None) -> Tables:
    """A phase that several cells share is run once, and its stage is kept until the last of them has had it."""
    if len(job.cells) == 1:
        lineages = [[phase.name for phase in job.cells[0].procedure.phases]]
    else:
        lineages = [stage_keys(design_of(cell.procedure)) for cell in job.cells]
    wanted = Counter(key for keys in lineages for key in keys)
    stages: dict[str, Stage] = {}
    finished = {}
    for number in sorted(range(len(job.cells)), key=lineages.__getitem__):  # so that few stages are kept at a time
        cell = job.cells[number]
        simulation = Simulation(cell.procedure, cell.learner, job.subjects, job.origin)
        for phase, key in zip(cell.procedure.phases, lineages[number]):
            if key not in stages:
                stages[key] = simulation.stage(phase, pulse)
            simulation.enter(phase, stages[key])
            wanted[key] -= 1
            if not wanted[key]:
                del stages[key]
        finished[number] = simulation.stored_tables()
    return [finished[number] for number in range(len(job.cells))]


def run_remotely(job: Job) -> Tables:
    """The same on someone else's executor."""
    if job.version != version.__version__:
        raise RunError(f"a worker has aglab {version.__version__}, not {job.version}. Install one version everywhere.")
    _one_blas_thread()
    return run_job(job)


@functools.cache
def _one_blas_thread() -> None:
    threadpool_limits(1, "blas")
