"""Running recurrent networks without learning. SRNs and reservoirs share these kernels."""

from aglab.kernels.simd.algebra import combine, copy_row
from aglab.kernels.simd.compiling import Floats2, Floats3, Ints1, Ints2, Table, kernel
from aglab.kernels.simd.memory import LANES
from aglab.kernels.simd.products import add_product
from aglab.kernels.simd.vectors import at, fma, load, store
from aglab.kernels.units import activate, add_input, respond


@kernel
def hidden_states(
    states: Floats3,
    nodes: Ints2,
    counts: Ints1,
    scratch: Floats2,
    w_input: Floats3,
    w_recurrent: Floats3,
    bias: Floats2,
    context: Floats2,
    units: int,
    function: int,
    leak: float,
    codes: Table,
    runs: Ints2,
    run: int,
    tokens: Ints2,
    starts: Ints2,
    carry: bool,
    last_too: bool,
) -> None:
    """h = (1 - leak) * h + leak * f(code @ w_input + h @ w_recurrent + bias), along every item.

    The state after tokens[s, t] is states[s, nodes[s, t]], and subject s fills counts[s] rows. Items start
    from `context`, or with `carry` from where the previous item ended. Without `carry`, an item shares the
    rows of the prefix that it has in common with the previous item, and siblings share one recurrent product.
    """
    width = states.shape[2]
    from_root, from_parent = at(scratch, 0, 0), at(scratch, 1, 0)
    for s in range(len(tokens)):
        recurrent, silent = at(w_recurrent, s, 0), True
        for unit in range(units):
            silent &= context[s, unit] == 0
        combine(from_root, at(bias, s, 0), at(context, s, 0), recurrent, 0 if silent else units, width)
        count, parent, cached, previous, known = 0, -1, -1, 0, 0
        for item in range(starts.shape[1] - 1):
            first = starts[s, item]
            length = starts[s, item + 1] - first - (0 if carry or last_too else 1)
            if not carry:
                parent = -1
            for t in range(length):
                token = tokens[s, first + t]
                if t < known and token == tokens[s, previous + t]:
                    parent = nodes[s, previous + t]
                else:
                    known = 0
                    before = at(context, s, 0) if parent < 0 else at(states, s, parent)
                    if parent >= 0 and parent != cached:
                        combine(from_parent, at(bias, s, 0), before, recurrent, units, width)
                        cached = parent
                    h, drive = at(states, s, count), from_root if parent < 0 else from_parent
                    add_input(h, drive, at(codes, s, token), runs, token, run, at(w_input, s, 0), width)
                    for i in range(0, width, LANES):
                        store(h, i, fma(activate(function, load(h, i)), leak, load(before, i) * (1 - leak)))
                    parent = count
                    count += 1
                nodes[s, first + t] = parent
            previous, known = first, 0 if carry else length
        counts[s] = count


@kernel
def outputs(
    out: Floats2,
    scratch: Floats2,
    states: Floats3,
    nodes: Ints2,
    subjects: Ints1,
    places: Ints1,
    w_output: Floats3,
    bias: Floats2,
    units: int,
    function: int,
    groups: Floats2,
) -> None:
    """out[r] = f(h @ w_output + bias), for the state of subjects[r] after its token at places[r]."""
    width, depth = out.shape[1], states.shape[2]
    r = 0
    while r < len(out):
        s, n = subjects[r], 0
        while n < len(scratch) and r + n < len(out) and subjects[r + n] == s:
            copy_row(at(scratch, n, 0), at(states, s, nodes[s, places[r + n]]), depth)
            copy_row(at(out, r + n, 0), at(bias, s, 0), width)
            n += 1
        add_product(at(out, r, 0), n, at(scratch, 0, 0), depth, 1, at(w_output, s, 0), units, width)
        for row in range(r, r + n):
            respond(function, at(out, row, 0), at(groups, 0, 0), len(groups), width)
        r += n
