"""A dimension of extent 1 is padded by its own writer, so the buffer keeps one writer and can be cached."""

import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(X: T.Buffer((1, 4, 5)), Y: T.Buffer((1, 4))):
    Sum = T.sblock_alloc_buffer((1, 4))
    for i, j, k in T.grid(1, 4, 5):
        with T.sblock("sum"):
            u, v, r = T.axis.remap("SSR", [i, j, k])
            with T.init():
                Sum[u, v] = 0.0
            Sum[u, v] = Sum[u, v] + X[u, v, r]
    for i, j in T.grid(1, 4):
        with T.sblock("twice"):
            u, v = T.axis.remap("SS", [i, j])
            Y[u, v] = Sum[u, v] * 2.0


sch = tvm.s_tir.Schedule(main)
sch.transform_layout("sum", ("write", 0), lambda u, v: [u // 3, u % 3, v], pad_value=0.0)
sch.cache_read("twice", 0, "local")
