import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def scale(X: T.Buffer((4096,), "float32"), Y: T.Buffer((4096,), "float32")):
    for i in range(4096):
        with T.sblock("doubled"):
            vi = T.axis.spatial(4096, i)
            Y[vi] = X[vi] * T.float32(2)


sch = tvm.s_tir.Schedule(scale)
(i,) = sch.get_loops(sch.get_sblock("dubled"))
block, thread = sch.split(i, factors=[None, 128])
sch.bind(block, "blockIdx.x")
sch.bind(thread, "threadIdx.x")
kernel = tvm.compile(sch.mod, target="cuda")
