"""No command destroys an input, a user's own file, or a part of some results."""

import polars as pl
import pytest
from helpers import SMALL, small

import aglab

LIST = "item\na x b\nc x d\n"


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data.csv").write_text(LIST)
    (tmp_path / "notes.csv").write_text("who,what\nme,mine\n")
    (tmp_path / "e.toml").write_text(SMALL.replace('items = ["a x b", "c x d"]', 'file = "data.csv", column = "item"'))
    aglab.run("e.toml", "out")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("write", [lambda to: aglab.export("out", to), lambda to: aglab.list_stimuli("e.toml", to)])
def test_a_table_replaces_only_one_of_its_own_kind(project, write):
    before = contents(project)
    for target in ["data.csv", "out/../data.csv", "notes.csv", "out/summary.csv", *project.glob("out/p*/**/*.parquet")]:
        with pytest.raises(aglab.InputError, match="Choose another"):
            write(target)
    assert contents(project) == before
    for target in ("out/mine.csv", "mine.tsv", "mine.parquet") * 2:
        write(target)


def test_a_column_that_the_user_added_to_an_export_is_kept(project):
    aglab.export("out", "mine.csv")
    pl.read_csv("mine.csv").with_columns(looking_time=3.5).write_csv("mine.csv")
    with pytest.raises(aglab.InputError, match="is not as this command writes it"):
        aglab.export("out", "mine.csv")


def test_an_export_that_serves_as_stimuli_is_an_input(project):
    aglab.export("out", "trials.csv")
    aglab.run("e.toml", "second", set={"stimuli.good.file": "trials.csv"})
    with pytest.raises(aglab.InputError, match="the experiment reads"):
        aglab.export("second", "trials.csv")


def test_an_audit_does_not_replace_the_items_that_it_reads(project):
    aglab.audit("e.toml", "audit")
    with pytest.raises(aglab.InputError, match="the experiment reads"):
        aglab.audit("e.toml", "audit", set={"stimuli.good.file": "audit/items.csv"})


@pytest.mark.parametrize("name", ["contrasts.csv", "summary.csv"])
def test_a_report_keeps_the_users_own_tables(project, name):
    (project / "out" / name).write_text("contrast,p\nmine,0.2\n")
    aglab.report_on("out")
    aglab.run("e.toml", "out", set={"contrasts": [{"sets": ["good", "bad"]}]})
    assert (project / "out" / name).read_text() == "contrast,p\nmine,0.2\n"
    assert name.replace(".", "-aglab.") in (project / "out" / "report.html").read_text("utf-8")


def test_contrasts_that_are_no_longer_declared_leave_the_folder(project):
    aglab.run("e.toml", "out", set={"contrasts": [{"sets": ["good", "bad"]}]})
    assert (project / "out" / "contrasts.csv").exists()
    aglab.run("e.toml", "out")
    assert not (project / "out" / "contrasts.csv").exists()


def test_a_tilde_is_the_home_folder(project, monkeypatch):
    (home := project / "home").mkdir()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(home))
    aglab.init("~/starter.toml")
    aglab.list_stimuli("~/starter.toml", "~/list.csv")
    experiment = small(**{"stimuli.good": {"file": "~/list.csv", "column": "item"}})
    aglab.run(experiment, "~/out")
    aglab.export("~/out", "~/trials.csv")
    aglab.report_on("~/out")
    aglab.audit(experiment, "~/audit")
    aglab.train(experiment).save("~/cohort.aglab")
    aglab.inspect(aglab.load_cohort("~/cohort.aglab"), "~/inside")
    aglab.benchmark("ngram", "~/benchmark", quick=True, studies=["saffran1996"])
    assert len(list(home.iterdir())) == 8
    assert not (project / "~").exists()
