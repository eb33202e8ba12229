"""The cost around the kernels: python benchmarks/around_kernels.py [WORDS]

Each workload is timed whole, with SRNs, and the time inside the training kernel is taken in the same run.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

import numpy as np
from commands import DATA, serial_times
from workloads import SPANS

import aglab
from aglab.kernels import srn

Work = Callable[[Path, int], object]  # of an empty folder and a number of workers
_REBER = ["0 T 1", "0 P 2", "1 S 1", "1 X 3", "2 T 2", "2 V 4", "3 X 2", "3 S end", "4 P 3", "4 V end"]
_SEEDS = count()  # each run has a new one, so that it finds no stimuli that were drawn before


def _small_cells(sweep: dict) -> dict:
    phases = [{"name": "train", "train": "heard", "trials": 200}, {"name": "test", "test": "heard"}]
    return SPANS | {"subjects": 4, "phases": phases, "sweep": sweep}


def _drawn(source: dict, **train: int) -> dict:
    """60 subjects, who hear 16,000 strings each."""
    return {
        "subjects": 60,
        "grammars": {"reber": {"transitions": _REBER}},
        "classes": {"A": ["a1", "a2"], "B": ["b1", "b2"], "X": [f"x{n}" for n in range(16)]},
        "stimuli": {"heard": source},
        "phases": [{"name": "train", "train": "heard", "learning_check": False, **train}],
    }


def _rates(number: int) -> list[float]:
    return np.geomspace(0.001, 0.5, number).tolist()


def _run(experiment: dict) -> Work:
    return lambda _, workers: aglab.run(experiment | {"seed": next(_SEEDS)}, workers=workers)


def _fit(text: str) -> Work:
    def work(folder: Path, workers: int) -> None:
        for name, part in zip(("fit.toml", "data.csv"), text.split(DATA)):
            (folder / name).write_text(part)
        aglab.fit(folder / "fit.toml", folder / "out", workers=workers)

    return work


def _tuning(folder: Path, workers: int) -> None:
    aglab.benchmark("srn", folder, tune=True, baselines=False, workers=workers)


WORKLOADS = {
    "2,000 rates, 4 subjects, 200 trials": _run(_small_cells({"learner.learning_rate": _rates(2000)})),
    "50 rates by 40 sizes, the same": _run(
        _small_cells({"learner.learning_rate": _rates(50), "learner.units": list(range(5, 45))})
    ),
    "960,000 fresh strings of Reber's grammar": _run(_drawn({"grammar": "reber"}, trials=16_000)),
    "960,000 sampled strings of Reber's grammar": _run(_drawn({"grammar": "reber", "sample": 16_000, "replace": True})),
    "960,000 sampled items of a pattern": _run(_drawn({"pattern": "A[i] X{2,6} B[i]", "sample": 16_000})),
    "A fit of size and rate to 63,600 times": _fit(serial_times(106, 600)),
    "The benchmark, tuned": _tuning,
}


@contextmanager
def _kernel_times() -> Iterator[list[float]]:
    times: list[float] = []
    train = srn.train

    def timed(*arguments: object) -> None:
        start = time.perf_counter()
        train(*arguments)
        times.append(time.perf_counter() - start)

    with patch.object(srn, "train", timed):
        yield times


def measure(work: Work, workers: int) -> tuple[float, float]:
    """Seconds in all, and in the kernel."""
    with _kernel_times() as times, tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        work(Path(folder), workers)
        return time.perf_counter() - start, sum(times)


def main() -> None:
    print("| Workload, with SRNs | Training kernel, s | One worker, s | Over the kernel | Two workers, s | Gain |")
    print("|---|--:|--:|--:|--:|--:|")
    aglab.run(_small_cells({}))  # loads the kernels
    aglab.run(_drawn({"grammar": "reber"}, trials=1))
    for name, work in WORKLOADS.items():
        if "".join(sys.argv[1:]) in name:
            one, kernel = measure(work, 1)
            two, _ = measure(work, 2)
            print(
                f"| {name} | {kernel:.1f} | {one:.1f} | {one / kernel:.1f}x | {two:.1f} | {one / two:.1f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
