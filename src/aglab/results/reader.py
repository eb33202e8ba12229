"""Reading the tables of a results folder, in order and a piece at a time, or lazily."""

from collections.abc import Collection, Iterator
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from aglab.common.columns import TABLES, Cells, factors_of, schema_of
from aglab.errors import InputError, refuse_unknown
from aglab.results.bundles import read_bundles, table_in

_ROWS = 200_000  # in a piece


class Reader:
    """`optional` are the optional columns that any of the folder's cells has. The others then have them as nulls."""

    def __init__(self, folder: Path, optional: Collection[str] = ()) -> None:
        self._folder = folder
        self._optional = optional
        self._read = lru_cache(maxsize=4)(lambda path: pl.read_parquet(path, glob=False))

    @cached_property
    def _index(self) -> pl.DataFrame:
        bundles = read_bundles(self._folder)
        if bundles.damaged:
            raise InputError(f"{bundles.damaged[0]} is damaged. Run the same command again to compute it afresh.")
        return bundles.index

    def _jobs(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The entries of the index that these cells need, each with its cell's `row`."""
        wanted = cells.select(Cells.KEY, Cells.SUBJECTS).with_row_index("row")
        jobs = wanted.join(self._index, Cells.KEY)
        return jobs.filter(pl.col("first") <= pl.col(Cells.SUBJECTS)).sort("row", "first")

    def finished(self, cells: pl.DataFrame) -> int:
        """How many of the cells' networks have results."""
        jobs = self._jobs(cells).unique(["row", "first"])
        return int(jobs.select(pl.min_horizontal("last", Cells.SUBJECTS) - pl.col("first") + 1).to_series().sum())

    def pieces(self, table: str, cells: pl.DataFrame, origins: bool = False) -> Iterator[pl.DataFrame]:
        """The table by cell, then subject, however it was computed. A subject's rows are never split."""
        refuse_unknown("table", [table], TABLES)
        empty = pl.DataFrame(schema=schema_of(table, self._optional, origins))
        labels = cells.select(*factors_of(cells), Cells.SUBJECTS)

        def joined(slices: list[pl.DataFrame], owners: list[int]) -> pl.DataFrame:
            rows = pl.concat([empty, *slices], how="diagonal").select(empty.columns)
            own = labels[np.repeat(np.array(owners, np.int64), [len(each) for each in slices])]
            return own.hstack(rows).filter(pl.col("subject") <= pl.col(Cells.SUBJECTS)).drop(Cells.SUBJECTS)

        slices: list[pl.DataFrame] = []
        owners: list[int] = []
        size = 0
        jobs = self._jobs(cells).filter(table=table)
        for row, bundle, offset, rows in jobs.select("row", "bundle", "offset", "rows").iter_rows():
            if size >= _ROWS:
                yield joined(slices, owners)
                slices = []
                owners = []
                size = 0
            slices.append(self._read(table_in(self._folder, bundle, table)).slice(offset, rows))
            owners.append(row)
            size += rows
        yield joined(slices, owners)

    def scan(self, table: str, cells: pl.DataFrame) -> pl.LazyFrame:
        """The table as a lazy frame, in no particular order."""
        bundles = self._jobs(cells).filter(table=table)["bundle"].unique().sort()
        if bundles.is_empty():
            return next(self.pieces(table, cells)).lazy()
        schema = schema_of(table, self._optional) | {Cells.KEY: pl.String}
        paths = [table_in(self._folder, bundle, table) for bundle in bundles]
        rows = pl.scan_parquet(paths, schema=schema, missing_columns="insert", extra_columns="ignore", glob=False)
        labels = cells.lazy().select(*factors_of(cells), Cells.KEY, Cells.SUBJECTS)
        wanted = labels.join(rows, Cells.KEY).filter(pl.col("subject") <= pl.col(Cells.SUBJECTS))
        return wanted.drop(Cells.KEY, Cells.SUBJECTS)
