"""Finding a learner by its kind."""

import hashlib
import importlib
import inspect
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from aglab.errors import InputError, unknown
from aglab.learners.base import Learner

KINDS = {
    "srn": "aglab.learners.srn:SRN",
    "esn": "aglab.learners.esn:ESN",
    "delay-line": "aglab.learners.delay_line:DelayLine",
    "lstm": "aglab.learners.lstm:LSTM",
    "gru": "aglab.learners.gru:GRU",
    "transformer": "aglab.learners.transformer:Transformer",
    "ngram": "aglab.learners.ngram:NGram",
    "parser": "aglab.learners.parser:Parser",
}
_given: dict[str, type[Learner]] = {}  # classes passed as objects, which may not be importable


def kind_of(learner: type[Learner]) -> str:
    path = f"{learner.__module__}:{learner.__qualname__}"
    _given[path] = learner
    return next((kind for kind, known in KINDS.items() if known == path), path)


def find(kind: str, folder: Path = Path()) -> type[Learner]:
    """A built-in kind, or `module:Class`. The module may lie in `folder` or in the working directory."""
    path = KINDS.get(kind, kind)
    module, colon, name = path.partition(":")
    if path in _given:
        return _given[path]
    if not colon or not all(part.isidentifier() for part in module.split(".")):
        raise InputError(f"{unknown('learner', kind, KINDS)} Your own is written module:Class.")
    if kind not in KINDS:
        sys.path += [
            place for place in dict.fromkeys([str(folder.resolve()), str(Path.cwd())]) if place not in sys.path
        ]
    try:
        found = getattr(importlib.import_module(module.removesuffix(".py")), name, None)
    except (ImportError, SyntaxError) as error:
        raise InputError(
            f"cannot import the learner '{kind}': {error}. Put {module}.py beside the experiment."
        ) from None
    if not (inspect.isclass(found) and issubclass(found, Learner)):
        raise InputError(f"'{name}' in {module} is missing or is no subclass of aglab.Learner.")
    if inspect.isabstract(found):
        raise InputError(f"'{kind}' must define: {', '.join(sorted(found.__abstractmethods__))}.")
    return found


def build(table: Any, folder: Path = Path()) -> Learner:
    """The learner that a [learner] table describes. Without a kind it is an SRN."""
    if not isinstance(table, Mapping) or not isinstance(kind := table.get("kind", "srn"), str):
        raise InputError(f"write a [learner] table with a kind: {', '.join(KINDS)}.")
    return find(kind, folder).parse({key: value for key, value in table.items() if key != "kind"})


def describe(learner: Learner, complete: bool = False) -> dict[str, Any]:
    """The [learner] table of a learner: with the settings that were given, or all."""
    return {"kind": kind_of(type(learner)), **learner.model_dump(mode="json", exclude_unset=not complete)}


@cache
def code_digest(learner: type[Learner]) -> str:
    """Marks the source of a user's learner, so that results from before an edit are not mixed in."""
    if kind_of(learner) not in KINDS:
        with suppress(OSError, TypeError):  # typed at a prompt
            whole = learner.__module__ != "__main__"
            source = inspect.getsource(sys.modules[learner.__module__] if whole else learner)
            return hashlib.sha256(source.encode()).hexdigest()[:16]
    return ""
