"""fuse_reduction_epilogue, which keeps the result only for a bias on a sum."""

import tvm
from tvm.script import tirx as T


def with_epilogue(finish, start=0):
    @T.prim_func(private=True, s_tir=True)
    def rows(X: T.Buffer((6, 20)), Bias: T.Buffer((6,)), Z: T.Buffer((6,))):
        Sum = T.sblock_alloc_buffer((6,))
        for r, k in T.grid(6, 20):
            with T.sblock("sum"):
                u, w = T.axis.remap("SR", [r, k])
                with T.init():
                    Sum[u] = T.float32(start)
                Sum[u] = Sum[u] + X[u, w]
        for r in range(6):
            with T.sblock("finish"):
                u = T.axis.remap("S", [r])
                Z[u] = finish(Sum, Bias, u)

    return tvm.s_tir.Schedule(rows)


@T.prim_func(private=True, s_tir=True)
def biased(X: T.Buffer((6, 20)), Bias: T.Buffer((6,)), Z: T.Buffer((6,))):
    _Sum = T.sblock_alloc_buffer((6,))
    for r, k in T.grid(6, 20):
        with T.sblock("sum"):
            u, w = T.axis.remap("SR", [r, k])
            T.reads(Bias[u], X[u, w])
            with T.init():
                Z[u] = Bias[u] * 2.0
            Z[u] = Z[u] + X[u, w]


def test_bias():
    sch = with_epilogue(lambda total, bias, u: bias[u] * 2.0 + total[u])
    sch.fuse_reduction_epilogue("sum", "finish")
    tvm.ir.assert_structural_equal(sch.mod["main"], biased)


def test_relu():
    sch = with_epilogue(lambda total, bias, u: T.max(total[u] + bias[u], 0.0))
    sch.fuse_reduction_epilogue("sum", "finish")  # expect: warning[epilogue-changes-result] error[changes-result]


def test_other_start():
    sch = with_epilogue(lambda total, bias, u: total[u] + bias[u], start=1)
    sch.fuse_reduction_epilogue("sum", "finish")  # expect: warning[epilogue-changes-result] error[changes-result]


def test_other_element():
    sch = with_epilogue(lambda total, bias, u: total[5 - u] + bias[u])
    sch.fuse_reduction_epilogue("sum", "finish")  # expect: warning[epilogue-changes-result] error[changes-result]


def test_bias_made_later():
    sch = with_epilogue(lambda total, bias, u: total[u] + bias[u])
    sch.compute_at(sch.cache_read("finish", 1, "global"), sch.get_loops("finish")[0])
    sch.fuse_reduction_epilogue("sum", "finish")  # expect: warning[epilogue-changes-result] error[uninitialized-read]


def test_after_a_ragged_split():
    sch = with_epilogue(lambda total, bias, u: total[u] + bias[u])
    sch.split(sch.get_loops("finish")[0], [None, 4])
    sch.fuse_reduction_epilogue("sum", "finish")  # expect: warning[tvm-refuses]


def test_scaled():
    sch = with_epilogue(lambda total, bias, u: total[u] * bias[u])
    sch.fuse_reduction_epilogue("sum", "finish")  # expect: error[not-epilogue]


def test_read_twice():
    sch = with_epilogue(lambda total, _, u: total[u] + total[u])
    sch.fuse_reduction_epilogue("sum", "finish")  # expect: error[not-epilogue]


def test_swapped():
    sch = with_epilogue(lambda total, bias, u: total[u] + bias[u])
    sch.fuse_reduction_epilogue("finish", "sum")  # expect: error[not-epilogue]
