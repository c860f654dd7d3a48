"""Tiles under a loop whose length is read from memory are beyond what is followed."""

import tvm
from tvm.script import tir as T


@T.prim_func
def rows(Count: T.Buffer((8,), "int32"), Y: T.Buffer((8, 8), "float32")):
    for i in range(8):
        for _ in range(Count[i]):
            for j in range(8):
                with T.block("step"):
                    vi, vj = T.axis.remap("SS", [i, j])
                    Y[vi, vj] = Y[vi, vj] + T.float32(1)


sch = tvm.tir.Schedule(rows)
sch.blockize(sch.get_loops("step")[2])  # expect: hint[not-analyzed]
