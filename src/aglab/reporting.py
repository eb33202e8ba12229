"""Writing the report of a folder again."""

from pathlib import Path

from aglab.outputs import claim, read_manifest
from aglab.replication import replicate
from aglab.results import Results
from aglab.running import Place
from aglab.sweeps.folder import KIND


def report_on(folder: Place) -> Path:
    """The report of a run or a replication, written afresh. For other output, the report that it has."""
    command, *words = read_manifest(Path(folder))["kind"].split()
    if command == "replicate":
        return replicate(words[0], folder, quick="--quick" in words, progress=True).report
    if command == KIND or not Path(folder, "report.html").exists():
        results = Results(folder)
        with claim(Path(folder), KIND, ()):
            results.report()
    return Path(folder, "report.html")
