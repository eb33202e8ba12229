"""Cutting a word into letters or syllables, with each mark on the letter that it belongs to."""

import unicodedata

import regex

from aglab.errors import InputError
from aglab.stimuli.tokens import VOWELS

_STRESS = "[ˈˌ]"
_TONE = r"[\d\p{No}˥-˩↑↓↗↘]"
_TIED = r"(?<=[\u0361\u035c]\p{M}*)\X"  # the second half of an affricate
_MODIFIER = rf"(?!{_STRESS})(?=[\p{{Lm}}\p{{No}}˥-˩˞]|(?<=\p{{L}}\p{{M}}*):)\X"  # aspiration, length or tone
# \X is Unicode's grapheme: a character with its accents and vowel signs. A stress mark goes with what follows it.
_LETTER = regex.compile(rf"(?:^\p{{Lm}}+|{_STRESS}+)?\X(?:{_TIED}|{_MODIFIER})*")
_BOUNDARY = regex.compile(rf"[-._/·‧‐–]+|(?={_STRESS})|(?<={_TONE})(?!{_TONE})")
_SYLLABIC = "\u0329\u030d"  # marks that make a consonant the core of a syllable


def letters(word: str) -> list[str]:
    if word.isascii() and ":" not in word:
        return list(word)
    return _LETTER.findall(word)


def syllables(word: str, ipa: bool) -> list[str]:
    """A syllable ends at a hyphen or dot, before a stress mark, after a tone, or else after a run of vowels."""
    found: list[str] = []
    for stretch in filter(None, _BOUNDARY.split(word)):
        if cut := _open_syllables(letters(stretch), ipa):
            found += cut
        elif regex.fullmatch(rf"\p{{L}}.*{_TONE}", stretch):  # such as ng5
            found.append(stretch)
        else:
            raise InputError(
                f"'{stretch[:60]}' has no Latin, Greek, Cyrillic or IPA vowel. If each character is a syllable, set "
                "split = \"letters\". If it is no part of the item, leave it out with 'drop'."
            )
    return found


def _open_syllables(letters: list[str], ipa: bool) -> list[str]:
    """Final consonants join the last syllable. Outside IPA, y is a consonant before a vowel."""
    spelled = [letter.lower().replace("й", "j") for letter in letters]  # that one decomposes into a vowel
    plain = [unicodedata.normalize("NFD", letter).lstrip("ˈˌ")[:1] or " " for letter in spelled]
    cores = [first in VOWELS or not set(letter).isdisjoint(_SYLLABIC) for first, letter in zip(plain, letters)]
    following = [*cores[1:], False]
    cores = [core or (first == "y" and (ipa or not after)) for core, first, after in zip(cores, plain, following)]
    found = []
    pending = ""
    for letter, core, after in zip(letters, cores, [*cores[1:], False]):
        pending += letter
        if core and not after:
            found.append(pending)
            pending = ""
    if found:
        found[-1] += pending
    return found
