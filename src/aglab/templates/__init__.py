"""The experiment files that ship with aglab, for users to copy."""

from pathlib import Path

from aglab.errors import InputError, unknown
from aglab.paths import Place, user_path

_HERE = Path(__file__).parent
STUDIES = {
    "alhama2018": "Alhama & Zuidema (2018): echo state networks, a delay line and novelty exposure",
    "willits2013": "Willits (2013): simple recurrent networks and nonadjacent dependencies",
    "identity-rules": "Past the papers: a network that learns whichever identity rule it hears",
}


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted((_HERE / "examples").glob("*.toml"))}


def catalogue() -> dict[str, Path]:
    """The human studies."""
    return {path.stem: path for path in sorted((_HERE / "catalogue").glob("*.toml"))}


def init(path: Place = "experiment.toml", template: str = "starter") -> list[Path]:
    """Copy an example or a human study to `path`, or a replication's files into the folder `path`."""
    files = examples() | catalogue()
    if template in STUDIES:
        sources = sorted((_HERE.parent / "studies" / template.replace("-", "_")).glob("*.toml"))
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
