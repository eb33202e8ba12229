"""Copying an example, a human study or a replication, for a user to change."""

from pathlib import Path

from aglab.catalogue import catalogue
from aglab.common.paths import Place, user_path
from aglab.errors import InputError, unknown
from aglab.studies import STUDIES
from aglab.templates import examples


def init(path: Place = "experiment.toml", template: str = "starter") -> list[Path]:
    """Copy an example or a human study to `path`, or a replication's files into the folder `path`."""
    files = examples() | catalogue()
    if template in STUDIES:
        sources = sorted((Path(__file__).parent.parent / "studies" / template.replace("-", "_")).glob("*.toml"))
        copies = {user_path(path) / source.name: source for source in sources}
    elif template in files:
        copies = {user_path(path): files[template]}
    else:
        raise unknown("template", template, [*files, *STUDIES])
    for copy in (copy for copy in copies if copy.exists()):
        raise InputError(f"{copy} exists. Choose another name, or remove it first.")
    try:
        for copy, source in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(source.read_bytes())
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Choose another place.") from None
    return list(copies)
