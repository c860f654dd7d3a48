"""Kernels that are written by hand, at real sizes. Each fault follows its legal twin."""

import tvm
from tvm.script import tir as T


def build(kernel):
    tvm.build(kernel, target="cuda")


def test_scan_through_two_rows():
    @T.prim_func
    def kernel(A: T.Buffer((4096, 64), "float32"), B: T.Buffer((4096, 64), "float32")):
        b = T.launch_thread("blockIdx.x", 4096)
        S = T.decl_buffer((2, 64), "float32", scope="shared")
        t = T.launch_thread("threadIdx.x", 64)
        S[0, t] = A[b, t]
        for s in range(6):
            S[(s + 1) % 2, t] = S[s % 2, t] + T.if_then_else(t >= (1 << s), S[s % 2, t - (1 << s)], T.float32(0))
        B[b, t] = S[0, t]

    build(kernel)


def test_scan_in_place():
    @T.prim_func
    def kernel(A: T.Buffer((4096, 64), "float32"), B: T.Buffer((4096, 64), "float32")):
        row = T.launch_thread("blockIdx.x", 4096)
        S = T.decl_buffer((64,), "float32", scope="shared")
        t = T.launch_thread("threadIdx.x", 64)
        S[t] = A[row, t]
        for s in range(6):
            S[t] = S[t] + T.if_then_else(t >= (1 << s), S[t - (1 << s)], T.float32(0))  # expect: error[data-race]
        B[row, t] = S[t]

    build(kernel)


def test_stride_of_the_whole_grid():
    stride = 80 * 256

    @T.prim_func
    def kernel(A: T.Buffer((1000000,), "float32"), B: T.Buffer((1000000,), "float32")):
        b = T.launch_thread("blockIdx.x", 80)
        t = T.launch_thread("threadIdx.x", 256)
        for i in range(50):
            if i * stride + b * 256 + t < 1000000:
                B[i * stride + b * 256 + t] += A[i * stride + b * 256 + t]

    build(kernel)


def test_stride_of_one_block():
    @T.prim_func
    def kernel(B: T.Buffer((1000000,), "float32")):
        block = T.launch_thread("blockIdx.x", 80)
        t = T.launch_thread("threadIdx.x", 256)
        for i in range(50):
            B[i * 256 + block * 256 + t] += 1.0  # expect: error[data-race]

    build(kernel)


def test_sides_of_a_branch_that_keep_apart():
    @T.prim_func
    def kernel(A: T.Buffer((64,), "float32"), B: T.Buffer((64,), "float32")):
        S = T.decl_buffer((64,), "float32", scope="shared")
        t = T.launch_thread("threadIdx.x", 64)
        S[63 - t] = A[t]
        if t < 32:
            S[t] = A[t] * 2.0
        else:
            B[t] = S[t]

    build(kernel)


def test_one_side_reads_what_the_other_writes():
    @T.prim_func
    def kernel(X: T.Buffer((64,), "float32"), Y: T.Buffer((64,), "float32")):
        Held = T.decl_buffer((32,), "float32", scope="shared")
        t = T.launch_thread("threadIdx.x", 64)
        if t < 32:
            Held[t] = X[t]
        else:
            Y[t] = Held[t - 32]  # expect: error[data-race]

    build(kernel)


def test_both_sides_clear_the_same_elements():
    @T.prim_func
    def kernel(B: T.Buffer((64,), "float32")):
        Zeros = T.decl_buffer((32,), "float32", scope="shared")
        t = T.launch_thread("threadIdx.x", 64)
        if t < 32:
            Zeros[t] = 0.0
        else:
            Zeros[63 - t] = 0.0
        B[t] = Zeros[t // 2]

    build(kernel)


def test_running_argmax():
    @T.prim_func
    def kernel(A: T.Buffer((128, 50000), "float32"), B: T.Buffer((128,), "int32")):
        t = T.launch_thread("threadIdx.x", 128)
        best = T.decl_buffer((1,), "float32", scope="local")
        place = T.decl_buffer((1,), "int32", scope="local")
        best[0] = A[t, 0]
        place[0] = 0
        for j in range(50000):
            if A[t, j] > best[0]:
                place[0] = j
                best[0] = A[t, j]
        B[t] = place[0]

    build(kernel)


def test_running_sum_that_never_starts():
    @T.prim_func
    def kernel(A: T.Buffer((128, 4096), "float32"), B: T.Buffer((128,), "float32")):
        row = T.launch_thread("threadIdx.x", 128)
        total = T.decl_buffer((1,), "float32", scope="local")
        for j in range(4096):
            total[0] = total[0] + A[row, j]  # expect: error[uninitialized-read]
        B[row] = total[0]

    build(kernel)


def test_assumption_ahead_of_the_threads():
    @T.prim_func
    def kernel(A: T.Buffer((64,), "float32"), scale: T.int32):
        T.assume(scale >= 1)
        t = T.launch_thread("threadIdx.x", 64)
        A[t] = T.Cast("float32", scale)

    build(kernel)


def test_an_assumption_that_is_no_condition():
    @T.prim_func
    def kernel(A: T.Buffer((64,), "int32"), scale: T.int32):
        T.assume(scale)
        t = T.launch_thread("threadIdx.x", 64)
        A[t] = scale

    tvm.build(kernel, target="cuda")
