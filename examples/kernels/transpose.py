"""B = A.T through a tile in shared memory, so that global memory is both read and written in 128-bit vectors."""

import tvm
from tvm.script import tirx as T

M, N = 8192, 8192  # tested at 128, 192

TILE = 64
THREADS = 256
VECTOR = 4


@T.prim_func(s_tir=True)
def transpose(A: T.Buffer((M, N), "float32"), B: T.Buffer((N, M), "float32")):
    T.func_attr({"tirx.noalias": True})
    for j, i in T.grid(N, M):
        with T.sblock("B"):
            vj, vi = T.axis.remap("SS", [j, i])
            B[vj, vi] = A[vi, vj]


def spread(sch, block):
    """A warp takes 32 columns of 4 rows: whole lines of global memory, and each bank of the padded tile once.

    Gives the loop in which a thread has one vector.
    """
    rows, columns = sch.get_loops(block)[-2:]
    row_step, row = sch.split(rows, factors=[None, THREADS // 8])
    column_step, column, lanes = sch.split(columns, factors=[None, 8, VECTOR])
    sch.reorder(row, column, row_step, column_step, lanes)
    sch.bind(sch.fuse(row, column), "threadIdx.x")
    for loop in [row_step, column_step, lanes]:
        sch.unroll(loop)
    return column_step


sch = tvm.s_tir.Schedule(transpose)
from_tile = sch.get_sblock("B")
to_tile = sch.cache_read(from_tile, 0, "shared")
load = sch.cache_read(to_tile, 0, "local")
store = sch.cache_write(from_tile, 0, "local")

j, i = sch.get_loops(from_tile)
j_block, j_tile = sch.split(j, factors=[None, TILE])
i_block, i_tile = sch.split(i, factors=[None, TILE])
sch.reorder(j_block, i_block, j_tile, i_tile)
sch.bind(j_block, "blockIdx.y")
sch.bind(i_block, "blockIdx.x")

sch.compute_at(to_tile, i_block)
sch.storage_align(to_tile, 0, axis=0, factor=32, offset=1)

# The padded rows are not aligned for vectors, so those pass through registers.
sch.compute_at(load, spread(sch, to_tile))
sch.reverse_compute_at(store, spread(sch, from_tile))
for block in [load, store]:
    sch.vectorize(sch.get_loops(block)[-1])

kernel = tvm.compile(sch.mod, target="cuda")
