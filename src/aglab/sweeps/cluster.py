"""Jobs on a Dask cluster, which may lose its workers or its scheduler."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import Any

from aglab import version
from aglab.errors import InputError, RunError
from aglab.sweeps.executors import Pool
from aglab.sweeps.jobs import Job, Tables, run_remotely

WAIT = 60  # seconds for which a cluster may be without workers
_ANSWER = 5  # seconds in which a scheduler must answer a first call
_BUSY = 30  # and a later one
_GO_ON = "Finished results are kept, and the same command goes on from there."


@contextmanager
def cluster_pool(address: str, workers: int | None, wait: float) -> Iterator[Pool]:
    if not find_spec("distributed"):
        raise InputError('--scheduler needs Dask. In aglab\'s folder, run: pip install ".[cluster]"')
    from distributed import Client

    with _without_tracebacks():
        try:
            client = Client(address, timeout=_ANSWER, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address} ({error}). Check the address.") from None
        try:
            cluster = _Cluster(client, address, wait)
            cluster.check_versions()
            yield Pool(cluster.submit, lambda: workers or max(1, cluster.threads), check=cluster.check)
        finally:
            with suppress(OSError):  # the scheduler is gone
                client.close(timeout=_ANSWER)


@contextmanager
def _without_tracebacks() -> Iterator[None]:
    """Dask's client logs one for each broken connection. A RunError says what happened instead."""
    loggers = [logging.getLogger(name) for name in ("distributed.client", "distributed.batched", "tornado.application")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels):
            logger.setLevel(level)


class _Cluster:
    def __init__(self, client: Any, address: str, wait: float) -> None:
        self._client = client
        self._address = address
        self._wait = wait
        self._executor = client.get_executor(pure=False)
        self._empty_since: float | None = None
        self.threads = self._count_threads()

    @contextmanager
    def _talking(self) -> Iterator[None]:
        """Dask has many errors for a closed connection, some of them plain Exceptions."""
        try:
            yield
        except Exception as error:
            raise RunError(f"the Dask scheduler at {self._address} was lost ({error!s:.80}). {_GO_ON}") from None

    def _count_threads(self) -> int:
        with self._talking():
            if self._client.status != "running":
                raise ConnectionError("the connection is closed")
            return sum(self._client.sync(self._client.scheduler.ncores, callback_timeout=_BUSY).values())

    def check_versions(self) -> None:
        def installed() -> str:  # local, so that it travels as code to a worker without aglab
            try:
                from aglab.version import __version__
            except ImportError:
                return "not installed"
            return __version__

        for worker, found in self._client.run(installed).items():
            if found != version.__version__:
                raise InputError(
                    f"aglab is {version.__version__} here and {found} on the worker {worker}. "
                    "Install one version everywhere."
                )

    def submit(self, job: Job) -> Future[Tables]:
        if self._client.status != "running":
            self._count_threads()
        return self._executor.submit(run_remotely, job)

    def check(self, note: Callable[[str], None]) -> None:
        self.threads = self._count_threads()
        if self.threads:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = time.monotonic()
            note(f"The Dask cluster has no workers. Waiting up to {self._wait:g} seconds for one.")
        elif time.monotonic() - self._empty_since > self._wait:
            raise RunError(
                f"the Dask cluster at {self._address} has had no workers for {self._wait:g} seconds. {_GO_ON} "
                "To wait longer, set --wait (wait= in Python)."
            )
