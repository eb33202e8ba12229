"""The manual's examples run, and its links and reference are current."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT, cli

import aglab

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path):
    text, program = page.read_text("utf-8"), ["import matplotlib; matplotlib.use('agg')"]
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists(), target
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            tomllib.loads(block)
        if named := re.match(r"# ([\w/-]+\.\w+)\n", block):
            (tmp_path / named[1]).parent.mkdir(exist_ok=True)
            (tmp_path / named[1]).write_text(block[named.end() :], "utf-8")
        elif language == "python":
            program.append(block)
        elif language == "sh":
            if ".save(" in program[-1]:  # the commands may use that file
                run(program, tmp_path)
            for line in block.splitlines():
                done = cli(*shlex.split(line, comments=True)[1:], cwd=tmp_path)
                assert done.returncode == 0, f"{line}\n{done.stderr}"
    run(program, tmp_path)


def run(program, folder):
    """The blocks so far, which are then dropped."""
    if program[1:]:
        subprocess.run([sys.executable, "-c", "\n".join(program)], cwd=folder, check=True)
        del program[1:]


def test_the_error_that_is_worked_by_hand():
    text = (ROOT / "docs" / "introduction.md").read_text("utf-8")
    keys = tomllib.loads(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    stated = [float(error) for error in re.findall(r"\*\*([\d.]+)\*\*", text)]
    assert stated == pytest.approx(aglab.run(keys).trials["error"].to_list(), abs=5e-4)


@pytest.mark.parametrize("name", ["write_reference.py", "write_python_reference.py"])
def test_the_references_are_current(name):
    tool = runpy.run_path(str(ROOT / "tools" / name))
    assert tool["PATH"].read_text("utf-8") == tool["text"]()


def test_the_notebook_runs(tmp_path):
    notebook = shutil.copy(ROOT / "examples" / "tour.ipynb", tmp_path)
    subprocess.run([sys.executable, "-m", "jupyter", "execute", "--inplace", notebook], check=True)
    shown = (tmp_path / "tour.ipynb").read_text("utf-8")
    assert "image/png" in shown
    assert "<table" in shown
