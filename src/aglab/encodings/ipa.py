"""Articulatory features of IPA transcriptions, from PanPhon's table.

Only the table is used. PanPhon's own reader drops characters that it does not know, and opens the table in
the locale's character set.
"""

import csv
import functools
import unicodedata
from importlib.util import find_spec
from pathlib import Path

from aglab import limits
from aglab.encodings.codebook import Codebook, Vocabulary, from_table
from aglab.errors import InputError, at_most

_VALUES = {"+": 1.0, "-": -1.0, "0": 0.0}
_KEYBOARD = str.maketrans({"g": "ɡ", ":": "ː"})
_SPARE = [c + v for c in "pbtdkɡfvszʃʒmnŋlrwjh" for v in "ieɛæaɑɔouɪʊə"]
_SPARE_LENGTH = 2  # phonemes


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


def codebook(vocabulary: Vocabulary) -> Codebook:
    """One slot for each phoneme, from the left; unused slots are zero.

    The longest trained token decides how many slots have units. A longer one's last phonemes have none.
    """
    names, table = _table()
    lengths = {token: len(segments(token)) for token in vocabulary.named if token not in vocabulary.silent}
    longest = max(lengths.values(), default=_SPARE_LENGTH)
    at_most(longest * len(names), limits.FEATURES, "features", "Split the items into shorter tokens.")
    trained = [role for role in vocabulary.trained or () if role not in vocabulary.silent]
    slots = max((lengths.get(role, _SPARE_LENGTH) for role in trained), default=_SPARE_LENGTH)
    if vocabulary.trained is None:
        slots = longest

    def vector(token: str) -> list[float]:
        phonemes = [] if token in vocabulary.silent else segments(token)
        values = [value for phoneme in phonemes for value in table[phoneme]]
        return values + [0.0] * (max(slots, longest) * len(names) - len(values))

    units = [f"phoneme {slot}: {name}" for slot in range(1, slots + 1) for name in names]
    return from_table(vocabulary.named, vector, _SPARE if longest >= _SPARE_LENGTH else [], units)
