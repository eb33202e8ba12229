"""Random codes of -1 and +1, drawn for each subject. No two tokens share one."""

import hashlib
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from aglab.encodings.codebook import Codebook, Vocabulary, rows_after, with_made_up_names
from aglab.errors import InputError


def codebook(vocabulary: Vocabulary, units: int) -> Codebook:
    roles = vocabulary.roles
    if 2**units < 2 * len(roles):
        needed = (2 * len(roles) - 1).bit_length()
        raise InputError(f"{len(roles)} tokens need random codes of {needed} units or more. Raise 'units'.")
    rows: NDArray[np.int32] | None = np.arange(len(roles), dtype=np.int32)
    if vocabulary.earlier:
        rows, new = rows_after(vocabulary.earlier, roles, [*(vocabulary.trained or []), *roles])
        redraw = partial(_by_key, keys_of(new), list(range(len(new))), units)
    elif vocabulary.trained is None:
        rows = None
        redraw = partial(_in_turn, len(roles), units)
    else:
        row_of = {role: row for row, role in enumerate(roles)}
        precedence = [row_of[role] for role in dict.fromkeys([*vocabulary.trained, *roles])]
        redraw = partial(_by_key, keys_of(roles), precedence, units)
    return Codebook(
        with_made_up_names(vocabulary),
        len(vocabulary.named),
        units=[f"unit {n}" for n in range(1, units + 1)],
        features=redraw(np.random.default_rng(0), vocabulary.earlier.features if vocabulary.earlier else None),
        rows=rows,
        by_role=rows is not None,
        redraw=redraw,
    )


def _by_key(
    keys: NDArray[np.uint64], precedence: list[int], units: int, random: np.random.Generator, earlier: NDArray | None
) -> NDArray:
    """A token's code follows from its own key. If it is taken, the token later in `precedence` draws again."""
    salts = random.integers(2**64, size=units, dtype=np.uint64)
    bits = _top_bits(keys[:, None] ^ salts)
    kept = np.empty((0, units), bool) if earlier is None else earlier > 0
    taken = {code.tobytes() for code in kept}
    for row in precedence:
        attempt = 0
        while bits[row].tobytes() in taken:
            attempt += 1
            bits[row] = _top_bits((keys[row] ^ salts) + np.uint64(attempt))
        taken.add(bits[row].tobytes())
    return np.where(np.vstack([kept, bits]), np.float32(1), np.float32(-1))


def keys_of(names: Sequence[str]) -> NDArray[np.uint64]:
    """A number for each name, which depends on no other."""
    return np.frombuffer(b"".join(hashlib.sha256(name.encode()).digest()[:8] for name in names), "<u8")


def scrambled(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """As good as random numbers, by the two mixing rounds of the SplitMix64 generator."""
    numbers = (numbers ^ (numbers >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    return (numbers ^ (numbers >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)


def _top_bits(numbers: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """A fair coin for each number."""
    return scrambled(numbers) >= np.uint64(2**63)


def _in_turn(tokens: int, units: int, random: np.random.Generator, earlier: NDArray | None) -> NDArray:
    """The first different codes, one for each token in turn."""
    codes: dict[bytes, NDArray] = {}
    while len(codes) < tokens:
        drawn = np.where(random.random((tokens, units)) < 0.5, -1, 1).astype(np.float32)
        codes.update((code.tobytes(), code) for code in drawn)
    return np.array(list(codes.values())[:tokens])
