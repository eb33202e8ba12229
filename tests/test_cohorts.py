import numpy as np
import pytest
from helpers import marcus, small, with_learner
from matplotlib import pyplot
from matplotlib.axes import Axes
from scipy.special import log_softmax

import aglab


@pytest.mark.parametrize(
    "learner",
    [
        {"kind": "srn", "momentum": 0.9},
        {"kind": "srn", "units": 70},
        {"kind": "esn"},
        {"kind": "esn", "readout": "ridge"},
        {"kind": "lstm"},
        {"kind": "ngram"},
        {"kind": "parser"},
    ],
)
def test_saving_and_training_on_equals_training_without_the_break(tmp_path, learner):
    train, test = small().table["phases"]
    more = {"name": "more", "train": "bad", "epochs": 9, "monitor": "good"}
    start = with_learner(small(reset=learner["kind"] in ("ngram", "parser")), learner)
    unbroken = aglab.run(start, set={"phases": [train, more, test]})
    aglab.train(start, through="train").save(tmp_path / "cohort.aglab")
    cohort = aglab.load_cohort(tmp_path / "cohort.aglab").add_phase(**more).run()
    for table in ("trials", "curves", "training"):
        assert cohort.table(table).equals(getattr(unbroken, table).drop("condition"))


def test_a_later_phase_can_train_on_tokens_that_are_new_to_the_cohort():
    experiment, more = small(**{"stimuli.new": {"items": ["p q r"]}}), {"name": "more", "train": "new", "epochs": 9}
    train, test = experiment.table["phases"]
    cohort = aglab.train(experiment, through="train").add_phase(**more).run()
    assert cohort.table().equals(aglab.run(experiment, set={"phases": [train, more, test]}).trials.drop("condition"))


def test_saving_never_replaces_another_kind_of_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(aglab.InputError, match="no saved cohort"):
        aglab.train(small()).save(tmp_path / "notes")
    with pytest.raises(aglab.InputError, match="cannot read the cohort"):
        aglab.load_cohort(tmp_path / "notes")


def test_states_are_the_networks_own():
    cohort = aglab.train(marcus(start_marker=False, **{"learner.noise": 0.0}))
    states = cohort.states("heard", subject=2).filter(item="wi di wi")
    assert states.select("subject", "position", "token").rows() == [(2, 1, "wi"), (2, 2, "di"), (2, 3, "wi")]
    units = states.select("^unit_.*$").to_numpy()
    np.testing.assert_allclose(units[0, :12], np.tanh([-1, 1, -1, 1, 1, 1, 1, 1, 1, 1, 1, 1]), atol=1e-6)
    np.testing.assert_allclose(units[1, 12:24], np.tanh(0.9 * units[0, :12]), atol=1e-6)
    assert len(cohort.states("heard")) == 3 * 16 * 3


def test_states_of_untrained_tokens_keep_their_names_and_their_pattern():
    cohort = aglab.train(small(**{"stimuli.new": {"items": ["p q p", "r s r", "r s s"]}}))
    states = cohort.states("new", subject=1)
    assert states.filter(trial=2)["token"].to_list() == ["<start>", "r", "s", "r"]
    first, second, third = (states.filter(trial=n).select("^unit_.*$") for n in (1, 2, 3))
    assert first.equals(second)
    assert not first.equals(third)


def test_plots_return_axes_and_results_show_as_tables():
    cohort, results = aglab.train(small()), aglab.run(small(**{"phases.test.by_position": True}))
    plots = [cohort.plot_states("good"), cohort.plot_clusters("good"), cohort.plot_weights("output")]
    plots += [results.plot_curves("correct"), results.plot_tests(), results.plot_positions()]
    assert all(isinstance(axes, Axes) and axes.has_data() for axes in plots)
    pyplot.close("all")
    assert "<table" in results._repr_html_()


@pytest.mark.parametrize("kind", ["srn", "lstm", "gru", "transformer"])
def test_the_weights_and_biases_give_the_score(kind):
    cohort = aglab.train(with_learner(small(), {"kind": kind, "units": 6}))
    _, _, tokens = cohort.matrix("output" if kind == "srn" else "output.weight")
    weights = next(array for name, array in cohort.weights.items() if name.startswith("output"))
    states = cohort.states("good", subject=1).filter(item="a x b").select("^unit_.*$").to_numpy()
    log_p = log_softmax(states[:-1] @ weights[0] + cohort.biases["output.bias"][0], axis=1)
    expected = -np.mean([row[tokens.index(token)] for row, token in zip(log_p, "axb", strict=True)])
    found = cohort.run().table().filter(subject=1, item="a x b")["error"].item()
    assert found == pytest.approx(expected, rel=1e-4)
