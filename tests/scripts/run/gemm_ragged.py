"""A tiled product at sizes that no tile divides, with shared and local caches and vector fetches."""

import tvm
from tvm.script import tir as T


@T.prim_func
def gemm(A: T.Buffer((37, 22), "float32"), B: T.Buffer((22, 44), "float32"), C: T.Buffer((37, 44), "float32")):
    for i, j, k in T.grid(37, 44, 22):
        with T.block("product"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]


sch = tvm.tir.Schedule(gemm)
product = sch.get_block("product")
write_back = sch.cache_write(product, 0, "local")
i, j, k = sch.get_loops(product)
i_block, i_thread, i_own = sch.split(i, [None, 4, 4])
j_block, j_thread, j_own = sch.split(j, [None, 4, 4])
k_tile, k_step = sch.split(k, [None, 8])
sch.reorder(i_block, j_block, i_thread, j_thread, k_tile, k_step, i_own, j_own)
sch.reverse_compute_at(write_back, j_thread)
sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
sch.bind(i_thread, "threadIdx.y")
sch.bind(j_thread, "threadIdx.x")
for operand in range(2):
    staged = sch.cache_read(product, operand, "shared")
    sch.compute_at(staged, k_tile)
    _, y, x, lanes = sch.split(sch.fuse(*sch.get_loops(staged)[-2:]), [None, 4, 4, 4])
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
    sch.vectorize(lanes)
sch.vectorize(sch.get_loops(write_back)[-1])
sch.decompose_reduction(product, k_tile)
tvm.build(sch.mod, target="cuda")
