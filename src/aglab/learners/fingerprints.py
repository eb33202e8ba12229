"""A digest of the code that a user's learner would run, so that results from before an edit are not mixed in.

The source text is not enough: a notebook has none, and a file can be edited without being imported again.
"""

import hashlib
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")]
_CONSTANTS = (str, bytes, int, float, complex, type(None))


def fingerprint(learner: type) -> str:
    return hashlib.sha256(repr(list(_facts(learner, set()))).encode()).hexdigest()[:16]


def _is_users(namespace: Mapping[str, Any]) -> bool:
    """Whether a module's globals are those of the user's own code, and not of aglab or a library."""
    package = str(namespace.get("__name__")).partition(".")[0]
    if package == "__main__":
        return True
    file = Path(namespace.get("__file__") or "")
    return package not in ("aglab", *sys.stdlib_module_names) and not any(map(file.is_relative_to, _LIBRARIES))


def _facts(thing: Any, seen: set[int], data: bool = False) -> Iterator[object]:
    """What decides how a class, function or value behaves. Lists, dicts and arrays count only with `data`."""
    if isinstance(thing, _CONSTANTS):
        yield thing
    elif isinstance(thing, frozenset):
        yield sorted(map(repr, thing))
    elif isinstance(thing, tuple):
        for each in thing:
            yield from _facts(each, seen, data)
    elif isinstance(thing, CodeType):
        yield thing.co_code, thing.co_names
        yield from _facts(thing.co_consts, seen)
    elif id(thing) not in seen:
        seen.add(id(thing))
        if isinstance(thing, type):
            yield from _class_facts(thing, seen)
        elif isinstance(thing, FunctionType) and _is_users(thing.__globals__):
            yield from _function_facts(thing, seen)
        elif isinstance(thing, ModuleType):
            file = Path(vars(thing).get("__file__") or "")
            yield file.read_bytes() if _is_users(vars(thing)) and file.is_file() else thing.__name__
        elif isinstance(thing, property):
            yield from _facts(thing.fget, seen)
        elif data and isinstance(thing, np.ndarray):
            yield hashlib.sha256(thing.tobytes()).digest()
        elif data and isinstance(thing, list | dict):
            yield from _facts(tuple(thing.items() if isinstance(thing, dict) else thing), seen, data)
        elif callable(thing) or isinstance(thing, classmethod):  # a decorated function
            yield from _facts(getattr(thing, "__wrapped__", None), seen)


def _class_facts(kind: type, seen: set[int]) -> Iterator[object]:
    for base in kind.__mro__:
        module = sys.modules.get(base.__module__)
        if module is not None and not _is_users(vars(module)):
            yield base.__qualname__
            continue
        for name, value in vars(base).items():
            if not name.startswith("__") or isinstance(value, FunctionType):
                yield name, *_facts(value, seen)


def _function_facts(function: FunctionType, seen: set[int]) -> Iterator[object]:
    """A module's global lists and arrays may be caches. At a prompt or in a notebook, they count too."""
    namespace = function.__globals__
    typed = namespace.get("__name__") == "__main__" or "__file__" not in namespace
    enclosed = tuple(cell.cell_contents for cell in function.__closure__ or () if _is_filled(cell))
    keywords = tuple((function.__kwdefaults__ or {}).items())
    yield from _facts((function.__code__, function.__defaults__, keywords, enclosed), seen)
    for name in _names(function.__code__):
        yield from _facts(namespace.get(name), seen, data=typed)


def _is_filled(cell: CellType) -> bool:
    try:
        _ = cell.cell_contents
    except ValueError:
        return False
    return True


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
