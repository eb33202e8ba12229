"""Writing files safely: whole or not at all, never over someone else's, and never two writers in one folder."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
import polars.selectors as cs
from filelock import FileLock, Timeout

from aglab.errors import InputError, RunError, listing

FORMAT = 2
MANIFEST = "aglab.json"
ANOTHER_FOLDER = "Choose another folder with --out (out= in Python)."
_FORMULA = r"^[=+\-@\t\r]"  # a spreadsheet would compute a cell that starts so, unless an apostrophe leads it


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A temporary file, which takes the place of `path` once it is complete."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        temporary.replace(path)
    except (OSError, pl.exceptions.ComputeError) as error:
        reason = getattr(error, "strerror", None) or error
        raise RunError(f"cannot write {path}: {reason}. Free some space or check the path, then repeat.") from None
    finally:
        if temporary.is_file():
            temporary.unlink()


def write_text(path: Path, text: str) -> None:
    with writing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_table(path: Path, pieces: pl.DataFrame | Iterable[pl.DataFrame]) -> None:
    """CSV, TSV or Parquet by the file's ending, one piece in memory at a time."""
    pieces, suffix = [pieces] if isinstance(pieces, pl.DataFrame) else pieces, path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".parquet"):
        raise InputError(f"{path}: cannot write this kind of file. End its name in .csv, .tsv or .parquet.")
    with writing(path) as temporary:
        if suffix == ".parquet":
            with TemporaryDirectory(dir=path.parent, prefix=".aglab") as folder:
                files = [
                    Path(folder, str(n))
                    for n, piece in enumerate(pieces)
                    if not piece.write_parquet(Path(folder, str(n)))
                ]
                pl.scan_parquet(files, glob=False).sink_parquet(temporary)
            return
        with temporary.open("wb") as file:
            for number, piece in enumerate(pieces):
                text = piece.with_columns(cs.string().str.replace(_FORMULA, "'$0"))
                text.columns = pl.Series(text.columns, dtype=pl.String).str.replace(_FORMULA, "'$0").to_list()
                text.write_csv(file, include_header=not number, separator="," if suffix == ".csv" else "\t")


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        check_format(manifest["format"], folder)
        if not manifest["kind"].split():
            raise ValueError
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder} holds no aglab results. Give the folder that a run wrote with --out.") from None
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise damaged(folder, "it cannot be read") from None
    return manifest


def damaged(folder: Path, reason: str) -> InputError:
    """The error for a manifest that is not as aglab wrote it."""
    return InputError(
        f"{folder / MANIFEST} is damaged ({reason}). Restore it, or run the experiment again into another folder."
    )


def write_manifest(folder: Path, kind: str, **contents: Any) -> None:
    write_text(
        folder / MANIFEST, json.dumps({"format": FORMAT, "kind": kind, **contents}, indent=1, ensure_ascii=False)
    )


def check_format(found: int, path: Path) -> None:
    if found > FORMAT:
        raise InputError(f"{path} has format {found}, and this aglab reads up to {FORMAT}. Upgrade aglab.")


@contextmanager
def claim(folder: Path, kind: str, names: Iterable[str]) -> Iterator[dict[str, Any]]:
    """Hold a folder for writing these names, and give its manifest. Other files in it are left alone."""

    def check() -> dict[str, Any]:
        if not (folder / MANIFEST).exists():
            if taken := [name for name in names if (folder / name).exists()]:
                raise InputError(f"{folder} already has {listing(taken)}, which aglab did not write. {ANOTHER_FOLDER}")
            return {}
        manifest = read_manifest(folder)
        if manifest.get("kind") != kind:
            raise InputError(f"{folder} holds the output of 'aglab {manifest.get('kind')}'. {ANOTHER_FOLDER}")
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
            write_manifest(folder, kind)
        yield manifest
