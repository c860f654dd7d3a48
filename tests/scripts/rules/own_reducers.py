"""Reducers of a script's own whose laws do not allow what the schedule does, at a real size."""

import tvm
from tvm import te, tir


def by_rows(combine, start, term, dtype="float32", length=4096):
    X = te.placeholder((4096, length), dtype, name="X")
    k = te.reduce_axis((0, length), name="k")
    reducer = te.comm_reducer(combine, start)
    outputs = te.compute((4096,), lambda i: reducer(term(X[i, k], k.var), axis=k), name="Out")
    outputs = list(outputs) if isinstance(outputs, (tuple, list)) else [outputs]
    s = te.create_schedule(outputs[0].op)
    s[outputs[0]].bind(outputs[0].op.axis[0], te.thread_axis("blockIdx.x"))
    return s, outputs[0], k, [X, *outputs]


def zero(kind):
    return tir.const(0, kind)


def test_a_sum_that_saturates():
    s, Out, k, arguments = by_rows(lambda a, b: te.min(a + b, 100), zero, lambda x, k: x.astype("int32"), "int8")
    s[Out].bind(s[Out].split(k, 32)[1], te.thread_axis("threadIdx.x"))  # expect: error[changes-result]
    tvm.build(s, arguments, "cuda")


def test_a_difference():
    s, Out, k, arguments = by_rows(lambda a, b: a - b, zero, lambda x, k: x)
    s[Out].bind(s[Out].split(k, 32)[1], te.thread_axis("threadIdx.x"))  # expect: error[changes-result]
    tvm.build(s, arguments, "cuda")


def test_a_reducer_that_overflows_on_common_inputs():
    s, Out, k, arguments = by_rows(lambda a, b: a * a + b, zero, lambda x, k: x)
    s[Out].bind(s[Out].split(k, 32)[1], te.thread_axis("threadIdx.x"))  # expect: error[changes-result]
    tvm.build(s, arguments, "cuda")


def test_an_associative_reducer_out_of_order():
    s, Out, k, arguments = by_rows(
        lambda f, g: (f[0] * g[0], f[1] * g[0] + g[1]), lambda a, b: (tir.const(1, a), zero(b)), lambda x, k: (x, x * x)
    )
    s[Out].reorder(*reversed(s[Out].split(k, 32)))  # expect: error[changes-result]
    tvm.build(s, arguments, "cuda")


def test_a_start_that_each_part_counts():
    s, Out, k, arguments = by_rows(lambda a, b: a + b + a * b, lambda kind: tir.const(1, kind), lambda x, k: x, length=64)
    s[Out].bind(s[Out].split(k, 32)[1], te.thread_axis("threadIdx.x"))  # expect: error[changes-result]
    tvm.build(s, arguments, "cuda")


def test_ties_go_by_the_order():
    for length in [24, 4096]:
        X = te.placeholder((length,), name="X")
        k = te.reduce_axis((0, length), name="k")
        argmax = te.comm_reducer(
            lambda x, y: (tir.Select(x[1] >= y[1], x[0], y[0]), te.max(x[1], y[1])),
            lambda place, value: (tir.const(-1, place), te.min_value(value)),
        )
        Place, Best = te.compute((1,), lambda _: argmax((k.var, X[k]), axis=k), name="Out")
        s = te.create_schedule(Place.op)
        s[Place].bind(s[Place].split(k, 8)[1], te.thread_axis("threadIdx.x"))  # expect: warning[changes-result]
        tvm.build(s, [X, Place, Best], "cuda")


def test_laws_that_are_not_decided():
    X = te.placeholder((4096,), name="X")
    k = te.reduce_axis((0, 4096), name="k")
    length = te.comm_reducer(lambda a, b: te.sqrt(a * a + b * b), zero)
    Out = te.compute((1,), lambda _: length(X[k], axis=k), name="Out")  # expect: hint[unproved]
    s = te.create_schedule(Out.op)
    s[Out].bind(s[Out].split(k, 32)[1], te.thread_axis("threadIdx.x"))
    tvm.build(s, [X, Out], "cuda")
