"""What a study consists of, and finding one by name."""

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from aglab.errors import unknown
from aglab.experiment.experiment import Experiment
from aglab.studies import STUDIES
from aglab.studies.claims import Claim

Changes = Mapping[str, Mapping[str, Any]]
"""For each experiment, keys to set."""


@dataclass(frozen=True)
class Study:
    """`claims` and `figures` are modules. A figure is a function named figure_*, whose parameters name the
    experiments that it needs and whose docstring is its caption."""

    title: str
    citation: str
    folder: Path
    claims: ModuleType
    figures: ModuleType
    readings: Mapping[str, str]  # each open point and how it was read
    quick: Changes
    quick_note: str
    robustness: Changes = field(default_factory=dict)
    robustness_note: str = ""
    most_readings: int = 2000
    entrants: tuple[Mapping[str, Any], ...] = ()  # learners for the human benchmark, which claims know as `scorecard`
    quick_entrants: tuple[Mapping[str, Any], ...] = ()

    def all_claims(self) -> list[Claim]:
        return [each for each in vars(self.claims).values() if isinstance(each, Claim)]

    def all_figures(self) -> dict[str, Callable[..., Any]]:
        return {name.replace("_", "-"): each for name, each in vars(self.figures).items() if name.startswith("figure_")}

    def experiments(self, changes: Changes) -> dict[str, Experiment]:
        names = dict.fromkeys(name for claim in self.all_claims() for name in claim.experiments if name != "scorecard")
        return {
            name: Experiment.from_file(self.folder / f"{name}.toml").changed(changes.get(name, {})) for name in names
        }


def find_study(name: str) -> Study:
    if name not in STUDIES:
        raise unknown("study", name, STUDIES)
    return importlib.import_module(f"aglab.studies.{name.replace('-', '_')}").STUDY
