"""Each row of X over its root mean square, in two kernels with a workspace between them. main.py calls it."""

# heddle: set m=5, n=70, epsilon=0.001
import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def rms_norm(x: T.handle, y: T.handle, epsilon: T.float32):
    T.func_attr({"tirx.noalias": True})
    m, n = T.int32(), T.int32()
    X = T.match_buffer(x, (m, n), "float32")
    Y = T.match_buffer(y, (m, n), "float32")
    Squares = T.sblock_alloc_buffer((m,), "float32")
    for i, j in T.grid(m, n):
        with T.sblock("Squares"):
            vi, vj = T.axis.remap("SR", [i, j])
            with T.init():
                Squares[vi] = T.float32(0)
            Squares[vi] = Squares[vi] + X[vi, vj] * X[vi, vj]
    for i, j in T.grid(m, n):
        with T.sblock("Y"):
            vi, vj = T.axis.remap("SS", [i, j])
            Y[vi, vj] = X[vi, vj] * T.rsqrt(Squares[vi] / T.Cast("float32", n) + epsilon)


sch = tvm.s_tir.Schedule(rms_norm)
for name in ("Squares", "Y"):
    row, column = sch.get_loops(sch.get_sblock(name))
    _, thread = sch.split(column, factors=[None, 64])
    sch.bind(row, "blockIdx.x")
    sch.bind(thread, "threadIdx.x")

kernel = tvm.compile(sch.mod, target="cuda")
