"""Where jobs run: threads on this computer, a Dask cluster, or any executor."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec

from threadpoolctl import threadpool_limits

from aglab import version
from aglab.errors import InputError
from aglab.sweeps.jobs import Job, Tables, run_job, run_remotely

_CONNECT = 5  # seconds


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Job], Future[Tables]]
    workers: Callable[[], int]  # a cluster may grow


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def open_pool(workers: int | None, executor: Executor | None, scheduler: str | None) -> Iterator[Pool]:
    if workers is not None and not 1 <= workers <= 100_000:
        raise InputError(f"workers: found {workers}, expected a number from 1 up.")
    if executor is not None and scheduler is not None:
        raise InputError("give an executor or a scheduler, not both.")
    with _dask(scheduler, workers) if scheduler else _local(workers or cores(), executor) as pool:
        yield pool


@contextmanager
def _local(workers: int, executor: Executor | None) -> Iterator[Pool]:
    stop, threads = threading.Event(), ThreadPoolExecutor(workers, "aglab")

    def pulse() -> None:
        if stop.is_set():
            raise CancelledError

    def submit(job: Job) -> Future[Tables]:
        return executor.submit(run_remotely, job) if executor else threads.submit(run_job, job, pulse)

    try:
        with threadpool_limits(1, "blas"):
            yield Pool(submit, lambda: workers)
    finally:
        stop.set()
        threads.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _dask(address: str, workers: int | None) -> Iterator[Pool]:
    if not find_spec("distributed"):
        raise InputError('--scheduler needs Dask. In aglab\'s folder, run: pip install ".[cluster]"')
    from distributed import Client

    def installed() -> str:  # local, so that it travels as code to a worker without aglab
        try:
            from aglab.version import __version__
        except ImportError:
            return "not installed"
        return __version__

    try:
        client = Client(address, timeout=_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address} ({error}). Check the address.") from None
    with client:
        for worker, found in client.run(installed).items():
            if found != version.__version__:
                raise InputError(
                    f"aglab is {version.__version__} here and {found} on the worker {worker}. "
                    "Install one version everywhere."
                )
        executor = client.get_executor(pure=False)
        yield Pool(
            lambda job: executor.submit(run_remotely, job), lambda: workers or max(1, sum(client.nthreads().values()))
        )
