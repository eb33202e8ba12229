"""Where jobs run: threads on this computer, or any executor."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import psutil
from threadpoolctl import threadpool_limits

from aglab.sweeps.jobs import Job, Tables, run_job, run_remotely


@dataclass(frozen=True)
class Pool:
    submit: Callable[[Job], Future[Tables]]
    workers: Callable[[], int]  # a cluster may grow or shrink
    memory: float = math.inf  # bytes that the jobs in flight may take together
    check: Callable[[Callable[[str], None]], None] = lambda note: None  # raises a RunError if no job can go on


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def local_pool(workers: int | None, executor: Executor | None) -> Iterator[Pool]:
    workers = workers or cores()
    stop = threading.Event()
    threads = ThreadPoolExecutor(workers, "aglab")

    def pulse() -> None:
        if stop.is_set():
            raise CancelledError

    def submit(job: Job) -> Future[Tables]:
        return executor.submit(run_remotely, job) if executor else threads.submit(run_job, job, pulse)

    try:
        with threadpool_limits(1, "blas"):
            yield Pool(submit, lambda: workers, math.inf if executor else psutil.virtual_memory().available / 2)
    finally:
        stop.set()
        threads.shutdown(wait=False, cancel_futures=True)
