"""The measures of a scored item. Tables, summaries, contrasts, criteria and plots all take them from here."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated

from pydantic import AfterValidator

from aglab.errors import refuse_unknown


class Needs(Enum):
    """What a measure can be taken of. Each includes those above it."""

    ANY_LEARNER = auto()
    PREDICTIONS = auto()
    LOCALIST_UNITS = auto()
    CLASSES = auto()


@dataclass(frozen=True)
class Measure:
    name: str  # of its column
    label: str  # of an axis
    needs: Needs
    lower_is_familiar: bool = False
    least: bool = False  # whether an item has the least of its positions' values, and not their mean
    on_request: bool = False  # whether it is taken only if the experiment's [measures] table asks for it


_DECLARED = (
    Measure("error", "Error", Needs.ANY_LEARNER, lower_is_familiar=True),
    Measure("correct", "Accuracy", Needs.PREDICTIONS),
    Measure("activation", "Activation of the target", Needs.LOCALIST_UNITS),
    Measure("share", "Target's share of its class", Needs.CLASSES),
    Measure("class_activation", "Activation of the target's class", Needs.CLASSES),
    Measure("least_activation", "Least activation in the item", Needs.LOCALIST_UNITS, least=True, on_request=True),
    Measure("accepted", "Share of items accepted", Needs.LOCALIST_UNITS, least=True, on_request=True),
    Measure("luce_ratio", "Luce ratio of the target", Needs.LOCALIST_UNITS, on_request=True),
    Measure("legal_probability", "Probability of the legal successors", Needs.LOCALIST_UNITS, on_request=True),
)
MEASURES = {measure.name: measure for measure in _DECLARED}


def among(columns: list[str]) -> list[str]:
    """The measures in a table of subjects' rows. A factor that has the name of one comes before `subject`."""
    return [name for name in MEASURES if name in columns[columns.index("subject") :]]


def name_of_measure(*others: str) -> AfterValidator:
    """For a key whose value is a measure, or one of the `others`."""

    def check(name: str) -> str:
        refuse_unknown("measure", [name], [*MEASURES, *others])
        return name

    return AfterValidator(check)


MeasureName = Annotated[str, name_of_measure()]
