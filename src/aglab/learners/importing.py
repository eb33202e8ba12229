"""Importing a user's code: a learner from the folder of an experiment, or the claims of a study.

Python keeps one module of each name for good. Two projects may each have a mine.py, and a file may be edited
between two runs in one process. So a project's modules are imported apart from all others, and again after an edit.
"""

import importlib
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.abc import MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType


@dataclass(frozen=True)
class Project:
    """A module, and the others beside it that it imported."""

    folder: Path
    modules: dict[str, ModuleType]
    sources: dict[Path, bytes]  # as they were read

    def is_current(self) -> bool:
        return all(path.is_file() and path.read_bytes() == source for path, source in self.sources.items())


_FOLDER = "aglab_study"  # the name of a folder while it is imported as a package
_projects: dict[tuple[Path, str], Project] = {}
_importing = threading.RLock()


def holds(folder: Path, module: str) -> bool:
    """Whether the module, or its package, lies in the folder."""
    path = folder.joinpath(*module.split("."))
    inside = path.with_suffix(".py").is_file() or (path / "__init__.py").is_file()
    return inside and module.partition(".")[0] != "aglab"


def import_inside(folder: Path, module: str) -> ModuleType:
    """A module as part of its folder, so that `from .other import x` works in it as well as `import other`."""
    name = f"{_FOLDER}.{module}"
    return _current(folder, name).modules[name]


def import_from(folder: Path, module: str) -> Project:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # for what a learner's method imports only when it runs
    return _current(folder, module)


def _current(folder: Path, module: str) -> Project:
    with _importing:
        known = _projects.get((folder, module))
        if known is None or not known.is_current():
            known = _projects[folder, module] = _import_apart(folder, module)
        return known


def _import_apart(folder: Path, module: str) -> Project:
    """Modules of the same names that were imported before are put back afterwards."""
    importlib.invalidate_caches()
    own = {path.stem for path in folder.glob("*.py")} | {module.partition(".")[0]}
    own = {name for name in own if name == module.partition(".")[0] or not _is_installed(name)}
    finder = _Finder(folder, own)
    earlier = _take_out(own)
    sys.meta_path.insert(0, finder)
    try:
        importlib.import_module(module)
    finally:
        sys.meta_path.remove(finder)
        modules = _take_out(own)
        sys.modules.update(earlier)
    return Project(folder, modules, finder.sources)


def _is_installed(name: str) -> bool:
    """A script that happens to be called like a library must not take its place."""
    libraries = [place for place in sys.path if Path(place).name in ("site-packages", "dist-packages")]
    return name in (*sys.stdlib_module_names, "aglab", "__main__") or PathFinder.find_spec(name, libraries) is not None


def _take_out(packages: set[str]) -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in packages}


class _Finder(MetaPathFinder):
    def __init__(self, folder: Path, packages: set[str]) -> None:
        self._folder = folder
        self._packages = packages
        self.sources: dict[Path, bytes] = {}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name.partition(".")[0] not in self._packages:
            return None
        if name == _FOLDER:
            package = ModuleSpec(name, None, is_package=True)
            package.submodule_search_locations = [str(self._folder)]
            return package
        spec = PathFinder.find_spec(name, path or [str(self._folder)])
        if spec and spec.origin and spec.origin.endswith(".py"):
            self.sources[Path(spec.origin)] = Path(spec.origin).read_bytes()
            spec.loader = _FromSource(name, spec.origin)
        return spec


class _FromSource(SourceFileLoader):
    """Cached bytecode would miss an edit that keeps the file's size and falls in the same second."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)
