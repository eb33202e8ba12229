"""Writing the report of a folder again."""

from pathlib import Path

from aglab.commands.replicate import report_again
from aglab.common.manifests import RUN, Command, lock_folder, read_manifest
from aglab.common.paths import Place, user_path
from aglab.report.stored import STORED, publish_again
from aglab.results.results import Results


def report_on(folder: Place) -> Path:
    """Write a folder's report afresh, whichever command wrote the folder, and give its path.

    A folder never decides what code is run. So a study of your own keeps its verdicts and figures, until you repeat
    `replicate`.
    """
    return report_with_notices(user_path(folder))[0]


def report_with_notices(folder: Path) -> tuple[Path, list[str]]:
    command = Command.of(read_manifest(folder))
    if command.kind == "replicate" and not command.own:
        return report_again(command, folder).report, []
    if command != RUN and (folder / STORED).exists():
        with lock_folder(folder, command, ()):
            return publish_again(command.kind, folder), []
    if command != RUN and (folder / "report.html").exists():  # before 0.4.0, nothing was kept for it
        return folder / "report.html", [f"This report is as it was. To write it afresh, repeat '{command}'."]
    results = Results(folder)
    with lock_folder(folder, RUN, ()):
        results.report()
    return folder / "report.html", results.notices()
