"""The matrix product that all kernels use, written as LLVM instructions.

A tile of the result stays in registers while the rows of B stream past it in memory order. The loop is emitted
once for each shape of tile and chosen at run time, so networks of every size share one compiled kernel. Each
sum is taken in the same order whatever the tile, so results do not depend on the processor's vector width.
"""

from typing import Any

import numba
from llvmlite import ir
from llvmlite.binding import get_host_cpu_features
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.vectors import emit_fma, emit_spread

_FEATURES = numba.config.CPU_FEATURES
_AVX512 = "+avx512f" in (get_host_cpu_features().flatten() if _FEATURES is None else _FEATURES)
_STRIP = 14 if _AVX512 else 6  # the most vectors in a row of a tile
_ROWS = {1: 4, 2: 4, 3: 2} if _AVX512 else {1: 4, 2: 2}  # short rows go several at a time, to hide latency
_LONG = ir.IntType(64)
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


@intrinsic
def add_product(_: Any, out: Any, n: Any, a: Any, row: Any, step: Any, b: Any, m: Any, width: Any) -> Any:
    """out += A @ b, where A[i, k] = a[i * row + k * step] has n rows and m columns.

    With a negative step, `a` and `b` point to the last column and row, and the sum runs backwards.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        name = f"aglab_add_product_{_STRIP}"  # a process keeps one function for each name, and a test has two tilings
        function = cgutils.get_or_insert_function(builder.module, kind, name)
        if function.is_declaration:
            function.linkage = "linkonce_odr"
            function.attributes.add("noinline")
            function.attributes.add("optsize")  # unrolling only slows the short sums
            _emit_product(ir.IRBuilder(function.append_basic_block()), *function.args)
        builder.call(function, values)

    return types.void(out, types.intp, a, types.intp, types.intp, b, types.intp, types.intp), generate


def _emit_product(builder: Any, out: Any, n: Any, a: Any, row: Any, step: Any, b: Any, m: Any, width: Any) -> None:
    """Cut the columns into strips of nearly equal size, and switch to the loop for each."""
    vectors = builder.udiv(width, _LONG(LANES))
    strips = builder.udiv(builder.add(vectors, _LONG(_STRIP - 1)), _LONG(_STRIP))
    column = cgutils.alloca_once_value(builder, _LONG(0))
    with cgutils.for_range(builder, strips) as strip:
        first = builder.load(column)
        left = builder.sub(strips, strip.index)
        size = cgutils.alloca_once_value(builder, builder.sub(vectors, first))
        with builder.if_then(builder.icmp_unsigned(">", left, _LONG(1))):
            builder.store(builder.udiv(builder.load(size), left), size)
        builder.store(builder.add(first, builder.load(size)), column)
        shifted_out, shifted_b = (builder.gep(p, [builder.mul(first, _LONG(LANES))]) for p in (out, b))
        done = builder.append_basic_block()
        switch = builder.switch(builder.load(size), done)
        for columns in range(1, _STRIP + 1):
            switch.add_case(columns, case := builder.append_basic_block())
            builder.position_at_end(case)
            _emit_tiles(builder, _ROWS.get(columns, 1), columns, shifted_out, n, a, row, step, shifted_b, m, width)
            builder.branch(done)
        builder.position_at_end(done)
    builder.ret_void()


def _emit_tiles(builder: Any, rows: int, columns: int, *arguments: Any) -> None:
    """A last tile that would overhang repeats its first row instead, and stores it twice."""
    out, n, a, row, step, b, m, width = arguments

    stride = builder.select(builder.icmp_signed("<", step, _LONG(0)), builder.neg(width), width)

    def vector(base: Any, index: Any, column: int, stride: Any = width) -> Any:
        offset = builder.add(builder.mul(index, stride), _LONG(column * LANES))
        return builder.bitcast(builder.gep(base, [offset]), _VECTOR.as_pointer())

    with cgutils.for_range_slice(builder, _LONG(0), n, _LONG(rows)) as (top, _):
        wanted = [builder.add(top, _LONG(r)) for r in range(rows)]
        lines = [builder.select(builder.icmp_signed("<", i, n), i, top) for i in wanted]
        places = [[vector(out, i, c) for c in range(columns)] for i in lines]
        sums = [[cgutils.alloca_once_value(builder, builder.load(p, align=4)) for p in line] for line in places]
        with cgutils.for_range(builder, m) as k:
            shared = [builder.load(vector(b, k.index, c, stride), align=4) for c in range(columns)]
            for i, line in zip(lines, sums):
                offset = builder.add(builder.mul(i, row), builder.mul(k.index, step))
                factor = emit_spread(builder, builder.load(builder.gep(a, [offset])))
                for total, term in zip(line, shared):
                    builder.store(emit_fma(builder, factor, term, builder.load(total)), total)
        for line, totals in zip(places, sums):
            for place, total in zip(line, totals):
                builder.store(builder.load(total), place, align=4)
