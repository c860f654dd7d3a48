"""TVM's reindex makes a right program here, from the form that it gives the layout's index. So this is no error."""

import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def main(X: T.Buffer((2, 1), "float32"), Y: T.Buffer((2, 3), "float32")):
    for i, j in T.grid(2, 3):
        with T.sblock("Y"):
            u, v = T.axis.remap("SS", [i, j])
            Y[u, v] = T.if_then_else(1 <= v and v < 2, X[u, v - 1], T.float32(0))


sch = tvm.s_tir.Schedule(main)
copy = sch.cache_read("Y", 0, "global")
sch.transform_layout(copy, ("write", 0), lambda u, v: [u + v])
sch.reindex("Y", ("read", 0))  # expect: warning[out-of-bounds]
