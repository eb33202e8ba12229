"""The base of every validated table in an experiment."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializationInfo,
    ValidationError,
    model_validator,
)

from aglab.errors import InputError, refuse_unknown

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
        if isinstance(data, Mapping):
            refuse_unknown_keys(data, [cls])
        return data

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate plain data, raising an InputError that names the key at fault."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(_explain(error, data)) from None

    def forbid(self, *keys: str, where: str) -> None:
        """Refuse any of these keys that was set, because it would have no effect `where`."""
        for key in keys:
            assert key in type(self).model_fields, key
            if key in self.model_fields_set:
                raise no_effect(key, where)


Variant = TypeVar("Variant", bound=Settings)


def flatten(table: Mapping, path: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Dotted keys and the values at their ends."""
    for key, value in table.items():
        if isinstance(value, Mapping) and value:
            yield from flatten(value, (*path, key))
        else:
            yield ".".join((*path, key)), value


def no_effect(key: str, where: str) -> InputError:
    return InputError(f"'{key}' has no effect {where}. Remove it.")


def read_by(read: Callable[[Any], Any]) -> BeforeValidator:
    """For a field that holds one of several subclasses: `read` chooses which. Annotate it with AS_ITS_CLASS too."""
    return BeforeValidator(lambda data: data if isinstance(data, Settings) else read(data))


def _as_its_class(value: Settings, info: SerializationInfo) -> Any:
    return value.model_dump(mode=info.mode, exclude_unset=info.exclude_unset, exclude_defaults=info.exclude_defaults)


AS_ITS_CLASS = PlainSerializer(_as_its_class)


def refuse_unknown_keys(data: Mapping[str, Any], variants: Iterable[type[Settings]]) -> None:
    known: dict[str, Any] = {}
    for variant in variants:
        known |= variant.model_fields
    refuse_unknown("key", data, known)


def as_variant(data: Mapping[str, Any], variant: type[Variant], where: str) -> Variant:
    """Validate a table whose keys are all known. Those of another variant are refused as having no effect `where`."""
    for key in sorted(data):
        if key not in variant.model_fields:
            raise no_effect(key, where)
    return variant.model_validate(data)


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
