"""The groups of arguments that several kernels take.

A padded size is rounded up to whole vectors (see simd/memory.py), and the padding holds zeros. `width` is the padded
number of hidden units, and `breadth` that of the outputs.
"""

from typing import NamedTuple

from aglab.kernels.simd.compiling import Bits2, Flags2, Floats2, Ints2, Longs1, Table


class Coding(NamedTuple):
    """The vectors of the tokens."""

    codes: Table  # subjects x tokens x padded inputs
    targets: Table  # subjects x tokens x breadth
    groups: Floats2  # groups x breadth: ones mark the outputs that share a softmax, or else all real outputs
    runs: Ints2  # tokens x stretches: where each stretch of a token's non-zero inputs starts
    run: int  # the length of those stretches: 1 for localist codes, which are nearly all zeros


class Sequences(NamedTuple):
    """Item i of subject s is tokens[s, starts[s, i] : starts[s, i + 1]]."""

    tokens: Ints2  # subjects x places
    starts: Ints2  # subjects x (items + 1)
    marked: Bits2  # subjects x places: the tokens to be predicted
    streams: Flags2  # subjects x items: which are unbroken streams


class Record(NamedTuple):
    """Where a kernel that learns notes its outputs for the marked tokens, as they were before it learned those."""

    outputs: Floats2  # rows x breadth. With no rows, nothing is noted.
    rows: Longs1  # for each subject, the next row to fill
