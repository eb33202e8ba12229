"""Run a page's examples, and write what they print into it: python tools/write_outputs.py docs/tutorial.md

An `output` block gets what the `sh` block before it prints. A figure that is linked as figures/PAGE-FOLDER-NAME.svg is
copied from the results in that folder.
"""

import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

page = Path(sys.argv[1])
printed = ""


def wrapped(line: str) -> str:
    """Sentences are wrapped, and tables are not."""
    return line if "  " in line or "──" in line else textwrap.fill(line, 120)


def filled(found: re.Match[str]) -> str:
    global printed
    language, block = found.groups()
    if named := re.match(r"# ([\w/-]+\.\w+)\n", block):
        (folder / named[1]).write_text(block[named.end() :], "utf-8")
    elif language == "sh":
        commands = ([sys.executable, "-m", *shlex.split(line, comments=True)] for line in block.splitlines())
        printed = "".join(subprocess.check_output(each, cwd=folder, encoding="utf-8") for each in commands)
    elif language == "output":
        return "\n".join(["```output", *map(wrapped, printed.splitlines()), "```"])
    return found[0]


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    text = re.sub(r"```(\w+)\n(.*?)```", filled, page.read_text("utf-8"), flags=re.DOTALL)
    for target, results, figure in re.findall(rf"\((figures/{page.stem}-(\w+)-([\w-]+)\.svg)\)", text):
        shutil.copy(folder / "results" / results / "figures" / f"{figure}.svg", page.parent / target)
    page.write_text(text, "utf-8")
