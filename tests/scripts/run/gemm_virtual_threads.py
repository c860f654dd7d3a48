"""Virtual threads along both axes, with a ragged edge and register copies of the operands."""

import tvm
from tvm.script import tir as T


@T.prim_func
def gemm(A: T.Buffer((30, 16), "float32"), B: T.Buffer((16, 32), "float32"), C: T.Buffer((30, 32), "float32")):
    for i, j, k in T.grid(30, 32, 16):
        with T.block("product"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]


sch = tvm.tir.Schedule(gemm)
product = sch.get_block("product")
shared = [sch.cache_read(product, operand, "shared") for operand in range(2)]
local = [sch.cache_read(product, operand, "local") for operand in range(2)]
write_back = sch.cache_write(product, 0, "local")
i, j, k = sch.get_loops(product)
i_block, i_virtual, i_thread, i_own = sch.split(i, [None, 2, 4, 2])
j_block, j_virtual, j_thread, j_own = sch.split(j, [None, 2, 4, 2])
k_tile, k_step = sch.split(k, [None, 4])
sch.reorder(i_block, j_block, i_virtual, j_virtual, i_thread, j_thread, k_tile, k_step, i_own, j_own)
sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
sch.bind(i_virtual, "vthread.y")
sch.bind(j_virtual, "vthread.x")
sch.bind(i_thread, "threadIdx.y")
sch.bind(j_thread, "threadIdx.x")
sch.reverse_compute_at(write_back, j_thread)
for held in local:
    sch.compute_at(held, k_step)
for staged in shared:
    sch.compute_at(staged, k_tile)
    _, y, x = sch.split(sch.fuse(*sch.get_loops(staged)[-2:]), [None, 4, 4])
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
sch.decompose_reduction(product, k_tile)
tvm.build(sch.mod, target="cuda")
