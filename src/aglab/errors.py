"""The errors that users meet, and the wording they share."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave is wrong. The message names the place and the remedy."""


class RunError(RuntimeError):
    """Work started and could not be completed. Finished results are kept."""


@contextmanager
def within(place: object) -> Iterator[None]:
    """Prefix any InputError raised inside with the place it concerns."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}" if place else str(error)) from None


def listing(names: Iterable[object], most: int = 12) -> str:
    """Names joined by commas, cut short after `most`."""
    texts = [str(name)[:60] for name in names]
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return (", ".join(texts[:most]) + more) or "none"


def unknown(what: str, name: object, valid: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = list(valid)
    text = str(name)[:80]
    folded = {each.casefold(): each for each in names}
    nearest = get_close_matches(text.casefold(), folded, n=1, cutoff=0.5)
    hint = f"Did you mean '{folded[nearest[0]]}'? " if nearest else ""
    return InputError(f"unknown {what} '{text}'. {hint}Choices: {listing(names, 24)}.")


def refuse_unknown(what: str, names: Iterable[str], valid: Collection[str]) -> None:
    """Raise the error of `unknown` for the first name that is not valid."""
    for name in names:
        if name not in valid:
            raise unknown(what, name, valid)


def at_most(count: float, limit: int, what: str, remedy: str) -> None:
    """Refuse a size past its limit."""
    if count > limit:
        size = f"{count:,.0f}" if count < 1e15 else "too many"
        raise InputError(f"{size} {what}; the limit is {limit:,}. {remedy}")
