"""Two kernels with workspace between them; the first has a vector tail."""

# heddle: set n=70
import tvm
from tvm.script import tir as T


@T.prim_func
def mirror(x: T.handle, y: T.handle):
    n = T.int32()
    X = T.match_buffer(x, (n,), "float32")
    Y = T.match_buffer(y, (n,), "float32")
    Scaled = T.alloc_buffer((n,), "float32")
    for i in range(n):
        with T.block("scale"):
            v = T.axis.spatial(n, i)
            Scaled[v] = X[v] * T.float32(3)
    for i in range(n):
        with T.block("mirror"):
            v = T.axis.spatial(n, i)
            Y[v] = Scaled[v] + Scaled[n - 1 - v]


sch = tvm.tir.Schedule(mirror)
block, thread, lanes = sch.split(sch.get_loops(sch.get_block("scale"))[0], [None, 4, 8])
sch.bind(block, "blockIdx.x")
sch.bind(thread, "threadIdx.x")
sch.vectorize(lanes)
block, thread = sch.split(sch.get_loops(sch.get_block("mirror"))[0], [None, 32])
sch.bind(block, "blockIdx.x")
sch.bind(thread, "threadIdx.x")
tvm.build(sch.mod, target="cuda")
