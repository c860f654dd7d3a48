"""Reductions across threads in each arrangement of a team in its warps."""

import pytest
import tvm
from tvm import te
from tvm.script import tir as T

ROWS, TERMS = 7, 150


def reduced(dtype, reducer):
    X = te.placeholder((ROWS, TERMS), dtype, name="X")
    k = te.reduce_axis((0, TERMS), name="k")
    R = te.compute((ROWS,), lambda i: reducer(X[i, k], axis=k), name="R")
    return X, R


def bind(sch, block, rows, row_axis, extents, axes):
    i, k = sch.get_loops(block)
    outer, row = sch.split(i, [None, rows])
    sch.bind(outer, "blockIdx.x")
    sch.bind(row, "threadIdx." + row_axis)
    for loop, axis in zip(sch.split(k, [None, *extents])[1:], axes):
        sch.bind(loop, "threadIdx." + axis)


@pytest.mark.parametrize(
    "dtype, reducer, rows, row_axis, extents, axes",
    [
        ("float32", te.sum, 1, "y", [32], "x"),  # A warp.
        ("float16", te.max, 3, "y", [8], "x"),  # Parts of one.
        ("int64", te.sum, 2, "y", [128], "x"),  # Several, and few partial results.
        ("float64", te.min, 2, "y", [320], "x"),  # Two rounds of shuffles.
        ("bfloat16", te.min, 1, "y", [21], "x"),  # A short warp.
        ("int8", te.max, 1, "y", [300], "x"),  # A short last warp.
        ("int32", te.sum, 3, "y", [24], "x"),  # Teams that straddle warps.
        ("uint16", te.sum, 3, "y", [75], "x"),  # No shuffles at all.
        ("int32", te.sum, 4, "x", [8], "y"),  # Members that are four lanes apart.
        ("int32", te.max, 8, "x", [40], "y"),
        ("int32", te.sum, 2, "z", [4, 16], "xy"),  # Two axes.
        ("int32", te.sum, 2, "y", [4, 8], "zx"),  # Two axes with another between them.
    ],
)
def test_one_writes(dtype, reducer, rows, row_axis, extents, axes):
    sch = tvm.tir.Schedule(te.create_prim_func(list(reduced(dtype, reducer))))
    bind(sch, sch.get_block("R"), rows, row_axis, extents, axes)


def argmax():
    def larger(a, b):
        wins = tvm.tir.any(a[1] > b[1], tvm.tir.all(a[1] == b[1], a[0] < b[0]))
        return tvm.tir.Select(wins, a[0], b[0]), tvm.tir.Select(a[1] > b[1], a[1], b[1])

    return te.comm_reducer(larger, lambda i, v: (tvm.tir.const(-1, i), te.min_value(v)), name="argmax")


@pytest.mark.parametrize("rows, threads", [(4, 8), (1, 13), (1, 70), (1, 300), (2, 512), (3, 12)])
def test_each_needs_a_pair(rows, threads):
    X = te.placeholder((ROWS, TERMS), "float32", name="X")
    k = te.reduce_axis((0, TERMS), name="k")
    At, Top = te.compute((ROWS,), lambda i: argmax()((k.var, X[i, k]), axis=k), name="best")
    Y = te.compute((ROWS, TERMS), lambda i, j: X[i, j] - Top[i] + At[i].astype("float32"), name="Y")
    sch = tvm.tir.Schedule(te.create_prim_func([X, Y]))
    best = sch.get_block("best")
    bind(sch, sch.get_block("Y"), rows, "y", [threads], "x")
    sch.compute_at(best, sch.get_loops(sch.get_block("Y"))[1], preserve_unit_loops=True)
    sch.set_scope(best, 0, "local")
    sch.set_scope(best, 1, "local")
    sch.bind(sch.split(sch.get_loops(best)[-1], [None, threads])[1], "threadIdx.x")


def test_two_operators():
    both = te.comm_reducer(lambda a, b: (a[0] + b[0], te.max(a[1], b[1])), lambda *t: (0, te.min_value(t[1])))
    X = te.placeholder((ROWS, TERMS), "int32", name="X")
    k = te.reduce_axis((0, TERMS), name="k")
    results = te.compute((ROWS,), lambda i: both((X[i, k] * X[i, k], X[i, k]), axis=k), name="R")
    sch = tvm.tir.Schedule(te.create_prim_func([X, *results]))
    bind(sch, sch.get_block("R"), 2, "y", [64], "x")


@pytest.mark.parametrize("threads", [4, 64])
def test_under_a_branch_that_parts_a_warp(threads):
    @T.prim_func
    def odd_rows(X: T.Buffer((ROWS, TERMS), "int32"), R: T.Buffer((ROWS,), "int32")):
        for i in T.thread_binding(ROWS, "threadIdx.y"):
            if i % 2 == 1:
                for k0 in range(2):
                    for k1 in T.thread_binding(threads, "threadIdx.x"):
                        with T.block("R"):
                            vi = T.axis.S(ROWS, i)
                            vk = T.axis.R(2 * threads, k0 * threads + k1)
                            with T.init():
                                R[vi] = 0
                            R[vi] = R[vi] + X[vi, vk]

    tvm.build(odd_rows, target="cuda")
