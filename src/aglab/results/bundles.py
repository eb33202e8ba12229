"""Bundles: the finished jobs in a results folder, under parts/. Each is a folder that appears whole or not at all."""

import hashlib
import json
import shutil
import uuid
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from aglab.common.columns import Cells
from aglab.common.writing import cannot_write, move, write_text, writing

_RECEIPT = "part.json"
_NAME = "[0-9a-f]" * 16  # as a pattern
_INDEX = {Cells.KEY: pl.String, "first": pl.Int64, "last": pl.Int64, "table": pl.String}
_INDEX |= {"offset": pl.Int64, "rows": pl.Int64, "bundle": pl.String}


class Finished(NamedTuple):
    """The tables of some subjects of one cell."""

    cell: str  # its key
    subjects: range
    tables: dict[str, pl.DataFrame]


@dataclass(frozen=True)
class Bundles:
    """`index` says where the rows of each table lie for the subjects `first` to `last` of each cell."""

    index: pl.DataFrame
    damaged: list[Path]

    def done(self) -> dict[str, list[tuple[int, int]]]:
        done: dict[str, list[tuple[int, int]]] = {}
        for key, first, last in self.index.select(Cells.KEY, "first", "last").unique().iter_rows():
            done.setdefault(key, []).append((first, last))
        return done


def table_in(folder: Path, bundle: str, table: str) -> Path:
    return folder / "parts" / bundle / f"{table}.parquet"


def write_bundle(folder: Path, finished: list[Finished]) -> None:
    name = uuid.uuid4().hex[:16]
    draft = folder / "parts" / f".{name}"
    index = []
    files = {}
    try:
        for table in sorted({table for each in finished for table in each.tables}):
            owners = [each for each in finished if table in each.tables]
            pieces = [each.tables[table] for each in owners]
            offset = 0
            for each, piece in zip(owners, pieces):
                index.append([each.cell, each.subjects[0], each.subjects[-1], table, offset, len(piece)])
                offset += len(piece)
            places = np.arange(len(pieces)).repeat([len(piece) for piece in pieces])
            keys = pl.Series(Cells.KEY, [each.cell for each in owners]).gather(places)
            path = table_in(folder, draft.name, table)
            with writing(path) as temporary:
                pl.concat(pieces, how="diagonal").with_columns(keys).write_parquet(temporary)
            files[path.name] = _checksum(path)
        write_text(draft / _RECEIPT, json.dumps({"files": files, "index": index, "check": _digest(index)}))
        move(draft, draft.with_name(name))
    except OSError as error:
        raise cannot_write(folder, error) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def read_bundles(folder: Path) -> Bundles:
    """Every bundle whose files match its receipt."""
    pieces = [pl.DataFrame(schema=_INDEX)]
    damaged = []
    for bundle in sorted(folder.glob(f"parts/{_NAME}")):
        try:
            receipt = json.loads((bundle / _RECEIPT).read_bytes())
            whole = receipt["check"] == _digest(receipt["index"])
            whole &= all(_checksum(bundle / name) == checksum for name, checksum in receipt["files"].items())
        except (OSError, ValueError, LookupError, TypeError):
            whole = False
        if whole:
            pieces.append(pl.DataFrame([[*row, bundle.name] for row in receipt["index"]], _INDEX, orient="row"))
        else:
            damaged.append(bundle)
    return Bundles(pl.concat(pieces, rechunk=True), damaged)


def discard(folder: Path, damaged: list[Path]) -> None:
    """Remove damaged bundles, and the drafts of a run that was killed."""
    for bundle in [*damaged, *folder.glob(f"parts/.{_NAME}")]:
        shutil.rmtree(bundle)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(index: list) -> str:
    return hashlib.sha256(json.dumps(index).encode()).hexdigest()
