import shutil

import own_learners
import pytest
from helpers import ROOT, SMALL, cli, small, with_learner

import aglab


@pytest.mark.parametrize(("module", "name"), [("delta_rule", "DeltaRule"), ("torch_learner", "TorchRNN")])
def test_the_examples_conform(monkeypatch, module, name):
    if module == "torch_learner":
        pytest.importorskip("torch")
    monkeypatch.syspath_prepend(ROOT / "examples")
    aglab.check_learner({"kind": f"{module}:{name}"})


@pytest.mark.parametrize(
    ("name", "message"),
    [("Unseeded", "two runs differ"), ("Contagious", "rest of the cohort"), ("Restless", "monitoring changes")],
)
def test_the_check_finds_faults(name, message):
    with pytest.raises(AssertionError, match=message):
        aglab.check_learner(getattr(own_learners, name))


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
