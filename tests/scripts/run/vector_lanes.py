"""Buffers of vectors, and what takes their lanes apart."""

import pytest
import tvm
from tvm.script import tir as T


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64", "int8", "uint16"])
@pytest.mark.parametrize("lanes", [2, 3, 8])
def test_arithmetic(dtype, lanes):
    vector = f"{dtype}x{lanes}"

    @T.prim_func
    def blend(A: T.Buffer((9,), vector), B: T.Buffer((9,), vector), Y: T.Buffer((9,), vector)):
        for t in T.thread_binding(9, "threadIdx.x"):
            steps = T.Cast(vector, T.Ramp(t, 2, lanes))
            Y[t] = T.Select(A[t] < B[t], T.max(A[t] * B[t] + A[t], B[t]), T.min(A[t], B[t] - steps))

    tvm.build(blend, target="cuda")


@T.prim_func
def mix(A: T.Buffer((5,), "float32x4"), B: T.Buffer((20,), "float32"), Y: T.Buffer((5, 2), "float32x4")):
    for t in T.thread_binding(5, "threadIdx.x"):
        a = A[t]
        Y[t, 0] = T.Shuffle([a, B[t * 4 : t * 4 + 4]], [7, 0, 0, 5]) * T.Broadcast(T.Shuffle([a], [2]), 4)  # expect: hint[unproved]
        low = T.call_pure_extern("float32x2", "fabsf", T.vectorlow("float32x2", a))
        Y[t, 1] = T.vectorcombine("float32x4", T.vectorhigh("float32x2", a), low)


@T.prim_func
def repack(A: T.Buffer((5,), "int8x4"), W: T.Buffer((5,), "uint32"), Y: T.Buffer((5,), "int16x2")):
    for t in T.thread_binding(5, "threadIdx.x"):
        Y[t] = T.reinterpret("int16x2", T.reinterpret("uint32", A[t]) ^ W[t]) + T.reinterpret("int16x2", A[t])  # expect: hint[unproved]


tvm.build(mix, target="cuda")
tvm.build(repack, target="cuda")
