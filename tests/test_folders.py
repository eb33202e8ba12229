"""Nothing is lost: resuming, extending, damage, and other people's files."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import own_learners
import polars as pl
import pytest
from helpers import ROOT, SMALL, cli, command, small, with_learner

import aglab
from aglab.common.manifests import RUN, lock_folder

LONG = SMALL.replace("epochs = 30", "epochs = 40000") + "[sweep]\nseed = " + str(list(range(30)))


class Counting(ThreadPoolExecutor):
    networks = 0

    def submit(self, function, job):
        self.networks += len(job.subjects)
        return super().submit(function, job)


def computed(experiment, folder):
    with Counting(2) as executor:
        results = aglab.run(experiment, folder, executor=executor)
    return executor.networks, results


def same_tables(first, second):
    return len(first.trials) and all(
        getattr(first, name).equals(getattr(second, name)) for name in ("trials", "curves", "training")
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock"}


def test_only_what_is_missing_is_computed(tmp_path):
    assert computed(small(**{"sweep.learner.units": [4, 6]}), tmp_path)[0] == 8
    assert computed(small(**{"sweep.learner.units": [4, 6]}, contrasts=[{"sets": ["good", "bad"]}]), tmp_path)[0] == 0
    larger = small(**{"sweep.learner.units": [4, 5, 6]}, subjects=7)
    assert computed(larger, tmp_path)[0] == 21 - 8
    assert same_tables(aglab.load(tmp_path), aglab.run(larger))
    smaller = small(**{"sweep.learner.units": [4]}, subjects=2)
    networks, results = computed(smaller, tmp_path)
    assert networks == 0
    assert same_tables(results, aglab.run(smaller))
    assert same_tables(aglab.load(tmp_path), aglab.run(larger))  # the folder keeps all


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learner.units": 9}, "learner.units was 8 and is 9"),
        ({"phases.train.epochs": 31}, "phases.train.epochs was 30 and is 31"),
        ({"sweep.seed": [1, 2]}, "the list of factors"),
        ({"conditions.main.seed": 2}, "condition main changed"),
    ],
)
def test_a_changed_experiment_is_refused(tmp_path, changes, message):
    aglab.run(small(), tmp_path)
    before = contents(tmp_path)
    with pytest.raises(aglab.InputError, match=f"{message}.*--out"):
        aglab.run(small(**changes), tmp_path)
    assert contents(tmp_path) == before


def test_a_changed_stimulus_file_is_refused_but_a_resaved_one_is_not(tmp_path):
    experiment = small(**{"stimuli.good": {"file": tmp_path / "list.txt"}})
    (tmp_path / "list.txt").write_text("a x b\nc x d\n")
    aglab.run(experiment, tmp_path / "out")
    (tmp_path / "list.txt").write_bytes(b"a x b\r\n\r\nc x d")
    assert computed(experiment, tmp_path / "out")[0] == 0
    (tmp_path / "list.txt").write_text("a x b\nc x x\n")
    with pytest.raises(aglab.InputError, match=r"contents of .*list.txt.* changed"):
        aglab.run(experiment, tmp_path / "out")


def test_other_peoples_files_are_left_alone(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(aglab.InputError, match=r"already has report\.html"):
        aglab.run(small(), tmp_path)
    (tmp_path / "report.html").rename(tmp_path / "thesis.html")
    aglab.run(small(), tmp_path)
    assert (tmp_path / "thesis.html").read_text() == "mine"
    with pytest.raises(aglab.InputError, match="holds the output of 'aglab run'"):
        aglab.audit(small(), tmp_path)


def test_a_second_run_on_a_folder_is_refused(tmp_path):
    (tmp_path / "e.toml").write_text(SMALL)
    with lock_folder(tmp_path / "out", RUN, ()):
        second = cli("run", tmp_path / "e.toml", "--out", tmp_path / "out")
    assert (second.returncode, "another aglab is writing" in second.stderr) == (2, True)


@pytest.mark.parametrize("name", ["trials.parquet", "part.json"])
def test_a_damaged_part_is_named_and_recomputed(tmp_path, capsys, name):
    aglab.run(small(), tmp_path)
    path = next(tmp_path.glob(f"parts/*/{name}"))
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(aglab.InputError, match=f"{path.parent.name} is damaged"):
        aglab.export(tmp_path, tmp_path / "trials.csv")
    assert same_tables(aglab.run(small(), tmp_path, progress=True), aglab.run(small()))
    assert f"{path.parent.name} is damaged" in capsys.readouterr().err


def test_a_failing_job_discards_no_other(tmp_path, monkeypatch):
    text = SMALL.replace('"srn"', '"own_learners:Fragile"') + "[sweep]\nlearner.units = [13, 4, 5]"
    (tmp_path / "e.toml").write_text(text)
    failed = cli("run", tmp_path / "e.toml", "--out", tmp_path / "out", cwd=ROOT / "tests")
    assert failed.returncode == 1
    assert "learner.units = 13" in failed.stderr
    assert "unlucky" in failed.stderr
    assert "Traceback" not in failed.stderr
    assert aglab.load(tmp_path / "out").trials["learner.units"].unique().sort().to_list() == [4, 5]
    assert "4 of 12 networks have not been run" in aglab.load(tmp_path / "out").notices()[0]
    monkeypatch.setenv("MENDED", "1")
    assert (
        computed(
            with_learner(small(), own_learners.Fragile(units=8)).changed({"sweep.learner.units": [13, 4, 5]}),
            tmp_path / "out",
        )[0]
        == 4
    )


def test_a_full_disk_loses_nothing(tmp_path, monkeypatch):
    aglab.run(small(subjects=2), tmp_path)

    def full(self, path):
        path.write_bytes(b"PAR1")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(
            pl.DataFrame,
            "write_parquet",
            lambda self, path, real=pl.DataFrame.write_parquet: (full if "parts" in str(path) else real)(self, path),
        )
        with pytest.raises(aglab.RunError, match="No space left"):
            aglab.run(small(), tmp_path)
    networks, results = computed(small(), tmp_path)
    assert networks == 2
    assert same_tables(results, aglab.run(small()))


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
def test_a_run_killed_at_several_moments_resumes_to_the_same_tables(tmp_path):
    (tmp_path / "e.toml").write_text(LONG)
    out, unbroken = tmp_path / "out", aglab.run(tmp_path / "e.toml", workers=2)

    def parts():
        return len(list(out.glob("parts/[!.]*")))

    for stop, ready in [
        (signal.SIGKILL, lambda _: out.exists()),
        (signal.SIGKILL, lambda n: parts() > n),
        (signal.SIGINT, lambda n: parts() > n),
    ]:
        before = parts()
        with subprocess.Popen(
            command("run", tmp_path / "e.toml", "--out", out, "--workers", 1), stderr=subprocess.PIPE, text=True
        ) as process:
            while not ready(before) and process.poll() is None:
                time.sleep(0.005)
            process.send_signal(stop)
            assert "Traceback" not in process.communicate()[1]
        assert process.returncode == (130 if stop == signal.SIGINT else -9)
    networks, results = computed(tmp_path / "e.toml", out)
    assert 0 < networks < 120
    assert same_tables(results, unbroken)


def test_results_hold_what_made_them(tmp_path):
    (tmp_path / "list.txt").write_text("a x b\nc x d\n")
    results = aglab.run(small(**{"stimuli.good": {"file": tmp_path / "list.txt"}}), tmp_path / "out")
    manifest = json.loads((tmp_path / "out" / "aglab.json").read_text())
    assert (manifest["format"], manifest["versions"]["aglab"]) == (3, aglab.__version__)
    cell = pl.read_parquet(tmp_path / "out" / "plans" / manifest["cells"]).row(0, named=True)
    rebuilt = json.loads(cell[".description"]) | {
        "learner": json.loads(cell[".learner"]),
        "subjects": cell[".subjects"],
    }
    assert "list.txt" not in str(rebuilt)
    assert same_tables(aglab.run(rebuilt), results)
    assert {path.suffix for path in contents(tmp_path / "out")} <= {".json", ".parquet", ".html", ".csv", ".svg"}


@pytest.mark.parametrize("place", [100, 2000, -200])
def test_a_flipped_bit_in_the_plan_is_named_and_mended(tmp_path, place):
    before = aglab.run(small(), tmp_path).trials
    (path,) = tmp_path.glob("plans/*")
    contents = bytearray(path.read_bytes())
    contents[place] ^= 1
    path.write_bytes(contents)
    with pytest.raises(aglab.InputError, match=f"{path.name} is missing or damaged"):
        aglab.load(tmp_path)
    assert computed(small(), tmp_path)[0] == 0
    assert aglab.load(tmp_path).trials.equals(before)


def test_any_key_missing_from_the_manifest_is_named_as_damage(tmp_path):
    aglab.run(small(), tmp_path)
    manifest = json.loads((tmp_path / "aglab.json").read_text())
    for key in manifest:
        (tmp_path / "aglab.json").write_text(json.dumps({k: v for k, v in manifest.items() if k != key}))
        for attempt in (lambda: aglab.report_on(tmp_path), lambda: aglab.run(small(), tmp_path)):
            with pytest.raises(aglab.InputError, match=r"aglab\.json is damaged"):
                attempt()


def test_a_value_that_is_spelled_anew_stays_one_cell(tmp_path):
    aglab.run(small(**{"sweep.learner.weight_range": [1.0, 2]}), tmp_path)
    assert computed(small(**{"sweep.learner.weight_range": [1.0, 2, "default"]}), tmp_path)[0] == 4
    assert len(aglab.load(tmp_path).cells) == 3


def test_a_project_with_extended_files_can_be_moved_and_resumed(tmp_path):
    (project := tmp_path / "here").mkdir()
    (project / "list.txt").write_text("a x b\nc x d\n")
    (project / "base.toml").write_text(SMALL.replace('items = ["a x b", "c x d"]', 'file = "list.txt"'))
    (project / "e.toml").write_text('extends = "base.toml"')
    aglab.run(project / "e.toml", project / "out")
    project = project.rename(tmp_path / "there")
    assert aglab.run(project / "e.toml", project / "out", set={"subjects": 5}).trials["subject"].max() == 5
    (project / "list.txt").write_text("a x b\nc x b\n")
    with pytest.raises(aglab.InputError, match=r"the contents of list\.txt .* changed"):
        aglab.run(project / "e.toml", project / "out")


def test_a_lazy_table_outlasts_a_temporary_folder():
    assert len(aglab.run(small()).scan().collect()) == 16
