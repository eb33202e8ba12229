"""Splitting text into tokens. Tokens are always text: `na`, `nan` and `007` stay as written."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import groupby

from aglab.errors import InputError, listing

Item = tuple[str, ...]
START, END = "<start>", "<end>"
_VOWELS = frozenset("aeiouæøœɐɑɒɔəɘɛɜɞɤɨɪɯɵɶʉʊʌʏ")
_SOUND_FILE = re.compile(r"\.(wav|mp3|ogg|flac|aiff?|m4a)$", re.IGNORECASE)
SPLIT_HINT = 'Set split = "spaces", "letters", "syllables", a number of letters, or a separator such as "-".'


class Stream(tuple[str, ...]):
    """An item that is an unbroken stream. Where it happens to begin and end means nothing."""

    __slots__ = ()


def normal(text: str) -> str:
    """One spelling for accents, however they were typed."""
    if "\0" in text:
        raise InputError(f"{text[:30]!r} holds a null character. Save the file as UTF-8.")
    return unicodedata.normalize("NFC", text).strip()


def split_item(text: str, split: str | int) -> Item:
    text = normal(text)
    if split == "spaces":
        return tuple(_bare(token) for token in text.split())
    if split == "syllables":
        return tuple(syllable for word in text.split() for syllable in _syllables(_bare(word)))
    if split == "letters" or isinstance(split, int):
        size = 1 if isinstance(split, str) else split
        letters = [letter for word in text.split() for letter in _letters(_bare(word))]
        if len(letters) % size:
            raise InputError(f"'{text[:60]}' does not divide into tokens of {size} letters. {SPLIT_HINT}")
        return tuple("".join(letters[i : i + size]) for i in range(0, len(letters), size))
    return tuple(token for part in _bare(text).split(split) for token in part.split())


def _bare(word: str) -> str:
    """The name of a sound file, without its folder and its ending."""
    name = _SOUND_FILE.sub("", word)
    return word if name == word else re.split(r"[/\\]", name)[-1] or word


def _letters(word: str) -> list[str]:
    """Characters, each with the accents and modifiers (such as IPA's length mark) that follow it."""
    starts = [i for i, char in enumerate(word) if not i or unicodedata.category(char) not in ("Mn", "Lm")]
    return [word[start:stop] for start, stop in zip(starts, [*starts[1:], None])]


def _syllables(word: str) -> list[str]:
    """Open syllables: each ends after a run of vowels, and final consonants join the last one."""
    runs = groupby(_letters(word), lambda letter: unicodedata.normalize("NFD", letter)[0].lower() in _VOWELS)
    syllables, onset = [], ""
    for is_vowel, letters in runs:
        onset += "".join(letters)
        if is_vowel:
            syllables.append(onset)
            onset = ""
    if not syllables:
        raise InputError(f"'{word[:60]}' has no vowel, so it has no syllables. {SPLIT_HINT}")
    syllables[-1] += onset
    return syllables


def refuse_case_twins(tokens: Iterable[str]) -> None:
    groups = [list(group) for _, group in groupby(sorted(tokens, key=str.lower), str.lower)]
    if twins := [" and ".join(f"'{token}'" for token in sorted(group)) for group in groups if len(group) > 1]:
        raise InputError(
            f"these tokens differ only in case: {listing(twins, 4)}. At the top of the experiment, set "
            'case = "fold" to treat them as one, or case = "keep" to keep them apart.'
        )
