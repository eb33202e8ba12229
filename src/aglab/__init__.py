"""A laboratory for artificial grammar learning. Names are imported when first used, so that starting is quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from aglab.errors import InputError, RunError
from aglab.version import __version__

if TYPE_CHECKING:
    from aglab.analysis.measures import discrimination, forced_choice, trials_to_criterion
    from aglab.auditing import audit
    from aglab.cohort import Cohort, load_cohort, train
    from aglab.conformance import check_learner
    from aglab.directory import available
    from aglab.experiment.description import Experiment
    from aglab.inspection import inspect
    from aglab.learners.base import Learner
    from aglab.learners.lessons import Items, Lesson, Task
    from aglab.listings import list_stimuli
    from aglab.outcome import Outcome
    from aglab.readings import robustness
    from aglab.replication import replicate
    from aglab.reporting import report_on
    from aglab.results import Results
    from aglab.running import export, load, run
    from aglab.scoreboard import benchmark
    from aglab.templates import init

_HOMES = {
    "analysis.measures": "discrimination forced_choice trials_to_criterion",
    "auditing": "audit",
    "cohort": "Cohort load_cohort train",
    "conformance": "check_learner",
    "directory": "available",
    "experiment.description": "Experiment",
    "inspection": "inspect",
    "learners.base": "Learner",
    "learners.lessons": "Items Lesson Task",
    "listings": "list_stimuli",
    "outcome": "Outcome",
    "readings": "robustness",
    "replication": "replicate",
    "reporting": "report_on",
    "results": "Results",
    "running": "export load run",
    "scoreboard": "benchmark",
    "templates": "init",
}
__all__ = [
    "Cohort", "Experiment", "InputError", "Items", "Learner", "Lesson", "Outcome", "Results", "RunError", "Task",
    "__version__", "audit", "available", "benchmark", "check_learner", "discrimination", "export", "forced_choice",
    "init",
    "inspect", "list_stimuli", "load", "load_cohort", "replicate", "report_on", "robustness", "run", "train",
    "trials_to_criterion",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"aglab.{module}"), name)
    raise AttributeError(f"module 'aglab' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
