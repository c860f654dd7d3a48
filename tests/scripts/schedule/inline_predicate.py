"""The inline-predicate check, at the sizes of a quantized convolution's epilogue."""

import tvm
from tvm.script import tirx as T


def epilogue(channels):
    @T.prim_func(s_tir=True)
    def main(Acc: T.Buffer((50176, 256), "int32"), Out: T.Buffer((16, 56, 56, channels), "int32")):
        Scaled = T.sblock_alloc_buffer((16, 56, 56, 256), "int32")
        for f0, f1, a, b0, b1, b2, b3 in T.grid(32, 196, 32, 1, 4, 32, 2):
            with T.sblock("rescale"):
                v = T.axis.spatial(50176, f0 // 4 * 6272 + f1 * 32 + a)
                ch = T.axis.spatial(256, f0 % 4 * 64 + (b0 * 256 + b1 * 64 + b2 * 2 + b3))
                T.where(((b0 * 4 + b1) * 32 + b2) * 2 + b3 < 64)
                Scaled[v // 3136, v % 3136 // 56, v % 56, ch] = T.q_multiply_shift(Acc[v, ch], 1518500250, 31, -1)
        for n, y, x, c in T.grid(16, 56, 56, channels):
            with T.sblock("clamp"):
                vn, vy, vx, vc = T.axis.remap("SSSS", [n, y, x, c])
                Out[vn, vy, vx, vc] = T.max(Scaled[vn, vy, vx, vc], 0)

    return main



@T.prim_func(private=True, s_tir=True)
def chain(X: T.Buffer((12, 10)), Z: T.Buffer((12, 10))):
    Y = T.sblock_alloc_buffer((12, 10))
    for r, c in T.grid(12, 10):
        with T.sblock("double"):
            u, v = T.axis.remap("SS", [r, c])
            Y[u, v] = X[u, v] * 2.0
    for r, c in T.grid(12, 10):
        with T.sblock("shift"):
            u, v = T.axis.remap("SS", [r, c])
            Z[u, v] = Y[u, v] + 1.0


def test_kept_by_luck():
    sch = tvm.s_tir.Schedule(epilogue(256))
    sch.reverse_compute_inline("clamp")  # expect: warning[inline-predicate]


def test_lost():
    sch = tvm.s_tir.Schedule(epilogue(250))
    sch.reverse_compute_inline("clamp")  # expect: error[inline-predicate]


def test_implied():
    sch = tvm.s_tir.Schedule(chain)
    sch.split(sch.get_loops("double")[0], [None, 5])
    sch.reverse_compute_inline("shift")

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((12, 10)), Z: T.Buffer((12, 10))):
        for r0, r1, c in T.grid(3, 5, 10):
            with T.sblock("double"):
                u = T.axis.spatial(12, r0 * 5 + r1)
                v = T.axis.spatial(10, c)
                T.where(r0 * 5 + r1 < 12)
                Z[u, v] = X[u, v] * 2.0 + 1.0

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


@T.prim_func(private=True, s_tir=True)
def narrow(X: T.Buffer((12, 10)), Z: T.Buffer((12, 7))):
    Y = T.sblock_alloc_buffer((12, 10))
    for r, c in T.grid(12, 10):
        with T.sblock("double"):
            u, v = T.axis.remap("SS", [r, c])
            Y[u, v] = X[u, v] * 2.0
    for r, c in T.grid(12, 7):
        with T.sblock("crop"):
            u, v = T.axis.remap("SS", [r, c])
            Z[u, v] = Y[u, v]


def test_implied_by_the_part_that_tvm_drops():
    sch = tvm.s_tir.Schedule(narrow)
    sch.split(sch.get_loops("double")[0], [None, 5])
    sch.reverse_compute_inline("crop")  # expect: warning[inline-predicate]
