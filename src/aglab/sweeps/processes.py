"""Many small runs side by side.

Threads gain little on these, since most of their time is spent in Python, which runs one thread at a time. A process
takes seconds to start, so this pays only for a long series. Unlike Python's own, loky's processes do not run the
user's script again.
"""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psutil

from aglab.errors import RunError

Map = Callable[..., Iterator]  # like the built-in `map`
_BYTES = 800e6  # that one process takes at most, on the benchmark's studies
_IDLE = 30  # seconds after which a process ends by itself, should its parent have been killed


def affordable(workers: int) -> int:
    """As many as fit into half of the free memory."""
    return max(1, min(workers, int(psutil.virtual_memory().available / 2 / _BYTES)))


@contextmanager
def in_processes(workers: int) -> Iterator[Map]:
    import loky

    executor = loky.ProcessPoolExecutor(workers, timeout=_IDLE, env={"POLARS_MAX_THREADS": "1"})
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A worker stopped")  # loky renews one that has idled or grown
            yield executor.map
    except loky.BrokenProcessPool as error:
        raise RunError(
            "a worker process ended early, perhaps for lack of memory. Finished results are kept; repeat to go on, "
            "with fewer workers."
        ) from error
    finally:
        executor.shutdown(kill_workers=True)
