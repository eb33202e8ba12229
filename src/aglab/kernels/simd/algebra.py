"""Linear algebra on padded rows. `width` is the padded length of a row, and rows lie one after another."""

from collections.abc import Callable

from aglab.kernels.simd.compiling import inline, routine
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.products import add_product
from aglab.kernels.simd.vectors import (
    Pointer,
    Vector,
    ahead,
    fma,
    fold_1,
    fold_2,
    fold_4,
    fold_8,
    load,
    loader,
    store,
    zero_like,
)


@inline
def copy_row(out: Pointer, row: Pointer, width: int) -> None:
    for i in range(0, width, LANES):
        store(out, i, load(row, i))


@inline
def clear_row(out: Pointer, width: int) -> None:
    for i in range(0, width, LANES):
        store(out, i, zero_like(load(out, i)))


@inline
def add_scaled(out: Pointer, factor: float, row: Pointer, width: int) -> None:
    """out += factor * row"""
    for i in range(0, width, LANES):
        store(out, i, fma(factor, load(row, i), load(out, i)))


def _narrow_sum(vectors: int) -> Callable[..., Vector]:
    """start + sum_k a[k] * b[k] for short rows, in four independent chains."""
    read = loader(vectors)
    width = vectors * LANES

    def weighted_sum(start: Pointer, a: Pointer, b: Pointer, m: int) -> Vector:
        w = read(start, 0)
        x = y = z = zero_like(w)
        k = 0
        while k + 4 <= m:
            w = fma(a[k], read(b, k * width), w)
            x = fma(a[k + 1], read(b, (k + 1) * width), x)
            y = fma(a[k + 2], read(b, (k + 2) * width), y)
            z = fma(a[k + 3], read(b, (k + 3) * width), z)
            k += 4
        while k < m:
            w = fma(a[k], read(b, k * width), w)
            k += 1
        return (w + x) + (y + z)

    return inline(weighted_sum)


_sum_1 = _narrow_sum(1)
_sum_2 = _narrow_sum(2)


@inline
def add_outer(out: Pointer, n: int, left: Pointer, stride: int, right: Pointer, m: int, width: int) -> None:
    """out[:n] += the sum of m outer products of a row of `left` (rows `stride` apart) and a row of `right`."""
    add_product(out, n, left, 1, stride, right, m, width)


@inline
def combine(out: Pointer, start: Pointer, a: Pointer, rows: Pointer, m: int, width: int) -> None:
    """out = start + a[:m] @ rows"""
    if width == LANES:
        store(out, 0, _sum_1(start, a, rows, m))
    elif width == 2 * LANES:
        store(out, 0, _sum_2(start, a, rows, m))
    else:
        copy_row(out, start, width)
        add_product(out, 1, a, 0, 1, rows, m, width)


@inline
def add_backwards(out: Pointer, a: Pointer, rows: Pointer, m: int, width: int) -> None:
    """out += a[:m] @ rows, from the last row to the first."""
    add_product(out, 1, ahead(a, m - 1), 0, -1, ahead(rows, (m - 1) * width), m, width)


@inline
def combine_two(out: Pointer, starts: tuple, a: tuple, rows: Pointer, m: int, width: int) -> None:
    """Two consecutive rows of `out`, as by `combine`. Short rows are read once for both."""
    if width > LANES:
        combine(out, starts[0], a[0], rows, m, width)
        combine(ahead(out, width), starts[1], a[1], rows, m, width)
        return
    w = load(starts[0], 0)
    x = load(starts[1], 0)
    k = 0
    y = z = zero_like(w)
    while k + 2 <= m:
        even = load(rows, k * LANES)
        odd = load(rows, (k + 1) * LANES)
        w = fma(a[0][k], even, w)
        x = fma(a[1][k], even, x)
        y = fma(a[0][k + 1], odd, y)
        z = fma(a[1][k + 1], odd, z)
        k += 2
    if k < m:
        w = fma(a[0][k], load(rows, k * LANES), w)
        x = fma(a[1][k], load(rows, k * LANES), x)
    store(out, 0, w + y)
    store(out, LANES, x + z)


@inline
def _four_dots(rows: Pointer, x: Pointer, width: int) -> Vector:
    """The dot products of four rows with x, each still spread over every fourth lane."""
    a = b = c = d = zero_like(load(x, 0))
    i = 0
    while i < width:
        shared = load(x, i)
        a = fma(load(rows, i), shared, a)
        b = fma(load(rows, width + i), shared, b)
        c = fma(load(rows, 2 * width + i), shared, c)
        d = fma(load(rows, 3 * width + i), shared, d)
        i += LANES
    return fold_2(fold_1(a, b, 0), fold_1(c, d, 0), 0)


@inline
def _dots(out: Pointer, start: Pointer, rows: Pointer, n: int, x: Pointer, width: int) -> None:
    for i in range(0, n, LANES):
        a = _four_dots(ahead(rows, i * width), x, width)
        b = _four_dots(ahead(rows, (i + 4) * width), x, width) if i + 4 < n else zero_like(a)
        c = _four_dots(ahead(rows, (i + 8) * width), x, width) if i + 8 < n else zero_like(a)
        d = _four_dots(ahead(rows, (i + 12) * width), x, width) if i + 12 < n else zero_like(a)
        store(out, i, load(start, i) + fold_8(fold_4(a, b, 0), fold_4(c, d, 0), 0))


@routine
def dots(out: Pointer, start: Pointer, rows: Pointer, n: int, x: Pointer, width: int) -> None:
    """out = start + rows[:n] @ x. Rows are read in fours, so up to three more must exist."""
    if width == 2 * LANES:  # a known width unrolls the loops for the commonest small networks
        _dots(out, start, rows, n, x, 2 * LANES)
    else:
        _dots(out, start, rows, n, x, width)
