"""Resolving a procedure: its files are read and its text is split, so that it holds only lists of tokens.

What is sent to a worker or stored is resolved. It needs no file, and no later change to splitting can alter it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from aglab.common.paths import user_path
from aglab.errors import InputError, within
from aglab.experiment import saved
from aglab.experiment.procedure import Procedure, digest
from aglab.stimuli.grammar_text import GrammarSettings, read_grammar_file, refuse_unreachable
from aglab.stimuli.letters import letters
from aglab.stimuli.sources.written import Typed
from aglab.stimuli.splitting import Splitter
from aglab.stimuli.tokens import SPLIT_HINT


class Input(NamedTuple):
    """A file that was read."""

    path: Path
    label: str  # for messages. It tells two readings of one file apart, and stays the same if the project is moved.
    contents: str  # a digest of what was read
    is_cohort: bool = False


def resolve(table: dict[str, Any], folder: Path) -> tuple[Procedure, list[Input]]:
    """Validate a procedure whose files lie in `folder`."""
    inputs = []
    if "cohort" in table:
        with within("cohort"):
            path = saved.path_of(table["cohort"], folder)
            table = saved.continued(table, saved.read_header(path))
        inputs.append(Input(path, f"the cohort {path.name}", table["cohort"]["contents"], is_cohort=True))
    given = Procedure.parse(table)
    splitter = Splitter(given.encoding.kind == "ipa", given.punctuation == "keep", given.file_names)
    resolved: dict[str, Any] = table | {"stimuli": {}}
    for name, source in given.stimuli.items():
        with within(f"stimuli.{name}"):
            resolved["stimuli"][name] = source.resolved(table["stimuli"][name], folder, splitter)
    for name, grammar in given.grammars.items():
        with within(f"grammars.{name}"):
            resolved["grammars"] = resolved["grammars"] | {name: _grammar(table["grammars"][name], grammar, folder)}
    if "encoding" in table:
        with within("encoding"):
            resolved["encoding"] = given.encoding.resolved(table["encoding"], folder, splitter)
    procedure = Procedure.parse(resolved)
    _refuse_unsplit_items(given, resolved["stimuli"])
    if procedure.saved:
        with within("cohort"):
            saved.refuse_other_codes(procedure)
    return procedure, [*inputs, *_files(table, procedure.table, folder)]


def _grammar(given: dict[str, Any], settings: GrammarSettings, folder: Path) -> dict[str, Any]:
    if settings.file is not None:
        kept = {key: value for key, value in given.items() if key not in ("file", "charset")}
        given = kept | read_grammar_file(settings, folder / user_path(settings.file))
    with within(settings.file or ""):
        refuse_unreachable(GrammarSettings.parse(given))
    return given


def _files(table: dict[str, Any], resolved: dict[str, Any], folder: Path) -> Iterator[Input]:
    pairs: list[tuple[Any, Any]] = [(table.get("encoding"), resolved.get("encoding"))]
    for key in ("stimuli", "grammars"):
        pairs += [(given, resolved[key][name]) for name, given in table.get(key, {}).items()]
    for given, read in pairs:
        if isinstance(given, dict) and "file" in given:
            name = portable(given["file"])
            label = f"the contents of {name} ({digest(given | {'file': name})[:4]})"
            yield Input((folder / user_path(given["file"])).resolve(), label, digest(_as_first_noted(read)))


def _as_first_noted(read: dict[str, Any]) -> dict[str, Any]:
    """What was read from a file, with the keys and in the order by which all results folders have its digest."""
    first = {key: read[key] for key in ("items", "weights") if key in read}
    return first | {key: value for key, value in read.items() if key != "unbroken"}


def portable(file: str) -> str:
    """A file's name, without a folder that would change if the project were moved."""
    return Path(file).name if Path(file).is_absolute() else file


def _refuse_unsplit_items(given: Procedure, resolved: dict[str, Any]) -> None:
    """Typed items that are all one token are most likely words that still have to be split.

    That is not so if they are single letters, or tokens that other items or classes have.
    """
    if "start_marker" in given.model_fields_set:
        return
    used = {name for phase in given.phases for name in phase.used_sets}
    used.update(name for table in resolved.values() for name in table.get("sets", []))
    for name, source in given.stimuli.items():
        is_text = isinstance(source, Typed) and source.items and isinstance(source.items[0], str)
        if not is_text or name not in used or "split" in source.model_fields_set:
            continue
        items = resolved[name]["items"]
        if all(len(item) == 1 for item in items):
            words = {token for (token,) in items if len(letters(token)) > 1}
            if words and words.isdisjoint(_tokens_elsewhere(given, resolved)):
                raise InputError(
                    f"stimuli.{name}: every item is one token, and the items seem not to be split. {SPLIT_HINT} "
                    'If one token is meant, set split = "spaces".'
                )


def _tokens_elsewhere(given: Procedure, resolved: dict[str, Any]) -> Iterator[str]:
    for members in given.classes.values():
        yield from members if isinstance(members, list) else members.tokens
    for table in resolved.values():
        for item in table.get("items") or table.get("stream") or []:
            if isinstance(item, list) and len(item) > 1:
                yield from item
