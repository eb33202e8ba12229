"""A saved cohort's procedure of format 1, rewritten so that today's aglab makes the same stimuli and networks of it.

That format kept typed items as text, so its rules for splitting are frozen here.
"""

import re
import unicodedata
from itertools import groupby
from typing import Any

DEFAULTS: dict[str, Any] = {"start_marker": False, "vocabulary": "named", "punctuation": "keep"}
_VOWELS = frozenset("aeiouæøœɐɑɒɔəɘɛɜɞɤɨɪɯɵɶʉʊʌʏ")
_SOUND_FILE = re.compile(r"\.(wav|mp3|ogg|flac|aiff?|m4a)$", re.IGNORECASE)


def migrated(table: dict[str, Any]) -> dict[str, Any]:
    table = DEFAULTS | table
    if table.get("encoding", {}).get("kind") in ("plunkett-marchman", "ipa", "table"):
        table["encoding"] = table["encoding"] | {"start_unit": False}
    table["stimuli"] = {name: _set(dict(each)) for name, each in table["stimuli"].items()}
    table["grammars"] = {name: _grammar(dict(each)) for name, each in table.get("grammars", {}).items()}
    return table


def _set(table: dict[str, Any]) -> dict[str, Any]:
    split = table.pop("split", "spaces")
    for key in ("items", "stream"):
        if isinstance(table.get(key), list):
            table[key] = [_tokens(item, split) if isinstance(item, str) else item for item in table[key]]
    return table


def _tokens(text: str, split: str | int) -> list[str]:
    text = unicodedata.normalize("NFC", text).strip()
    words = [_bare(word) for word in text.split()]
    if split == "spaces":
        return words
    if split == "syllables":
        return [syllable for word in words for syllable in _syllables(word)]
    if split == "letters" or isinstance(split, int):
        size = 1 if isinstance(split, str) else split
        letters = [letter for word in words for letter in _letters(word)]
        return ["".join(letters[i : i + size]) for i in range(0, len(letters), size)]
    return [token for part in _bare(text).split(split) for token in part.split()]


def _bare(word: str) -> str:
    name = _SOUND_FILE.sub("", word)
    return word if name == word else re.split(r"[/\\]", name)[-1] or word


def _letters(word: str) -> list[str]:
    starts = [i for i, char in enumerate(word) if not i or unicodedata.category(char) not in ("Mn", "Lm")]
    return [word[start:stop] for start, stop in zip(starts, [*starts[1:], None])]


def _syllables(word: str) -> list[str]:
    syllables = [""]
    for is_vowel, run in groupby(_letters(word), lambda each: unicodedata.normalize("NFD", each)[0].lower() in _VOWELS):
        syllables[-1] += "".join(run)
        if is_vowel:
            syllables.append("")
    return [*syllables[:-2], "".join(syllables[-2:])]


def _grammar(table: dict[str, Any]) -> dict[str, Any]:
    """Every token goes into quotes: quotes, brackets and # were ordinary characters then."""
    if "transitions" in table:
        lines = [line.split() for line in table["transitions"]]
        return table | {"transitions": [" ".join([state, _quoted(token), *rest]) for state, token, *rest in lines]}
    rules = [line.replace("→", "->").partition("->") for line in table["rules"]]
    heads = {head.strip() for head, _, _ in rules}
    rewritten = []
    for head, _, right in rules:
        options = []
        for words in map(str.split, right.split("|")):
            chance = [words.pop()] if words[-1].startswith("[") else []
            options.append(" ".join([word if word in heads else _quoted(word) for word in words] + chance))
        rewritten.append(f"{head} -> {' | '.join(options)}")
    return table | {"rules": rewritten}


def _quoted(token: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", token) + "'"
