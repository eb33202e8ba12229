"""Parts: the finished jobs in a results folder. A part is a folder that appears whole or not at all."""

import hashlib
import json
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from aglab.common.writing import cannot_write, move, write_text, writing
from aglab.sweeps.jobs import Job, Tables

_RECEIPT = "part.json"


@dataclass(frozen=True)
class Parts:
    """`index` has a row for each job and table: .cell, .first, .last, .part, .table, .offset and .rows."""

    index: pl.DataFrame
    damaged: list[Path]

    def done(self) -> dict[str, list[tuple[int, int]]]:
        done: dict[str, list[tuple[int, int]]] = {}
        for key, first, last in self.index.select(".cell", ".first", ".last").unique().iter_rows():
            done.setdefault(key, []).append((first, last))
        return done


_INDEX = {".cell": pl.String, ".first": pl.Int64, ".last": pl.Int64, ".table": pl.String}
_INDEX |= {".offset": pl.Int64, ".rows": pl.Int64, ".part": pl.String}


def write_part(folder: Path, finished: list[tuple[Job, Tables]]) -> None:
    name = uuid.uuid4().hex[:16]
    draft, index, files = folder / "parts" / f".{name}", [], {}
    try:
        for table in sorted({table for _, tables in finished for table in tables}):
            pieces, offset = [(job, tables[table]) for job, tables in finished if table in tables], 0
            for job, piece in pieces:
                index.append([job.cell.key, job.subjects[0], job.subjects[-1], table, offset, len(piece)])
                offset += len(piece)
            keys = pl.Series(".cell", [job.cell.key for job, _ in pieces]).repeat_by(
                pl.Series([len(p) for _, p in pieces])
            )
            with writing(path := draft / f"{table}.parquet") as temporary:
                pl.concat([piece for _, piece in pieces]).with_columns(keys.explode()).write_parquet(temporary)
            files[path.name] = _checksum(path)
        write_text(draft / _RECEIPT, json.dumps({"files": files, "index": index, "check": _digest(index)}))
        move(draft, draft.with_name(name))
    except OSError as error:
        raise cannot_write(folder, error) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def read_parts(folder: Path) -> Parts:
    """Every part whose files match its receipt."""
    pieces, damaged = [pl.DataFrame(schema=_INDEX)], []
    for part in sorted(folder.glob(f"parts/{'[0-9a-f]' * 16}")):
        try:
            receipt = json.loads((part / _RECEIPT).read_bytes())
            whole = receipt["check"] == _digest(receipt["index"])
            whole &= all(_checksum(part / name) == checksum for name, checksum in receipt["files"].items())
        except (OSError, ValueError, LookupError, TypeError):
            whole = False
        if whole:
            pieces.append(pl.DataFrame([[*row, part.name] for row in receipt["index"]], _INDEX, orient="row"))
        else:
            damaged.append(part)
    return Parts(pl.concat(pieces, rechunk=True), damaged)


def discard(folder: Path, damaged: list[Path]) -> None:
    """Remove damaged parts, and the drafts of a run that was killed."""
    for part in [*damaged, *folder.glob(f"parts/.{'[0-9a-f]' * 16}")]:
        shutil.rmtree(part)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(index: list) -> str:
    return hashlib.sha256(json.dumps(index).encode()).hexdigest()
