"""A job: some subjects of one cell. It carries all it needs, so a worker reads no file."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, field

import polars as pl
from threadpoolctl import threadpool_limits

from aglab import version
from aglab.errors import RunError
from aglab.experiment.procedure import Cell
from aglab.simulation.simulation import Simulation

Tables = dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Job:
    cell: Cell
    subjects: range
    effort: float  # for each subject
    memory: float  # bytes, for all of them
    version: str = field(default_factory=lambda: version.__version__)


def run_job(job: Job, pulse: Callable[[], None] = lambda: None) -> Tables:
    simulation = Simulation(job.cell.procedure, job.cell.learner, job.subjects)
    for phase in job.cell.procedure.phases:
        simulation.run(phase, pulse)
    return simulation.stored_tables()


def run_remotely(job: Job) -> Tables:
    """The same on someone else's executor."""
    if job.version != version.__version__:
        raise RunError(f"a worker has aglab {version.__version__}, not {job.version}. Install one version everywhere.")
    _one_blas_thread()
    return run_job(job)


@functools.cache
def _one_blas_thread() -> None:
    threadpool_limits(1, "blas")
