"""Z = a X + Y over any number of elements. main.cpp calls it."""

# heddle: set n=1000, a=2.5
import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def saxpy(a: T.float32, x: T.handle, y: T.handle, z: T.handle):
    T.func_attr({"tirx.noalias": True})
    n = T.int32()
    X = T.match_buffer(x, (n,), "float32")
    Y = T.match_buffer(y, (n,), "float32")
    Z = T.match_buffer(z, (n,), "float32")
    for i in range(n):
        with T.sblock("Z"):
            vi = T.axis.spatial(n, i)
            Z[vi] = a * X[vi] + Y[vi]


sch = tvm.s_tir.Schedule(saxpy)
(i,) = sch.get_loops(sch.get_sblock("Z"))
block, thread = sch.split(i, factors=[None, 256])
sch.bind(block, "blockIdx.x")
sch.bind(thread, "threadIdx.x")

kernel = tvm.compile(sch.mod, target="cuda")
