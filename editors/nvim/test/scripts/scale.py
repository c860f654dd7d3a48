import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def scale(A: T.Buffer((1024,), "float32"), B: T.Buffer((1024,), "float32")):
    for i in range(1024):
        with T.sblock("double"):
            vi = T.axis.spatial(1024, i)
            B[vi] = A[vi] * T.float32(2)


sch = tvm.s_tir.Schedule(scale)
(i,) = sch.get_loops(sch.get_sblock("double"))
outer, inner = sch.split(i, factors=[None, 128])
sch.bind(outer, "blockIdx.x")
sch.bind(inner, "threadIdx.x")
kernel = tvm.compile(sch.mod, target="cuda")
