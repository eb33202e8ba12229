"""Reading the tables of a results folder, in order and a piece at a time, or lazily."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from aglab.common.columns import labels_of
from aglab.errors import InputError, unknown
from aglab.results.bundles import read_parts
from aglab.simulation.records import SCHEMAS, stored_schema

_ROWS = 200_000


class Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._part = lru_cache(maxsize=4)(lambda path: pl.read_parquet(path, glob=False))

    @cached_property
    def _index(self) -> pl.DataFrame:
        parts = read_parts(self._folder)
        if parts.damaged:
            raise InputError(f"{parts.damaged[0]} is damaged. Run the same command again to compute it afresh.")
        return parts.index

    def _jobs(self, cells: pl.DataFrame) -> pl.DataFrame:
        wanted = cells.select(".cell", ".subjects").with_row_index(".row")
        return wanted.join(self._index, ".cell").filter(pl.col(".first") <= pl.col(".subjects")).sort(".row", ".first")

    def finished(self, cells: pl.DataFrame) -> int:
        """How many of the cells' networks have results."""
        jobs = self._jobs(cells).unique([".row", ".first"])
        return int(jobs.select(pl.min_horizontal(".last", ".subjects") - pl.col(".first") + 1).to_series().sum())

    def _path(self, part: str, table: str) -> Path:
        return self._folder / "parts" / part / f"{table}.parquet"

    def pieces(self, table: str, cells: pl.DataFrame, origins: bool = False) -> Iterator[pl.DataFrame]:
        """The table by cell, then subject, however it was computed. A subject's rows are never split."""
        if table not in SCHEMAS:
            raise unknown("table", table, SCHEMAS)
        labels, size = cells.select(*labels_of(cells), ".subjects"), 0
        slices, owners = list[pl.DataFrame](), list[int]()

        def joined() -> pl.DataFrame:
            rows = pl.concat([pl.DataFrame(schema=stored_schema(table)), *slices], how="diagonal")
            rows = rows.select(list(stored_schema(table) if origins else SCHEMAS[table]))
            own = labels[np.repeat(np.array(owners, np.int64), [len(each) for each in slices])]
            return own.hstack(rows).filter(pl.col("subject") <= pl.col(".subjects")).drop(".subjects")

        jobs = self._jobs(cells).filter(pl.col(".table") == table)
        for row, part, offset, rows in jobs.select(".row", ".part", ".offset", ".rows").iter_rows():
            if size >= _ROWS:
                yield joined()
                slices, owners, size = [], [], 0
            slices.append(self._part(self._path(part, table)).slice(offset, rows))
            owners.append(row)
            size += rows
        yield joined()

    def scan(self, table: str, cells: pl.DataFrame) -> pl.LazyFrame:
        """The table as a lazy frame, in no particular order."""
        parts = self._jobs(cells).filter(pl.col(".table") == table)[".part"].unique().sort()
        if parts.is_empty():
            return next(self.pieces(table, cells)).lazy()
        rows = pl.scan_parquet([self._path(part, table) for part in parts], glob=False).select(*SCHEMAS[table], ".cell")
        labels = cells.lazy().select(*labels_of(cells), ".cell", ".subjects")
        return labels.join(rows, ".cell").filter(pl.col("subject") <= pl.col(".subjects")).drop(".cell", ".subjects")
