import pytest
from helpers import small

import aglab
from aglab.analysis.robustness import choose_readings
from aglab.templates import examples

SETS = ["good", "bad"]


def test_a_sample_of_readings_has_the_primary_and_every_single_change():
    choices = {name: [0, 1, 2] for name in "abcdef"}
    readings = [tuple(each.values()) for each in choose_readings(choices, 60)]
    assert len(set(readings)) == 60
    assert [sum(map(bool, each)) for each in readings[:13]] == [0] + [1] * 12
    assert len(choose_readings(choices, 729)) == 729


@pytest.mark.parametrize("choice", ["exposure", "level", "rank", "look", "given", "holds", "readings"])
def test_robustness_of_a_users_contrast(tmp_path, choice):
    alternatives = {"learner.learning_rate": [0.3, 0.0], choice: {"long": {}, "short": {"phases.train.epochs": 12}}}
    experiment = small(
        **{"phases.train.epochs": 200},
        alternatives=alternatives,
        contrasts=[{"name": "rule", "sets": SETS, "expect": "lower"}],
    )
    row = aglab.robustness(experiment, tmp_path).table.row(0, named=True)
    assert [row[k] for k in ("id", "readings", "holds", "fails", "nothing_learned")] == ["rule", 4, 1, 1, 2]
    assert row["decided_by"] == f"{choice} (long: 1/1, short: 0/1)"
    assert (tmp_path / "figures" / "rule.svg").exists()


def test_a_negligible_effect_does_not_hold(tmp_path):
    row = aglab.robustness(examples()["starter"], tmp_path).table.row(0, named=True)
    assert (row["holds"], row["readings"]) == (6, 8)
    assert "learner.weight_range" in row["decided_by"]


def test_contrasts_with_one_title_stay_apart(tmp_path):
    contrasts = [{"sets": SETS, "expect": "lower"}, {"sets": SETS, "measure": "activation", "expect": "higher"}]
    contrasts += [{"sets": SETS, "expect": "higher"}]
    changes = {"phases.train.epochs": 400, "alternatives.learner.units": [25, 30]}
    outcome = aglab.robustness(small(contrasts=contrasts, **changes), tmp_path)
    assert outcome.table.select("readings", "holds").rows() == [(2, 2), (2, 2), (2, 0)]
    assert len(list(tmp_path.glob("figures/*.svg"))) == 3


def test_each_reading_is_corrected_as_if_it_were_the_only_one(tmp_path):
    experiment = small(contrasts=[{"sets": SETS}], **{"alternatives.learner.units": [8, 9, 10]})
    readings = aglab.robustness(experiment, tmp_path).results["main"]
    assert readings.contrasts()["p_corrected"][0] == aglab.run(experiment).contrasts()["p_corrected"].item()
