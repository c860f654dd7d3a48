# heddle: set n=5, m=37
"""rfactor, and reductions across threads with tuples, conditions and store predicates."""

import tvm
from tvm import te

n, m = te.var("n"), te.var("m")


def count_and_peak():
    def combine(a, b):
        return a[0] + b[0], te.max(a[1], b[1])

    def identity(count_type, peak_type):
        return tvm.tir.const(0, count_type), te.min_value(peak_type)

    reducer = te.comm_reducer(combine, identity, name="count_and_peak")
    Data = te.placeholder((n, m), name="Data")
    k = te.reduce_axis((0, m), name="k")
    Count, Peak = te.compute((n,), lambda y: reducer((k % 5, Data[y, k]), axis=k, where=k % 3 != 1), name="Stats")
    return te.create_schedule(Count.op), k, [Data, Count, Peak]


def test_tuple_in_two_steps():
    s, k, arguments = count_and_peak()
    _, lane = s[arguments[1]].split(k, factor=6)
    s.rfactor(arguments[1], lane, factor_axis=1)
    tvm.build(s, arguments, "llvm")


def test_tuple_across_threads():
    s, k, arguments = count_and_peak()
    stage = s[arguments[1]]
    _, lane = stage.split(k, factor=11)
    stage.bind(stage.op.axis[0], te.thread_axis("blockIdx.x"))
    stage.bind(lane, te.thread_axis("threadIdx.x"))
    tvm.build(s, arguments, "cuda")


def squares():
    Data = te.placeholder((n, m), name="Data", dtype="int32")
    k = te.reduce_axis((0, m), name="k")
    return Data, k, te.compute((n,), lambda y: te.sum(Data[y, k] * Data[y, k], axis=k), name="Norm")


def test_last_lane_stores():
    Data, k, Norm = squares()
    s = te.create_schedule(Norm.op)
    Partial = s.rfactor(Norm, s[Norm].split(k, factor=8)[1])
    block, row = s[Norm].split(s[Norm].op.axis[0], factor=2)  # expect: warning[out-of-bounds]
    lanes = te.thread_axis("threadIdx.x")
    s[Norm].bind(block, te.thread_axis("blockIdx.x"))
    s[Norm].bind(row, te.thread_axis("threadIdx.y"))
    s[Norm].bind(s[Norm].op.reduce_axis[0], lanes)
    s[Partial].compute_at(s[Norm], s[Norm].op.reduce_axis[0])
    s[Norm].set_store_predicate(lanes.var.equal(7))
    tvm.build(s, [Data, Norm], "cuda")


def test_epilogue_in_one_lane():
    Data, k, Norm = squares()
    Odd = te.compute((n,), lambda y: Norm[y] * 2 + 1, name="Odd")
    s = te.create_schedule(Odd.op)
    lanes = te.thread_axis("threadIdx.x")
    s[Odd].bind(Odd.op.axis[0], te.thread_axis("blockIdx.x"))
    s[Norm].compute_at(s[Odd], Odd.op.axis[0])
    s[Norm].set_scope("local")
    s[Norm].bind(s[Norm].split(k, nparts=4)[0], lanes)
    s[Odd].set_store_predicate(lanes.var.equal(0))
    tvm.build(s, [Data, Odd], "cuda")


def test_scalar_in_one_block():
    Data = te.placeholder((6, m), name="Data", dtype="int32")
    y, x = te.reduce_axis((0, 6), name="y"), te.reduce_axis((0, m), name="x")
    Total = te.compute((), lambda: te.sum(Data[y, x], axis=[y, x]), name="Total")
    s = te.create_schedule(Total.op)
    s[Total].bind(y, te.thread_axis("threadIdx.x"))
    tvm.build(s, [Data, Total], "cuda")


def test_fused_axes_and_an_init():
    Data = te.placeholder((3, 5, 4), name="Data", dtype="int32")
    Bias = te.placeholder((3,), name="Bias", dtype="int32")
    a, b = te.reduce_axis((1, 5), name="a"), te.reduce_axis((0, 4), name="b")
    Total = te.compute((3,), lambda y: te.sum(Data[y, a, b], axis=[a, b], init=Bias[y]), name="Total")
    s = te.create_schedule(Total.op)
    part, _ = s[Total].split(s[Total].fuse(a, b), nparts=3)
    s.rfactor(Total, part)
    tvm.build(s, [Data, Bias, Total], "llvm")
