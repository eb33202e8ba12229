"""aglab beside its peers, on one core: python benchmarks/compare.py [--shapes] [--avx2] [WORDS]

Each program runs in a process of its own. A peer is first checked against aglab, weight by weight, on a short run
at a stable rate. aglab is timed through `aglab.run`, with its stimuli, scoring and files; a peer on training alone,
at its best tuning. Compilation is left out. Linux only.
"""

import argparse
import importlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable

_XLA = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=10000000"
_XLA += " --xla_cpu_copy_insertion_use_region_analysis=true"  # spares copies of the weights
XLA_WIDTHS = [{"XLA_FLAGS": f"{_XLA} --xla_cpu_{flag}"} for flag in ("prefer_vector_width=512", "max_isa=AVX2")]
_AVX2 = {"XLA_FLAGS": f"{_XLA} --xla_cpu_max_isa=AVX2", "OPENBLAS_CORETYPE": "Haswell"}
_AVX2 |= {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
_TITLES = {"torch": "PyTorch", "reservoirpy": "ReservoirPy"}


def best(function: Callable[[], object], repeats: int = 4) -> tuple[float, float]:
    """Seconds for the best of the later calls, and how much longer the first one took."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times[1:]), max(0, times[0] - min(times[1:]))


def limit(problem: object) -> float:
    """Nanoseconds a step if the core did nothing but the algorithm's multiply-adds, or its reads of large weights."""
    import numpy as np

    square, tall = np.ones((1024, 1024), np.float32), np.ones((512, 256), np.float32)
    per_madd = best(lambda: square @ square)[0] / 1024**3
    per_read = best(lambda: [tall @ tall[0] for _ in range(200)])[0] / 200 / tall.size
    learner, steps, outputs = problem.learner, problem.items.shape[3] - 1, problem.codes.shape[1]
    if hasattr(learner, "leak_rate"):
        return 1e9 * per_madd * (20 if problem.reset else 144) * outputs  # the dual form
    recurrent = learner.units**2 * (steps - problem.reset) / steps * (1 if "b" in problem.weights else 4)
    madds = recurrent * (2 if learner.backprop_steps == 1 else 3) + learner.units * outputs * (
        3 if problem.softmax else 5
    )
    return 1e9 * max(madds * per_madd, recurrent * per_read * (learner.units > 110))


def measure(name: str, program: str) -> dict[str, float]:
    import numpy as np
    from problem import problem_of
    from workloads import SHAPES, TARGETS

    import aglab

    experiment = (TARGETS | SHAPES)[name].experiment()
    if program == "aglab":
        seconds, first = best(lambda: aglab.run(experiment, workers=1).trials)
        memory, problem = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, problem_of(experiment)
        return {"ns": 1e9 * seconds / problem.updates, "first": first, "memory": memory, "limit": limit(problem)}
    peer, novelty = importlib.import_module(f"{program.split()[0]}_peer"), "novelty" in experiment.table["phases"][0]
    stable = {"learner.learning_rate": 0.002} | ({"learner.output": "linear"} if program == "reservoirpy" else {})
    short = {"phases.train.epochs": 3} | ({"phases.train.novelty.iterations": 3} if novelty else {})
    if "trials" in experiment.table["phases"][0]:
        short = {"phases.train.trials": 240}
    problem = problem_of(experiment.changed(short | stable | {"subjects": 4}))
    for size, train in peer.variants(problem):
        np.testing.assert_allclose(train(), problem.trained[:size], atol=2e-4)
    if not program.startswith("jax"):  # slow peers are timed on a part of the work
        experiment = experiment.changed(short | stable | {"phases.train.epochs": 100 if novelty else 10, "subjects": 1})
    elif novelty:
        experiment = experiment.changed({"phases.train.novelty.iterations": 10})
    problem, timings = problem_of(experiment), []
    for size, train in peer.variants(problem):
        seconds, first = best(train, 3)
        timings.append((1e9 * seconds / problem.updates * problem.items.shape[1] / size, first))
    return {
        "ns": min(timings)[0],
        "first": min(timings)[1],
        "memory": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="?", default="", help="only workloads whose name holds this text")
    parser.add_argument("--shapes", action="store_true", help="the other shapes instead of the targets")
    parser.add_argument("--avx2", action="store_true", help="keep aglab and JAX from using AVX-512")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    options = parser.parse_args()
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    if options.measure:
        print(json.dumps(measure(options.words, options.measure)))
        return
    from workloads import SHAPES, TARGETS

    def run(name: str, program: str) -> dict[str, float]:
        environment = {key: value for key, value in os.environ.items() if not key.startswith("OPENBLAS_")}
        tunings = [_AVX2] if options.avx2 else XLA_WIDTHS if program == "jax" else [{}]
        command = [sys.executable, __file__, name, "--measure", program]
        runs = [json.loads(subprocess.check_output(command, env=environment | tuning)) for tuning in tunings]
        return min(runs, key=lambda found: found["ns"])

    columns = ["Workload", "aglab, ns a step", "JAX", "aglab is faster by"]
    columns += [] if options.shapes else ["Other peer", "Share of limit"]
    print(f"| {' | '.join(columns)} |\n|---|{'--:|' * (len(columns) - 1)}")
    asides = []
    for name, workload in (SHAPES if options.shapes else TARGETS).items():
        if options.words in name:
            before = run(name, "aglab")
            peers = {peer: run(name, peer) for peer in workload.peers if peer == "jax" or not options.avx2}
            ours = min(before, run(name, "aglab"), key=lambda found: found["ns"])  # JAX has had two processes too
            others = ", ".join(f"{title} {peers[peer]['ns']:,.0f}" for peer, title in _TITLES.items() if peer in peers)
            jax = peers["jax"]["ns"]
            cells = [name, f"{ours['ns']:,.0f}", f"{jax:,.0f}", f"{jax / ours['ns']:.1f}x", others]
            cells.append("" if "Transformer" in name else f"{ours['limit'] / ours['ns']:.0%}")
            print(f"| {' | '.join(cells[: len(columns)])} |", flush=True)
            for program, found in {"aglab": ours, **peers}.items():
                asides.append(f"{name}, {program}: {found['memory'] / 1024:,.0f} MB, {found['first']:.1f} s to start")
    print("", *asides, sep="\n")


if __name__ == "__main__":
    main()
