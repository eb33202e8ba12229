"""Text files, and their lines as cells."""

import csv
import io
from collections import Counter
from pathlib import Path

from aglab import limits
from aglab.errors import InputError, at_most

Line = tuple[int, list[str]]  # its number from 1, and its cells


def read_bytes(path: Path) -> bytes:
    try:
        at_most(path.stat().st_size, limits.FILE_BYTES, "bytes", "Is this the right file?")
        return path.read_bytes()
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise InputError(f"this is no file name: {error}.") from None


def read_text(path: Path, charset: str = "utf-8-sig") -> str:
    contents = read_bytes(path)
    try:
        text = io.TextIOWrapper(io.BytesIO(contents), charset).read()
    except LookupError:
        raise InputError(f'unknown charset \'{charset}\'. Try "utf-8", "cp1252" or "utf-16".') from None
    except ValueError as error:
        raise InputError(f"the file is not {charset.removesuffix('-sig').upper()} ({error}). {_resave(path)}") from None
    if "\0" in text:
        raise InputError(f"the file holds null characters, so it is UTF-16 or not text. {_resave(path)}")
    return text


def _resave(path: Path) -> str:
    option = "" if path.suffix == ".toml" else ', or give its character set, such as charset = "cp1252" or "utf-16"'
    return f"Save it as UTF-8{option}."


def split_lines(text: str, spaces: bool) -> list[Line]:
    """The separator is the one that gives the most lines the same number of cells, two or more."""
    lines = text.split("\n")
    if lines[0].lower().startswith("sep=") and len(lines[0]) == 5:  # Excel's own declaration
        return _split(["", *lines[1:]], lines[0][4])

    def agreement(separator: str) -> int:
        sizes = Counter(len(cells) for _, cells in _split(lines[:200], separator) if len(cells) > 1)
        return max(sizes.values(), default=0)

    separator = max("\t;,|", key=agreement)
    if 2 * agreement(separator) > sum(bool(line.strip()) for line in lines[:200]) - 2 and agreement(separator):
        return _split(lines, separator)
    if not spaces:
        return _split(lines, separator if agreement(separator) > 1 else "\t")
    return [(number, _words(line)) for number, line in enumerate(lines, 1)]


def _words(line: str) -> list[str]:
    return next(csv.reader([" ".join(line.split())], delimiter=" "), []) if '"' in line else line.split()


def _split(lines: list[str], separator: str) -> list[Line]:
    csv.field_size_limit(limits.FILE_BYTES)
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True)
    return [(reader.line_num, cells) for cells in reader]
