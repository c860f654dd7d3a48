"""reindex, pad_einsum and decompose_padding."""

import tvm
from tvm.script import tirx as T


@T.prim_func(private=True, s_tir=True)
def smooth(X: T.Buffer((12,)), W: T.Buffer((3,)), Z: T.Buffer((10,))):
    for i, k in T.grid(10, 3):
        with T.sblock("smooth"):
            v, w = T.axis.remap("SR", [i, k])
            with T.init():
                Z[v] = 0.0
            Z[v] = Z[v] + X[v + w] * W[w]


def framed(inside):
    @T.prim_func(private=True, s_tir=True)
    def function(X: T.Buffer((9, 9)), Z: T.Buffer((9, 9))):
        for r, c in T.grid(9, 9):
            with T.sblock("frame"):
                u, v = T.axis.remap("SS", [r, c])
                Z[u, v] = T.if_then_else(inside(u, v), X[u, v], T.float32(5))

    return tvm.s_tir.Schedule(function)


def test_reindex_then_pad():
    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((12,)), W: T.Buffer((3,)), Z: T.Buffer((10,))):
        Windows = T.sblock_alloc_buffer((10, 3))
        Padded = T.sblock_alloc_buffer((12, 3))
        Sums = T.sblock_alloc_buffer((12,))
        for i, k in T.grid(10, 3):
            with T.sblock("windows"):
                v, w = T.axis.remap("SS", [i, k])
                Windows[v, w] = X[v + w]
        for i, k in T.grid(12, 3):
            with T.sblock("padded"):
                v, w = T.axis.remap("SS", [i, k])
                Padded[v, w] = T.if_then_else(v < 10, Windows[v, w], T.float32(0))
        for i, k in T.grid(12, 3):
            with T.sblock("smooth"):
                v, w = T.axis.remap("SR", [i, k])
                with T.init():
                    Sums[v] = 0.0
                Sums[v] = Sums[v] + Padded[v, w] * W[w]
        for i in range(10):
            with T.sblock("sums"):
                v = T.axis.remap("S", [i])
                Z[v] = Sums[v]

    sch = tvm.s_tir.Schedule(smooth)
    sch.reindex("smooth", "X")
    sch.pad_einsum("smooth", [4, 1])
    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_unusable_einsums():
    tvm.s_tir.Schedule(smooth).pad_einsum("smooth", [4, 1])  # expect: error[not-einsum]
    framed(lambda u, v: u < 4).pad_einsum("frame", [4])  # expect: error[not-einsum]
    framed(lambda u, v: u < 4).pad_einsum("frame", [4, 0])  # expect: error[not-einsum]


def test_reindex_needs_one_element():
    @T.prim_func(private=True, s_tir=True)
    def slope(X: T.Buffer((9,)), Z: T.Buffer((8,))):
        for i in range(8):
            with T.sblock("slope"):
                v = T.axis.remap("S", [i])
                Z[v] = X[v + 1] - X[v]

    tvm.s_tir.Schedule(slope).reindex("slope", "X")  # expect: error[not-reindexable]


def test_decompose_inside_a_loop():
    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((9, 9)), Z: T.Buffer((9, 9))):
        for r in range(9):
            for c in range(9):
                with T.sblock("frame_pad_const"):
                    u, v = T.axis.remap("SS", [r, c])
                    Z[u, v] = T.float32(5)
            for c in range(8):
                with T.sblock("frame"):
                    u = T.axis.spatial(7, r - 2)
                    v = T.axis.spatial(8, c)
                    T.where(2 <= r)
                    Z[u + 2, v + 1] = X[u + 2, v + 1]

    sch = framed(lambda u, v: T.And(u >= 2, v >= 1))
    column = sch.get_loops("frame")[1]
    assert sch.can_decompose_padding(sch.get_sblock("frame"), column)
    assert sch.get(sch.decompose_padding("frame", column)).name_hint == "frame_pad_const"
    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_conditions_that_are_no_box():
    for inside in [lambda u, v: u < v, lambda u, v: u < 9, lambda u, v: u % 2 == 0]:
        sch = framed(inside)
        assert not sch.can_decompose_padding(sch.get_sblock("frame"), sch.get_loops("frame")[0])
    sch.decompose_padding("frame", sch.get_loops("frame")[0])  # expect: error[not-padding]
