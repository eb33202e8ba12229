"""A real Dask scheduler and worker processes, on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from fit_helpers import described, simulate
from helpers import SMALL, cli, command

import aglab


@pytest.fixture
def cluster(tmp_path):
    with ExitStack() as stack:

        def start(*arguments, before=""):
            code = f"{before}\nfrom dask.cli import run_cli; run_cli()"
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], cwd=tmp_path, stderr=log)
            )
            stack.callback(process.kill)
            return process

        def wait_for(text, count):
            deadline = time.monotonic() + 120
            while (tmp_path / "log").read_text().count(text) < count:
                assert time.monotonic() < deadline, (tmp_path / "log").read_text()
                time.sleep(0.1)

        def workers(count, before=""):
            options = [
                "--host",
                "127.0.0.1",
                "--nthreads",
                1,
                "--no-nanny",
                "--no-dashboard",
                "--dashboard-address",
                "127.0.0.1:0",
            ]
            started = [start("worker", address, *options, before=before) for _ in range(count)]
            wait_for("Registered to", count)
            return started

        log = stack.enter_context((tmp_path / "log").open("w"))
        scheduler = start(
            "scheduler",
            "--host",
            "127.0.0.1",
            "--port",
            0,
            "--no-dashboard",
            "--dashboard-address",
            "127.0.0.1:0",
            "--scheduler-file",
            "at.json",
        )
        wait_for("Scheduler at", 1)
        while not (tmp_path / "at.json").exists() or not (tmp_path / "at.json").read_text().endswith("}"):
            time.sleep(0.1)
        address = json.loads((tmp_path / "at.json").read_text())["address"]
        yield address, workers, scheduler


def test_losing_a_worker_gives_the_tables_of_a_local_run(tmp_path, cluster):
    address, workers, _ = cluster
    victim, _ = workers(2)
    home = tmp_path / "home"  # the workers' directory is elsewhere, and the file is gone before they finish
    home.mkdir()
    (home / "list.txt").write_text("a x b\nc x d\n")
    text = SMALL.replace('items = ["a x b", "c x d"]', 'file = "list.txt"').replace("epochs = 30", "epochs = 40000")
    (home / "e.toml").write_text(f"{text}[sweep]\nseed = {list(range(28))}")
    some = list(range(0, 28, 4))
    local = aglab.run(home / "e.toml", set={"sweep.seed": some})
    with subprocess.Popen(
        command("run", "e.toml", "--out", "out", "--scheduler", address), cwd=home, stdout=subprocess.DEVNULL
    ) as run:
        while not list(home.glob("out/parts/[!.]*")) and run.poll() is None:
            time.sleep(0.01)
        victim.kill()
        (home / "list.txt").unlink()
        assert aglab.load(home / "out").notices()  # it was mid-run
    assert run.returncode == 0
    remote = aglab.load(home / "out")
    assert remote.missing() == 0
    assert remote.where(seed=some).trials.equals(local.trials)
    assert remote.where(seed=some).curves.equals(local.curves)

    simulate("yes-no", people=4, items=8).write_csv(home / "d.csv")  # and a fit, on the worker that is left
    fit = described(home / "d.csv", models={"m": {"learner": {"learning_rate": [0.1, 0.5]}}}, learn=True)
    remote = aglab.fit(fit, home / "remote", scheduler=address)
    assert remote.details["predictions"].equals(aglab.fit(fit, home / "local").details["predictions"])


@pytest.mark.parametrize(("lost", "message"), [("worker", "no workers for 2 seconds"), ("scheduler", "was lost")])
def test_losing_the_cluster_is_said_and_keeps_the_finished_work(tmp_path, cluster, lost, message):
    address, workers, scheduler = cluster
    (worker,) = workers(1)
    (tmp_path / "e.toml").write_text(f"{SMALL.replace('= 30', '= 40000')}[sweep]\nseed = {list(range(200))}")
    arguments = command("run", "e.toml", "--out", "out", "--scheduler", address, "--wait", 2)
    with subprocess.Popen(arguments, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        while not list(tmp_path.glob("out/parts/[!.]*")) and run.poll() is None:
            time.sleep(0.01)
        (worker if lost == "worker" else scheduler).kill()
        try:
            said = run.communicate(timeout=90)[1]
        finally:
            run.kill()
    assert (run.returncode, message in said, "Traceback" in said) == (1, True, False), said
    assert 0 < aglab.load(tmp_path / "out").trials["seed"].n_unique() < 200


def test_a_worker_with_another_version_is_refused(tmp_path, cluster):
    address, workers, _ = cluster
    workers(1, before="import aglab.version; aglab.version.__version__ = '0.0.1'")
    (tmp_path / "e.toml").write_text(SMALL)
    refused = cli("run", "e.toml", "--scheduler", address, cwd=tmp_path)
    assert (refused.returncode, "0.0.1 on the worker" in refused.stderr) == (2, True)


def test_an_unreachable_scheduler_is_named(tmp_path):
    (tmp_path / "e.toml").write_text(SMALL)
    with socket.socket() as silent:  # ours, and not listening
        silent.bind(("127.0.0.1", 0))
        refused = cli("run", "e.toml", "--scheduler", f"tcp://127.0.0.1:{silent.getsockname()[1]}", cwd=tmp_path)
    assert (refused.returncode, "cannot reach a Dask scheduler" in refused.stderr, "Traceback" in refused.stderr) == (
        2,
        True,
        False,
    )
