"""A study is a folder:

claims.py     functions marked with @claim. Each parameter of one names a file NAME beside it, and gets its results.
NAME.toml     an experiment
NAME.py       or learners for the benchmark of human findings, from a function entrants(quick)
figures.py    optional: functions named figure_*, with parameters like a claim's, and their captions as docstrings
about.toml    optional: the keys of About
"""

import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

from aglab.common.paths import Place, user_path
from aglab.common.settings import Count, Settings
from aglab.errors import InputError, RunError, listing, refuse_unknown, unknown, within
from aglab.experiment.experiment import Experiment
from aglab.experiment.loading import read_toml
from aglab.learners.importing import import_inside
from aglab.studies import ABOUT, built_in
from aglab.studies.claims import Claim, Evidence, needs

_CLAIMS = "claims.py"
MOST_READINGS = 2000
Changes = dict[str, dict[str, Any]]


class About(Settings):
    """What a study says of itself."""

    title: str | None = None
    """Heads the report. Default: the folder's name."""
    citation: str = ""
    """Stands under the title."""
    readings: dict[str, str] = {}
    """Each point that the paper leaves open, and how it was read."""
    quick: Changes = {}
    """For each experiment, the changes that `--quick` makes."""
    quick_note: str = ""
    """Those in words."""
    robustness: Changes = {}
    """For each experiment, the changes that `aglab robustness` makes."""
    robustness_note: str = ""
    """Those in words."""
    most_readings: Count = MOST_READINGS
    """Past so many combinations of alternatives, `aglab robustness` runs a sample of them."""


@dataclass(frozen=True)
class Study:
    name: str
    folder: Path
    own: bool  # whether it is a user's, and none of aglab's

    @cached_property
    def about(self) -> About:
        if not (self.folder / ABOUT).exists():
            return About()
        with within(self.folder / ABOUT):
            about = About.parse(read_toml(self.folder / ABOUT))
            refuse_unknown("experiment", [*about.quick, *about.robustness], self._experiment_names)
        return about

    @property
    def title(self) -> str:
        return self.about.title or self.name

    @cached_property
    def claims(self) -> list[Claim]:
        found = [each for each in vars(self._module("claims")).values() if isinstance(each, Claim)]
        if not found:
            raise InputError(f"{self.folder / _CLAIMS} has no claim. Mark a function with @aglab.claim(...).")
        return found

    @cached_property
    def figures(self) -> dict[str, Callable[..., Any]]:
        if not (self.folder / "figures.py").exists():
            return {}
        functions = vars(self._module("figures")).items()
        return {
            name.replace("_", "-"): each for name, each in functions if name.startswith("figure_") and callable(each)
        }

    def experiments(self, changes: Mapping[str, Mapping[str, Any]]) -> dict[str, Experiment]:
        """Those that the claims and figures need, each with its changes."""
        return {
            name: Experiment.from_file(self._files[name]).changed(changes.get(name, {}))
            for name in self._experiment_names
        }

    @cached_property
    def benchmark(self) -> str | None:
        """The name by which claims ask for the outcome of a benchmark, if any does."""
        names = [name for name, path in self._files.items() if path.suffix == ".py"]
        if len(names) > 1:
            raise InputError(
                f"{self.folder}: a study runs one benchmark, but {listing(names)} are asked for. Join them."
            )
        return names[0] if names else None

    def entrants(self, quick: bool) -> list[Any]:
        assert self.benchmark
        path = self._files[self.benchmark]
        module = self._module(path.stem)
        if not hasattr(module, "entrants"):
            raise InputError(f"{path} must define entrants(quick), which lists the learners for the benchmark.")
        with self.running(f"{path.name}'s entrants"):
            return list(module.entrants(quick))

    def judge(self, claim: Claim, inputs: Mapping[str, Any]) -> Evidence | None:
        with self.running(f"the claim {claim.id}"):
            evidence = claim(inputs)
        if evidence is not None and not isinstance(evidence, Evidence):
            raise InputError(f"the claim {claim.id} gave {evidence!r:.60}. Return an aglab.Evidence.")
        return evidence

    @contextmanager
    def running(self, what: str) -> Iterator[None]:
        """An error in the study's own code is named with its place."""
        try:
            yield
        except Exception as error:
            frames = [
                each for each in traceback.extract_tb(error.__traceback__) if self.folder in Path(each.filename).parents
            ]
            place = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else self.folder
            raise RunError(
                f"{what} failed ({place}): {type(error).__name__}: {str(error).rstrip('.')}. Mend it and repeat the "
                "command; finished results are kept."
            ) from error

    @cached_property
    def _files(self) -> dict[str, Path]:
        """The file behind each parameter of a claim or a figure. A hyphen or an underscore may stand in its name."""
        paths = [*sorted(self.folder.glob("*.py")), *sorted(self.folder.glob("*.toml"))]  # an experiment comes first
        known = {path.stem.replace("_", "-"): path for path in paths if path.name not in (ABOUT, _CLAIMS, "figures.py")}
        files: dict[str, Path] = {}
        for function in [*(claim.function for claim in self.claims), *self.figures.values()]:
            with within(f"{function.__code__.co_filename}: the parameters of {function.__name__} name experiments"):
                refuse_unknown("experiment", needs(function), known)
            files |= {name: known[name] for name in needs(function)}
        return files

    @property
    def _experiment_names(self) -> list[str]:
        return [name for name, path in self._files.items() if path.suffix == ".toml"]

    def _module(self, name: str) -> ModuleType:
        with self.running(f"importing {name}.py"):
            return import_inside(self.folder, name)


def is_study(given: object) -> bool:
    """Whether something that the user gave is meant as a study, and not as an experiment."""
    if not isinstance(given, str | Path):
        return False
    return user_path(given).is_dir() or (
        isinstance(given, str) and not (Path(given).suffix or user_path(given).exists())
    )


def find_study(given: Place) -> Study:
    """A user's folder with claims, or else one of aglab's studies by its name."""
    folder = user_path(given).resolve()
    if (folder / _CLAIMS).is_file():
        return Study(folder.name, folder, own=True)
    if given in built_in():
        return built_in_study(str(given))
    if folder.is_dir():
        raise InputError(
            f"{given} has no {_CLAIMS}, so it is no study. For one to start from, run: aglab init FOLDER --template "
            "willits2013"
        )
    raise InputError(f"{unknown('study', given, built_in())} Or give the folder of your own.")


def built_in_study(name: str) -> Study:
    refuse_unknown("study", [name], built_in())
    return Study(name, built_in()[name], own=False)
