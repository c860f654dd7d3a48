"""A bias fused into a sum, two nests merged, and a loop in three parts, at sizes that nothing divides."""

import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def layers(X: T.Buffer((7, 13)), Bias: T.Buffer((7,)), P: T.Buffer((7, 13)), Q: T.Buffer((7, 13)), Z: T.Buffer((7,))):
    Sum = T.sblock_alloc_buffer((7,))
    for r, c in T.grid(7, 13):
        with T.sblock("scale"):
            u, v = T.axis.remap("SS", [r, c])
            P[u, v] = X[u, v] * 3.0
    for r, c in T.grid(7, 13):
        with T.sblock("mirror"):
            u, v = T.axis.remap("SS", [r, c])
            Q[u, v] = P[u, 12 - v] + X[u, v]
    for r, k in T.grid(7, 13):
        with T.sblock("sum"):
            u, w = T.axis.remap("SR", [r, k])
            with T.init():
                Sum[u] = 0.0
            Sum[u] = Sum[u] + Q[u, w]
    for r in range(7):
        with T.sblock("bias"):
            u = T.axis.remap("S", [r])
            Z[u] = Sum[u] + Bias[u]


sch = tvm.s_tir.Schedule(layers)
sch.fuse_reduction_epilogue("sum", "bias")
sch.bind(sch.get_loops("sum")[0], "threadIdx.x")
sch.bind(sch.merge(sch.get_loops("scale")[0], sch.get_loops("mirror")[0]), "threadIdx.x")
sch.unroll(sch.loop_partition(sch.get_loops("mirror")[1], [1, None, 5])[1])
tvm.compile(sch.mod, target="cuda")
