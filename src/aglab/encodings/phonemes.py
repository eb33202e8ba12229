"""The articulatory features of IPA symbols, as natural classes and the changes that diacritics make.

The values are those of PanPhon 0.22 (MIT licence), and a test compares them with its whole table. They are stated here
because that package cannot be installed without a compiler on Python 3.13 or later.
"""

import functools
import unicodedata

_SEGMENTS = (
    "a b b͡d b͡v b͡β c ç c͡ç d d̪ d̪͡z̪ d̪͡ð d̪͡ɮ̪ d͡z d͡ɮ d͡ʑ d͡ʒ e f h i j k k͡p k͡x l l̪ m n n̪ o p "
    "p͡f p͡t p͡ɸ q q͡χ r r̪ s s̪ t t̪ t̪͡s̪ t̪͡ɬ̪ t̪͡θ t͡s t͡ɕ t͡ɬ t͡ʃ u v w x y z z̪ æ ð ø ħ ŋ œ ǀ ǁ ǂ ǃ "
    "ɐ ɑ ɒ ɓ ɔ ɕ ɖ ɖ͡ʐ ɗ ɘ ə ɛ ɜ ɜ̘ ɞ ɟ ɟ͡ʝ ɠ ɡ ɡ͡b ɡ͡ɣ ɢ ɢ͡ʁ ɣ ɤ ɥ ɦ ɧ ɨ ɪ ɫ ɬ ɬ̪ ɭ ɮ ɯ ɰ ɱ ɲ ɳ ɴ ɵ ɶ ɸ "
    "ɹ ɺ ɻ ɽ ɾ ʀ ʁ ʂ ʃ ʄ ʈ ʈ͡ʂ ʉ ʊ ʋ ʌ ʍ ʎ ʏ ʐ ʑ ʒ ʔ ʕ ʘ ʙ ʛ ʝ ʟ β θ χ"
)
# For each feature: its usual value, and the segments that have another. 0 means that it does not apply.
_CLASSES: dict[str, tuple[int, dict[int, str]]] = {
    "syl": (-1, {1: "a e i o u y æ ø œ ɐ ɑ ɒ ɔ ɘ ə ɛ ɜ ɜ̘ ɞ ɤ ɨ ɪ ɯ ɵ ɶ ʉ ʊ ʌ ʏ"}),
    "son": (-1, {
        1: "a e h i j l l̪ m n n̪ o r r̪ u w y æ ø ŋ œ ɐ ɑ ɒ ɔ ɘ ə ɛ ɜ ɜ̘ ɞ ɤ ɥ ɦ ɨ ɪ ɫ ɭ ɯ ɰ ɱ ɲ ɳ ɴ ɵ ɶ ɹ ɺ ɻ ɽ "
           "ɾ ʀ ʉ ʊ ʋ ʌ ʍ ʎ ʏ ʔ ʙ ʟ",
    }),
    "cons": (1, {-1: "a e i j o u w y æ ø œ ɐ ɑ ɒ ɔ ɘ ə ɛ ɜ ɜ̘ ɞ ɤ ɥ ɨ ɪ ɯ ɰ ɵ ɶ ɹ ɻ ʉ ʊ ʋ ʌ ʍ ʏ ʔ"}),
    "cont": (1, {
        -1: "b b͡d b͡v b͡β c c͡ç d d̪ d̪͡z̪ d̪͡ð d̪͡ɮ̪ d͡z d͡ɮ d͡ʑ d͡ʒ k k͡p k͡x m n n̪ p p͡f p͡t p͡ɸ q q͡χ t t̪ "
            "t̪͡s̪ t̪͡ɬ̪ t̪͡θ t͡s t͡ɕ t͡ɬ t͡ʃ ŋ ǀ ǁ ǂ ǃ ɓ ɖ ɖ͡ʐ ɗ ɟ ɟ͡ʝ ɠ ɡ ɡ͡b ɡ͡ɣ ɢ ɢ͡ʁ ɱ ɲ ɳ ɴ ʄ ʈ ʈ͡ʂ ʔ ʘ ʛ",
    }),
    "delrel": (-1, {
        1: "b͡v b͡β c͡ç d̪͡z̪ d̪͡ð d̪͡ɮ̪ d͡z d͡ɮ d͡ʑ d͡ʒ k͡x p͡f p͡ɸ q͡χ t̪͡s̪ t̪͡ɬ̪ t̪͡θ t͡s t͡ɕ t͡ɬ t͡ʃ ɕ ɖ͡ʐ "
           "ɟ͡ʝ ɡ͡ɣ ɢ͡ʁ ɧ ɬ ɬ̪ ɮ ʈ͡ʂ ʑ",
        0: "r r̪ ɑ ɘ ɞ ɤ ɥ ɫ ɭ ɰ ɱ ɵ ɺ ɽ ɾ ʀ ʉ ʋ ʎ ʙ ʟ",
    }),
    "lat": (-1, {1: "d̪͡ɮ̪ d͡ɮ l l̪ t̪͡ɬ̪ t͡ɬ ǁ ɫ ɬ ɬ̪ ɭ ɮ ɺ ʎ ʟ"}),
    "nas": (-1, {1: "m n n̪ ŋ ɱ ɲ ɳ ɴ"}),
    "strid": (-1, {1: "b͡v d̪͡z̪ d͡z d͡ʑ d͡ʒ f p͡f q͡χ s s̪ t̪͡s̪ t͡s t͡ɕ t͡ʃ v z z̪ ɕ ɖ͡ʐ ɢ͡ʁ ʁ ʂ ʃ ʈ͡ʂ ʐ ʑ ʒ χ"}),
    "voi": (1, {
        -1: "c ç c͡ç f h k k͡p k͡x p p͡f p͡t p͡ɸ q q͡χ s s̪ t t̪ t̪͡s̪ t̪͡ɬ̪ t̪͡θ t͡s t͡ɕ t͡ɬ t͡ʃ x ħ ǀ ǁ ǂ ǃ ɕ ɧ ɬ "
            "ɬ̪ ɸ ʂ ʃ ʈ ʈ͡ʂ ʍ ʔ ʘ θ χ",
    }),
    "sg": (-1, {}),
    "cg": (-1, {1: "ɓ ɗ ɠ ʄ ʔ ʛ"}),
    "ant": (-1, {
        1: "b b͡d b͡v b͡β d d̪ d̪͡z̪ d̪͡ð d̪͡ɮ̪ d͡z f l l̪ m n n̪ p p͡f p͡t p͡ɸ r r̪ s s̪ t t̪ t̪͡s̪ t̪͡ɬ̪ t̪͡θ "
           "t͡s t͡ɬ v z z̪ ð ǀ ǁ ǃ ɓ ɗ ɫ ɬ ɬ̪ ɱ ɸ ɹ ɺ ɾ ʋ ʙ β θ",
        0: "a e i k͡p o u y æ ø œ ɐ ɑ ɒ ɔ ɘ ə ɛ ɜ ɜ̘ ɞ ɡ͡b ɤ ɨ ɪ ɯ ɵ ɶ ʉ ʊ ʌ ʏ ʘ",
    }),
    "cor": (-1, {
        1: "b͡d c͡ç d d̪ d̪͡z̪ d̪͡ð d̪͡ɮ̪ d͡z d͡ɮ d͡ʑ d͡ʒ l l̪ n n̪ p͡t r r̪ s s̪ t t̪ t̪͡s̪ t̪͡ɬ̪ t̪͡θ t͡s t͡ɕ "
           "t͡ɬ t͡ʃ z z̪ ð ǀ ǁ ǂ ǃ ɕ ɖ ɖ͡ʐ ɗ ɟ͡ʝ ɧ ɫ ɬ ɬ̪ ɭ ɮ ɳ ɹ ɺ ɻ ɽ ɾ ʂ ʃ ʈ ʈ͡ʂ ʎ ʐ ʑ ʒ θ",
    }),
    "distr": (0, {
        1: "c͡ç d̪ d̪͡z̪ d̪͡ð d͡ʑ d͡ʒ l̪ n̪ r̪ s̪ t̪ t̪͡s̪ t̪͡ɬ̪ t̪͡θ t͡ɕ t͡ʃ z̪ ð ǀ ǂ ɕ ɟ͡ʝ ɧ ɬ̪ ʃ ʎ ʑ ʒ θ",
        -1: "b͡d d d̪͡ɮ̪ d͡z d͡ɮ l n p͡t r s t t͡s t͡ɬ z ǁ ǃ ɖ ɖ͡ʐ ɗ ɫ ɬ ɭ ɮ ɹ ɺ ɻ ɽ ɾ ʂ ʈ ʈ͡ʂ ʐ",
    }),
    "lab": (-1, {1: "b b͡d b͡v b͡β f k͡p m p p͡f p͡t p͡ɸ u v w y ɓ ɞ ɡ͡b ɥ ɱ ɵ ɸ ʉ ʋ ʍ ʘ ʙ β"}),
    "hi": (-1, {
        1: "c ç c͡ç d͡ʑ i j k k͡p k͡x t͡ɕ u w x y ŋ ǀ ǁ ǂ ǃ ɕ ɟ ɟ͡ʝ ɠ ɡ ɡ͡b ɡ͡ɣ ɣ ɥ ɧ ɨ ɪ ɯ ɰ ɲ ɹ ʄ ʉ ʊ ʍ ʎ ʏ ʑ ʘ "
           "ʝ ʟ",
        0: "b͡β d̪͡z̪ d̪͡ð d̪͡ɮ̪ d͡ɮ p͡ɸ r r̪ t̪͡s̪ t̪͡ɬ̪ t̪͡θ t͡ɬ ɖ͡ʐ ɬ ɬ̪ ɭ ɮ ɱ ɺ ɽ ɾ ʈ͡ʂ ʋ ʙ",
    }),
    "lo": (-1, {
        1: "a æ ħ ɑ ɒ ɶ ʕ",
        0: "b͡β d̪͡z̪ d̪͡ð d̪͡ɮ̪ d͡ɮ p͡ɸ r r̪ t̪͡s̪ t̪͡ɬ̪ t̪͡θ t͡ɬ ɖ͡ʐ ɬ ɬ̪ ɭ ɮ ɱ ɺ ɽ ɾ ʈ͡ʂ ʋ ʙ",
    }),
    "back": (-1, {
        1: "a h k k͡p k͡x o q q͡χ u w x ħ ŋ ɑ ɒ ɔ ə ɜ ɜ̘ ɠ ɡ ɡ͡b ɡ͡ɣ ɢ ɢ͡ʁ ɣ ɤ ɦ ɨ ɯ ɰ ɴ ʀ ʁ ʉ ʊ ʌ ʍ ʔ ʕ ʛ ʟ χ",
    }),
    "round": (-1, {1: "o u w y ø œ ɒ ɔ ɞ ɥ ɵ ɶ ɹ ʉ ʊ ʍ ʏ"}),
    "velaric": (-1, {1: "ǀ ǁ ǂ ǃ ʘ"}),
    "tense": (0, {1: "a e i o u y æ ø ɐ ɑ ɒ ɘ ɤ ɥ ɨ ɰ ɵ ɶ ʉ ʌ", -1: "œ ɔ ə ɛ ɜ ɜ̘ ɞ ɪ ɯ ʊ ʏ"}),
    "long": (-1, {}),
}  # fmt: skip
_TONES = {"˩": (-1, -1), "˨": (1, -1), "˧": (0, 0), "˦": (-1, 1), "˥": (1, 1)}  # hitone and hireg, their only features
NAMES = [*_CLASSES, "hitone", "hireg"]

GLOTTALIZED = "ˀ"  # the one diacritic that may also precede its segment
DIACRITICS: dict[str, dict[str, int]] = {
    "ʼ": {"cg": 1},  # ejective
    GLOTTALIZED: {"cg": 1},
    "\u0330": {"cg": 1},  # creaky
    "ʰ": {"sg": 1},  # aspirated
    "\u0324": {"sg": 1},  # breathy
    "\u0325": {"voi": -1},  # voiceless
    "\u0329": {"syl": 1},  # syllabic
    "\u032f": {"syl": -1},  # not syllabic
    "˞": {"ant": -1, "hi": 1, "round": 1},  # rhotic
    "\u033c": {"lab": 1},  # linguolabial
    "ʷ": {"hi": 1, "round": 1},  # labialized
    "ᶣ": {"hi": 1, "round": 1},  # labiopalatalized
    "ʲ": {"hi": 1},  # palatalized
    "ˠ": {"hi": 1},  # velarized
    "\u0334": {"hi": 1},  # velarized or pharyngealized
    "ˤ": {"lo": 1},  # pharyngealized
    "\u0318": {"tense": 1},  # advanced tongue root
    "\u0319": {"tense": -1},  # retracted tongue root
    "\u033a": {"distr": -1},  # apical
    "\u033b": {"distr": 1},  # laminal
    "\u0303": {"nas": 1},  # nasalized
    "ⁿ": {"nas": 1},  # nasal release
    "ˡ": {"lat": 1, "delrel": 1},  # lateral release
    "ː": {"long": 1},
}
# Advanced, retracted, centralized, raised, lowered and extra short change no feature.
DIACRITICS |= {mark: {} for mark in "\u031f\u0320\u0308\u031d\u031e\u0306"}


@functools.cache
def segments() -> dict[str, dict[str, int]]:
    """Each plain segment, in Unicode's decomposed form, with its features in the order of NAMES."""
    usual = dict.fromkeys(NAMES, 0) | {name: value for name, (value, _) in _CLASSES.items()}
    table = {segment: dict(usual) for segment in _listed(_SEGMENTS)}
    for name, (_, others) in _CLASSES.items():
        for value, members in others.items():
            for segment in _listed(members):
                table[segment][name] = value
    for tone, (hitone, hireg) in _TONES.items():
        table[tone] = dict.fromkeys(NAMES, 0) | {"hitone": hitone, "hireg": hireg}
    return table


def _listed(text: str) -> list[str]:
    return unicodedata.normalize("NFD", text).split()
