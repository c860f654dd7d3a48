"""Loops that nothing vectorizes, and that move global memory in vectors all the same."""

# heddle: set n=37
# heddle: set width=24
# heddle: set odd=22
import tvm
from tvm.script import tir as T


@T.prim_func
def widen(a: T.handle, b: T.handle):
    T.func_attr({"tir.noalias": True})
    n = T.int64()
    A = T.match_buffer(a, (n,), "float16")
    B = T.match_buffer(b, (n,), "float32")
    for i in range(n):
        with T.block("B"):
            vi = T.axis.remap("S", [i])
            B[vi] = T.cast(A[vi], "float32") * T.float32(3)


@T.prim_func
def row_sums(a: T.handle, b: T.handle, s: T.handle, t: T.handle):
    T.func_attr({"tir.noalias": True})
    n = T.int32()
    width = T.int32()
    odd = T.int32()
    A = T.match_buffer(a, (n, width), "int32")
    B = T.match_buffer(b, (n, odd), "int32")
    S = T.match_buffer(s, (n,), "int32")
    U = T.match_buffer(t, (n,), "int32")
    for i, k in T.grid(n, width):
        with T.block("S"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                S[vi] = 0
            S[vi] = S[vi] + A[vi, vk] % 100 * vk
    for i, k in T.grid(n, odd):
        with T.block("U"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                U[vi] = 0
            U[vi] = U[vi] + B[vi, vk] % 100 * vk


@T.prim_func
def turn(A: T.Buffer((12, 20), "int8"), B: T.Buffer((20, 12), "int8")):
    T.func_attr({"tir.noalias": True})
    for i, j in T.grid(20, 12):
        with T.block("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vj, vi]


@T.prim_func
def add_row(a: T.handle, r: T.handle, b: T.handle):
    T.func_attr({"tir.noalias": True})
    n = T.int64()
    odd = T.int64()
    A = T.match_buffer(a, (n, odd), "float32")
    R = T.match_buffer(r, (odd,), "float32")
    B = T.match_buffer(b, (n, odd), "float32")
    for i, j in T.grid(n, odd):
        with T.block("B"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] + R[vj]


def spread(sch, loop, own):
    block, thread, _ = sch.split(loop, [None, 4, own])
    sch.bind(block, "blockIdx.x")
    sch.bind(thread, "threadIdx.x")


def mixed_types_with_a_tail():
    sch = tvm.tir.Schedule(widen)
    spread(sch, sch.get_loops("B")[0], 8)
    tvm.build(sch.mod, target="cuda")


def rows_that_are_aligned_and_that_are_not():
    sch = tvm.tir.Schedule(row_sums)
    for name in "SU":
        spread(sch, sch.get_loops(name)[0], 1)
    tvm.build(sch.mod, target="cuda")


def along_two_loops():
    sch = tvm.tir.Schedule(turn)
    spread(sch, sch.get_loops("B")[0], 4)
    tvm.build(sch.mod, target="cuda")


def fused_and_divided():
    sch = tvm.tir.Schedule(add_row)
    spread(sch, sch.fuse(*sch.get_loops("B")), 4)
    tvm.build(sch.mod, target="cuda")
