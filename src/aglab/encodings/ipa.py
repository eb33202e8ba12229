"""Articulatory features of IPA transcriptions, from PanPhon's table.

Only the table is used. PanPhon's own reader drops characters that it does not know, and opens the table in
the locale's character set.
"""

import csv
import functools
import unicodedata
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from aglab import limits
from aglab.encodings.codebook import Codebook, from_table
from aglab.errors import InputError, at_most

_VALUES = {"+": 1.0, "-": -1.0, "0": 0.0}
_KEYBOARD = str.maketrans({"g": "ɡ", ":": "ː"})
_SPARE = [c + v for c in "pbtdkɡfvszʃʒmnŋlrwjh" for v in "ieɛæaɑɔouɪʊə"]


@functools.cache
def _table() -> tuple[list[str], dict[str, list[float]]]:
    spec = find_spec("panphon")
    if spec is None or spec.origin is None:
        raise InputError('the ipa encoding needs PanPhon. In aglab\'s folder, run: pip install ".[ipa]"')
    with Path(spec.origin).with_name("data").joinpath("ipa_all.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return header[1:], {unicodedata.normalize("NFD", row[0]): [_VALUES[v] for v in row[1:]] for row in rows}


def segments(token: str) -> list[str]:
    """The token's phonemes, each the longest that the table has at its place."""
    table, rest, found = _table()[1], unicodedata.normalize("NFD", token).translate(_KEYBOARD), []
    while rest:
        size = next((size for size in range(min(len(rest), 8), 0, -1) if rest[:size] in table), 0)
        if not size:
            raise InputError(
                f"the ipa encoding lacks the character '{rest[0]}' (U+{ord(rest[0]):04X}) in the token "
                f"'{token[:60]}'. Write it in lower-case IPA, without stress marks."
            )
        found.append(rest[:size])
        rest = rest[size:]
    return found


def codebook(named: Sequence[str], silent: Sequence[str]) -> Codebook:
    """One slot for each phoneme, from the left; unused slots are zero."""
    names, table = _table()
    slots = max((len(segments(token)) for token in named if token not in silent), default=2)
    at_most(slots * len(names), limits.FEATURES, "features", "Split the items into shorter tokens.")

    def vector(token: str) -> list[float]:
        values = [] if token in silent else [value for phoneme in segments(token) for value in table[phoneme]]
        return values + [0.0] * (slots * len(names) - len(values))

    units = [f"phoneme {slot}: {name}" for slot in range(1, slots + 1) for name in names]
    return from_table(named, vector, _SPARE if slots > 1 else [], units)
