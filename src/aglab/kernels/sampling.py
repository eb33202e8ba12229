"""Drawing strings from a probabilistic context-free grammar, by leftmost derivation."""

from typing import NamedTuple

from aglab.kernels.simd.compiling import Doubles1, Ints1, Longs1, inline, kernel

NO_ROOM = -1


class Rules(NamedTuple):
    """Symbols are numbered: the tokens first, and then the heads, of which the first is the start."""

    tokens: int
    options: Ints1  # head h has the alternatives options[h] to options[h + 1]
    chances: Doubles1  # alternatives
    growth: Longs1  # alternatives: by how much each lengthens the shortest string that the derivation can still give
    bodies: Ints1  # alternative a is symbols[bodies[a] : bodies[a + 1]]
    symbols: Ints1
    shortest: int  # the tokens in the start's shortest string


class Bounds(NamedTuple):
    """A draw that breaks one of these is a miss."""

    least: int  # tokens
    most: int
    depth: int  # occurrences of one head along a branch


class Draws(NamedTuple):
    tokens: Ints1  # the strings, one after another
    lengths: Ints1  # draws: 0 for a miss
    steps: Ints1  # draws: the rules applied, which is how many random numbers were used


class Scratch(NamedTuple):
    stack: Ints1  # symbols to expand. ~h marks the end of head h's children.
    above: Ints1  # heads: how often each occurs above the symbol being expanded


@kernel
def draw(out: Draws, rules: Rules, bounds: Bounds, luck: Doubles1, scratch: Scratch) -> int:
    """Draw until `luck`, which is uniform in [0, 1), or the room in `out` is used up. Gives the draws completed."""
    used = 0
    filled = 0
    for n in range(len(out.lengths)):
        length, steps = _derive(out.tokens, filled, rules, bounds, luck, used, scratch)
        if length == NO_ROOM:
            return n
        out.lengths[n] = length
        out.steps[n] = steps
        filled += length
        used += steps
    return len(out.lengths)


@inline
def _derive(
    tokens: Ints1, filled: int, rules: Rules, bounds: Bounds, luck: Doubles1, used: int, scratch: Scratch
) -> tuple[int, int]:
    """One string, written from tokens[filled] on. Gives its length, and the random numbers that it took."""
    stack, above = scratch
    for head in range(len(above)):
        above[head] = 0
    stack[0] = rules.tokens
    height = 1
    length = steps = 0
    at_least = rules.shortest
    while height > 0:
        height -= 1
        symbol = stack[height]
        if symbol < 0:
            above[~symbol] -= 1
        elif symbol < rules.tokens:
            if filled + length == len(tokens):
                return NO_ROOM, steps
            tokens[filled + length] = symbol
            length += 1
        else:
            head = symbol - rules.tokens
            above[head] += 1
            if above[head] > bounds.depth:
                return 0, steps
            if used + steps == len(luck):
                return NO_ROOM, steps
            left = luck[used + steps]
            steps += 1
            option = rules.options[head]
            while option + 1 < rules.options[head + 1] and left - rules.chances[option] >= 0:
                left -= rules.chances[option]
                option += 1
            at_least += rules.growth[option]
            if at_least > bounds.most:
                return 0, steps
            if height + 1 + rules.bodies[option + 1] - rules.bodies[option] > len(stack):
                return NO_ROOM, steps
            stack[height] = ~head
            height += 1
            for place in range(rules.bodies[option + 1] - 1, rules.bodies[option] - 1, -1):
                stack[height] = rules.symbols[place]
                height += 1
    return (length if length >= bounds.least else 0), steps
