import shutil

import own_learners
import pytest
from helpers import ROOT, SMALL, cli, small, with_learner

import aglab
from aglab.learners.networks.srn import SRN


@pytest.mark.parametrize(
    ("module", "name"), [("delta_rule", "DeltaRule"), ("torch_learner", "TorchRNN"), ("exemplar", "Exemplar")]
)
def test_the_examples_conform(monkeypatch, module, name):
    if module == "torch_learner":
        pytest.importorskip("torch")
    monkeypatch.syspath_prepend(ROOT / "examples")
    aglab.check_learner({"kind": f"{module}:{name}"})


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Picky", "neither localist nor random codes .*no task will do"),
        ("Explosive", "it diverges"),
        ("Unseeded", "two runs differ"),
        ("Contagious", "rest of the cohort"),
        ("Restless", "monitoring changes"),
        ("Idle", "does not lower the error"),
        ("Silent", "must yield once after every part"),
        ("Hasty", "depends on later parts"),
        ("Unforgetting", "order of test items"),
        ("Farsighted", "tokens that come after it"),
        ("Peeking", "the token that it predicts"),
        ("Unfreezable", "all its groups are frozen"),
        ("Counts", "not probabilities"),
        ("Misreporting", "train_online differs"),
        ("Short", "one for each marked token"),
    ],
)
def test_the_check_finds_faults(name, message):
    with pytest.raises(AssertionError, match=message):
        aglab.check_learner(getattr(own_learners, name))


def test_counts_in_place_of_probabilities_are_refused_in_a_run():
    with pytest.raises(aglab.RunError, match="not probabilities"):
        aglab.run(with_learner(small(), own_learners.Counts))


def test_a_learner_may_read_its_lesson_ahead():
    experiment = small(**{"phases.train": {"epochs": 20, "checkpoints": 10}})
    curves = aglab.run(with_learner(experiment, own_learners.Prefetching(units=8))).curves
    assert curves.filter(subject=1)["step"].to_list() == [10, 20, 30, 40]
    assert curves.equals(aglab.run(experiment).curves)


MINE = "from aglab.learners.networks.srn import SRN\n{}\n\nclass Mine(SRN):\n    units: int = UNITS\n"


@pytest.mark.parametrize("helper", [False, True])
def test_each_project_and_each_edit_runs_its_own_class(tmp_path, helper):
    for project, units in [("one", 3), ("two", 4), ("one", 5)]:
        (folder := tmp_path / project).mkdir(exist_ok=True)
        (folder / "sizes.py").write_text(f"UNITS = {units}")
        (folder / "mine.py").write_text(MINE.format("from sizes import UNITS" if helper else f"UNITS = {units}"))
        (folder / "e.toml").write_text(SMALL.replace('"srn"\nunits = 8', '"mine:Mine"'))
        assert aglab.run(folder / "e.toml").trials.equals(aglab.run(small(**{"learner.units": units})).trials)


def test_an_edit_to_a_helper_module_is_never_mixed_in(tmp_path):
    (tmp_path / "mine.py").write_text(MINE.format("from sizes import UNITS"))
    (tmp_path / "e.toml").write_text(SMALL.replace('"srn"', '"mine:Mine"'))
    (tmp_path / "sizes.py").write_text("UNITS = 3")
    aglab.run(tmp_path / "e.toml", tmp_path / "out")
    (tmp_path / "sizes.py").write_text("UNITS = 4")
    with pytest.raises(aglab.InputError, match="a module that mine:Mine imports changed"):
        aglab.run(tmp_path / "e.toml", tmp_path / "out", set={"subjects": 5})


def test_a_class_edited_in_a_notebook_never_gets_stale_results(tmp_path):
    def typed(factor):
        namespace = {"__name__": "__main__", "SRN": SRN}
        method = f"return {{name: {factor} * array for name, array in super().start(task, random).items()}}"
        exec(f"class Typed(SRN):\n    def start(self, task, random):\n        {method}", namespace)
        return with_learner(small(), namespace["Typed"])

    first = aglab.run(typed(1), tmp_path).trials
    assert aglab.run(typed(1), tmp_path).trials.equals(first)
    assert not aglab.run(typed(2)).trials.equals(first)
    with pytest.raises(aglab.InputError, match="the code of __main__:Typed changed"):
        aglab.run(typed(2), tmp_path)


def test_a_learner_beside_the_file_is_swept_and_never_mixed_with_its_edit(tmp_path):
    source = shutil.copy(ROOT / "examples" / "delta_rule.py", tmp_path)
    text = (
        SMALL.replace('kind = "srn"\nunits = 8', 'kind = "delta_rule:DeltaRule"')
        + "[sweep]\nlearner.learning_rate = [0.1, 0.2]"
    )
    (tmp_path / "e.toml").write_text(text)
    assert cli("run", tmp_path / "e.toml", "--out", tmp_path / "out").returncode == 0
    assert aglab.load(tmp_path / "out").trials["learner.learning_rate"].n_unique() == 2
    with open(source, "a") as file:
        file.write("# edited\n")
    assert (
        "the source of delta_rule:DeltaRule changed"
        in cli("run", tmp_path / "e.toml", "--out", tmp_path / "out").stderr
    )


def test_a_saved_cohort_never_decides_what_is_imported(tmp_path):
    aglab.train(with_learner(small(), own_learners.Fragile(units=4))).save(tmp_path / "c.aglab")
    with pytest.raises(aglab.InputError, match="Pass that class"):
        aglab.load_cohort(tmp_path / "c.aglab")
    assert aglab.load_cohort(tmp_path / "c.aglab", own_learners.Fragile).done == ["train", "test"]
