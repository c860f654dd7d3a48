"""C = A @ B in float32, tiled for a GPU: shared memory for a block's tiles, registers for a thread's.

    scripts/heddle build examples/matmul.py -o out
    scripts/heddle run examples/matmul.py --device sim

The sizes may be anything: where a tile does not divide them, its last copy is guarded.
"""

import tvm
from tvm.script import tirx as T

M, N, K = 256, 256, 256

THREADS = 16  # A block is THREADS x THREADS threads,
PER_THREAD = 4  # each of which computes PER_THREAD x PER_THREAD elements,
DEPTH = 16  # from tiles of A and B that are this deep.


@T.prim_func(s_tir=True)
def matmul(A: T.Buffer((M, K), "float32"), B: T.Buffer((K, N), "float32"), C: T.Buffer((M, N), "float32")):
    T.func_attr({"tirx.noalias": True})
    for i, j, k in T.grid(M, N, K):
        with T.sblock("C"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]


def stage_in_shared_memory(sch, block, operand, loop):
    """All threads of a block fetch the operand's tile together, four elements at a time."""
    tile = sch.cache_read(block, operand, "shared")
    sch.compute_at(tile, loop, preserve_unit_loops=True)
    elements = sch.fuse(*sch.get_loops(tile)[-2:])
    _, y, x, lanes = sch.split(elements, factors=[None, THREADS, THREADS, 4])
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
    sch.vectorize(lanes)


sch = tvm.s_tir.Schedule(matmul)
product = sch.get_sblock("C")
write_back = sch.cache_write(product, 0, "local")

i, j, k = sch.get_loops(product)
i_block, i_thread, i_own = sch.split(i, factors=[None, THREADS, PER_THREAD])
j_block, j_thread, j_own = sch.split(j, factors=[None, THREADS, PER_THREAD])
k_tile, k_step = sch.split(k, factors=[None, DEPTH])
sch.reorder(i_block, j_block, i_thread, j_thread, k_tile, k_step, i_own, j_own)
sch.reverse_compute_at(write_back, j_thread, preserve_unit_loops=True)
sch.vectorize(sch.get_loops(write_back)[-1])

sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
sch.bind(i_thread, "threadIdx.y")
sch.bind(j_thread, "threadIdx.x")

for operand in range(2):
    stage_in_shared_memory(sch, product, operand, k_tile)
sch.unroll(k_step)
sch.decompose_reduction(product, k_tile)

kernel = tvm.compile(sch.mod, target="cuda")
