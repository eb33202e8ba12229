"""What differs on other computers: locked files, code pages, spreadsheets, and a damaged cache."""

import codecs
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from helpers import SMALL, cli, small

import aglab

IPA = {"stimuli.good.items": ["ʃa x b", "c x d"]}


def locked(monkeypatch, refusals):
    """Each rename is refused so many times, as Windows does while another program holds the file."""
    tries, replace = {}, Path.replace

    def reluctant(self, target):
        tries[self] = tries.get(self, 0) + 1
        if tries[self] <= refusals:
            raise PermissionError(13, "Access is denied")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", reluctant)
    monkeypatch.setattr("aglab.common.writing._PAUSES", [0] * 5)


def test_a_rename_that_is_delayed_aborts_nothing(tmp_path, monkeypatch):
    locked(monkeypatch, 3)
    assert not aglab.run(small(), tmp_path).notices()


def test_a_file_that_is_open_in_excel_is_named_as_such(tmp_path, monkeypatch):
    results = aglab.run(small())
    locked(monkeypatch, 99)
    with pytest.raises(aglab.RunError, match=r"t\.csv.*open in another program, such as Excel") as raised:
        results.export(tmp_path / "t.csv")
    assert "space" not in str(raised.value)
    assert not list(tmp_path.iterdir())


def test_piped_ipa_is_utf_8_whatever_the_code_page(tmp_path):
    (tmp_path / "e.toml").write_text(SMALL.replace("a x b", "ʃa x b"), "utf-8")
    assert "ʃa x b" in cli("stimuli", tmp_path / "e.toml", PYTHONIOENCODING="cp1252").stdout


def test_an_export_tells_excel_its_character_set_and_reads_in_pandas(tmp_path):
    results = aglab.run(small(**IPA))
    for _ in range(2):
        results.export(tmp_path / "ipa.csv")
    assert (tmp_path / "ipa.csv").read_bytes().startswith(codecs.BOM_UTF8)
    columns = ["condition", "item"]
    assert (
        pd.read_csv(tmp_path / "ipa.csv")[columns].values.tolist()
        == results.trials.to_pandas()[columns].values.tolist()
    )
    aglab.run(small()).export(tmp_path / "plain.csv")
    assert (tmp_path / "plain.csv").read_bytes().startswith(b"condition,")


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_an_export_reads_in_r(tmp_path, monkeypatch):
    aglab.run(small(**IPA)).export(tmp_path / "ipa.csv")
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    code = 'trials <- read.csv("ipa.csv"); cat(names(trials)[1], trials$item[1])'
    assert subprocess.check_output(["Rscript", "-e", code], cwd=tmp_path, encoding="utf-8") == "condition ʃa x b"


def test_a_damaged_kernel_cache_is_compiled_again(tmp_path):
    (tmp_path / "e.toml").write_text(SMALL.replace('"srn"\nunits = 8', '"parser"'))

    def run(out):
        return cli("run", "e.toml", "--out", out, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))

    assert run("first").returncode == 0
    index, code = next(tmp_path.glob("cache/**/*parse*.nbi")), next(tmp_path.glob("cache/**/*continuations*.nbc"))
    index.write_bytes(index.read_bytes()[:20])
    whole = code.read_bytes()
    code.write_bytes(damaged := whole[:2000] + bytes(500) + whole[2500:])
    assert run("second").returncode == 0
    assert code.read_bytes() != damaged
    assert aglab.load(tmp_path / "second").trials.equals(aglab.load(tmp_path / "first").trials)
