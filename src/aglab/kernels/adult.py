"""The learner `adult`, for one subject. The equations are in learners/memories/adult.py.

Each cue is a node of a trie. Its path is a tag and then what tells it from others with that tag, such as
CHUNK, the last token, the token before that. Its weights are one row: a number for each token, or for each lag.
"""

from typing import NamedTuple

import numpy as np

from aglab.kernels.simd.compiling import Double, Doubles1, Floats2, Ints1, inline, kernel, routine
from aglab.kernels.tries import ABSENT, ROOT, Heard, Trie, find, find_or_add

# The kinds of cue. Each has a learning rate and an attention of its own.
CHUNK, PLACE, DISTANT, REPETITION = range(4)
KINDS = 4

# What the model was built with, and no setting changes.
LONGEST_CHUNK = 4  # tokens
LAGS = 12  # how far back a repetition can reach
LARGEST_STEP = 4.0
ATTENTION_RANGE = 100.0  # attention stays between this and its inverse
LAST_SHARE = 0.2  # of an item's error, which its last token has beside its own
SPAN = 4  # tokens. In a longer item, places and distant tokens are learned more slowly,
LEAST_HOLD = 0.02  # down to this share of their step, which is also that of a stream.
ADAPTATION = 0.1  # how fast the level follows the entropy
EXPECTED_SHARE = 0.575  # of the entropy, and of its level, that is taken off a surprisal

UNHEARD = -1.0  # the recency of a token that was never heard
MOST_CUES = LONGEST_CHUNK + 6  # of one token
_FADED = 1e-30  # recency stops here, since subnormal numbers are slow
_BREAK = -1  # stands for the silence before an item, or after it
_EDGE = KINDS  # the tag of an item's first token as a cue to its last. Its kind is DISTANT.


class Memory(NamedTuple):
    weights: Floats2  # nodes x (tokens or LAGS, whichever is more)
    attention: Doubles1  # kinds
    recency: Doubles1  # tokens: 1 for the latest, fading from there.
    level: Doubles1  # one number: the entropy of late


class Rule(NamedTuple):
    rates: Doubles1  # kinds
    attention_rate: Double
    variability: Double
    priming: Double
    kept: Double  # the share of its recency that a token keeps at each step


class Scratch(NamedTuple):
    nodes: Ints1  # MOST_CUES: those of the present token's cues
    kinds: Ints1  # theirs
    recency: Doubles1  # tokens: as in Memory, inside an item
    activations: Doubles1  # tokens: z
    misses: Doubles1  # tokens: d


class _Place(NamedTuple):
    """Where a token stands among `tokens`."""

    tokens: Ints1
    first: int  # of its item
    at: int
    is_last: bool  # never in a stream
    in_stream: bool


class _Gains(NamedTuple):
    """What multiplies a step, beside its rate and its attention."""

    chunk: float
    distant: float
    hold: float  # for places and distant tokens, after the step has been bounded


@kernel
def hear(
    errors: Doubles1, trie: Trie, memory: Memory, heard: Heard, rule: Rule, scratch: Scratch, scores: bool, learns: bool
) -> None:
    """Go through items without markers. If it `scores`, `errors` gains a number for each token.

    An item is scored whole and then learned. A stream is scored as it is learned.
    """
    for item in range(len(heard.starts) - 1):
        at_once = learns and heard.streams[item]
        if scores:
            _go_through(errors, trie, memory, heard, item, rule, scratch, True, at_once)
        if learns and not (scores and at_once):
            _go_through(errors, trie, memory, heard, item, rule, scratch, False, True)


@routine
def _go_through(
    errors: Doubles1,
    trie: Trie,
    memory: Memory,
    heard: Heard,
    item: int,
    rule: Rule,
    scratch: Scratch,
    scores: bool,
    learns: bool,
) -> None:
    first = heard.starts[item]
    stop = heard.starts[item + 1]
    in_stream = heard.streams[item]
    recency = memory.recency
    if not learns:
        recency = scratch.recency
        for token in range(len(recency)):
            recency[token] = memory.recency[token]

    hold = LEAST_HOLD if in_stream else max(LEAST_HOLD, min(1.0, SPAN / max(1, stop - first)))
    entropy = 0.0  # of the place before
    for at in range(first, stop):
        place = _Place(heard.tokens, first, at, at == stop - 1 and not in_stream, in_stream)
        token = heard.tokens[at]
        recency[token] = max(0.0, recency[token])
        cues = _find_cues(trie, place, scratch, learns)
        _activate(memory, rule, place, scratch, recency, cues)
        boost = np.exp(rule.variability * entropy)
        surprisal, entropy, known = _compare(scratch, recency, token)
        if scores:
            expected = EXPECTED_SHARE * (entropy + memory.level[0])
            errors[at] = (surprisal - expected) * _weight_of(place)
        if learns:
            _learn(memory, rule, place, scratch, cues, _Gains(1 / known, boost, hold))
            memory.level[0] += ADAPTATION * (entropy - memory.level[0])
        for other in range(len(recency)):
            if recency[other] > _FADED:
                recency[other] *= rule.kept
        recency[token] = 1


@inline
def _weight_of(place: _Place) -> float:
    """Over an item, these have a mean of 1."""
    if place.in_stream:
        return 1.0
    length = place.at - place.first + 1
    return 1 - LAST_SHARE + (LAST_SHARE * length if place.is_last else 0.0)


@routine
def _find_cues(trie: Trie, place: _Place, scratch: Scratch, adds: bool) -> int:
    """Write a token's cues into `scratch`, and give their number. Without `adds`, one that is new is ABSENT."""
    tokens = place.tokens
    before = place.at - place.first  # tokens of its item
    cues = 0

    node = _child(trie, ROOT, CHUNK, adds)
    for back in range(1, min(before + 1, LONGEST_CHUNK) + 1):
        node = _child(trie, node, tokens[place.at - back] if back <= before else _BREAK, adds)
        cues = _note(scratch, cues, node, CHUNK)

    if before >= 2:
        cues = _note(scratch, cues, _tagged(trie, DISTANT, tokens[place.at - 2], adds), DISTANT)
    if place.is_last and before >= 1:
        cues = _note(scratch, cues, _tagged(trie, _EDGE, tokens[place.first], adds), DISTANT)

    if place.is_last:
        cues = _note(scratch, cues, _tagged(trie, PLACE, _BREAK, adds), PLACE)
    if not place.in_stream:
        cues = _note(scratch, cues, _tagged(trie, PLACE, before, adds), PLACE)
        cues = _note(scratch, cues, _tagged(trie, REPETITION, before, adds), REPETITION)
    return _note(scratch, cues, _child(trie, ROOT, REPETITION, adds), REPETITION)


@inline
def _child(trie: Trie, parent: int, label: int, adds: bool) -> int:
    return find_or_add(trie, parent, label) if adds else find(trie, parent, label)


@inline
def _tagged(trie: Trie, tag: int, label: int, adds: bool) -> int:
    return _child(trie, _child(trie, ROOT, tag, adds), label, adds)


@inline
def _note(scratch: Scratch, cues: int, node: int, kind: int) -> int:
    if node == ABSENT:
        return cues
    scratch.nodes[cues] = node
    scratch.kinds[cues] = kind
    return cues + 1


@inline
def _lags(place: _Place) -> int:
    return min(LAGS, place.at - place.first)


@inline
def _activate(memory: Memory, rule: Rule, place: _Place, scratch: Scratch, recency: Doubles1, cues: int) -> None:
    """z(w) = priming recency(w) + the sum over the cues of their weights for w."""
    z = scratch.activations
    for token in range(len(z)):
        z[token] = rule.priming * recency[token]
    for cue in range(cues):
        node = scratch.nodes[cue]
        if scratch.kinds[cue] == REPETITION:
            for lag in range(_lags(place)):
                z[place.tokens[place.at - 1 - lag]] += memory.weights[node, lag]
        else:
            for token in range(len(z)):
                z[token] += memory.weights[node, token]


@inline
def _compare(scratch: Scratch, recency: Doubles1, heard: int) -> tuple[float, float, int]:
    """Write d = [w is heard] - P(w), where something new has z = 0.

    Gives the surprisal, P's entropy, and the number of different tokens heard so far.
    """
    z = scratch.activations
    misses = scratch.misses
    peak = 0.0
    for token in range(len(z)):
        peak = max(peak, z[token])
    total = np.exp(-peak)
    weighted = 0.0
    known = 0
    for token in range(len(z)):
        misses[token] = 0
        if recency[token] != UNHEARD:
            misses[token] = np.exp(z[token] - peak)
            total += misses[token]
            weighted += misses[token] * z[token]
            known += 1
    for token in range(len(z)):
        misses[token] *= -1 / total
    misses[heard] += 1
    log_total = peak + np.log(total)
    return log_total - z[heard], log_total - weighted / total, known


@inline
def _learn(memory: Memory, rule: Rule, place: _Place, scratch: Scratch, cues: int, gains: _Gains) -> None:
    """For one cue after another: W += step d, and attention follows how much the cue helped, which is W . d."""
    misses = scratch.misses
    for cue in range(cues):
        node = scratch.nodes[cue]
        kind = scratch.kinds[cue]
        boost = gains.chunk if kind == CHUNK else gains.distant if kind == DISTANT else 1.0
        step = min(LARGEST_STEP, rule.rates[kind] * memory.attention[kind] * boost)
        if kind in (PLACE, DISTANT):
            step *= gains.hold
        helped = 0.0
        if kind == REPETITION:
            for lag in range(_lags(place)):
                miss = misses[place.tokens[place.at - 1 - lag]]
                helped += memory.weights[node, lag] * miss
                memory.weights[node, lag] += step * miss
        else:
            for token in range(len(misses)):
                helped += memory.weights[node, token] * misses[token]
                memory.weights[node, token] += step * misses[token]
        attention = memory.attention[kind] * (1 + rule.attention_rate * min(1.0, max(-1.0, helped)))
        memory.attention[kind] = min(ATTENTION_RANGE, max(1 / ATTENTION_RANGE, attention))
