"""The kernels' matrix product, in the tiles of every kind of processor. LLVM fits either kind to this one."""

import itertools

import numba
import numpy as np

from aglab.kernels.simd import products
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.vectors import at

WITHOUT_AVX512 = {"_STRIP": 6, "_ROWS": {1: 4, 2: 2}}
WITH_AVX512 = {"_STRIP": 14, "_ROWS": {1: 4, 2: 4, 3: 2}}


def compiled(tiles, monkeypatch):
    for name, value in tiles.items():
        monkeypatch.setattr(products, name, value)

    @numba.njit("void(float32[:, ::1], float32[:, ::1], float32[:, ::1], boolean)")
    def add(out, a, b, backwards):
        n, m = a.shape
        first, step = (m - 1, -1) if backwards else (0, 1)
        products.add_product(at(out, 0, 0), n, at(a, 0, first), m, step, at(b, first, 0), m, b.shape[1])

    return add


def test_either_tiling_gives_the_same_bits_and_leaves_other_rows_alone(monkeypatch):
    tilings = [compiled(tiles, monkeypatch) for tiles in (WITHOUT_AVX512, WITH_AVX512)]
    rng = np.random.default_rng(0)
    for n, m, vectors, backwards in itertools.product((1, 2, 3, 4, 7), (1, 13), range(1, 31), (False, True)):
        a = rng.standard_normal((n, m), np.float32)
        b = rng.standard_normal((m, vectors * LANES), np.float32)
        start = rng.standard_normal((n + 3, vectors * LANES), np.float32)
        expected = start.astype(float)
        expected[:n] += a.astype(float) @ b
        found = [start.copy() for _ in tilings]
        for add, out in zip(tilings, found):
            add(out, a, b, backwards)
        np.testing.assert_allclose(found[0], expected, atol=1e-5)
        np.testing.assert_array_equal(*found)
