"""A maximum and a sum across the threads of a block, each read back by all of them."""

import tvm
from tvm.script import tir as T


@T.prim_func
def softmax(X: T.Buffer((5, 77), "float32"), Y: T.Buffer((5, 77), "float32")):
    Peak = T.alloc_buffer((5,), "float32", scope="shared")
    Total = T.alloc_buffer((5,), "float32", scope="shared")
    for i, k in T.grid(5, 77):
        with T.block("peak"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Peak[vi] = T.min_value("float32")
            Peak[vi] = T.max(Peak[vi], X[vi, vk])
    for i, k in T.grid(5, 77):
        with T.block("total"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Total[vi] = T.float32(0)
            Total[vi] = Total[vi] + T.exp(X[vi, vk] - Peak[vi])
    for i, j in T.grid(5, 77):
        with T.block("share"):
            vi, vj = T.axis.remap("SS", [i, j])
            Y[vi, vj] = T.exp(X[vi, vj] - Peak[vi]) / Total[vi]


sch = tvm.tir.Schedule(softmax)
row = sch.get_loops(sch.get_block("share"))[0]
sch.compute_at(sch.get_block("total"), row)
sch.compute_at(sch.get_block("peak"), row)
sch.bind(row, "blockIdx.x")
for name in ("peak", "total", "share"):
    _, thread = sch.split(sch.get_loops(sch.get_block(name))[-1], [None, 24])
    sch.bind(thread, "threadIdx.x")
tvm.build(sch.mod, target="cuda")
