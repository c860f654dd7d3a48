"""Axis separators, and pad_einsum by amounts."""

# heddle: tvm-version 0.12
import tvm
from tvm.script import tir as T


def dot(length, separators):
    @T.prim_func
    def function(X: T.Buffer((4, 7)), Z: T.Buffer((4,))):
        Y = T.alloc_buffer((4, length), axis_separators=separators)
        for i, k in T.grid(4, length):
            with T.block("copy"):
                v, w = T.axis.remap("SS", [i, k])
                Y[v, w] = X[v, w] if length == 7 else T.if_then_else(w < 7, X[v, w], T.float32(0))
        for i, k in T.grid(4, length):
            with T.block("sum"):
                v, w = T.axis.remap("SR", [i, k])
                with T.init():
                    Z[v] = 0.0
                Z[v] = Z[v] + Y[v, w]

    return function


def test_separators():
    named = tvm.tir.Schedule(dot(7, []))
    named.set_axis_separator("copy", "Y", [1])
    mapped = tvm.tir.Schedule(dot(7, []))
    mapped.transform_layout("copy", "Y", lambda i, k: [i, tvm.tir.IndexMap.AXIS_SEPARATOR, k])
    tvm.ir.assert_structural_equal(named.mod["main"], dot(7, [1]))
    tvm.ir.assert_structural_equal(mapped.mod["main"], dot(7, [1]))


def test_amounts():
    sch = tvm.tir.Schedule(dot(7, []))
    sch.pad_einsum("sum", [0, 1])
    tvm.ir.assert_structural_equal(sch.mod["main"], dot(8, []))
    sch.pad_einsum("sum", [1, 0])  # expect: error[not-allocated]
