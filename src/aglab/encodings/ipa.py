"""Tokens in IPA as articulatory features, a phoneme after another."""

import unicodedata

from aglab import limits
from aglab.encodings.codebook import Codebook, Vocabulary, from_table
from aglab.encodings.phonemes import DIACRITICS, GLOTTALIZED, NAMES, segments
from aglab.errors import InputError, at_most

_SPELLINGS = {"g": "ɡ", ":": "ː", "ʧ": "t͡ʃ", "ʤ": "d͡ʒ", "ʦ": "t͡s", "ʣ": "d͡z", "ɚ": "ə˞", "ɝ": "ɜ˞"}
_KEYBOARD = str.maketrans(_SPELLINGS | {"\u035c": "\u0361"})  # a tie bar may stand below
_SPARE = [c + v for c in "pbtdkɡfvszʃʒmnŋlrwjh" for v in "ieɛæaɑɔouɪʊə"]
_SPARE_LENGTH = 2  # phonemes
_LONGEST = 5  # characters in a plain segment


def phonemes(token: str) -> list[list[float]]:
    """The features of each phoneme: the longest plain segment at its place, as changed by its diacritics."""
    rest = unicodedata.normalize("NFD", token).translate(_KEYBOARD)
    rest = rest.replace("\u0334\u032a", "\u032a\u0334")  # Unicode's order would part a dental mark from its segment
    found = []
    while rest:
        before = DIACRITICS[GLOTTALIZED] if rest.startswith(GLOTTALIZED) and rest[1:] else {}
        rest = rest[1:] if before else rest
        plain = next((rest[:size] for size in range(_LONGEST, 0, -1) if rest[:size] in segments()), None)
        if plain is None:
            raise InputError(
                f"the ipa encoding lacks the character '{rest[0]}' (U+{ord(rest[0]):04X}) in the token "
                f"'{token[:60]}'. Write it in lower-case IPA, with tones as ˥ to ˩, and leave other marks out, as "
                'with drop = "ˈ".'
            )
        features = segments()[plain] | before
        rest = rest.removeprefix(plain)
        while rest[:1] in DIACRITICS:
            features |= DIACRITICS[rest[0]]
            rest = rest[1:]
        found.append([float(value) for value in features.values()])
    return found


def codebook(vocabulary: Vocabulary) -> Codebook:
    """One slot for each phoneme, from the left; unused slots are zero.

    The longest trained token decides how many slots have units. A longer one's last phonemes have none.
    """
    lengths = {token: len(phonemes(token)) for token in vocabulary.named if token not in vocabulary.silent}
    longest = max(lengths.values(), default=_SPARE_LENGTH)
    at_most(longest * len(NAMES), limits.FEATURES, "features", "Split the items into shorter tokens.")
    trained = [role for role in vocabulary.trained or () if role not in vocabulary.silent]
    slots = max((lengths.get(role, _SPARE_LENGTH) for role in trained), default=_SPARE_LENGTH)
    if vocabulary.trained is None:
        slots = longest

    def vector(token: str) -> list[float]:
        values = [] if token in vocabulary.silent else [value for each in phonemes(token) for value in each]
        return values + [0.0] * (max(slots, longest) * len(NAMES) - len(values))

    units = [f"phoneme {slot}: {name}" for slot in range(1, slots + 1) for name in NAMES]
    return from_table(vocabulary.named, vector, _SPARE if longest >= _SPARE_LENGTH else [], units)
