"""Writing the report of a folder again."""

from pathlib import Path

from aglab.outputs import claim, read_manifest
from aglab.paths import Place, user_path
from aglab.replication import report_again
from aglab.results import Results
from aglab.sweeps.folder import KIND


def report_on(folder: Place) -> Path:
    """The report of a run or a replication, written afresh. For other output, the report that it has."""
    folder = user_path(folder)
    command, *words = read_manifest(folder)["kind"].split()
    if command == "replicate" and words:
        return report_again(words[0], folder, quick="--quick" in words).report
    if command == KIND or not (folder / "report.html").exists():
        results = Results(folder)
        with claim(folder, KIND, ()):
            results.report()
    return folder / "report.html"
