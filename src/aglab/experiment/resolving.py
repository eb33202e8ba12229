"""Resolving a procedure: its files are read and its text is split, so that it holds only lists of tokens.

What is sent to a worker or stored is resolved. It needs no file, and no later change to splitting can alter it.
"""

from pathlib import Path
from typing import Any, NamedTuple

from aglab.common.paths import user_path
from aglab.encodings.feature_files import read_features
from aglab.errors import InputError, within
from aglab.experiment.procedure import Procedure
from aglab.stimuli.files import read_items
from aglab.stimuli.grammar_text import GrammarSettings, read_grammar_file, refuse_unreachable
from aglab.stimuli.sources import FILE_KEYS, TEXT_KEYS, StimulusSet
from aglab.stimuli.splitting import Splitter
from aglab.stimuli.texts import Entry, Text, items_of
from aglab.stimuli.tokens import SPLIT_HINT


class FileRead(NamedTuple):
    """A table that names a file, and the same with the file's contents in its place."""

    given: dict[str, Any]
    read: dict[str, Any]


def resolve(table: dict[str, Any], folder: Path) -> tuple[Procedure, list[FileRead]]:
    """Validate a procedure. Its files lie in `folder`."""
    procedure = Procedure.parse(table)
    encoding = procedure.encoding
    splitter = Splitter(encoding.kind == "ipa", procedure.punctuation == "keep", procedure.file_names)
    resolved: dict[str, Any] = table | {"stimuli": {}}
    for name, settings in procedure.stimuli.items():
        with within(f"stimuli.{name}"):
            resolved["stimuli"][name] = _set(table["stimuli"][name], settings, folder, splitter)
    for name, grammar in procedure.grammars.items():
        with within(f"grammars.{name}"):
            resolved["grammars"] = resolved["grammars"] | {name: _grammar(table["grammars"][name], grammar, folder)}
    if encoding.file is not None:
        with within("encoding"):
            path = folder / user_path(encoding.file)
            resolved["encoding"] = read_features(path, encoding.sheet, encoding.charset, encoding.columns)
            features = resolved["encoding"]["features"]
            own = Splitter(file_names=procedure.file_names)  # the table need not name the items' folders
            resolved["encoding"]["features"] = {own.file_token(name): row for name, row in features.items()}
            if "start_unit" in encoding.model_fields_set:
                resolved["encoding"]["start_unit"] = encoding.start_unit
    result = Procedure.parse(resolved)
    _refuse_unsplit_items(procedure, result)
    tables = [
        (table[key][name], result.table[key][name]) for key in ("stimuli", "grammars") for name in table.get(key, {})
    ]
    tables.append((table.get("encoding"), result.table.get("encoding")))
    return result, [FileRead(given, read) for given, read in tables if isinstance(given, dict) and "file" in given]


def _set(given: dict[str, Any], settings: StimulusSet, folder: Path, splitter: Splitter) -> dict[str, Any]:
    kept = {key: value for key, value in given.items() if key not in f"{FILE_KEYS} {TEXT_KEYS}".split()}
    if settings.file is not None:
        if settings.join and settings.item_end is None:
            kept.setdefault("unbroken", True)
        return kept | read_items(settings, folder / user_path(settings.file), splitter)
    texts = settings.stream if isinstance(settings.stream, list) else settings.items or []
    entries = [Entry([Text(text)]) for text in texts if isinstance(text, str)]
    if not entries:
        return given
    items = [item for item, _ in items_of(entries, settings, splitter)]
    unsplit = "split" not in settings.model_fields_set and all(len(item) == 1 and len(item[0]) > 3 for item in items)
    if settings.stream and unsplit:
        raise InputError(f"the word '{items[0][0][:40]}' is one token, so it seems not to be split. {SPLIT_HINT}")
    return kept | {settings.source: items}


def _grammar(given: dict[str, Any], settings: GrammarSettings, folder: Path) -> dict[str, Any]:
    if settings.file is not None:
        kept = {key: value for key, value in given.items() if key not in ("file", "charset")}
        given = kept | read_grammar_file(settings, folder / user_path(settings.file))
    with within(settings.file or ""):
        refuse_unreachable(GrammarSettings.parse(given))
    return given


def _refuse_unsplit_items(given: Procedure, resolved: Procedure) -> None:
    """Typed items that are all one token are most likely words that still have to be split."""
    if "start_marker" in given.model_fields_set:
        return
    used = {name for phase in given.phases for name in phase.used_sets}
    used.update(name for settings in given.stimuli.values() for name in settings.sets or [])
    for name, settings in given.stimuli.items():
        typed = settings.items and isinstance(settings.items[0], str) and "split" not in settings.model_fields_set
        if typed and name in used and all(len(item) == 1 for item in resolved.stimuli[name].items or []):
            raise InputError(
                f"stimuli.{name}: every item is one token, so there is nothing to predict from, and the items seem "
                f'not to be split. {SPLIT_HINT} If one token is meant, set split = "spaces".'
            )
