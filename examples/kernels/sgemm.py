"""C = A @ B in float32, on the ordinary cores.

A block of 256 threads computes 128 x 128 elements. A thread computes 8 x 8 of them, as four virtual threads of 4 x 4,
so that a warp reads neighbouring vectors of shared memory. While one pair of tiles is multiplied, the next is on its
way through registers into the other half of a double buffer.
"""

import tvm
from tvm.script import tirx as T

M, N, K = 4096, 4096, 4096  # tested at 128, 128, 32

DEPTH = 8
THREADS = 256
VECTOR = 4


@T.prim_func(s_tir=True)
def sgemm(A: T.Buffer((M, K), "float32"), B: T.Buffer((K, N), "float32"), C: T.Buffer((M, N), "float32")):
    T.func_attr({"tirx.noalias": True})
    for i, j, k in T.grid(M, N, K):
        with T.sblock("C"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]


sch = tvm.s_tir.Schedule(sgemm)
product = sch.get_sblock("C")
write_back = sch.cache_write(product, 0, "local")

# The warps lie 4 x 2 in the block, and the lanes 4 x 8 in a warp.
i, j, k = sch.get_loops(product)
i_block, i_virtual, i_warp, i_lane, i_own = sch.split(i, factors=[None, 2, 4, 4, VECTOR])
j_block, j_virtual, j_warp, j_lane, j_own = sch.split(j, factors=[None, 2, 2, 8, VECTOR])
k_tile, k_step = sch.split(k, factors=[None, DEPTH])
sch.reorder(i_block, j_block, i_virtual, j_virtual, i_warp, j_warp, i_lane, j_lane, k_tile, k_step, i_own, j_own)
thread = sch.fuse(i_warp, j_warp, i_lane, j_lane)
sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
sch.bind(i_virtual, "vthread.y")
sch.bind(j_virtual, "vthread.x")
sch.bind(thread, "threadIdx.x")
sch.reverse_compute_at(write_back, thread)
sch.vectorize(sch.get_loops(write_back)[-1])

for operand in range(2):
    tile = sch.cache_read(product, operand, "shared")
    fragment = sch.cache_read(product, operand, "local")
    sch.compute_at(fragment, k_step)
    sch.vectorize(sch.get_loops(fragment)[-1])
    sch.compute_at(tile, k_tile)
    fetcher, lanes = sch.split(sch.fuse(*sch.get_loops(tile)[-2:]), factors=[THREADS, VECTOR])
    sch.bind(fetcher, "threadIdx.x")
    sch.vectorize(lanes)
    if operand == 0:
        # A's tile is kept transposed, so that a thread's rows are a vector. The padding spreads the stores over banks.
        sch.transform_layout(tile, ("write", 0), lambda row, depth: (depth, row))
        sch.storage_align(tile, 0, axis=0, factor=32, offset=4)
    sch.annotate(tile, "tirx.manifest_shared_memory_local_stage", 1)
    sch.annotate(tile, "double_buffer_scope", 0)

for loop in [k_step, i_own, j_own]:
    sch.unroll(loop)
sch.decompose_reduction(product, k_tile)

# The body is: load A, store A, load B, store B, multiply. Both loads go before the multiplication, both stores after.
sch.annotate(k_tile, "software_pipeline_stage", [0, 0, 0, 0, 1])
sch.annotate(k_tile, "software_pipeline_order", [0, 3, 1, 4, 2])

kernel = tvm.compile(sch.mod, target="cuda")
