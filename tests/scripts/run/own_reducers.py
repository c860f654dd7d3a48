"""Reducers of a script's own may be regrouped and reordered as far as their laws are proved."""

# heddle: set n=70

import tvm
from tvm import te, tir


def first_greatest(x, y):
    keeps = tir.any(x[1] > y[1], tir.all(x[1] == y[1], x[0] < y[0]))
    return tir.Select(keeps, x[0], y[0]), te.max(x[1], y[1])


def earliest_met(x, y):
    """Associative, and commutative but for ties."""
    return tir.Select(x[1] >= y[1], x[0], y[0]), tir.Select(x[1] >= y[1], x[1], y[1])


def complex_product(x, y):
    return x[0] * y[0] - x[1] * y[1], x[0] * y[1] + x[1] * y[0]


def online_softmax(x, y):
    peak = te.max(x[0], y[0])
    return peak, x[1] * te.exp(x[0] - peak) + y[1] * te.exp(y[0] - peak)


def nothing_yet(peak, total):
    return te.min_value(peak), tir.const(0, total)


def nowhere(place, value):
    return tir.const(-1, place), te.min_value(value)


def one(real, imaginary):
    return tir.const(1, real), tir.const(0, imaginary)


def by_rows(combine, start, term, length):
    X = te.placeholder((3, length), name="X")
    k = te.reduce_axis((0, length), name="k")
    reducer = te.comm_reducer(combine, start)

    def row(i):
        return reducer(term(X[i, k], k.var), axis=k)  # expect: warning[changes-result]

    outputs = te.compute((3,), row, name="Out")
    outputs = list(outputs) if isinstance(outputs, (tuple, list)) else [outputs]
    return te.create_schedule(outputs[0].op), outputs[0], k, [X, *outputs]


def across_threads(s, Out, axis):
    s[Out].bind(s[Out].op.axis[0], te.thread_axis("blockIdx.x"))
    s[Out].bind(axis, te.thread_axis("threadIdx.x"))


ANY_ORDER = [
    (first_greatest, nowhere, lambda x, k: (k, x)),
    (lambda a, b: a + b - a * b, lambda kind: tir.const(0, kind), lambda x, k: x * x * 0.1),
    (online_softmax, nothing_yet, lambda x, k: (x, x * x)),
    (complex_product, one, lambda x, k: (1 + x * 0.1, x * x * 0.1)),
]

for length in [3, 70, te.var("n")]:
    for reducer in ANY_ORDER:
        s, Out, k, arguments = by_rows(*reducer, length)
        s.rfactor(Out, s[Out].split(k, factor=32)[1])
        tvm.lower(s, arguments)

        s, Out, k, arguments = by_rows(*reducer, length)
        across_threads(s, Out, s[Out].split(k, factor=32)[1])
        tvm.lower(s, arguments)

for length in [70, te.var("n")]:
    # Runs of neighbours keep the order of the terms.
    s, Out, k, arguments = by_rows(earliest_met, nowhere, lambda x, k: (k, x), length)
    s.rfactor(Out, s[Out].split(k, factor=16)[0])
    tvm.lower(s, arguments)

    s, Out, k, arguments = by_rows(online_softmax, nothing_yet, lambda x, k: (x, tir.const(1, "float32")), length)
    s.rfactor(Out, s[Out].split(k, factor=16)[1])
    tvm.lower(s, arguments)
