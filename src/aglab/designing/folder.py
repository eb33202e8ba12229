"""Writing a design's files, without harm to a user's edits or to a study that is under way.

The manifest has a checksum of each file as it was written.
"""

import hashlib
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from aglab.common.manifests import ANOTHER_FOLDER, write_manifest
from aglab.common.writing import move, write_table, write_text
from aglab.designing.experiments import DATA
from aglab.designing.exports import Files
from aglab.errors import InputError, listing


def write_files(folder: Path, manifest: dict[str, Any], files: Files) -> None:
    """All or, if that is refused, none. An edited file stays as it is while the design would write what it did."""
    before: dict[str, str] = {name: own for name, own in manifest.get("written", {}).items() if _is_own(name)}
    with TemporaryDirectory(dir=folder, prefix=".aglab") as temporary:
        for name, contents in files.items():
            if isinstance(contents, str):
                write_text(Path(temporary, name), contents)
            else:
                write_table(Path(temporary, name), contents)
        now = {name: _checksum(Path(temporary, name)) for name in files}
        changed = [name for name in before | now if before.get(name) != now.get(name)]
        present = {name: _checksum(folder / name) for name in changed if (folder / name).exists()}
        if edited := [name for name, own in present.items() if own not in (before.get(name), now.get(name))]:
            raise InputError(
                f"{folder}: you have changed {listing(edited)}, which this design would replace. {ANOTHER_FOLDER}"
            )
        if _upsets_study(folder, Path(temporary), present) and any((folder / DATA).glob("[!.]*")):
            raise InputError(
                f"{folder / DATA} holds data, and this design has other lists or fewer participants. {ANOTHER_FOLDER}"
            )
        for name in changed:
            if name not in now:
                (folder / name).unlink(missing_ok=True)
        for name in now:
            if name in changed or not (folder / name).exists():
                (folder / name).parent.mkdir(exist_ok=True)
                move(Path(temporary, name), folder / name)
    (folder / DATA).mkdir(exist_ok=True)
    write_manifest(folder, {"kind": "design", "written": now})


def _upsets_study(folder: Path, new: Path, replaced: Collection[str]) -> bool:
    """Participants may be added at the end."""
    people = "participants.csv"
    is_cut = people in replaced and not (new / people).read_bytes().startswith((folder / people).read_bytes())
    return is_cut or any(name.startswith("lists/") for name in replaced)


def _is_own(name: str) -> bool:
    """A manifest never decides that a file elsewhere is removed."""
    return name.removeprefix("lists/") == Path(name).name


def _checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
