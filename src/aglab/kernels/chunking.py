"""PARSER's lexicon of chunks. A chunk's row holds its length and then its tokens; live chunks come first."""

import numpy as np

from aglab.kernels.simd.compiling import Floats1, Floats2, Ints1, Ints2, inline, kernel


@inline
def _agrees(chunks: Ints2, chunk: int, tokens: Ints1, first: int, length: int) -> bool:
    """Whether the chunk begins with tokens[first : first + length]."""
    i = 0
    while i < length and chunks[chunk, 1 + i] == tokens[first + i]:
        i += 1
    return i == length


@inline
def _strengthen(chunks: Ints2, weights: Floats1, n: int, tokens: Ints1, first: int, length: int, gain: float) -> int:
    for chunk in range(n):
        if chunks[chunk, 0] == length and _agrees(chunks, chunk, tokens, first, length):
            weights[chunk] += gain
            return n
    slot = n
    if n == len(weights):  # a full lexicon loses its weakest chunk
        slot = 0
        for chunk in range(n):
            slot = chunk if weights[chunk] < weights[slot] else slot
    chunks[slot, 0], weights[slot] = length, 1.0
    for i in range(length):
        chunks[slot, 1 + i] = tokens[first + i]
    return max(n, slot + 1)


@kernel
def parse(
    chunks: Ints2,
    weights: Floats1,
    bounds: Ints1,
    tokens: Ints1,
    starts: Ints1,
    spans: Ints1,
    threshold: float,
    gain: float,
    decay: float,
    interference: float,
) -> None:
    """One subject hears the items. A percept that starts at token t takes in spans[t] units."""
    n = 0
    while n < len(weights) and weights[n] > 0:
        n += 1
    for item in range(len(starts) - 1):
        place, end = starts[item], starts[item + 1]
        while place < end:
            first, units, bounds[0] = place, 0, place
            while units < spans[first] and place < end:
                length = 1  # a unit is the longest strong chunk that fits, or else one token
                for chunk in range(n):
                    size = chunks[chunk, 0]
                    if weights[chunk] >= threshold and length < size <= end - place:
                        length = size if _agrees(chunks, chunk, tokens, place, size) else length
                if place + length - first >= chunks.shape[1]:
                    break
                place += length
                units += 1
                bounds[units] = place
            for chunk in range(n):
                size, perceived, overlaps = chunks[chunk, 0], False, False
                for unit in range(units + 1):
                    low, high = (first, place) if unit == units else (bounds[unit], bounds[unit + 1])
                    perceived |= size == high - low and _agrees(chunks, chunk, tokens, low, size)
                for t in range(first, first if perceived else place):
                    for i in range(size):
                        overlaps |= chunks[chunk, 1 + i] == tokens[t]
                weights[chunk] -= decay + (interference if overlaps else 0)
            kept = 0
            for chunk in range(n):
                weight, weights[chunk] = weights[chunk], 0
                if weight > np.float32(1e-4):
                    for i in range(chunks[chunk, 0] + 1 if kept < chunk else 0):
                        chunks[kept, i] = chunks[chunk, i]
                    weights[kept] = weight
                    kept += 1
            n = kept
            for unit in range(units + (units > 1)):  # each unit, then the percept that they form
                low, high = (first, place) if unit == units else (bounds[unit], bounds[unit + 1])
                if high - low > 1:
                    n = _strengthen(chunks, weights, n, tokens, low, high - low, gain)


@kernel
def continuations(out: Floats2, chunks: Ints2, weights: Floats1, tokens: Ints1, places: Ints1, heard: Ints1) -> None:
    """out[r, token] += the weight of each chunk that starts with the last tokens before places[r] and goes on so."""
    for r in range(len(places)):
        for chunk in range(len(weights)):
            for length in range(1, min(heard[r] + 1, chunks[chunk, 0]) if weights[chunk] > 0 else 0):
                if _agrees(chunks, chunk, tokens, places[r] - length, length):
                    out[r, chunks[chunk, 1 + length]] += weights[chunk]
