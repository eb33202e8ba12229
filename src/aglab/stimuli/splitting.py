"""Turning an item's text into tokens: its wrapping comes off, and what is inside is cut by the set's `split`."""

import html
from dataclasses import dataclass, field

import regex

from aglab.errors import InputError, listing
from aglab.stimuli.letters import letters, syllables
from aglab.stimuli.reading import NAMED_SPLITS, TextSettings
from aglab.stimuli.tokens import KEEP_HINT, SPLIT_HINT, normal

_MEANINGLESS = regex.compile(r"(?![\u200c\u200d])\p{Cf}")  # invisible; the two joiners are part of some spellings
_QUOTED = r"""u?'(?P<inside>[^']*)'|u?"(?P<inside>[^"]*)"|‘(?P<inside>[^‘’]*)’|[“„](?P<inside>[^“”]*)[”“]"""
_IN_QUOTES = regex.compile(_QUOTED)
_TRANSCRIBED = regex.compile(r"/(?P<inside>[^/]+)/|⟨(?P<inside>[^⟨⟩]+)⟩")
_BRACKETED = regex.compile(r"\$?\[(?P<inside>[^\[\]]*\w[^\[\]]*)\]|c?\((?P<inside>[^()]*,[^()]*)\)")
_ELEMENT = regex.compile(rf"\s*(?:(?:{_QUOTED})(?=[\s,]|$)|(?P<inside>[^,]+))")
_ESCAPE = regex.compile(r"\\(?:u(?P<code>[0-9a-fA-F]{4})|(?P<character>[\\/]))")
_NUMPY = regex.compile(r"np\.\w+\(([^()]*)\)")  # how NumPy 2 prints an element
_ELEMENTS = "p|div|span|b|i|u|em|strong|font|center|h[1-6]|big|small|su[bp]|a|pre|t[dr]|table|button|audio|video"
_IS_HTML = regex.compile(rf"(?i)</({_ELEMENTS})>|<\w+ [^<>]*src=|<br ?/?>|&nbsp;")
_TAG = regex.compile(r"""<[^<>]*?src=["']?(?P<source>[^"'<>]+)[^<>]*>|</?\w+[^<>]*>""")
_LIKE_SYLLABLES = "mov|tif|gif|avi|oga|opus"  # endings that may also follow a dot between syllables
_ENDINGS = f"wav|mp3|ogg|flac|aiff?|aac|m4a|wma|png|jpe?g|bmp|svg|tiff|webp|mp4|webm|{_LIKE_SYLLABLES}"
_ENDING = rf"\.(?:{_ENDINGS})(?!\.?[^\W_])"
_FILE_NAME = regex.compile(rf"(?P<name>[^\s,;|].*?{_ENDING})(?:\?\S*)?", regex.IGNORECASE)  # perhaps in an address
_HAS_FILE_NAME = regex.compile(rf".{_ENDING}", regex.IGNORECASE)
_DOTTED_WORD = regex.compile(rf"[^/\\]*\.(?:{_LIKE_SYLLABLES})", regex.IGNORECASE)
_DASHES = str.maketrans(dict.fromkeys("‐‑–—", "-"))  # what a word processor makes of a hyphen
_SEPARATORS = regex.compile(r"[,;|]")


@dataclass
class Splitter:
    """Splits all the items of one experiment, so that it can tell when two files would become one token."""

    ipa: bool = False
    keep_punctuation: bool = False
    file_names: str | None = None
    _files: dict[str, str] = field(default_factory=dict)  # the file behind each token

    def tokens(self, text: str, settings: TextSettings, alone: bool = True) -> list[str]:
        """`alone` says whether the text is all of its item."""
        text = _cleaned(text, settings)
        split = settings.split
        elements = _elements(text, split)
        found = []
        for element in elements:
            if _holds_file_names(element, split):
                found += self._from_file_names(element, split, alone and len(elements) == 1)
            else:
                found += self._cut(element, split)
        if not self.keep_punctuation:
            _refuse_stray_separators(text, found, settings.split)
        return found

    def file_token(self, text: str) -> str:
        """The token that stands for a file's name. Any other text stays as it is."""
        return self._from_file_names(text, "spaces", alone=False)[0] if _holds_file_names(text, "spaces") else text

    def _cut(self, text: str, split: str | int) -> list[str]:
        if isinstance(split, str) and split not in NAMED_SPLITS:
            return _between_separators(_unwrapped(text, split), split)
        words = [_unwrapped(word, split) for word in _unwrapped(text, split).split()]
        if split == "spaces":
            return list(filter(None, words))
        if split == "syllables":
            return [syllable for word in words for syllable in syllables(word, self.ipa)]
        size = 1 if isinstance(split, str) else split
        found = [letter for word in words for letter in letters(word)]
        if len(found) % size:
            raise InputError(f"'{text[:60]}' does not divide into tokens of {size} letters. {SPLIT_HINT}")
        return ["".join(found[i : i + size]) for i in range(0, len(found), size)]

    def _from_file_names(self, text: str, split: str | int, alone: bool) -> list[str]:
        """Each name loses its folder and its ending, and is then cut like any text. So is what stands between.

        Spaces cut a name that is a whole item, as in `ba po.wav`, but not one of several, as in `red square.png`.
        """
        separator = split if isinstance(split, str) and split not in NAMED_SPLITS else None
        several = len(_HAS_FILE_NAME.findall(text)) > 1
        bounded = bool(separator) if several else not alone
        found = []
        while match := _FILE_NAME.search(text):
            path = match["name"].replace("\\", "/").lstrip("'\"‘“")
            words, space, last = path.rpartition(" ")
            if space and "/" not in path and not bounded:  # words before a name, such as a pause
                found += self._cut(words.rstrip(",;|"), split)
                path = last
            name = path.rpartition("/")[2].rpartition(".")[0]
            cut = self._cut("_".join(name.split()) if bounded and not cuts_into_letters(split) else name, split)
            found += [self._token_of(path, cut[0])] if len(cut) == 1 else cut
            text = text[match.end() :].lstrip("'\"’” \t")
            text = text.removeprefix(separator) if separator and text.startswith(separator) else text.lstrip("-_+")
        return found + self._cut(text.strip(" ,;|"), split)

    def _token_of(self, path: str, name: str) -> str:
        path = "_".join(path.removeprefix("./").split())
        if self.file_names == "path":
            return path
        earlier = self._files.setdefault(name, path)
        if self.file_names is None and earlier.lower() != path.lower():
            raise InputError(
                f"the files {listing([earlier, path])} would both be the token '{name}'. At the top of the experiment, "
                'set file_names = "path" to keep them apart, or file_names = "name" if they are the same stimulus.'
            )
        return name


def _cleaned(text: str, settings: TextSettings) -> str:
    if _IS_HTML.search(text):  # as jsPsych keeps a stimulus
        text = html.unescape(_TAG.sub(lambda tag: f" {tag['source'] or ''} ", text))
    text = normal(_MEANINGLESS.sub("", text))
    for unwanted in settings.dropped:
        is_word = len(unwanted) > 1 and unwanted.isalnum()
        text = regex.sub(rf"\b{unwanted}\b", "", text) if is_word else text.replace(unwanted, "")
    if "np." in text:
        text = _NUMPY.sub(r"\1", text)
    return text.translate(_DASHES).strip() if settings.split == "-" else text.strip()


def _holds_file_names(text: str, split: str | int) -> bool:
    if "." not in text or not _HAS_FILE_NAME.search(text):
        return False
    dots_cut = split == "." or (split == "syllables" and text.count(".") > 1)
    return not (dots_cut and _DOTTED_WORD.fullmatch(text))


def _elements(text: str, split: str | int) -> list[str]:
    """The elements of a list such as [4,5,6] or ['ba', 'po']. Any other text is one element."""
    text = _unwrapped(text, split)
    match = _BRACKETED.fullmatch(text)
    if match is None:
        return [text]
    inside = match["inside"]
    if "," in inside or _IN_QUOTES.match(inside.lstrip()):
        elements = [_ESCAPE.sub(_unescaped, each["inside"].strip()) for each in _ELEMENT.finditer(inside)]
        if any(" " in each and not _HAS_FILE_NAME.search(each) for each in elements):
            raise InputError(
                f"'{text[:60]}' is a list whose elements hold spaces, so it may be several items. Put each item in a "
                'cell or on a line of its own, or set drop = " " if each element is one token.'
            )
        return elements
    stand_alone = inside.startswith(" ") and inside.endswith(" ")  # as in the bracket language [ a b ]
    return [text if stand_alone or cuts_into_letters(split) else inside]


def cuts_into_letters(split: str | int) -> bool:
    return split == "letters" or isinstance(split, int)


def is_bracketed(text: str) -> bool:
    """Whether square brackets enclose the text, and it is no list."""
    match = _BRACKETED.fullmatch(text)
    return match is not None and "," not in text and not _IN_QUOTES.match(match["inside"].lstrip())


def _unescaped(match: regex.Match[str]) -> str:
    return match["character"] or chr(int(match["code"], 16))


def _unwrapped(text: str, split: str | int) -> str:
    """Without the quotes or the transcription slashes around it."""
    if text[-1:].isalnum():
        return text
    match = _IN_QUOTES.fullmatch(text) or (None if split == "/" else _TRANSCRIBED.fullmatch(text))
    return match["inside"] if match and match["inside"].strip() else text


def _between_separators(text: str, separator: str) -> list[str]:
    parts = text.split(separator)
    filled = [number for number, part in enumerate(parts) if part.strip()]
    if separator.strip() and filled and filled[-1] - filled[0] >= len(filled):
        raise InputError(
            f"'{text[:60]}' has the separator twice running, which may end a word or an item. Set item_end = "
            f'"{2 * separator}" to cut it into items there. If that stands for nothing, remove the second one.'
        )
    spaced_out = f" {separator}" in text or f"{separator} " in text
    if separator.strip() and spaced_out and any(len(part.split()) > 1 for part in parts):
        raise InputError(
            f"'{text[:60]}' has separators at two levels, spaces and '{separator}'. To join what stands between the "
            f'separators, set drop = " ". To cut at spaces alone, set split = "spaces" and drop = "{separator}". '
            "List any other tags under 'drop' too."
        )
    return [_unwrapped(word, separator) for part in parts for word in part.split()]


def _refuse_stray_separators(text: str, tokens: list[str], split: str | int) -> None:
    """A comma or the like that clings to a token belongs to a list, a label or a tag."""
    if not _SEPARATORS.search(text):
        return
    for token in tokens:
        stray = _SEPARATORS.search(token)
        if stray and (len(token) > 1 or (cuts_into_letters(split) and token != "|")):
            raise InputError(
                f"the token '{token[:40]}' in '{text[:60]}' holds '{stray[0]}'. If that separates tokens, set split = "
                f'"{stray[0]}"; if items, set item_end = "{stray[0]}"; if a label follows it, set column = 1; '
                f"if it starts a tag, name the tag under 'drop'. {KEEP_HINT}"
            )
