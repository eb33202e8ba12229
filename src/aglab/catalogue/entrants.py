"""The learners that enter the benchmark, and how each meets a human study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from aglab.common.paths import Place
from aglab.common.settings import Count, Settings
from aglab.errors import InputError, within
from aglab.experiment import saved
from aglab.experiment.experiment import Experiment
from aglab.experiment.loading import anchored
from aglab.experiment.overrides import override
from aglab.learners.base import Learner
from aglab.learners.registry import KINDS
from aglab.sweeps.plan import Plan

PASSES = 10
WINDOW = 1024  # pieces that a language model sees, unless it is given a window. Many exposures are longer.
_HEAVY = {"transformer", "language-model"}
EntrantLike = str | Place | Learner | type[Learner] | Mapping[str, Any]


class EntrantSettings(Settings):
    """The keys of a settings file for the benchmark. But for `passes` and `tune`, they are an experiment's."""

    title: str | None = None
    passes: Count = PASSES
    learner: Any = None
    cohort: str | None = None
    encoding: Any = None
    start_marker: Any = None
    end_marker: Any = None
    vocabulary: Any = None
    seed: Any = None
    classes: dict[str, Any] = {}
    grammars: dict[str, Any] = {}
    stimuli: dict[str, Any] = {}
    phases: list[Any] = []
    tune: dict[str, Any] = {}


@dataclass(frozen=True)
class Entrant:
    title: str
    settings: EntrantSettings
    file: str  # for messages
    folder: Path  # where its files and its learner are looked for

    def changed(self, changes: Mapping[str, Any]) -> "Entrant":
        with within(self.file):
            settings = EntrantSettings.parse(override(self.settings.model_dump(exclude_unset=True), changes))
        return replace(self, settings=settings)

    def notices(self, title: str) -> list[str]:
        """How a language model meets the studies."""
        learner = self.settings.learner
        if not _is_language_model(learner) or "window" not in learner:
            return []
        return [
            f"{title} reads long exposures through a sliding window of at most {learner['window']} pieces. Its "
            "scores include the preferences that it had before any exposure."
        ]

    @property
    def is_light(self) -> bool:
        """Whether any process can make this learner from its name, without taking a GPU or loading a large model."""
        learner = self.settings.learner
        return isinstance(learner, Mapping) and learner.get("kind", "srn") in KINDS.keys() - _HEAVY

    def once(self) -> "Entrant":
        """The same learner, hearing only what people heard."""
        return self.changed({"passes": 1})

    def planned(self, study: Experiment, subjects: int, proofread: bool = True) -> Plan | InputError:
        """Or else why the learner cannot take the study. A slip in its settings is raised."""
        experiment = self.entered(study, subjects)
        next(experiment.cells())
        try:
            return Plan(experiment, proofread)
        except InputError as refusal:
            return refusal

    def entered(self, study: Experiment, subjects: int) -> Experiment:
        """A study as this learner meets it: its own phases first, then the study's, each heard `passes` times."""
        own = self.settings.model_dump(exclude_unset=True, exclude={"title", "passes", "phases", "tune"})
        for kind in ("classes", "grammars", "stimuli"):
            if clashing := set(own.get(kind, {})) & set(study.table.get(kind, {})):
                raise InputError(
                    f"{self.file}: {kind}.{min(clashing)} is also a name in the study {Path(study.name).stem}. "
                    "Rename yours."
                )
        replaced = {"learner", "contrasts", "alternatives"}
        if self.settings.cohort:
            replaced |= {"encoding", "reset"}
            with within(self.file):
                subjects = min(subjects, saved.read_header(saved.path_of(self.settings.cohort, self.folder)).subjects)
        table = anchored({key: value for key, value in study.table.items() if key not in replaced}, study.folder)
        phases = [*self.settings.phases, *map(self._repeated, table["phases"])]
        name = f"{self.file} on {Path(study.name).stem}".removeprefix(" on ")
        return Experiment.located(override(table, own) | {"phases": phases, "subjects": subjects}, name, self.folder)

    def _repeated(self, phase: dict[str, Any]) -> dict[str, Any]:
        if "train" not in phase:
            return phase
        if "trials" in phase:
            return phase | {"trials": phase["trials"] * self.settings.passes}
        if self.settings.passes > 1 and _is_language_model(self.settings.learner):
            phase = {"shuffle": "epoch"} | phase
        return phase | {"epochs": self.settings.passes}


def _is_language_model(learner: Any) -> bool:
    return isinstance(learner, Mapping) and learner.get("kind") == "language-model"


def entrant_of(given: Any, folder: Path) -> Entrant:
    """From a kind, a settings file, a saved cohort, a Learner or a table. What it names lies in `folder`."""
    ending = Path(given).suffix.lower() if isinstance(given, str | Path) else ""
    if ending == ".toml":
        written = Experiment.from_file(given if folder == Path() else folder / given)
        table = {"learner": written.table} if "kind" in written.table else written.table  # it may be a bare [learner]
        return _entrant(table, Path(given).stem, written.name, written.folder)
    if ending == ".aglab" or isinstance(given, Path):
        return _entrant({"cohort": str(given)}, Path(given).stem, "", folder)
    table = {"kind": given} if isinstance(given, str) else given
    top_level = ("learner", "extends", "cohort")
    is_whole = isinstance(table, Mapping) and any(key.partition(".")[0] in top_level for key in table)
    table = (Experiment(**table) if is_whole else Experiment(learner=table)).table
    title = Path(str(table["cohort"])).stem if "cohort" in table else table.get("learner", {}).get("kind", "srn")
    return _entrant(table, str(title), "", folder)


def _entrant(table: dict[str, Any], title: str, file: str, folder: Path) -> Entrant:
    if _is_language_model(table.get("learner")) and "cohort" not in table:
        table = table | {"learner": {"window": WINDOW} | table["learner"]}
    with within(file):
        settings = EntrantSettings.parse(table)
        if settings.learner is None and settings.cohort is None:
            raise InputError("the settings need a [learner] table with a kind, or a cohort. Add one.")
    return Entrant(settings.title or title, settings, file, folder)
