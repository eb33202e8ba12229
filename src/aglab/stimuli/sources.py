"""How classes and sets of stimuli are described."""

from typing import Annotated, Literal, Self

from pydantic import Field, StrictBool, StrictInt, model_validator

from aglab import limits
from aglab.common.settings import Count, NonNegative, Settings
from aglab.errors import InputError, listing

_Length = Annotated[int, Field(ge=1, le=limits.PATTERN_LENGTH, strict=True)]
Column = str | Annotated[int, Field(ge=1, strict=True)]
FILE_KEYS = "file column where group join weight header footer skip fill_down sheet charset"
TEXT_KEYS = "split drop item_end"  # how text becomes tokens
_Text = Annotated[str, Field(min_length=1)]
_OPTIONS = {
    "pattern": "distinct",
    "items": f"{TEXT_KEYS} weights unbroken",
    "file": f"{FILE_KEYS} {TEXT_KEYS} unbroken",
    "foils": "grammar changes",
    "grammar": "length",
    "stream": "split drop times no_repeat pause",
    "part_words": "",
    "sets": "",
}
_COMMON = "exclude sample replace shared"


class NovelClass(Settings):
    """A class with tokens that are drawn for each subject from those that the experiment does not name."""

    novel: Annotated[int, Field(ge=1, le=limits.VOCABULARY, strict=True)]
    """How many tokens are drawn."""
    tokens: list[str] = []
    """Named members, which come first."""


class StimulusSet(Settings):
    """A list of items, from one source: pattern, items, file, grammar, foils, stream, part_words or sets."""

    pattern: str | None = None
    """Every item that fits a pattern of classes."""
    distinct: bool = False
    """With `pattern`: leave out items in which separate draws happen to give the same token."""
    items: list[str] | list[list[str]] | None = None
    """The items themselves."""
    weights: list[NonNegative] | None = None
    """With `items`: how often each is drawn under `trials`, relative to the others."""
    split: Annotated[str, Field(min_length=1)] | Count = "spaces"
    """How text becomes tokens: "spaces", "letters", "syllables", a number of letters, or a separator."""
    drop: _Text | list[_Text] = []
    """Text that is removed before splitting, such as tags or stress marks. A word goes only where it stands alone."""
    item_end: _Text | None = None
    """Text that ends an item within a line or a cell, such as "//"."""
    unbroken: bool | None = None
    """With `items` or `file`: whether the items are streams. Default: those under `join`, those of over 500
    tokens, and a set's only item if it has over 32."""
    file: str | None = None
    """A TXT, CSV, TSV or XLSX file, relative to the experiment file."""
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
    grammar: str | None = None
    """The strings of this grammar. With `foils`: the grammar to break, if not whatever made their source."""
    length: Annotated[list[_Length], Field(min_length=2, max_length=2)] | None = None
    """With `grammar`: the least and the most tokens in a string."""
    foils: str | None = None
    """One illegal item for each item of this set, of the same length and in the same order."""
    changes: Count = 1
    """With `foils`: how many tokens are changed."""
    stream: str | list[str] | list[list[str]] | None = None
    """One long item made of these words, or of the items of this set, in random order."""
    times: Count | list[Count] | list[list[Annotated[int, Field(ge=0, strict=True)]]] = 1
    """With `stream`: how often each word occurs; one number for all, or one for each. Or a row for each word
    that says how often each word follows it."""
    no_repeat: Literal["word", "first", "none"] = "word"
    """With `stream`: neighbouring words differ, differ in their first token, or are free."""
    pause: str | None = None
    """With `stream`: a token that follows each word."""
    part_words: str | None = None
    """Every sequence as long as a word that straddles two words of this stream."""
    sets: list[str] | None = None
    """The items of these sets together."""
    exclude: str | list[str] = []
    """Leave out the items of these sets."""
    sample: Annotated[int, Field(ge=1, le=limits.ITEMS, strict=True)] | None = None
    """Draw this many different items for each subject; from a grammar, by its probabilities."""
    replace: bool = False
    """With `sample`: an item may be drawn again."""
    shared: bool = False
    """All subjects get the same random draw."""

    @property
    def source(self) -> str:
        return next(key for key in _OPTIONS if getattr(self, key) is not None)

    @property
    def dropped(self) -> list[str]:
        """The longest first, so that a tag goes before its parts do."""
        return [self.drop] if isinstance(self.drop, str) else sorted(self.drop, key=len, reverse=True)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if all(getattr(self, key) is None for key in _OPTIONS):
            raise InputError(f"the set has no source. Give one of: {listing(_OPTIONS)}.")
        allowed = f"{self.source} {_OPTIONS[self.source]} {_COMMON}".split()
        self.forbid(" ".join(sorted(self.model_fields_set - set(allowed))), f"beside '{self.source}'")
        if self.sample is None:
            self.forbid("replace", "without 'sample'")
            if self.source not in ("stream", "foils"):
                self.forbid("shared", "in a set that draws nothing at random")
        if isinstance(self.times, list) and any(isinstance(row, list) for row in self.times):
            self.forbid("no_repeat", "when 'times' gives the transitions")
        if isinstance(self.stream, str):
            self.forbid("split drop", "when the words come from a set")
        if self.weights is not None and len(self.weights) != len(self.items or []):
            raise InputError(f"found {len(self.weights)} weights for {len(self.items or [])} items. Give one each.")
        if self.weights is not None:
            self.forbid("item_end", "beside 'weights'")
        named = self.split in ("spaces", "letters", "syllables")
        if isinstance(self.split, str) and self.split.isalpha() and not named:
            raise InputError(f"split = '{self.split}' is unknown. Use spaces, letters, syllables or a separator.")
        return self
