"""What aglab offers, by name."""

import tomllib
from pathlib import Path

from aglab.catalogue import catalogue
from aglab.encodings import kinds as encodings
from aglab.learners import registry
from aglab.studies import STUDIES
from aglab.templates import examples


def available() -> dict[str, dict[str, str]]:
    """Learners, encodings, studies and templates, each with a line about it."""

    def titles(files: dict[str, Path]) -> dict[str, str]:
        return {name: tomllib.loads(path.read_text("utf-8"))["title"] for name, path in files.items()}

    return {
        "Learners (learner.kind)": {
            kind: (registry.find(kind).__doc__ or "").splitlines()[0] for kind in registry.KINDS
        },
        "Encodings (encoding)": encodings.KINDS,
        "Studies (aglab replicate NAME)": STUDIES,
        "Examples (aglab init --template NAME)": titles(examples()),
        "Human studies (aglab benchmark; aglab init --template NAME)": titles(catalogue()),
    }
