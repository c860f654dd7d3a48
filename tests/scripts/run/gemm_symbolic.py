"""A tiled product whose sizes are all symbolic."""

# heddle: set m=19
# heddle: set n=21
# heddle: set depth=10
import tvm
from tvm.script import tir as T


@T.prim_func
def gemm(a: T.handle, b: T.handle, c: T.handle):
    m = T.int32()
    n = T.int32()
    depth = T.int32()
    A = T.match_buffer(a, (m, depth), "float32")
    B = T.match_buffer(b, (depth, n), "float32")
    C = T.match_buffer(c, (m, n), "float32")
    for i, j, k in T.grid(m, n, depth):
        with T.block("product"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + A[vi, vk] * B[vk, vj]


sch = tvm.tir.Schedule(gemm)
product = sch.get_block("product")
write_back = sch.cache_write(product, 0, "local")
i, j, k = sch.get_loops(product)
i_block, i_thread = sch.split(i, [None, 8])
j_block, j_thread = sch.split(j, [None, 8])
k_tile, k_step = sch.split(k, [None, 8])
sch.reorder(i_block, j_block, i_thread, j_thread, k_tile, k_step)
sch.reverse_compute_at(write_back, j_thread)
sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
sch.bind(i_thread, "threadIdx.y")
sch.bind(j_thread, "threadIdx.x")
for operand in range(2):
    staged = sch.cache_read(product, operand, "shared")
    sch.compute_at(staged, k_tile)
    y, x = sch.get_loops(staged)[-2:]
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
tvm.build(sch.mod, target="cuda")
