"""Z = max(X + Y, 0) over a size that is given at the launch. Each thread takes one 128-bit vector of each buffer."""

import tvm
from tvm.script import tirx as T

# heddle: set n=2503
THREADS = 256
VECTOR = 4


@T.prim_func(s_tir=True)
def elementwise(x: T.handle, y: T.handle, z: T.handle):
    T.func_attr({"tirx.noalias": True})
    n = T.int32()
    X = T.match_buffer(x, (n,), "float32")
    Y = T.match_buffer(y, (n,), "float32")
    Z = T.match_buffer(z, (n,), "float32")
    for i in range(n):
        with T.sblock("Z"):
            vi = T.axis.spatial(n, i)
            Z[vi] = T.max(X[vi] + Y[vi], T.float32(0))


sch = tvm.s_tir.Schedule(elementwise)
(i,) = sch.get_loops(sch.get_sblock("Z"))
block, thread, lanes = sch.split(i, factors=[None, THREADS, VECTOR])
sch.bind(block, "blockIdx.x")
sch.bind(thread, "threadIdx.x")
sch.vectorize(lanes)

kernel = tvm.compile(sch.mod, target="cuda")
