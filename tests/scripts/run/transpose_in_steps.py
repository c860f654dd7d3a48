"""A serial loop around the launch, and a tile of shared memory that each of its steps reuses."""

import tvm
from tvm.script import tir as T


@T.prim_func
def transpose(X: T.Buffer((3, 10, 12), "float32"), Y: T.Buffer((3, 12, 10), "float32")):
    for b, i, j in T.grid(3, 12, 10):
        with T.block("turn"):
            vb, vi, vj = T.axis.remap("SSS", [b, i, j])
            Y[vb, vi, vj] = X[vb, vj, vi]


sch = tvm.tir.Schedule(transpose)
turn = sch.get_block("turn")
_, i, j = sch.get_loops(turn)
i_block, i_thread = sch.split(i, [None, 4])
j_block, j_thread = sch.split(j, [None, 4])
sch.reorder(i_block, j_block, i_thread, j_thread)
tile = sch.cache_read(turn, 0, "shared")
sch.compute_at(tile, j_block)
sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
for y, x in ((i_thread, j_thread), sch.get_loops(tile)[-2:]):
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
tvm.build(sch.mod, target="cuda")
