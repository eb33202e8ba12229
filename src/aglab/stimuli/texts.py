"""From the texts of a set, typed or read from a file, to its items."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from aglab.errors import InputError, within
from aglab.stimuli.reading import TextSettings
from aglab.stimuli.splitting import Splitter, cuts_into_letters, is_bracketed
from aglab.stimuli.tokens import KEEP_HINT

_NUMBERED = regex.compile(r"\(?(?:(?P<number>\d{1,6})(?P<mark>[.):])\s*|(?P<letter>[a-zA-Z])(?P<mark>[.)])\s+)(?=\S)")
_STARRED = regex.compile(r"\*\w[^*]*")
_NOTE = regex.compile(r"\w\s+(# ?\w{4}.*|\(\w[^(),]+\))$")
_BULLET = regex.compile(r"[•◦▪·]\s+")


class Text(NamedTuple):
    """A cell, a line or a typed item."""

    text: str
    line: int | None = None


class Entry(NamedTuple):
    """The texts that make one item, unless `item_end` cuts them into several."""

    texts: list[Text]
    weight: float | None = None
    grouped: bool = False  # whether the texts are the rows of one `group`
    participant: str = ""


def items_of(entries: Sequence[Entry], settings: TextSettings, splitter: Splitter) -> list[tuple[list[str], Entry]]:
    """Each item's tokens, with the entry that it comes from."""
    firsts = [entry.texts[0].text.strip() for entry in entries]
    if not splitter.keep_punctuation:
        _refuse_doubtful_marks(firsts, settings)
    numbered = _are_numbered(firsts, settings)
    items = []
    for entry in entries:
        parts: list[list[list[str]]] = [[]]  # for each item, the tokens of each of its texts
        for place, (text, line) in enumerate(entry.texts):
            with within(f"line {line}" if line else ""):
                text = text.strip()
                if mark := _BULLET.match(text) or (numbered and not place and _NUMBERED.match(text)):
                    text = text[mark.end() :]
                first, *others = text.split(settings.item_end) if settings.item_end else [text]
                parts[-1].append(splitter.tokens(first, settings, alone=len(entry.texts) == 1))
                parts += [[splitter.tokens(other, settings)] for other in others]
        joined = [_joined(each, entry.grouped) for each in parts]
        items += [(item, entry) for item in joined if item or not settings.item_end]
    return items


def _joined(parts: list[list[str]], grouped: bool) -> list[str]:
    first = parts[0]
    if grouped and len(first) == len(parts) and all(part == first for part in parts):
        return first  # the whole item, repeated on the row of each of its tokens
    return [token for part in parts for token in part]


def _are_numbered(texts: list[str], settings: TextSettings) -> bool:
    """Whether the texts are a numbered list: 1. ba po ba, 2. ko ga ko."""
    marks = [mark for mark in map(_NUMBERED.match, texts) if mark and mark["mark"] != settings.split]
    if not marks or len(marks) < len(texts):
        return False
    spaced = all(mark["number"] and mark[0][-1].isspace() for mark in marks)
    numbers = [int(mark["number"] or ord(mark["letter"])) for mark in marks]
    counting = len(numbers) > 1 and all(second == first + 1 for first, second in pairwise(numbers))
    return spaced or (counting and not texts[0][marks[0].end()].isdigit())


def _refuse_doubtful_marks(texts: list[str], settings: TextSettings) -> None:
    """Marks on every item that could be tokens, or the way in which the list was written."""
    if not texts:
        return
    if cuts_into_letters(settings.split) and "[" not in settings.dropped and all(map(is_bracketed, texts)):
        raise InputError(f'every item stands in brackets. Set drop = ["[", "]"] to leave them out. {KEEP_HINT}')
    dropped = "".join(settings.dropped)
    starred = [text for text in texts if _STARRED.fullmatch(text)]
    if starred and "*" not in dropped:
        raise InputError(f"'{starred[0][:40]}' has a star, as illegal items do. Set drop = \"*\". {KEEP_HINT}")
    notes = [note[1] for note in map(_NOTE.search, texts) if note and note[1] not in dropped]
    if 0 < 2 * len(notes) <= len(texts):
        raise InputError(f"\"{notes[0][:40]}\" looks like a note on an item. Name it under 'drop'. {KEEP_HINT}")
    mark = texts[0][:2]
    is_bullet = mark in ("- ", "* ") and {mark, mark[0]}.isdisjoint(settings.dropped)
    if is_bullet and all(text.startswith(mark) and text.count(mark[0]) == 1 for text in texts):
        raise InputError(f"every item starts with '{mark}', as in a list. Set drop = \"{mark}\". {KEEP_HINT}")
