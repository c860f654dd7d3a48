"""C = A @ B.T on the tensor cores by ldmatrix and mma.sync: float16 operands, summed in float32.

Slices of A and B come into shared memory by cp.async. The permuted layout keeps ldmatrix free of bank conflicts there,
without padding.
"""

import tvm
from tvm.s_tir.tensor_intrin import cuda
from tvm.script import tirx as T

M, N, K = 4096, 4096, 4096  # tested at 128, 256, 256

WARP_ROWS, WARP_COLUMNS = 2, 4  # A block has this many warps,
TILES = 4  # each of which computes TILES x TILES tiles of 16 x 16,
DEPTH = 64  # from slices of A and B that are this deep,
STAGES = 3  # of which this many are in shared memory or on their way there.
VECTOR = 8


@T.prim_func(s_tir=True)
def hgemm_mma(A: T.Buffer((M, K), "float16"), B: T.Buffer((N, K), "float16"), C: T.Buffer((M, N), "float32")):
    T.func_attr({"tirx.noalias": True})
    for i, j, k in T.grid(M, N, K):
        with T.sblock("C"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[vi, vj] = T.float32(0)
            C[vi, vj] = C[vi, vj] + T.cast(A[vi, vk], "float32") * T.cast(B[vj, vk], "float32")


def tile_of(sch, block):
    """Cuts the block's last two loops into tiles of 16 x 16, and gives the outer loop of one tile."""
    rows, columns = sch.get_loops(block)[-2:]
    _, row = sch.split(rows, factors=[None, 16])
    if sch.get(columns).extent.value > 16:
        tile_column, _ = sch.split(columns, factors=[None, 16])
        sch.reorder(tile_column, row)
    return row


def dealt_to_lanes(row, column):
    """Where mma.sync wants an element: its tile, its lane and its register."""
    return (row // 16, column // 16, *cuda.shared_16x16_to_ldmatrix_32x8_layout(row % 16, column % 16))


sch = tvm.s_tir.Schedule(hgemm_mma)
product = sch.get_sblock("C")
i, j, k = sch.get_loops(product)
i_block, i_warp, i_tile, i_own = sch.split(i, factors=[None, WARP_ROWS, TILES, 16])
j_block, j_warp, j_tile, j_own = sch.split(j, factors=[None, WARP_COLUMNS, TILES, 16])
k_slice, k_tile, k_own = sch.split(k, factors=[None, DEPTH // 16, 16])
sch.reorder(i_block, j_block, i_warp, j_warp, k_slice, k_tile, i_tile, j_tile, i_own, j_own, k_own)
warp = sch.fuse(i_warp, j_warp)
sch.bind(i_block, "blockIdx.y")
sch.bind(j_block, "blockIdx.x")
sch.bind(warp, "threadIdx.y")

fragments = []
for operand in range(2):
    shared = sch.cache_read(product, operand, "shared.dyn")
    fragments.append(sch.cache_read(product, operand, "warp"))
    sch.compute_at(fragments[-1], k_tile)
    sch.compute_at(shared, k_slice)
    elements = sch.fuse(*sch.get_loops(shared)[-2:])
    _, y, x, lanes = sch.split(elements, factors=[None, WARP_ROWS * WARP_COLUMNS, 32, VECTOR])
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
    sch.vectorize(lanes)
    sch.annotate(shared, "permuted_layout", 1)

write_back = sch.cache_write(product, 0, "warp")
sch.reverse_compute_at(write_back, warp)
clear = sch.decompose_reduction(product, k_slice)

intrinsics = cuda.get_mma_intrin_group(
    "shared.dyn", "global", "float16", "float32", trans_a=False, trans_b=True, not_use_mma_store_intrinic=False
)
sch.transform_layout(write_back, ("read", 0), dealt_to_lanes)
for fragment, role in zip(fragments, ["load_a", "load_b"], strict=True):
    sch.transform_layout(fragment, ("write", 0), dealt_to_lanes)
    load = sch.blockize(tile_of(sch, fragment))
    sch.tensorize(load, intrinsics[role])
    sch.annotate(load, "permuted_layout", 1)
sch.tensorize(sch.get_loops(clear)[-2], intrinsics["init"])
sch.tensorize(i_own, intrinsics["compute"])
sch.tensorize(tile_of(sch, write_back), intrinsics["store"])

# The body is: copy A, copy B, multiply. The copies are asynchronous, and run STAGES - 1 slices ahead.
sch.annotate(k_slice, "software_pipeline_stage", [0, 0, STAGES - 1])
sch.annotate(k_slice, "software_pipeline_order", [0, 1, 2])
sch.annotate(k_slice, "software_pipeline_async_stages", [0])

with tvm.transform.PassContext(config={"tirx.use_async_copy": True}):
    kernel = tvm.compile(sch.mod, target="cuda")
