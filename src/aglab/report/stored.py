"""Keeping what a page was made from, so that `aglab report` can make it again.

The file is a ZIP of page.json, which has the arguments of the page's `write_page`, and of the tables and arrays among
them. It never names code to be run: the page follows from the folder's command.
"""

import io
import json
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from aglab.common.settings import Settings
from aglab.common.writing import writing
from aglab.errors import InputError
from aglab.experiment.designs import Designing
from aglab.experiment.fits import Data, Fitting
from aglab.experiment.questions import Questions

STORED = ".report.zip"
_PAGES = ("audit", "benchmark", "design", "fit", "inspect", "power", "replicate", "robustness")
_SETTINGS: dict[str, type[Settings]] = {each.__name__: each for each in (Data, Designing, Fitting, Questions)}


def publish(kind: str, folder: Path, **arguments: Any) -> Path:
    """Write a page, and keep its arguments."""
    with writing(folder / STORED) as temporary, zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("page.json", json.dumps(_packed(arguments, file), default=str))
    return _write(kind, folder, arguments)


def publish_again(kind: str, folder: Path) -> Path:
    try:
        with zipfile.ZipFile(folder / STORED) as file:
            arguments = _unpacked(json.loads(file.read("page.json")), file)
    except (OSError, ValueError, LookupError, zipfile.BadZipFile, pl.exceptions.PolarsError):
        raise InputError(f"{folder / STORED} is damaged. Repeat the command that wrote the folder.") from None
    return _write(kind, folder, arguments)


def _write(kind: str, folder: Path, arguments: dict[str, Any]) -> Path:
    if kind not in _PAGES:
        raise InputError(f"{folder} holds the output of an unknown command. Upgrade aglab.")
    return import_module(f"aglab.report.pages.{kind}").write_page(folder, **arguments)


def _packed(value: Any, file: zipfile.ZipFile) -> Any:
    """Anything but a number, a text or a list becomes a table whose one key says what it is."""
    if isinstance(value, pl.DataFrame | np.ndarray):
        buffer = io.BytesIO()
        if isinstance(value, pl.DataFrame):
            value.write_parquet(buffer)
        else:
            np.save(buffer, value)
        file.writestr(name := str(len(file.namelist())), buffer.getvalue())
        return {"table" if isinstance(value, pl.DataFrame) else "array": name}
    if isinstance(value, Settings):
        return {type(value).__name__: value.model_dump(mode="json", exclude_unset=True)}
    if isinstance(value, dict):
        return {"dict": {key: _packed(each, file) for key, each in value.items()}}
    return [_packed(each, file) for each in value] if isinstance(value, list | tuple) else value


def _unpacked(value: Any, file: zipfile.ZipFile) -> Any:
    if isinstance(value, list):
        return [_unpacked(each, file) for each in value]
    if not isinstance(value, dict):
        return value
    ((kind, contents),) = value.items()
    if kind == "dict":
        return {key: _unpacked(each, file) for key, each in contents.items()}
    if kind == "table":
        return pl.read_parquet(file.read(contents))
    return np.load(io.BytesIO(file.read(contents))) if kind == "array" else _SETTINGS[kind].parse(contents)
