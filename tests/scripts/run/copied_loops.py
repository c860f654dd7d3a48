"""Loops whose bodies are written out more than once, and addresses that are computed ahead of them."""

import tvm
from tvm.script import tir as T


@T.prim_func
def digits(A: T.Buffer((8, 2), "int32"), B: T.Buffer((8, 2), "int32"), C: T.Buffer((13,), "int32")):
    # The last trip is taken out of the loop, and each copy has a `value` of its own.
    for t in T.thread_binding(8, "threadIdx.x"):
        for trip in range(2):
            value = A[t, trip] % 1000
            B[t, trip] = (value * 3 + 1) // 5 + (value * 3 + 1) % 5 * 1000
            if trip * 8 + t < 13:
                C[trip * 8 + t] = value


@T.prim_func
def backwards(A: T.Buffer((256,), "int32"), B: T.Buffer((256,), "int32")):
    T.func_attr({"tir.noalias": True})
    for _ in T.thread_binding(1, "blockIdx.x"):
        with T.block("row"):
            Row = T.alloc_buffer((256,), "int32", scope="shared")
            for t in T.thread_binding(64, "threadIdx.x"):
                for own in range(4):
                    Row[t * 4 + own] = A[t * 4 + own]
            for t in T.thread_binding(64, "threadIdx.x"):
                for own in range(4):
                    B[t * 4 + own] = Row[255 - t * 4 - own]


tvm.build(digits, target="cuda")
tvm.build(backwards, target="cuda")
