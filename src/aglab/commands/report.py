"""Writing the report of a folder again."""

from pathlib import Path

from aglab.commands.replicate import report_again
from aglab.common.manifests import RUN, Command, lock_folder, read_manifest
from aglab.common.paths import Place, user_path
from aglab.results.results import Results


def report_on(folder: Place) -> Path:
    """The report of a run, or of the replication of one of aglab's studies, written afresh.

    For other output it is the report that the folder has. A folder never decides what code is run, so a study of your
    own is judged again by repeating `replicate`.
    """
    return report_with_notices(user_path(folder))[0]


def report_with_notices(folder: Path) -> tuple[Path, list[str]]:
    command = Command.of(read_manifest(folder))
    if command.kind == "replicate" and not command.own:
        return report_again(command, folder).report, []
    if command != RUN and (folder / "report.html").exists():
        return folder / "report.html", [f"This report is as it was. To write it afresh, repeat '{command}'."]
    results = Results(folder)
    with lock_folder(folder, RUN, ()):
        results.report()
    return folder / "report.html", results.notices()
