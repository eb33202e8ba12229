"""The base of every validated table in an experiment."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from aglab.errors import InputError, unknown

Measure = Literal["error", "correct", "activation", "share", "class_activation"]
Count = Annotated[int, Field(ge=1, strict=True)]
Positive = Annotated[float, Field(gt=0, le=1e30, strict=True)]
NonNegative = Annotated[float, Field(ge=0, le=1e30, strict=True)]
Fraction = Annotated[float, Field(ge=0, lt=1, strict=True)]
Proportion = Annotated[float, Field(gt=0, le=1, strict=True)]


class Settings(BaseModel):
    """Immutable settings that refuse unknown keys with the nearest valid name."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True, defer_build=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, Mapping) else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return data

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate plain data, raising an InputError that names the key at fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(_explain(error, data)) from None

    def forbid(self, keys: str, reason: str) -> None:
        """Refuse those of the space-separated `keys` that were set, because they would have no effect."""
        for key in keys.split():
            if key in self.model_fields_set:
                raise InputError(f"'{key}' has no effect {reason}. Remove it.")


def _explain(error: ValidationError, data: Any) -> str:
    """The most specific of pydantic's complaints, at the key as the user wrote it."""
    faults = [(_place(fault["loc"], data), fault) for fault in error.errors(include_url=False)]
    place, fault = max(faults, key=lambda each: (len(each[0]), not each[1]["type"].endswith("_type")))
    if fault["type"] == "value_error":
        message = str(fault["ctx"]["error"])
    elif fault["type"] == "missing":
        message = f"the key '{fault['loc'][-1]}' is missing. Add it."
    else:
        wanted = dict.fromkeys(
            "a table" if each["type"] in ("model_type", "dict_type") else each["msg"]
            for where, each in faults
            if where == place
        )
        expected = " or ".join(text.removeprefix("Input should be ") for text in wanted)
        message = f"found {repr(fault['input'])[:60]}, expected {expected[0].lower()}{expected[1:]}."
        if fault["type"] == "string_type" and isinstance(fault["input"], int | float):
            message += " Put text in quotes."
    return f"{'.'.join(place)}: {message}" if place else message


def _place(location: tuple[int | str, ...], data: Any) -> list[str]:
    """The steps of a pydantic location that exist in the data. Named list entries go by their name."""
    place = []
    for step in location:
        if isinstance(data, Mapping) and step in data:
            data = data[step]
            place.append(str(step))
        elif isinstance(data, list) and isinstance(step, int) and step < len(data):
            data = data[step]
            place.append(str(data.get("name", step + 1) if isinstance(data, Mapping) else step + 1))
    return place
