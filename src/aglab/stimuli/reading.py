"""The settings that say how text becomes tokens, and where in a file the text is."""

from typing import Annotated, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from aglab.common.settings import Count, Settings
from aglab.errors import InputError
from aglab.spreadsheets.layout import Column

NAMED_SPLITS = ("spaces", "letters", "syllables")
_Text = Annotated[str, Field(min_length=1)]


class TextSettings(Settings):
    """How text becomes tokens."""

    split: Annotated[str, Field(min_length=1)] | Count = "spaces"
    """How text becomes tokens: "spaces", "letters", "syllables", a number of letters, or a separator."""
    drop: _Text | list[_Text] = []
    """Text that is removed before splitting, such as tags or stress marks. A word goes only where it stands alone."""
    item_end: _Text | None = None
    """Text that ends an item within a line or a cell, such as "//"."""

    @property
    def dropped(self) -> list[str]:
        """The longest first, so that a tag goes before its parts do."""
        return [self.drop] if isinstance(self.drop, str) else sorted(self.drop, key=len, reverse=True)

    @model_validator(mode="after")
    def _known_split(self) -> Self:
        if isinstance(self.split, str) and self.split.isalpha() and self.split not in NAMED_SPLITS:
            raise InputError(f"split = '{self.split}' is unknown. Use spaces, letters, syllables or a separator.")
        return self


class FileSettings(TextSettings):
    """Where in a file the items are."""

    file: str
    """A text file or a workbook, relative to the experiment file."""
    column: Column | Annotated[list[Column], Field(min_length=1)] | None = None
    """The column of items: its header, or its number from 1. A list of columns, or "*" for all, makes one item of
    each row's cells. A TXT file without it has one item a line."""
    where: dict[str, str | StrictInt | StrictBool | float | list[str | StrictInt | StrictBool | float]] = {}
    """Keep the rows that have these labels in these columns."""
    group: Column | None = None
    """Join consecutive rows with the same value in this column into one item."""
    join: bool = False
    """Join all rows into one item."""
    weight: Column | None = None
    """The column that holds `weights`."""
    subject: Column | None = None
    """The column that says whose row it is. Each participant's rows become one subject's own list."""
    header: StrictBool | Annotated[int, Field(ge=0, strict=True)] | None = None
    """Whether the first row is a header, or how many filled rows to skip, when columns are not given by name."""
    footer: Annotated[int, Field(ge=0, strict=True)] | None = None
    """How many filled rows to skip at the end, such as a total."""
    skip: list[Count] | None = None
    """The numbers of lines to leave out, such as notes. An empty list says that all are items."""
    fill_down: bool | None = None
    """Whether an empty cell under `where` or `group` has the label above it."""
    sheet: str | None = None
    """The workbook's sheet, if it has several."""
    charset: str = "utf-8-sig"
    """The text file's character set, such as "cp1252" or "utf-16". The default reads UTF-8."""
