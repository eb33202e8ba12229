import base64
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from helpers import SMALL, cli, command, small

import aglab


def test_first_steps(tmp_path):
    def succeeds(*arguments):
        done = cli(*arguments, cwd=tmp_path)
        assert (done.returncode, done.stderr) == (0, "")
        assert "\x1b" not in done.stdout
        return done.stdout

    assert "delay-line" in succeeds("list")
    succeeds("init")
    assert cli("init", cwd=tmp_path).returncode == 2
    assert "legal\t1\tpel wadim rud" in succeeds("stimuli", "experiment.toml")
    assert "legal vs illegal" in succeeds(
        "run", "experiment.toml", "--set", "subjects=3", "--set", "learner.activation=tanh"
    )
    succeeds("export", "results/experiment", "trials.csv")
    succeeds("export", "results/experiment", "curves.parquet", "--table", "curves")
    assert pl.read_csv(tmp_path / "trials.csv").select("subject", "item").n_unique() == 3 * 24
    assert pl.read_parquet(tmp_path / "curves.parquet").equals(aglab.load(tmp_path / "results/experiment").curves)
    (tmp_path / "results/experiment/report.html").unlink()
    succeeds("report", "results/experiment")
    assert "suspect items: 12" in succeeds("audit", "experiment.toml")
    succeeds("inspect", "experiment.toml")
    assert len(list(tmp_path.glob("results/*/report.html"))) == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "missing.toml"], "missing.toml: cannot read"),
        (["run", "broken.toml"], "broken.toml: this is not valid TOML"),
        (["run", "e.toml", "--set", "learner.unit=3"], "e.toml: learner: unknown key 'unit'"),
        (["run", "e.toml", "--workers", "0"], "workers"),
        (["run", "e.toml", "--out", "e.toml"], "cannot write to e.toml"),
        (["export", ".", "t.csv"], "holds no aglab results"),
        (["replicate", "alhama"], "Did you mean 'alhama2018'"),
        (["robustness", "e.toml"], "[[contrasts]]"),
        (["benchmark", "lsmt"], "Did you mean 'lstm'"),
    ],
)
def test_bad_input_exits_with_2(tmp_path, arguments, message):
    (tmp_path / "e.toml").write_text(SMALL)
    (tmp_path / "broken.toml").write_text("subjects = “4”", "utf-8")
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, message in done.stderr, "Traceback" in done.stderr) == (2, True, False), done.stderr


def test_help_imports_nothing_heavy():
    code = "import sys, aglab.cli; print({'numpy', 'numba', 'polars', 'pydantic', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_ipa_in_an_ascii_locale(tmp_path):
    (tmp_path / "e.toml").write_text('encoding = "ipa"\n' + SMALL.replace("a x b", "ʃa ga b"), "utf-8")
    done = cli("stimuli", tmp_path / "e.toml", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert (done.returncode, "a ga b" in done.stdout) == (0, True)


def test_users_text_stays_text(tmp_path, capsys):
    from aglab.common.terminal import show

    names = ["<b>", "$x$", "=1+1", "_[bold]$\\frac$"]
    stimuli = {name: {"items": [" ".join([name, *names])]} for name in names}
    experiment = small(
        title="<b>", stimuli=stimuli, **{"phases.train": {"train": names, "monitor": names}, "phases.test.test": names}
    )
    results = aglab.run(experiment, tmp_path / "out")
    for report in (
        tmp_path / "out" / "report.html",
        aglab.inspect(aglab.train(experiment), tmp_path / "inside").report,
    ):
        page = report.read_text("utf-8")
        drawn = b"".join(map(base64.b64decode, re.findall(r"base64,([^\"]+)", page))).decode()
        assert "<b>" not in page
        assert all(f">{name}<" in drawn for name in ("&lt;b&gt;", "$x$", "=1+1", "_[bold]$\\frac$"))
    results.export(tmp_path / "t.csv")
    assert set(pl.read_csv(tmp_path / "t.csv")["set"]) == {"<b>", "$x$", "'=1+1", names[3]}
    show(results.summary())
    assert "[bold]" in capsys.readouterr().out


def test_names_steer_no_spreadsheet_terminal_or_figure(tmp_path):
    name = "red\x1b[31m"
    text = SMALL.replace("bad =", f"{json.dumps(name)} =").replace('"bad"', json.dumps(name))
    (tmp_path / "e.toml").write_text(f'{text}[sweep."=1+1"]\na = {{}}\nb = {{ seed = 2 }}')
    printed = "".join(cli(verb, "e.toml", cwd=tmp_path).stdout for verb in ("run", "stimuli"))
    assert "red\\x1b[31m" in printed
    assert "\x1b" not in printed
    assert pl.read_csv(tmp_path / "results/e/summary.csv").columns[1] == "'=1+1"
    assert len([ElementTree.parse(path) for path in tmp_path.glob("results/e/figures/*.svg")]) == 2


def test_two_processes_start_on_a_cold_cache_from_a_read_only_install(tmp_path):
    package = shutil.copytree(
        Path(aglab.__file__).parent, tmp_path / "site" / "aglab", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (folder / "__pycache__").touch()  # a file, so that not even root can make the folder
    before = set(package.rglob("*"))
    (tmp_path / "e.toml").write_text(SMALL.replace('"srn"\nunits = 8', '"parser"'))
    runs = {"a": "cache", "b": "cache", "c": "e.toml/nowhere"}
    processes = [
        subprocess.Popen(
            command("run", "e.toml", "--out", out),
            cwd=tmp_path,
            stdout=subprocess.DEVNULL,
            env=os.environ
            | {
                "PYTHONPATH": str(package.parent),
                "NUMBA_CACHE_DIR": str(tmp_path / cache),
                "XDG_CACHE_HOME": str(tmp_path / cache),
            },
        )
        for out, cache in runs.items()
    ]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert len({aglab.load(tmp_path / out).trials.write_csv() for out in runs}) == 1
    assert list((tmp_path / "cache").rglob("*.nbc"))
    assert set(package.rglob("*")) == before
