"""The human studies that `aglab benchmark` scores learners on. Each is an ordinary experiment file."""

from pathlib import Path


def catalogue() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
