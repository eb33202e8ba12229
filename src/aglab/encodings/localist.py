"""One unit a token.

A network has a unit for each token that it is trained on, and a few more that are never a target. Within a test
item, the first token that has no unit takes the first of those, the next different one the second, and so on.
So `ba po ba` stays an ABA pattern, and its score is the same whatever is tested beside it.
"""

from collections.abc import Sequence

import numpy as np

from aglab import limits
from aglab.encodings.codebook import Codebook, Vocabulary, with_made_up_names
from aglab.errors import InputError, at_most, unknown


def codebook(vocabulary: Vocabulary, unheard: int, categories: Sequence[str], category_targets: bool) -> Codebook:
    tokens, category_of = with_made_up_names(vocabulary), _members(vocabulary, categories)
    if vocabulary.trained is None:
        units, rows, unheard = tokens, None, 0
    else:
        known = list(dict.fromkeys([*vocabulary.trained, *category_of]))
        row_of = {role: row for row, role in enumerate(known)}
        rows = np.array([row_of.get(role, -1) for role in vocabulary.roles], np.int32)
        units = [role.replace("\0", "novel ") for role in known] + [f"(unheard {n})" for n in range(1, unheard + 1)]
    if not categories:
        return Codebook(tokens, units, rows=rows, unheard=unheard)
    at_most(len(units), limits.FEATURES, "tokens with category units", "Use fewer, or no 'categories'.")
    own = [category_of.get(unit, "other") for unit in units]
    names = list(dict.fromkeys([*categories, *own]))
    return Codebook(
        tokens,
        [*units, *(f"category {name}" for name in names)],
        rows=rows,
        unheard=unheard,
        category=np.array([len(units) + names.index(name) for name in own], np.int32),
        category_targets=category_targets,
    )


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
