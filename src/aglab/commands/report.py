"""Writing the report of a folder again."""

from pathlib import Path

from aglab.commands.replicate import report_again
from aglab.common.paths import Place, user_path
from aglab.common.writing import lock_folder, read_manifest
from aglab.results.folder import KIND
from aglab.results.results import Results


def report_on(folder: Place) -> Path:
    """The report of a run or a replication, written afresh. For other output, the report that it has."""
    folder = user_path(folder)
    command, *words = read_manifest(folder)["kind"].split()
    if command == "replicate" and words:
        return report_again(words[0], folder, quick="--quick" in words).report
    if command == KIND or not (folder / "report.html").exists():
        results = Results(folder)
        with lock_folder(folder, KIND, ()):
            results.report()
    return folder / "report.html"
