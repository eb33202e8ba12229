"""Studies: experiments with claims about their results. aglab's own are folders here, just like a user's."""

import tomllib
from pathlib import Path

ABOUT = "about.toml"


def built_in() -> dict[str, Path]:
    """The folder of each, by its name."""
    folders = sorted(path.parent for path in Path(__file__).parent.glob(f"*/{ABOUT}"))
    return {folder.name.replace("_", "-"): folder for folder in folders}


def titles() -> dict[str, str]:
    return {name: tomllib.loads((folder / ABOUT).read_text("utf-8"))["title"] for name, folder in built_in().items()}
