"""How an encoding is described, and the codebook that it makes."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from aglab import limits
from aglab.encodings import ipa, plunkett_marchman
from aglab.encodings.codebook import Codebook, from_table
from aglab.errors import InputError, at_most, unknown
from aglab.settings import Settings

KINDS = {
    "localist": "one unit a token, and optionally one a category",
    "plunkett-marchman": "12 phonetic bits for each of 240 consonant-vowel syllables",
    "ipa": "24 articulatory features a phoneme, from PanPhon's table (extra: ipa)",
    "random": "random codes of -1 and +1, drawn for each subject",
    "table": "your own features, from a file or written out",
}
_OPTIONS = {
    "localist": "categories category_units",
    "plunkett-marchman": "off",
    "ipa": "",
    "random": "units",
    "table": "file sheet charset features names",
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
        self.forbid("features names" if self.file else "sheet charset", "here: give either a file or features")
        sizes = {*map(len, self.features.values()), len(self.names)} - {0}
        if self.kind == "table" and not self.file and (len(sizes) != 1 or not self.features):
            raise InputError("give a 'file', or 'features' with equally many values for every token and name.")
        return self

    def codebook(
        self, named: Sequence[str], silent: Sequence[str], spare: int, classes: Mapping[str, Sequence[str]], fold: bool
    ) -> Codebook:
        """Codes for the `named` tokens, and for `spare` more or else all that the encoding has.

        Markers and pauses are `silent`: an encoding that lacks them gives them a vector of zeros.
        """
        if self.kind == "ipa":
            return ipa.codebook(named, silent)
        if self.kind == "plunkett-marchman":
            known, units = plunkett_marchman.SYLLABLES, plunkett_marchman.UNITS
            quiet = {token: [0.0] * len(units) for token in silent if token not in known}
            return from_table(
                named, lambda t: quiet.get(t) or plunkett_marchman.vector(t, self.off), list(known), units
            )
        if self.kind == "table":
            return self._table(named, silent, fold)
        at_most(len(named) + spare, limits.VOCABULARY, "named and novel tokens", "Ask for less novelty.")
        taken = set(named)
        fresh = [name for n in range(1, spare + len(named) + 1) if (name := f"novel{n}") not in taken]
        tokens = [*named, *fresh[:spare]]
        return self._random(tokens) if self.kind == "random" else self._localist(tokens, named, classes)

    def _table(self, named: Sequence[str], silent: Sequence[str], fold: bool) -> Codebook:
        table = {token.lower() if fold else token: row for token, row in self.features.items()}
        if len(table) < len(self.features):
            raise InputError('the feature table has tokens that differ only in case. Set case = "keep".')
        at_most(len(table), limits.VOCABULARY, "tokens in the feature table", "Shorten it.")
        size = len(next(iter(table.values())))
        for token in sorted(set(named) - set(table) - set(silent)):
            raise InputError(f"the feature table has an {unknown('token', token, table)} Add a row for it.")
        units = self.names or [f"feature {n}" for n in range(1, size + 1)]
        return from_table(named, lambda token: table.get(token, [0.0] * size), sorted(table), units)

    def _random(self, tokens: list[str]) -> Codebook:
        if 2**self.units < 2 * len(tokens):
            needed = (2 * len(tokens) - 1).bit_length()
            raise InputError(f"{len(tokens)} tokens need random codes of {needed} units or more. Raise 'units'.")

        def redraw(stream: np.random.Generator) -> NDArray[np.float32]:
            codes: dict[bytes, NDArray] = {}
            while len(codes) < len(tokens):
                drawn = np.where(stream.random((len(tokens), self.units)) < 0.5, -1, 1).astype(np.float32)
                codes.update((code.tobytes(), code) for code in drawn)
            return np.array(list(codes.values())[: len(tokens)])

        units = [f"unit {n}" for n in range(1, self.units + 1)]
        return Codebook(tokens, units, redraw(np.random.default_rng(0)), redraw=redraw)

    def _localist(self, tokens: list[str], named: Sequence[str], classes: Mapping[str, Sequence[str]]) -> Codebook:
        if not self.categories:
            return Codebook(tokens, tokens)
        at_most(len(tokens), limits.FEATURES, "tokens with category units", "Use fewer, or no 'categories'.")
        category: dict[str, str] = {}
        for name in self.categories:
            if name not in classes:
                raise unknown("class", name, classes)
            for token in classes[name]:
                if category.setdefault(token, name) != name:
                    raise InputError(f"'{token}' is in the categories {category[token]} and {name}. Keep it in one.")
        if len(tokens) > len(named):
            raise InputError("category units cannot be combined with novel tokens. Name the tokens.")
        names = list(dict.fromkeys([*self.categories, *(category.get(token, "other") for token in tokens)]))
        unit = np.array([len(tokens) + names.index(category.get(token, "other")) for token in tokens], np.int32)
        units = [*tokens, *(f"category {name}" for name in names)]
        return Codebook(tokens, units, category=unit, category_targets=self.category_units == "both")
