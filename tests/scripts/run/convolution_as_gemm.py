"""A padded convolution of a symbolic length, made into a product of tiled matrices."""

# heddle: set n=13
import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def convolve(x: T.handle, W: T.Buffer((3, 2, 5)), z: T.handle):
    n = T.int32()
    X = T.match_buffer(x, (n, 2))
    Z = T.match_buffer(z, (n, 5))
    Framed = T.sblock_alloc_buffer((n + 2, 2))
    for i, c in T.grid(n + 2, 2):
        with T.sblock("frame"):
            u, v = T.axis.remap("SS", [i, c])
            Framed[u, v] = T.if_then_else(1 <= u and u < n + 1, X[u - 1, v], T.float32(0))
    for i, f, k, c in T.grid(n, 5, 3, 2):
        with T.sblock("product"):
            u, v, p, q = T.axis.remap("SSRR", [i, f, k, c])
            with T.init():
                Z[u, v] = 0.0
            Z[u, v] = Z[u, v] + Framed[u + p, q] * W[p, q, v]


def test_as_gemm():
    sch = tvm.s_tir.Schedule(convolve)
    sch.decompose_padding("frame", sch.get_loops("frame")[0])
    windows = sch.reindex("product", ("read", 0))
    weights = sch.reindex("product", ("read", 1))
    sch.reindex("product", ("write", 0))
    sch.transform_layout(windows, ("write", 0), lambda i, k, c: (i, k * 2 + c))
    sch.transform_layout(weights, ("write", 0), lambda f, k, c: (k * 2 + c, f))
    sch.transform_block_layout("product", lambda i, f, k, c: (i, f, k * 2 + c))
    sch.pad_einsum("product", [4, 4, 4])
    sch.transform_layout("product", ("read", 0), lambda i, k: (i // 4, k // 4, i % 4, k % 4))


def test_padding_written_by_the_producer():
    sch = tvm.s_tir.Schedule(convolve)
    sch.transform_layout("frame", "Framed", lambda i, c: (i // 4, c, i % 4), pad_value=3.0)


def test_padding_written_afterwards():
    sch = tvm.s_tir.Schedule(convolve)
    sch.split(sch.get_loops("frame")[0], [None, 3])
    sch.transform_layout("frame", "Framed", lambda i, c: ((i + 1) // 4, c, (i + 1) % 4), pad_value=3.0)
