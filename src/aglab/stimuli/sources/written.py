"""Sets whose items are written out, in the experiment or in a file."""

from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import Field, model_validator

from aglab.common.formatting import naturally
from aglab.common.paths import user_path
from aglab.common.settings import NonNegative
from aglab.errors import InputError, within
from aglab.stimuli.files import read_items
from aglab.stimuli.lists import ItemList
from aglab.stimuli.reading import FileSettings, TextSettings
from aglab.stimuli.sources.base import Source, Supply, Terms
from aglab.stimuli.splitting import Splitter
from aglab.stimuli.texts import Entry, Text, items_of
from aglab.stimuli.tokens import Stream

Texts = list[str] | list[list[str]]
_LONG = 500  # a written item of more tokens is taken for a stream
LONG_ALONE = 32  # and so is one of more than this, if its set has no other


class Written(Source, TextSettings):
    """The keys of `items`, `by_subject` and `file`."""

    unbroken: bool | None = None
    """Whether the items are streams. Default: those under `join`, those of over 500
    tokens, and a set's only item if it has over 32."""

    def stream_length(self, lists: list[Texts]) -> int:
        """The length past which an item is a stream. It is one for all participants, so that they are scored alike."""
        alone = all(len(items) == 1 for items in lists)
        if alone and any(len(items[0]) > LONG_ALONE for items in lists):
            return 0
        return _LONG

    def listed(self, texts: Texts, terms: Terms, longest: int, weights: list[float] | None = None) -> ItemList:
        items = cast(list[list[str]], texts)  # `resolved` has split any text
        spelled = {token: terms.spell(token) for token in {token for item in items for token in item}}
        listed = []
        for item in items:
            is_stream = len(item) > longest if self.unbroken is None else self.unbroken
            listed.append((Stream if is_stream else tuple)(map(spelled.__getitem__, item)))
        return ItemList(listed, weights)


def split_texts(texts: Texts, settings: TextSettings, splitter: Splitter) -> list[list[str]]:
    """Lists of tokens stay exactly as they are written."""
    entries = [Entry([Text(text)]) for text in texts if isinstance(text, str)]
    return [item for item, _ in items_of(entries, settings, splitter)] if entries else cast(list[list[str]], texts)


def without(given: dict[str, Any], settings: type[TextSettings]) -> dict[str, Any]:
    return {key: value for key, value in given.items() if key not in settings.model_fields}


def supply_of(lists: list[ItemList]) -> Supply:
    return Supply({token for each in lists for item in each.items for token in item}, lists)


class Typed(Written):
    """Items as they are typed."""

    items: Texts
    """The items themselves: texts, or lists of tokens."""
    weights: list[NonNegative] | None = None
    """How often each is drawn under `trials`, relative to the others."""

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        if self.weights is not None:
            if len(self.weights) != len(self.items):
                raise InputError(f"found {len(self.weights)} weights for {len(self.items)} items. Give one each.")
            self.forbid("item_end", where="beside 'weights'")
        return self

    def resolved(self, given: dict[str, Any], folder: Path, splitter: Splitter) -> dict[str, Any]:
        return without(given, TextSettings) | {"items": split_texts(self.items, self, splitter)}

    def supply(self, terms: Terms) -> Supply:
        return supply_of([self.listed(self.items, terms, self.stream_length([self.items]), self.weights)])


class BySubject(Written):
    """A list for each participant."""

    by_subject: Annotated[dict[str, Texts], Field(min_length=1)]
    """Each participant's name, with the items in the order heard. Subjects take the lists in turn, by sorted name."""

    @property
    def participants(self) -> list[str]:
        return sorted(self.by_subject, key=naturally)

    def resolved(self, given: dict[str, Any], folder: Path, splitter: Splitter) -> dict[str, Any]:
        lists = {}
        for name, texts in self.by_subject.items():
            with within(f"by_subject.{name}"):
                if not texts:
                    raise InputError("the list is empty. Remove it.")
                lists[name] = split_texts(texts, self, splitter)
        return without(given, TextSettings) | {"by_subject": lists}

    def supply(self, terms: Terms) -> Supply:
        longest = self.stream_length(list(self.by_subject.values()))
        return supply_of([self.listed(self.by_subject[name], terms, longest) for name in self.participants])


class FromFile(Written, FileSettings):
    """Items in a file. Once that is read, the set is one of the two above."""

    @model_validator(mode="after")
    def _lists_have_no_weights(self) -> Self:
        if self.subject is not None:
            self.forbid("weight", where="beside 'subject'")
        return self

    def resolved(self, given: dict[str, Any], folder: Path, splitter: Splitter) -> dict[str, Any]:
        kept = without(given, FileSettings)
        if self.join and self.item_end is None:
            kept.setdefault("unbroken", True)
        return kept | read_items(self, folder / user_path(self.file), splitter)
