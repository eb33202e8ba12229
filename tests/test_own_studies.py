"""A user's own study with its claims, and a user's own findings in the benchmark."""

import polars as pl
import pytest
from helpers import SMALL, cli, small

import aglab

CLAIMS = """
import aglab
from .sizes import LEAST

@aglab.claim("Good items are easier.")
def good_is_easier(first_try):
    trials = first_try.trials
    gap = aglab.difference(trials.filter(set="bad"), trials.filter(set="good"), "error")
    return aglab.Evidence([gap.above(LEAST)], f"{gap}", gap)
"""


@pytest.fixture
def study(tmp_path):
    folder = tmp_path / "my study"
    folder.mkdir()
    experiment = SMALL.replace("epochs = 30", "epochs = 1500") + "[alternatives]\nlearner.learning_rate = [0.2, 0.0]\n"
    (folder / "first_try.toml").write_text(experiment)
    (folder / "claims.py").write_text(CLAIMS)
    (folder / "sizes.py").write_text("LEAST = 0")
    return folder


def test_claims_are_judged_and_again_after_an_edit(study, tmp_path):
    (study / "figures.py").write_text("def figure_curves(first_try):\n    return first_try.plot_curves()\n")
    assert cli("replicate", study, "--out", tmp_path / "out").returncode == 0
    assert pl.read_csv(tmp_path / "out" / "claims.csv").select("id", "verdict").rows() == [("good-is-easier", "holds")]
    assert (tmp_path / "out" / "figures" / "figure-curves.svg").exists()
    (study / "figures.py").unlink()
    for least, verdict in [(9, "fails"), (0, "holds")]:
        (study / "sizes.py").write_text(f"LEAST = {least}")
        assert aglab.replicate(study, tmp_path / "out").table["verdict"].to_list() == [verdict]
    (study / "claims.py").write_text("raise SystemExit")
    assert aglab.report_on(tmp_path / "out").exists()  # a folder never decides what code is run


def test_robustness_of_a_users_study(study, tmp_path):
    assert aglab.robustness(study, tmp_path / "out").details["readings"]["verdict"].to_list() == ["holds", "fails"]


@pytest.mark.parametrize(
    ("old", "new", "error", "message"),
    [
        ("(first_try)", "(first_trial)", aglab.InputError, "unknown experiment 'first-trial'"),
        ('set="bad"', 'set="Bad"', aglab.RunError, r"good-is-easier failed .*claims\.py, line 8.*no rows"),
        ("[gap.above(LEAST)]", "[gap]", aglab.RunError, "not true or false"),
        ("@aglab", "# ", aglab.InputError, "has no claim"),
        ("import aglab", "import aglabb", aglab.RunError, r"importing claims\.py failed .*line 2"),
    ],
)
def test_slips_in_a_claim_are_named(study, tmp_path, old, new, error, message):
    (study / "claims.py").write_text(CLAIMS.replace(old, new))
    with pytest.raises(error, match=message):
        aglab.replicate(study, tmp_path / "out")


FINDING = """
[[findings]]
name = "learned"
effect = { sets = ["good", "bad"] }
"""


@pytest.fixture
def findings(tmp_path):
    (tmp_path / "list.txt").write_text("a x b\nc y d\n")
    text = SMALL.replace('items = ["a x b", "c x d"]', 'file = "list.txt"').replace("epochs = 30", "repeats = 9")
    (tmp_path / "mine.toml").write_text(text + FINDING)
    return tmp_path / "mine.toml"


def test_a_users_findings_enter_the_benchmark(findings, tmp_path):
    outcome = aglab.benchmark("ngram", tmp_path / "out", studies=[findings, "saffran1996"], quick=True)
    assert outcome.table.filter(study="mine").select("finding", "matches").rows() == [("learned", True)]
    assert outcome.results["ngram on mine"].training["trials"][0] == 2 * 9 * 10
    assert outcome.details["totals"]["all"].to_list() == ["3/3", "0/3"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (FINDING, "", "no finding"),
        ('effect = { sets = ["good", "bad"]', 'effect = { sets = ["good", "worse"]', "unknown tested set 'worse'"),
        ('"bad"] }', '"bad"], condition = "two" }', "unknown condition 'two'"),
        ("repeats = 9", "epochs = 3", "with 'repeats'"),
    ],
)
def test_findings_that_cannot_be_judged_are_refused_beforehand(findings, tmp_path, old, new, message):
    findings.write_text(findings.read_text().replace(old, new))
    with pytest.raises(aglab.InputError, match=rf"mine\.toml: .*{message}"):
        aglab.benchmark("ngram", tmp_path / "out", studies=[findings])
    assert not (tmp_path / "out").exists()


def test_robustness_says_when_the_primary_reading_is_not_the_file(study, tmp_path):
    def says(out):
        return any("not the experiment as written" in each for each in aglab.robustness(study, tmp_path / out).notices)

    file = study / "first_try.toml"
    text = file.read_text()
    rate = next(aglab.Experiment.from_file(file).cells()).learner.learning_rate
    file.write_text(text.replace("[0.2, 0.0]", f"[{rate}, 0.0]"))
    assert not says("same")
    file.write_text(text.replace("[0.2, 0.0]", f"[0.0, {rate}]"))
    assert says("turned")


@pytest.mark.parametrize("change", [{"subjects": 1}, {"learner.learning_rate": 1e9}])
def test_no_data_is_no_refutation(change):
    trials = aglab.run(small().changed(change)).trials
    gap = aglab.difference(trials.filter(set="bad"), trials.filter(set="good"), "error")
    assert aglab.Evidence([gap.positive], "", gap).verdict == "untested"


def test_learned_needs_a_check():
    with pytest.raises(aglab.InputError, match="Set learning_check"):
        aglab.learned(aglab.run(small()).training)


def test_two_claims_cannot_share_a_name(study, tmp_path):
    (study / "claims.py").write_text(CLAIMS * 2)
    with pytest.raises(aglab.RunError, match="two claims are called good_is_easier"):
        aglab.replicate(study, tmp_path / "out")


def test_a_figure_that_is_not_returned_is_pointed_out(study, tmp_path):
    (study / "figures.py").write_text("def figure_curves(first_try):\n    pass\n")
    assert "figure-curves returned no figure." in aglab.replicate(study, tmp_path / "out").notices
