"""How an encoding is described, and the codebook that it makes."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from aglab import limits
from aglab.common.settings import Settings
from aglab.encodings import ipa, localist, plunkett_marchman, random_codes
from aglab.encodings.codebook import Codebook, Vocabulary, from_table
from aglab.errors import InputError, at_most, unknown
from aglab.stimuli.tokens import START

KINDS = {
    "localist": "one unit a token, and optionally one a category",
    "plunkett-marchman": "12 phonetic bits for each of 240 consonant-vowel syllables",
    "ipa": "24 articulatory features a phoneme, with PanPhon's values",
    "random": "random codes of -1 and +1, drawn for each subject",
    "table": "your own features, from a file or written out",
}
_OPTIONS = {
    "localist": "categories category_units unheard_units",
    "plunkett-marchman": "off start_unit",
    "ipa": "start_unit",
    "random": "units",
    "table": "file sheet charset columns features names start_unit",
}
_Value = Annotated[float, Field(ge=-1e6, le=1e6)]


class Encoding(Settings):
    """How tokens become vectors. A name alone, such as "ipa", stands for `{ kind = "ipa" }`."""

    kind: str = "localist"
    """localist, plunkett-marchman, ipa, random or table. With `file` or `features` the default is table."""
    categories: list[str] = []
    """localist: classes that each get a unit, which is on for all of their members."""
    category_units: Literal["both", "input"] = "both"
    """localist: whether category units are in input and target, or in the input only."""
    unheard_units: Annotated[int, Field(ge=1, le=limits.PATTERN_LENGTH, strict=True)] = 6
    """localist: units that stand in for an item's untrained tokens. An item with more different ones shares them."""
    start_unit: bool = True
    """plunkett-marchman, ipa and table: `<start>` has an input unit of its own. Otherwise it is a vector of zeros."""
    off: Literal[-1, 0] = -1
    """plunkett-marchman: the value of a feature that is off."""
    units: Annotated[int, Field(ge=1, le=limits.FEATURES, strict=True)] = 16
    """random: the length of a code."""
    file: str | None = None
    """table: a file with one token a row, followed by its features (numbers, + or -)."""
    sheet: str | None = None
    """table: the workbook's sheet, if it has several."""
    charset: str = "utf-8-sig"
    """table: the text file's character set."""
    columns: Annotated[list[str | Annotated[int, Field(ge=1, strict=True)]], Field(min_length=1)] | None = None
    """table: the file's columns of features, by header or number. Default: all but the tokens and any row numbers."""
    features: dict[str, Annotated[list[_Value], Field(min_length=1, max_length=limits.FEATURES)]] = {}
    """table: each token's features."""
    names: list[str] = []
    """table: the names of the features."""

    @model_validator(mode="before")
    @classmethod
    def _kind(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and ("file" in data or "features" in data):
            return {"kind": "table", **data}
        return {"kind": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _own_options(self) -> Self:
        if self.kind not in KINDS:
            raise unknown("encoding", self.kind, KINDS)
        others = self.model_fields_set - {"kind", *_OPTIONS[self.kind].split()}
        self.forbid(" ".join(sorted(others)), f"in the {self.kind} encoding")
        self.forbid("" if self.categories else "category_units", "without 'categories'")
        self.forbid("features names" if self.file else "sheet charset columns", "here: give either a file or features")
        sizes = {*map(len, self.features.values()), len(self.names)} - {0}
        if self.kind == "table" and not self.file and (len(sizes) != 1 or not self.features):
            raise InputError("give a 'file', or 'features' with equally many values for every token and name.")
        return self

    def codebook(self, vocabulary: Vocabulary) -> Codebook:
        """Codes for the vocabulary. An encoding with an inventory of its own adds all of that as spare tokens."""
        if self.kind in ("localist", "random"):
            at_most(len(vocabulary.roles), limits.VOCABULARY, "named and novel tokens", "Ask for less novelty.")
        if self.kind == "localist":
            return localist.codebook(vocabulary, self.unheard_units, self.categories, self.category_units == "both")
        if self.kind == "random":
            return random_codes.codebook(vocabulary, self.units)
        if self.kind == "ipa":
            book = ipa.codebook(vocabulary)
        elif self.kind == "plunkett-marchman":
            book = self._plunkett_marchman(vocabulary)
        else:
            book = self._table(vocabulary)
        if self.start_unit and START in vocabulary.silent and START not in self.features:
            return replace(book, units=[*book.units, START], start=book.tokens.index(START))
        return book

    def _plunkett_marchman(self, vocabulary: Vocabulary) -> Codebook:
        known, units = plunkett_marchman.SYLLABLES, plunkett_marchman.UNITS

        def vector(token: str) -> list[float]:
            if token in vocabulary.silent and token not in known:
                return [0.0] * len(units)
            return plunkett_marchman.vector(token, self.off)

        return from_table(vocabulary.named, vector, list(known), units)

    def _table(self, vocabulary: Vocabulary) -> Codebook:
        table = {token.lower() if vocabulary.fold else token: row for token, row in self.features.items()}
        if len(table) < len(self.features):
            raise InputError('the feature table has tokens that differ only in case. Set case = "keep".')
        at_most(len(table), limits.VOCABULARY, "tokens in the feature table", "Shorten it.")
        size = len(next(iter(table.values())))
        if missing := set(vocabulary.named) - set(table) - set(vocabulary.silent):
            raise InputError(f"the feature table has an {unknown('token', min(missing), table)} Add a row for it.")
        units = self.names or [f"feature {n}" for n in range(1, size + 1)]
        return from_table(vocabulary.named, lambda token: table.get(token, [0.0] * size), sorted(table), units)
