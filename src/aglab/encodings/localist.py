"""One unit a token.

A network has a unit for each token that it is trained on, and a few more that are never a target. Within a test
item, the first token that has no unit takes the first of those, the next different one the second, and so on.
So `ba po ba` stays an ABA pattern, and its score is the same whatever is tested beside it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from aglab import limits
from aglab.encodings.codebook import Codebook, Vocabulary, rows_after, with_made_up_names
from aglab.errors import InputError, at_most, listing, unknown


def codebook(vocabulary: Vocabulary, unheard: int, categories: Sequence[str], category_targets: bool) -> Codebook:
    if vocabulary.earlier:
        return _widened(vocabulary.earlier, vocabulary)
    tokens = with_made_up_names(vocabulary)
    category_of = _members(vocabulary, categories)
    if vocabulary.trained is None:
        book = Codebook(tokens, len(vocabulary.named), units=tokens)
    else:
        known = list(dict.fromkeys([*vocabulary.trained, *category_of]))
        row_of = {role: row for row, role in enumerate(known)}
        book = Codebook(
            tokens,
            len(vocabulary.named),
            units=_unit_names(known) + [f"(unheard {n})" for n in range(1, unheard + 1)],
            rows=np.array([row_of.get(role, -1) for role in vocabulary.roles], np.int32),
            by_role=True,
            stand_ins=range(len(known), len(known) + unheard),
        )
    if not categories:
        return book
    at_most(len(book.units), limits.FEATURES, "tokens with category units", "Use fewer, or no 'categories'.")
    own = [category_of.get(unit, "other") for unit in book.units]
    names = list(dict.fromkeys([*categories, *own]))
    return replace(
        book,
        units=[*book.units, *(f"category {name}" for name in names)],
        category=np.array([len(book.units) + names.index(name) for name in own], np.int32),
        category_targets=category_targets,
    )


def _unit_names(roles: list[str]) -> list[str]:
    return [role.replace("\0", "novel ") for role in roles]


def _widened(earlier: Codebook, vocabulary: Vocabulary) -> Codebook:
    """The earlier units, and then one for each new token that is trained. Without stand-ins, for every new token."""
    wanted = vocabulary.trained if vocabulary.trained is not None and earlier.stand_ins else vocabulary.roles
    rows, new = rows_after(earlier, vocabulary.roles, wanted)
    if new and earlier.category is not None:
        raise InputError(
            f"a cohort with category units cannot take in new tokens ({listing(_unit_names(new))}). "
            "List them under 'vocabulary' when it is first trained."
        )
    tokens = with_made_up_names(vocabulary)
    units = earlier.units + _unit_names(new)
    return replace(earlier, tokens=tokens, named=len(vocabulary.named), units=units, rows=rows, by_role=True)


def _members(vocabulary: Vocabulary, categories: Sequence[str]) -> dict[str, str]:
    """The category of each token that has one."""
    if categories and vocabulary.novel:
        raise InputError("category units cannot be combined with novel tokens. Name the tokens.")
    category_of: dict[str, str] = {}
    for name in categories:
        if name not in vocabulary.classes:
            raise unknown("class", name, vocabulary.classes)
        for token in vocabulary.classes[name]:
            if category_of.setdefault(token, name) != name:
                raise InputError(f"'{token}' is in the categories {category_of[token]} and {name}. Keep it in one.")
    return category_of
