"""The encodings, one class each. A name alone, such as "ipa", stands for `{ kind = "ipa" }`."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from aglab import limits
from aglab.common.paths import user_path
from aglab.common.settings import AS_ITS_CLASS, Settings, as_variant, read_by, refuse_unknown_keys
from aglab.encodings import ipa, localist, plunkett_marchman, random_codes
from aglab.encodings.codebook import Codebook, Vocabulary, from_table, in_earlier_rows
from aglab.encodings.feature_files import read_features
from aglab.errors import InputError, at_most, refuse_unknown, unknown
from aglab.stimuli.splitting import Splitter
from aglab.stimuli.tokens import START

_Value = Annotated[float, Field(ge=-1e6, le=1e6)]


class Encoding(Settings):
    """How tokens become vectors."""

    kind: str
    """Its name. With `file` or `features` the default is "table", and otherwise "localist"."""

    @abstractmethod
    def codebook(self, vocabulary: Vocabulary) -> Codebook:
        """Codes for the vocabulary."""

    def resolved(self, given: Any, folder: Path, splitter: Splitter) -> Any:
        """What was `given`, with the contents of any file in its place. Files lie in `folder`."""
        return given


class Localist(Encoding):
    """One unit a token, and optionally one a category."""

    categories: list[str] = []
    """Classes that each get a unit, which is on for all of their members."""
    category_units: Literal["both", "input"] = "both"
    """Whether category units are in input and target, or in the input only."""
    unheard_units: Annotated[int, Field(ge=1, le=limits.PATTERN_LENGTH, strict=True)] = 6
    """Units that stand in for an item's untrained tokens. An item with more different ones shares them."""

    @model_validator(mode="after")
    def _has_categories(self) -> Self:
        if not self.categories:
            self.forbid("category_units", where="without 'categories'")
        return self

    def codebook(self, vocabulary: Vocabulary) -> Codebook:
        _check_size(vocabulary)
        return localist.codebook(vocabulary, self.unheard_units, self.categories, self.category_units == "both")


class RandomCodes(Encoding):
    """Random codes of -1 and +1, drawn for each subject."""

    units: Annotated[int, Field(ge=1, le=limits.FEATURES, strict=True)] = 16
    """The length of a code."""

    def codebook(self, vocabulary: Vocabulary) -> Codebook:
        _check_size(vocabulary)
        return random_codes.codebook(vocabulary, self.units)


def _check_size(vocabulary: Vocabulary) -> None:
    at_most(len(vocabulary.roles), limits.VOCABULARY, "named and novel tokens", "Ask for less novelty.")


class Inventory(Encoding):
    """An encoding that knows tokens of its own. Those that the experiment does not name are its spare tokens."""

    start_unit: bool = True
    """`<start>` has an input unit of its own. Otherwise it is a vector of zeros."""

    @abstractmethod
    def features_of(self, vocabulary: Vocabulary) -> Codebook:
        """A row for each named token, and then for each spare one."""

    @property
    def gives_start_a_unit(self) -> bool:
        return self.start_unit

    def codebook(self, vocabulary: Vocabulary) -> Codebook:
        book = self.features_of(vocabulary)
        if vocabulary.earlier:
            return in_earlier_rows(book, vocabulary.earlier)
        if self.gives_start_a_unit and START in vocabulary.silent:
            return replace(book, units=[*book.units, START], start=book.tokens.index(START))
        return book


class PlunkettMarchman(Inventory):
    """12 phonetic bits for each of 240 consonant-vowel syllables."""

    off: Literal[-1, 0] = -1
    """The value of a feature that is off."""

    def features_of(self, vocabulary: Vocabulary) -> Codebook:
        def vector(token: str) -> list[float]:
            if token in vocabulary.silent and token not in plunkett_marchman.SYLLABLES:
                return [0.0] * len(plunkett_marchman.UNITS)
            return plunkett_marchman.vector(token, self.off)

        return from_table(vocabulary.named, vector, list(plunkett_marchman.SYLLABLES), plunkett_marchman.UNITS)


class IPA(Inventory):
    """24 articulatory features a phoneme, with PanPhon's values."""

    def features_of(self, vocabulary: Vocabulary) -> Codebook:
        return ipa.codebook(vocabulary)


class FeatureTable(Inventory):
    """Your own features, from a file or written out."""

    file: str | None = None
    """A file with one token a row, followed by its features (numbers, + or -)."""
    sheet: str | None = None
    """The workbook's sheet, if it has several."""
    charset: str = "utf-8-sig"
    """The text file's character set."""
    columns: Annotated[list[str | Annotated[int, Field(ge=1, strict=True)]], Field(min_length=1)] | None = None
    """The file's columns of features, by header or number. Default: all but the tokens and any row numbers."""
    features: dict[str, Annotated[list[_Value], Field(min_length=1, max_length=limits.FEATURES)]] = {}
    """Each token's features."""
    names: list[str] = []
    """The names of the features."""

    @model_validator(mode="after")
    def _file_or_features(self) -> Self:
        if self.file:
            self.forbid("features", "names", where="here: give either a file or features")
            return self
        self.forbid("sheet", "charset", "columns", where="here: give either a file or features")
        sizes = {*map(len, self.features.values()), len(self.names)} - {0}
        if len(sizes) != 1 or not self.features:
            raise InputError("give a 'file', or 'features' with equally many values for every token and name.")
        return self

    @property
    def gives_start_a_unit(self) -> bool:
        return self.start_unit and START not in self.features

    def resolved(self, given: Any, folder: Path, splitter: Splitter) -> Any:
        if self.file is None:
            return given
        read = read_features(folder / user_path(self.file), self.sheet, self.charset, self.columns)
        own = Splitter(file_names=splitter.file_names)  # the table need not name the items' folders
        read["features"] = {own.file_token(name): row for name, row in read["features"].items()}
        return read | self.model_dump(include={"start_unit"}, exclude_unset=True)

    def features_of(self, vocabulary: Vocabulary) -> Codebook:
        table = {token.lower() if vocabulary.fold else token: row for token, row in self.features.items()}
        if len(table) < len(self.features):
            raise InputError('the feature table has tokens that differ only in case. Set case = "keep".')
        at_most(len(table), limits.VOCABULARY, "tokens in the feature table", "Shorten it.")
        size = len(next(iter(table.values())))
        if missing := set(vocabulary.named) - set(table) - set(vocabulary.silent):
            raise InputError(f"the feature table has an {unknown('token', min(missing), table)} Add a row for it.")
        units = self.names or [f"feature {n}" for n in range(1, size + 1)]
        return from_table(vocabulary.named, lambda token: table.get(token, [0.0] * size), sorted(table), units)


KINDS: dict[str, type[Encoding]] = {
    "localist": Localist,
    "plunkett-marchman": PlunkettMarchman,
    "ipa": IPA,
    "random": RandomCodes,
    "table": FeatureTable,
}


def _read(data: Any) -> Any:
    if isinstance(data, str):
        data = {"kind": data}
    if not isinstance(data, Mapping):
        return data
    refuse_unknown_keys(data, KINDS.values())
    kind = str(data.get("kind", "table" if "file" in data or "features" in data else "localist"))
    refuse_unknown("encoding", [kind], KINDS)
    return as_variant({**data, "kind": kind}, KINDS[kind], f"in the {kind} encoding")


AnyEncoding = Annotated[Encoding, read_by(_read), AS_ITS_CLASS]
