"""Plunkett & Marchman's (1993) six bits a phoneme, for consonant-vowel syllables.

The bits are those of the teaching data in the repository hbrouwer/mesh-examples; the spellings are aglab's.
"""

from aglab.errors import InputError, listing

_BITS = ("vowel", "voiced", "manner 1", "manner 2", "place 1", "place 2")
UNITS = [f"{phoneme}: {bit}" for phoneme in ("consonant", "vowel") for bit in _BITS]
CONSONANTS = {
    "b": "011111", "p": "001111", "d": "011110", "t": "001110", "g": "011100", "k": "001100", "v": "011011",
    "f": "001011", "z": "011001", "s": "001001", "m": "010011", "n": "010010", "ng": "010000", "h": "000100",
    "w": "010111", "l": "010110", "r": "010101", "j": "010100", "y": "010100", "dh": "011010", "th": "001010",
}  # fmt: skip
VOWELS = {  # as in beet, bit, bait, bet, boat, but, boot, book, bat, bought, bite, cow
    "i": "111111", "ih": "110011", "e": "111110", "eh": "110010", "o": "111011", "uh": "110111",
    "u": "111101", "uu": "110001", "a": "110100", "aw": "110000", "ay": "111000", "ow": "111100",
}  # fmt: skip
SYLLABLES = {c + v: first + second for c, first in CONSONANTS.items() for v, second in VOWELS.items()}


def vector(token: str, off: float = -1.0) -> list[float]:
    if token not in SYLLABLES:
        raise InputError(
            f"the plunkett-marchman encoding lacks the token '{token[:60]}'. It has syllables of one consonant "
            f"({listing(CONSONANTS, 21)}) and one vowel ({listing(VOWELS)}). Respell it or use another encoding."
        )
    return [1.0 if bit == "1" else off for bit in SYLLABLES[token]]
