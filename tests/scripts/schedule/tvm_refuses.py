"""Steps that TVM refuses for want of analysis, beside their neighbours that it accepts or that are wrong."""

import tvm
from tvm.script import tirx as T


def spread(offset):
    @T.prim_func(s_tir=True)
    def main(X: T.Buffer((6,)), Y: T.Buffer((5,))):
        Wide = T.sblock_alloc_buffer((12,))
        for i in range(6):
            with T.sblock("spread"):
                v = T.axis.remap("S", [i])
                Wide[v * 2] = X[v]
        for i in range(5):
            with T.sblock("gather"):
                v = T.axis.remap("S", [i])
                Y[v] = Wide[v * 2 + offset]

    return tvm.s_tir.Schedule(main)


def test_reads_on_the_pattern_of_a_strided_write():
    sch = spread(0)
    sch.compute_at("spread", sch.get_loops("gather")[0])  # expect: warning[tvm-refuses]


def test_reads_in_the_gaps_of_a_strided_write():
    sch = spread(1)
    sch.compute_at("spread", sch.get_loops("gather")[0])  # expect: error[region-not-covered]


@T.prim_func(s_tir=True)
def column(X: T.Buffer((4, 1)), Y: T.Buffer((4, 1))):
    Wide = T.sblock_alloc_buffer((4, 2))
    for i, j in T.grid(4, 1):
        with T.sblock("spread"):
            u, v = T.axis.remap("SS", [i, j])
            Wide[u, v * 2] = X[u, v]
    for i, j in T.grid(4, 1):
        with T.sblock("gather"):
            u, v = T.axis.remap("SS", [i, j])
            Y[u, v] = Wide[u, v * 2]


def test_stride_on_an_iterator_with_one_value():
    tvm.s_tir.Schedule(column).compute_inline("spread")  # expect: warning[tvm-refuses]
    tvm.s_tir.Schedule(column).reverse_compute_inline("gather")  # expect: warning[tvm-refuses]


@T.prim_func(s_tir=True)
def padded_sums(X: T.Buffer((4, 3)), Y: T.Buffer((6,))):
    Sum = T.sblock_alloc_buffer((4,))
    for i, k in T.grid(4, 3):
        with T.sblock("sum"):
            v, r = T.axis.remap("SR", [i, k])
            with T.init():
                Sum[v] = 0.0
            Sum[v] = Sum[v] + X[v, r]
    for i in range(6):
        with T.sblock("pad"):
            v = T.axis.remap("S", [i])
            Y[v] = T.if_then_else(1 <= v and v < 5, Sum[v - 1], 0.0)


def test_decomposing_under_a_lower_bound():
    sch = tvm.s_tir.Schedule(padded_sums)
    sch.compute_at("sum", sch.get_loops("pad")[0])
    sch.decompose_reduction("sum", sch.get_loops("sum")[1])  # expect: warning[tvm-refuses]
