"""CUDA's own functions, as far as the simulator knows them."""

import pytest
import tvm
from tvm.script import tir as T


@T.prim_func
def fast_math(X: T.Buffer((70,), "float32"), expf: T.Buffer((70,), "float32")):
    for i in range(70):
        with T.block("Y"):
            vi = T.axis.remap("S", [i])
            top = T.call_pure_extern("float32", "expf", X[vi])
            expf[vi] = T.call_pure_extern("float32", "__fdividef", top, T.call_pure_extern("float32", "__expf", 2))


def test_pure_functions():
    sch = tvm.tir.Schedule(fast_math)
    thread, lanes = sch.split(sch.get_loops(sch.get_block("Y"))[0], [None, 2])
    sch.bind(thread, "threadIdx.x")
    sch.vectorize(lanes)


@T.prim_func
def histogram(Keys: T.Buffer((3, 50), "uint8"), Counts: T.Buffer((8,), "int32"), Top: T.Buffer((1,), "int32")):
    for row in T.thread_binding(3, "blockIdx.x"):
        Mine = T.alloc_buffer((8,), "int32", scope="shared")
        for t in T.thread_binding(50, "threadIdx.x"):
            if t < 8:
                Mine[t] = 0
        for t in T.thread_binding(50, "threadIdx.x"):
            T.evaluate(T.call_extern("int32", "atomicAdd", T.address_of(Mine[Keys[row, t] % 8]), 1))  # expect: hint[unproved]
        for t in T.thread_binding(50, "threadIdx.x"):
            if t < 8:
                T.evaluate(T.call_extern("int32", "atomicAdd", Counts.access_ptr("rw", offset=t), Mine[t]))
                T.evaluate(T.call_extern("int32", "atomicMax", Top.data, Mine[t]))


def test_atomics():
    tvm.build(histogram, target="cuda")


@T.prim_func
def bytes_at_any_place(A: T.Buffer((70,), "int8"), W: T.Buffer((16,), "int8x4"), Y: T.Buffer((16,), "int32")):
    for t in T.thread_binding(16, "threadIdx.x"):
        Y[t] = T.if_then_else(t < 14, T.dp4a(A[t * 5 : t * 5 + 4], W[t], 7), 0)  # expect: hint[unproved]


@pytest.mark.parametrize("a, b", [("uint8x4", "uint8x4"), ("int8x4", "int8x4"), ("uint32", "int32")])
@pytest.mark.parametrize("total", ["int32", "uint32"])
def test_dots_of_either_sign(a, b, total):
    @T.prim_func
    def dots(A: T.Buffer((8,), a), B: T.Buffer((8,), b), Y: T.Buffer((8,), total)):
        for t in T.thread_binding(8, "threadIdx.x"):
            Y[t] = T.Cast(total, T.dp4a(A[t], B[t], Y[t]))

    tvm.build(dots, target="cuda")


def test_unaligned_vectors():
    tvm.build(bytes_at_any_place, target="cuda")


@pytest.mark.parametrize("a, b, name", [("int8", "int8", "dp4a_s8s8s32"), ("uint8", "int8", "dp4a_u8s8s32")])
def test_dp4a(a, b, name):
    import tvm.tir.tensor_intrin  # noqa: F401

    @T.prim_func
    def product(A: T.Buffer((8, 24), a), B: T.Buffer((24,), b), C: T.Buffer((8,), "int32")):
        for i, k in T.grid(8, 24):
            with T.block("C"):
                vi, vk = T.axis.remap("SR", [i, k])
                with T.init():
                    C[vi] = 0
                C[vi] = C[vi] + T.cast(A[vi, vk], "int32") * T.cast(B[vk], "int32")

    sch = tvm.tir.Schedule(product)
    block = sch.get_block("C")
    i, k = sch.get_loops(block)
    outer, thread = sch.split(i, [None, 8])
    k0, k1 = sch.split(k, [None, 4])
    sch.bind(outer, "blockIdx.x")
    sch.bind(thread, "threadIdx.x")
    sch.reverse_compute_at(sch.cache_write(block, 0, "local"), thread)
    for operand in range(2):
        tile = sch.cache_read(block, operand, "shared")
        sch.compute_at(tile, outer)
        sch.bind(sch.split(sch.get_loops(tile)[-1], [None, 8])[1], "threadIdx.x")
    sch.decompose_reduction(block, k0)
    sch.tensorize(k1, name)
