"""What earlier releases stored still opens. The samples were written once, by the release that each folder names."""

import json
import shutil
import zipfile

import polars as pl
import pytest
from helpers import ROOT, small

import aglab
from aglab.common.manifests import FORMAT

SAMPLES = ROOT / "tests" / "samples"
COHORTS = sorted(SAMPLES.glob("format-*/cohorts/*.aglab"))


@pytest.mark.parametrize("format", range(1, FORMAT + 1))
def test_a_folder_opens_whole(format):
    samples = SAMPLES / f"format-{format}"
    results = aglab.load(samples / "results")
    tables = {"trials", "curves", "positions", "training"} | {path.stem for path in samples.glob("*.csv")}
    for table in tables:
        assert getattr(results, table).write_csv() == (samples / f"{table}.csv").read_text()
    assert len(results.contrasts()) == 2


@pytest.mark.parametrize("kind", ["srn", "esn"])
def test_a_cohort_goes_on_to_the_results_of_its_folder(kind):
    cohort = aglab.load_cohort(SAMPLES / "format-1" / f"{kind}.aglab")
    assert cohort.done == ["train"]
    expected = aglab.load(SAMPLES / "format-1" / "results").where({"learner.kind": kind}).trials["error"].to_list()
    assert cohort.run().table()["error"].to_list() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("path", COHORTS, ids=lambda path: f"{path.parent.parent.name}-{path.stem}")
def test_a_cohort_scores_and_learns_as_it_did(path, tmp_path):
    if path.stem == "language-model":
        pytest.importorskip("transformers")
    aglab.load_cohort(path).save(tmp_path / "again.aglab")
    expected = pl.read_csv(path.with_name("scores.csv")).filter(cohort=path.stem)
    for cohort in map(aglab.load_cohort, (path, tmp_path / "again.aglab")):
        found = cohort.run().table()
        assert found["error"].to_list() == pytest.approx(expected["error"].to_list(), rel=1e-4)
        assert found["predicted"].equals(expected["predicted"])


def test_every_learner_has_a_sample():
    kinds = set(aglab.available()["Learners (learner.kind)"])
    assert kinds <= {path.stem for path in COHORTS}


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(SAMPLES / "format-1", tmp_path / "old")


def test_another_versions_results_can_be_analysed_again(old):
    contrasts = [{"sets": ["good", "bad"], "measure": "choice"}, {"sets": ["good", "bad"], "pool": "learner.kind"}]
    results = aglab.run(old / "experiment.toml", old / "results", set={"contrasts": contrasts})
    assert results.trials.write_csv() == (old / "trials.csv").read_text()
    assert pl.read_csv(old / "results" / "contrasts.csv")["measure"].to_list() == ["choice", "choice", "error"]
    assert "aglab 0.1.0" in aglab.load(old / "results").notices()[0]


@pytest.mark.parametrize("more", [{"subjects": 3}, {"sweep.learner.kind": ["srn", "gru"]}])
def test_another_versions_results_are_never_added_to(old, more):
    before = (old / "results" / "aglab.json").read_text()
    with pytest.raises(aglab.InputError, match=r"version 0\.1\.0.*no networks can be added"):
        aglab.run(old / "experiment.toml", old / "results", set=more)
    assert (old / "results" / "aglab.json").read_text() == before


def test_the_old_defaults_can_be_restored(old):
    keys = {"start_marker": False, "vocabulary": "named"}
    found = aglab.run(SAMPLES / "format-1" / "experiment.toml", set=keys).trials
    expected = aglab.run(old / "experiment.toml", old / "results", set=keys).trials  # which computes nothing
    assert found["error"].to_list() == pytest.approx(expected["error"].to_list(), rel=1e-4)


def test_a_newer_format_is_refused(old, monkeypatch):
    manifest = old / "results" / "aglab.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": FORMAT + 1}))
    with monkeypatch.context() as patch:
        patch.setattr("aglab.simulation.archive.FORMAT", FORMAT + 1)
        aglab.train(small()).save(old / "c.aglab")
    for attempt in (
        lambda: aglab.load(old / "results"),
        lambda: aglab.run(small(), old / "results"),
        lambda: aglab.load_cohort(old / "c.aglab"),
    ):
        with pytest.raises(aglab.InputError, match=f"has format {FORMAT + 1}.*Upgrade"):
            attempt()


def test_an_adult_without_a_level_opens_with_all_its_weights(tmp_path):
    path = SAMPLES / "format-3" / "adult-0.3.0.aglab"
    cohort = aglab.load_cohort(path)
    cohort.save(tmp_path / "again.aglab")
    with zipfile.ZipFile(path) as before, zipfile.ZipFile(tmp_path / "again.aglab") as after:
        arrays = [name for name in before.namelist() if name.endswith(".npy")]
        assert arrays
        assert all(before.read(name) == after.read(name) for name in arrays)
    assert cohort.run().table()["error"].is_finite().all()
