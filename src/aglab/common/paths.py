"""Paths as users give them."""

import os
from pathlib import Path

Place = str | os.PathLike[str]


def user_path(place: Place) -> Path:
    """A leading ~ is the home folder, as in a shell. A name such as ~draft.csv, which is no user's, stays as it is."""
    return Path(os.path.expanduser(place))
