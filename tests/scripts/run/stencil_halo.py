"""A padded stencil whose tile, halo included, is fetched into shared memory."""

import tvm
from tvm.script import tir as T


@T.prim_func
def blur(X: T.Buffer((21, 27), "float32"), Y: T.Buffer((21, 27), "float32")):
    Padded = T.alloc_buffer((23, 29), "float32")
    for i, j in T.grid(23, 29):
        with T.block("pad"):
            vi, vj = T.axis.remap("SS", [i, j])
            Padded[vi, vj] = T.if_then_else(1 <= vi and vi < 22 and 1 <= vj and vj < 28, X[vi - 1, vj - 1], 0.0)
    for i, j, di, dj in T.grid(21, 27, 3, 3):
        with T.block("blur"):
            vi, vj, vdi, vdj = T.axis.remap("SSRR", [i, j, di, dj])
            with T.init():
                Y[vi, vj] = T.float32(0)
            Y[vi, vj] = Y[vi, vj] + Padded[vi + vdi, vj + vdj]


sch = tvm.tir.Schedule(blur)
pad = sch.get_block("pad")
i, j, _, _ = sch.get_loops(sch.get_block("blur"))
i_block, i_thread = sch.split(i, [None, 4])
j_block, j_thread = sch.split(j, [None, 8])
sch.reorder(i_block, j_block, i_thread, j_thread)
sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
sch.bind(i_thread, "threadIdx.y")
sch.bind(j_thread, "threadIdx.x")
sch.set_scope(pad, 0, "shared")
sch.compute_at(pad, j_block)
_, y, x = sch.split(sch.fuse(*sch.get_loops(pad)[-2:]), [None, 4, 8])
sch.bind(y, "threadIdx.y")
sch.bind(x, "threadIdx.x")
tvm.build(sch.mod, target="cuda")
