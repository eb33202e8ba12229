"""What aglab offers, by name."""

import tomllib
from pathlib import Path

from aglab import studies
from aglab.catalogue import catalogue
from aglab.encodings import kinds
from aglab.learners import registry
from aglab.templates import examples


def available() -> dict[str, dict[str, str]]:
    """Learners, encodings, studies and templates, each with a line about it."""
    return {
        "Learners (learner.kind)": {kind: _first_line(registry.find(kind)) for kind in registry.KINDS},
        "Encodings (encoding)": {kind: _first_line(encoding) for kind, encoding in kinds.KINDS.items()},
        "Studies (aglab replicate NAME)": studies.titles(),
        "Examples (aglab init --template NAME)": _titles(examples()),
        "Human studies (aglab benchmark; aglab init --template NAME)": _titles(catalogue()),
    }


def _first_line(kind: type) -> str:
    return (kind.__doc__ or "").splitlines()[0]


def _titles(files: dict[str, Path]) -> dict[str, str]:
    return {name: tomllib.loads(path.read_text("utf-8"))["title"] for name, path in files.items()}
