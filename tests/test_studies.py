"""The shipped studies, end to end."""

import shutil
from collections import Counter

import polars as pl
import pytest
from helpers import cli, small

import aglab
from aglab.encodings.plunkett_marchman import SYLLABLES
from aglab.studies.study import find_study
from aglab.templates import examples


@pytest.fixture(scope="module")
def alhama(tmp_path_factory):
    folder = tmp_path_factory.mktemp("alhama")
    done = cli("replicate", "alhama2018", "--quick", "--out", folder)
    assert done.returncode == 0, done.stderr
    return folder, done.stdout


def test_alhama2018_quick(alhama):
    folder, printed = alhama
    claims = pl.read_csv(folder / "claims.csv")
    assert claims.columns[:5] == ["id", "claim", "paper", "measured", "verdict"]
    assert "subsample" in printed
    assert all(name in printed for name in claims["id"])
    assert all(
        (folder / "figures" / f"figure-{n}.{kind}").stat().st_size for n in (1, 3, 5, 7, 8) for kind in ("svg", "png")
    )
    verdicts = dict(claims.select("id", "verdict").rows())
    assert [verdicts[name] for name in ("novelty-generalizes", "both-needed", "esn-never-generalizes")] == [
        "holds",
        "holds",
        "fails",
    ]


def test_the_full_grids_have_the_papers_sizes():
    sizes = {
        name: sum(cell.subjects for cell in each.cells()) // 32
        for name, each in find_study("alhama2018").experiments({}).items()
    }
    assert sizes == {"srn": 160, "esn": 200, "delay-line": 600, "novelty": 600, "novelty-esn": 200, "ridge": 60}


def test_willits2013_quick(tmp_path):
    aglab.init(tmp_path / "copy", "willits2013")
    outcome = aglab.replicate("willits2013", tmp_path, quick=True)
    assert aglab.replicate(tmp_path / "copy", tmp_path / "copy" / "out", quick=True).table.equals(outcome.table)
    verdicts = dict(outcome.table.select("id", "verdict").rows())
    assert [verdicts[name] for name in ("longer-is-slower", "distance-invariance", "input-weights-suffice")] == [
        "holds",
        "holds",
        "fails",
    ]
    assert {path.name for path in tmp_path.glob("figures/*.svg")} == {f"figure-{n}.svg" for n in (2, 3, 5, 7)}
    with pytest.raises(aglab.InputError, match="--quick"):
        aglab.replicate("willits2013", tmp_path)
    claims = (tmp_path / "claims.csv").read_text()
    for path in tmp_path.glob("experiments/*/aglab.json"):  # as if another version had computed them
        path.write_text(path.read_text().replace(f'"{aglab.__version__}"', '"0.0.1"'))
    (tmp_path / "claims.csv").unlink()
    assert "aglab 0.0.1" in aglab.report_on(tmp_path).read_text("utf-8")
    assert (tmp_path / "claims.csv").read_text() == claims


def test_robustness_of_a_study(tmp_path, monkeypatch):
    monkeypatch.setattr("aglab.commands.robustness._QUICK", 12)  # the primary reading and each single change
    study = find_study("willits2013")
    for name in study.experiments({}):
        study.about.robustness.setdefault(name, {})["subjects"] = 6
    monkeypatch.setattr("aglab.commands.robustness.find_study", lambda name: study)
    table = aglab.robustness("willits2013", tmp_path, quick=True).table
    assert table.select(
        pl.sum_horizontal("holds", "partly", "fails", "nothing_learned").eq(pl.col("readings")).all()
    ).item()
    assert 0 < table.filter(id="mixed-spans-help")["holds"].item() < table["readings"][0]
    assert table.filter(id="mixed-spans-help")["partly"].item() == 0


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium on the PATH")
def test_reports_in_a_browser(alhama, tmp_path):
    from playwright.sync_api import sync_playwright

    reports = [
        alhama[0] / "report.html",
        aglab.run(small(), tmp_path / "run").report(),
        aglab.audit(examples()["reber"], tmp_path / "audit").report,
    ]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        for report in reports:
            for width in (1200, 360):
                page.set_viewport_size({"width": width, "height": 800})
                page.goto(report.as_uri())
                assert page.evaluate("document.documentElement.scrollWidth") <= width
                assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
                assert page.locator("h2").count() > 1
    assert {url for url in requests if not url.startswith("data:")} == {report.as_uri() for report in reports}


def test_identity_rules_quick(tmp_path, monkeypatch):
    study = find_study("identity-rules")
    for name in ("reservoir-schedules", "network-schedules", "outside", "new-codes"):
        monkeypatch.setitem(study.about.quick[name], "subjects", 2)
    monkeypatch.setattr("aglab.commands.replicate.find_study", lambda name: study)
    verdicts = dict(aglab.replicate("identity-rules", tmp_path, quick=True).table.select("id", "verdict").rows())
    assert (verdicts["complete-rule"], verdicts["dropout-suffices"]) == ("holds", "fails")
    assert {"rule-outside-training-space", "better-model-of-people"} <= set(verdicts)


def test_outside_the_training_space_means_a_feature_that_never_varied():
    experiment = find_study("identity-rules").experiments({})["outside"]
    experiment = experiment.changed({"conditions": "default", "sweep": "default"})

    def voicing(table):
        return {SYLLABLES[syllable][1] for syllable in " ".join(table["item"]).split()}

    assert voicing(aglab.list_stimuli(experiment, phase="training")) == {"1"}
    assert voicing(aglab.list_stimuli(experiment).filter(set="unvoiced")) == {"0"}
    assert set(experiment.table["classes"]["U"]).isdisjoint(experiment.table["classes"]["W"])


def test_the_learners_of_question_4_are_tuned_equally():
    learners = Counter(each["title"].partition(":")[0] for each in find_study("identity-rules").entrants(False))
    assert set(learners.values()) == {4}
    assert {"srn", "esn", "delay-line", "lstm", "gru", "transformer", "ngram", "parser", "lag counter"} <= set(learners)
    aglab.check_learner({"kind": "aglab.learners.counting.lag_counter:LagCounter"})


def test_pretraining_holds_no_test_syllable_and_none_of_marcuss():
    experiment = find_study("identity-rules").experiments({})["neutral"].changed({"conditions": "default"})

    def syllables(**keys):
        table = aglab.list_stimuli(experiment, **keys)
        return set(" ".join(table.filter(~pl.col("set").str.starts_with("any") | bool(keys))["item"].unique()).split())

    kept_out, pretrained = (
        syllables() | {"ba", "po", "ko", "ga"},
        syllables(phase="pretraining") | syllables(phase="consolidation"),
    )
    assert (len(kept_out), len(pretrained), kept_out & pretrained) == (32, 208, set())
