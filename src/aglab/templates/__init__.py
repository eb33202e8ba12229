"""The example experiments that `aglab init` copies."""

from pathlib import Path


def examples() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
