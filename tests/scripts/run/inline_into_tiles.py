"""A consumer is inlined into a producer that blockize has wrapped."""

import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(X: T.Buffer((6, 8)), Bias: T.Buffer((8,)), Y: T.Buffer((6, 8))):
    Twice = T.sblock_alloc_buffer((6, 8))
    for i, j in T.grid(6, 8):
        with T.sblock("twice"):
            u, v = T.axis.remap("SS", [i, j])
            Twice[u, v] = X[u, v] * 2.0
    for i, j in T.grid(6, 8):
        with T.sblock("bias"):
            u, v = T.axis.remap("SS", [i, j])
            Y[u, v] = Twice[u, v] + Bias[v]


sch = tvm.s_tir.Schedule(main)
tile = sch.blockize(sch.split(sch.get_loops("twice")[1], [2, 4])[1])
sch.reverse_compute_inline("bias")
assert [region.buffer.name for region in sch.get(tile).writes] == ["Y"]
