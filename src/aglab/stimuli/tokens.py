"""Tokens and items. Tokens are always text: `na`, `nan` and `007` stay as written."""

import unicodedata
from collections.abc import Callable, Iterable

import regex

from aglab.errors import InputError, listing

Item = tuple[str, ...]
START = "<start>"
END = "<end>"
SPLIT_HINT = 'Set split = "spaces", "letters", "syllables", a number of letters, or a separator such as "-".'
KEEP_HINT = 'If the marks belong to the tokens, set punctuation = "keep" at the top of the experiment.'
VOWELS = "aeiouæøœıɐɑɒɔəɘɚɛɜɝɞɤɨɩɪɯɵɶɷʉʊʌʏᵻᵿ" + "αεηιουω" + "аеєиіоуыэюя"

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}|\p{Cc}")
_PUNCTUATION = r"[\p{P}`´|]"
_AT_THE_EDGES = regex.compile(rf"^{_PUNCTUATION}+|{_PUNCTUATION}+$")
_SIGNED = regex.compile(r"[A-Ga-g]#\d?|-\d+")  # a sharp, or a negative number
_LIKE_LATIN = str.maketrans("аеорсхуіАВЕКМНОРСТХ", "aeopcxyiABEKMHOPCTX")  # Cyrillic letters among Latin ones
_LENGTH_MARK = regex.compile(rf"(?<=[{VOWELS}y]\p{{M}}*):", regex.IGNORECASE)  # as it is typed on a keyboard


class Stream(tuple[str, ...]):
    """An item that is an unbroken stream. Where it happens to begin and end means nothing."""

    __slots__ = ()


def normal(text: str) -> str:
    """One spelling for accents, however they were typed."""
    if "\0" in text:
        raise InputError(f"{text[:30]!r} holds a null character. Save the file as UTF-8.")
    return unicodedata.normalize("NFC", text).strip()


def refuse_case_twins(tokens: Iterable[str]) -> None:
    if twins := _twins(tokens, str.lower):
        raise InputError(
            f"these tokens differ only in case: {twins}. At the top of the experiment, set "
            'case = "fold" to treat them as one, or case = "keep" to keep them apart.'
        )


def refuse_punctuation_twins(tokens: Iterable[str]) -> None:
    """The last guard against a misread file, where a quote or a bracket clings to an item's first or last token."""

    def bare(token: str) -> str:
        if _SIGNED.fullmatch(token):
            return token
        decomposed = unicodedata.normalize("NFD", _INVISIBLE.sub("", token))
        if not decomposed.isascii() and regex.search("[a-zA-Z]", decomposed):
            decomposed = decomposed.translate(_LIKE_LATIN)
        return _AT_THE_EDGES.sub("", _LENGTH_MARK.sub("ː", decomposed)) or token

    if twins := _twins(tokens, bare):
        raise InputError(
            f"these tokens differ only by punctuation at their edges, invisible marks or look-alike letters: {twins}. "
            f'Remove the marks, or name them in the set, as in split = "," or drop = [".", "\\u200d"]. {KEEP_HINT}'
        )


def _twins(tokens: Iterable[str], key: Callable[[str], str]) -> str:
    """The groups of tokens that have one key, in words; empty if there are none."""
    groups: dict[str, list[str]] = {}
    for token in sorted(tokens):
        visible = _INVISIBLE.sub(lambda mark: ascii(mark[0])[1:-1], token)
        groups.setdefault(key(token), []).append(f"'{visible}'")
    twins = [" and ".join(group) for group in groups.values() if len(group) > 1]
    return listing(twins, 4) if twins else ""
