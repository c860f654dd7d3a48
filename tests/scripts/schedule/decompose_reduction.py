"""decompose_reduction."""

import tvm
from tvm.script import tirx as T


@T.prim_func(private=True, s_tir=True)
def totals(X: T.Buffer((12, 10)), Z: T.Buffer((12,))):
    Sum = T.sblock_alloc_buffer((12,))
    for r, k in T.grid(12, 10):
        with T.sblock("sum"):
            u, w = T.axis.remap("SR", [r, k])
            with T.init():
                Sum[u] = 0.0
            Sum[u] = Sum[u] + X[u, w]
    for r in range(12):
        with T.sblock("half"):
            u = T.axis.remap("S", [r])
            Z[u] = Sum[u] * 0.5


def test_init_keeps_the_spatial_guard():
    sch = tvm.s_tir.Schedule(totals)
    r, k = sch.get_loops("sum")
    r0, r1 = sch.split(r, [None, 5])
    k0, _ = sch.split(k, [None, 4])
    sch.reorder(k0, r1)
    sch.unroll(r1)
    sch.decompose_reduction("sum", k0)

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((12, 10)), Z: T.Buffer((12,))):
        Sum = T.sblock_alloc_buffer((12,))
        for r0 in range(3):
            for r1 in T.unroll(5):
                with T.sblock("sum_init"):
                    u = T.axis.spatial(12, r0 * 5 + r1)
                    T.where(r0 * 5 + r1 < 12)
                    Sum[u] = 0.0
            for k0 in range(3):
                for r1 in T.unroll(5):
                    for k1 in range(4):
                        with T.sblock("sum_update"):
                            u = T.axis.spatial(12, r0 * 5 + r1)
                            w = T.axis.reduce(10, k0 * 4 + k1)
                            T.where(r0 * 5 + r1 < 12 and k0 * 4 + k1 < 10)
                            Sum[u] = Sum[u] + X[u, w]
        for r in range(12):
            with T.sblock("half"):
                u = T.axis.remap("S", [r])
                Z[u] = Sum[u] * 0.5

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_under_a_reduce_loop():
    sch = tvm.s_tir.Schedule(totals)
    r, k = sch.get_loops("sum")
    sch.reorder(k, r)
    sch.decompose_reduction("sum", r)  # expect: error[init-inside-reduction]


def test_loop_of_another_block():
    sch = tvm.s_tir.Schedule(totals)
    sch.decompose_reduction("sum", sch.get_loops("half")[0])  # expect: error[not-nested]


def test_no_init():
    sch = tvm.s_tir.Schedule(totals)
    sch.decompose_reduction("half", sch.get_loops("half")[0])  # expect: error[not-reduction]
