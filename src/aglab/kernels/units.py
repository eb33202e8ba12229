"""What units compute: activation functions, their input from a token, output errors and dropout."""

import numpy as np

from aglab.kernels.arguments import Coding
from aglab.kernels.simd.algebra import add_outer, add_scaled, combine
from aglab.kernels.simd.compiling import Floats2, inline, routine
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.vectors import (
    Pointer,
    Vector,
    ahead,
    at,
    clip,
    fma,
    largest,
    load,
    scale_by_low_bits,
    store,
    total,
)

FUNCTIONS = ("tanh", "logistic", "linear", "softmax")
TANH, LOGISTIC, LINEAR, SOFTMAX = range(4)
_ROUND = 1.5 * 2**23 + 127  # adding it leaves the nearest integer, plus the exponent's bias, in the low bits
_FAR = 1e30  # subtracted from a unit outside a softmax, so that it is never the largest
_LN_2 = 0.6931471805599453
_LOG2_E = 1.4426950408889634
_LARGEST_EXPONENT = 80.0  # exp(80) and exp(-80) are still normal float32 numbers

# For the hash behind dropout. Multiples of 2**bits / the golden ratio spread consecutive numbers evenly. The others are
# the multipliers with which SplitMix64 and MurmurHash3 mix their bits.
_GOLDEN_64 = 0x9E3779B97F4A7C15
_GOLDEN_32 = 0x9E3779B9
_SPLITMIX = 0xBF58476D1CE4E5B9
_MURMUR_1 = 0x85EBCA6B
_MURMUR_2 = 0xC2B2AE35
_LARGEST_32 = 2.0**32 - 1


@inline
def exp(x: Vector) -> Vector:
    """exp(x) = 2**n exp(r), where n is x / ln 2 rounded, and so |r| <= ln(2) / 2. Unlike math.exp, it vectorises."""
    x = clip(x, -_LARGEST_EXPONENT, _LARGEST_EXPONENT)
    rounded = fma(x, _LOG2_E, _ROUND)
    r = fma(rounded - _ROUND, -_LN_2, x)
    # The Taylor series up to r**6 / 720 is within float32's precision. Its terms are paired, for shorter chains.
    square = r * r
    high = fma(square, 1 / 720, fma(r, 1 / 120, 1 / 24))
    series = fma(square, fma(square, high, fma(r, 1 / 6, 0.5)), r + 1.0)
    return scale_by_low_bits(series, rounded, 0)


@inline
def activate(function: int, x: Vector) -> Vector:
    if function == LINEAR:
        return x
    e = exp(x * (-2.0 if function == TANH else -1.0))
    return (1.0 - e) / (1.0 + e) if function == TANH else 1.0 / (1.0 + e)


@inline
def times_slope(function: int, y: Vector, x: Vector) -> Vector:
    """x times the derivative of an activation function whose value is y."""
    if function == LINEAR:
        return x
    return x * (1.0 - y) * (1.0 + y if function == TANH else y)


@inline
def add_input(out: Pointer, start: Pointer, coding: Coding, s: int, token: int, weights: Pointer, width: int) -> None:
    """out = start + x W, reading only the stretches of the token's code x that are not zero. W is inputs x width."""
    x = at(coding.codes, s, token)
    for stretch in range(coding.runs.shape[1]):
        first = coding.runs[token, stretch]
        if coding.run == 1:
            for i in range(0, width, LANES):
                store(out, i, fma(x[first], load(weights, first * width + i), load(start, i)))
        else:
            combine(out, start, ahead(x, first), ahead(weights, first * width), coding.run, width)
        start = out


@inline
def learn_input(weights: Pointer, coding: Coding, s: int, token: int, delta: Pointer, width: int) -> None:
    """W += x' delta"""
    x = at(coding.codes, s, token)
    for stretch in range(coding.runs.shape[1]):
        first = coding.runs[token, stretch]
        if coding.run == 1:
            add_scaled(ahead(weights, first * width), x[first], delta, width)
        else:
            add_outer(ahead(weights, first * width), coding.run, ahead(x, first), 0, delta, 1, width)


@routine
def _softmax(z: Pointer, member: Pointer, width: int) -> None:
    """z = exp(z - max z) / sum, over the units where `member` is 1. The others keep their values."""
    peak = np.float32(-np.inf)
    for i in range(0, width, LANES):
        peak = max(peak, largest(fma(load(member, i) - 1.0, _FAR, load(z, i))))
    sums = load(member, 0) * 0.0
    for i in range(0, width, LANES):
        e = exp(load(z, i) - peak) * load(member, i)
        store(z, i, fma(load(z, i), 1.0 - load(member, i), e))
        sums = sums + e
    share = np.float32(1) / total(sums)
    for i in range(0, width, LANES):
        store(z, i, load(z, i) * fma(load(member, i), share, 1.0 - load(member, i)))


@inline
def respond(function: int, z: Pointer, groups: Floats2) -> None:
    """z = g(z). Each row of `groups` marks with ones the units that share a softmax."""
    breadth = groups.shape[1]
    if function == SOFTMAX:
        for group in range(len(groups)):
            _softmax(z, at(groups, group, 0), breadth)
    else:
        for i in range(0, breadth, LANES):
            store(z, i, activate(function, load(z, i)))


@inline
def descent(
    function: int, z: Pointer, y: Pointer, target: Pointer, groups: Floats2, rate: float | np.float32, breadth: int
) -> None:
    """y = g(z), and then z = -rate * dLoss/dz. A caller that has no use for y passes z for it."""
    if function == SOFTMAX:  # cross-entropy: -dLoss/dz = target - y
        respond(SOFTMAX, z, groups)
        for i in range(0, breadth, LANES):
            output = load(z, i)
            store(y, i, output)
            store(z, i, (load(target, i) - output) * rate)
    else:  # half the summed squared error: -dLoss/dz = g'(z) (target - y)
        real = at(groups, 0, 0)
        for i in range(0, breadth, LANES):
            output = activate(function, load(z, i))
            store(y, i, output)
            store(z, i, times_slope(function, output, (load(target, i) - output) * (load(real, i) * rate)))


@inline
def dropout_mask(out: Pointer, clock: int, dropout: float, width: int) -> None:
    """0 for a dropped unit, else 1 / (1 - dropout). A hash of the clock and the unit decides, so no state is needed."""
    mixed = np.uint64(clock) * np.uint64(_GOLDEN_64)
    key = np.uint32((mixed ^ (mixed >> np.uint64(29))) * np.uint64(_SPLITMIX) >> np.uint64(32))
    threshold = np.uint32(dropout * _LARGEST_32)
    kept = np.float32(1 / (1 - dropout))
    for unit in range(width):
        x = np.uint32(key + np.uint32(unit) * np.uint32(_GOLDEN_32))
        x = np.uint32((x ^ (x >> np.uint32(16))) * np.uint32(_MURMUR_1))
        x = np.uint32((x ^ (x >> np.uint32(13))) * np.uint32(_MURMUR_2))
        out[unit] = kept if x >= threshold else np.float32(0)


@inline
def multiply(out: Pointer, a: Pointer, b: Pointer, width: int) -> None:
    for i in range(0, width, LANES):
        store(out, i, load(a, i) * load(b, i))
