"""What units compute: activation functions, their input from a token, output errors and dropout."""

import numpy as np

from aglab.kernels.simd.algebra import add_outer, add_scaled, combine
from aglab.kernels.simd.compiling import Ints2, inline, routine
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.vectors import (
    Pointer,
    Vector,
    ahead,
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
_FAR = 1e30


@inline
def exp(x: Vector) -> Vector:
    """exp(x) = 2**n * exp(r) with |r| <= ln(2) / 2, by a Taylor series. Results stay normal numbers."""
    x = clip(x, -80.0, 80.0)
    rounded = fma(x, 1.4426950408889634, _ROUND)
    r = fma(rounded - _ROUND, -0.6931471805599453, x)
    square = r * r
    high = fma(square, 1 / 720, fma(r, 1 / 120, 1 / 24))
    return scale_by_low_bits(fma(square, fma(square, high, fma(r, 1 / 6, 0.5)), r + 1.0), rounded, 0)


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
def add_input(
    out: Pointer, start: Pointer, code: Pointer, runs: Ints2, token: int, run: int, weights: Pointer, width: int
) -> None:
    """out = start + code @ weights, reading only the stretches of `run` units that the token turns on."""
    for r in range(runs.shape[1]):
        first = runs[token, r]
        if run == 1:
            for i in range(0, width, LANES):
                store(out, i, fma(code[first], load(weights, first * width + i), load(start, i)))
        else:
            combine(out, start, ahead(code, first), ahead(weights, first * width), run, width)
        start = out


@inline
def learn_input(weights: Pointer, code: Pointer, runs: Ints2, token: int, run: int, delta: Pointer, width: int) -> None:
    """weights += outer(code, delta)"""
    for r in range(runs.shape[1]):
        first = runs[token, r]
        if run == 1:
            add_scaled(ahead(weights, first * width), code[first], delta, width)
        else:
            add_outer(ahead(weights, first * width), run, ahead(code, first), 0, delta, 1, width)


@routine
def _softmax(z: Pointer, member: Pointer, width: int) -> None:
    """In place, over the units where `member` is 1. The others keep their values."""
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
def respond(function: int, z: Pointer, groups: Pointer, n_groups: int, width: int) -> None:
    """z = f(z). Each row of `groups` marks with ones the units that share a softmax."""
    if function == SOFTMAX:
        for g in range(n_groups):
            _softmax(z, ahead(groups, g * width), width)
    else:
        for i in range(0, width, LANES):
            store(z, i, activate(function, load(z, i)))


@inline
def descent(function: int, z: Pointer, target: Pointer, groups: Pointer, n: int, rate: float, width: int) -> None:
    """z = -rate * dLoss/dz: cross-entropy under a softmax, else half the summed squared error."""
    if function == SOFTMAX:
        respond(SOFTMAX, z, groups, n, width)
        for i in range(0, width, LANES):
            store(z, i, (load(target, i) - load(z, i)) * rate)
    else:
        for i in range(0, width, LANES):
            y = activate(function, load(z, i))
            store(z, i, times_slope(function, y, (load(target, i) - y) * (load(groups, i) * rate)))


@inline
def dropout_mask(out: Pointer, clock: int, dropout: float, width: int) -> None:
    """0 for a dropped unit, else 1 / (1 - dropout). A hash of the clock and the unit decides."""
    mixed = np.uint64(clock) * np.uint64(0x9E3779B97F4A7C15)
    key = np.uint32((mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(32))
    threshold, kept = np.uint32(dropout * 4294967295.0), np.float32(1 / (1 - dropout))
    for unit in range(width):
        x = np.uint32(key + np.uint32(unit) * np.uint32(0x9E3779B9))
        x = np.uint32((x ^ (x >> np.uint32(16))) * np.uint32(0x85EBCA6B))
        x = np.uint32((x ^ (x >> np.uint32(13))) * np.uint32(0xC2B2AE35))
        out[unit] = kept if x >= threshold else np.float32(0)


@inline
def multiply(out: Pointer, a: Pointer, b: Pointer, width: int) -> None:
    for i in range(0, width, LANES):
        store(out, i, load(a, i) * load(b, i))
