"""A folder's aglab.json, which says what wrote the folder, and the lock that keeps two writers out of one."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from aglab.common.writing import write_text
from aglab.errors import InputError, listing

FORMAT = 3
MANIFEST = "aglab.json"
ANOTHER_FOLDER = "Choose another folder with --out (out= in Python)."


class Command(NamedTuple):
    """What wrote a folder. These are keys of its manifest."""

    kind: str  # the verb
    study: str = ""  # for a replication or robustness run, the name of its study or experiment
    own: bool = False  # whether that is a user's, and none of aglab's studies
    quick: bool = False

    @classmethod
    def of(cls, manifest: dict[str, Any]) -> "Command":
        return cls(**{key: manifest[key] for key in cls._fields if key in manifest})

    def __str__(self) -> str:
        study = f"./{self.study}" if self.own and self.kind == "replicate" else self.study
        return " ".join(filter(None, ["aglab", self.kind, study, "--quick" if self.quick else ""]))


RUN = Command("run")


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        check_format(manifest["format"], folder)
        if not manifest["kind"].split():
            raise ValueError
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} holds no aglab results. Give the folder that a run wrote with --out.") from None
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise damaged(folder, "it cannot be read") from None
    return manifest | _from_command_line(manifest["kind"])


def _from_command_line(kind: str) -> dict[str, Any]:
    """Formats 1 and 2 have the whole command as their kind, as in "replicate willits2013 --quick"."""
    verb, _, study = kind.removesuffix(" --quick").partition(" ")
    if verb == kind:
        return {}
    return {"kind": verb, "study": study, "quick": kind.endswith(" --quick")}


def damaged(folder: Path, reason: str) -> InputError:
    """The error for a manifest that is not as aglab wrote it."""
    return InputError(
        f"{folder / MANIFEST} is damaged ({reason}). Restore it, or run the experiment again into another folder."
    )


def write_manifest(folder: Path, contents: dict[str, Any]) -> None:
    write_text(folder / MANIFEST, json.dumps({"format": FORMAT} | contents, indent=1, ensure_ascii=False))


def check_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise InputError(f"{path} has format {found}, and this aglab reads up to {FORMAT}. Upgrade aglab.")


@contextmanager
def lock_folder(folder: Path, command: Command, names: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Hold a folder for writing these names, and give its manifest. Other files in it are left alone."""

    def check() -> dict[str, Any]:
        if not (folder / MANIFEST).exists():
            if taken := [name for name in names if (folder / name).exists()]:
                raise InputError(f"{folder} already has {listing(taken)}, which aglab did not write. {ANOTHER_FOLDER}")
            return {}
        manifest = read_manifest(folder)
        if Command.of(manifest) != command:
            raise InputError(f"{folder} holds the output of '{Command.of(manifest)}'. {ANOTHER_FOLDER}")
        return manifest

    check()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(folder / ".aglab.lock").acquire(timeout=0)
    except Timeout:
        raise InputError(f"another aglab is writing to {folder}. Wait for it. Or: {ANOTHER_FOLDER}") from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}. {ANOTHER_FOLDER}") from None
    with lock:
        if not (manifest := check()):
            write_manifest(folder, {key: value for key, value in command._asdict().items() if value})
        yield manifest
