import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def transpose(A: T.Buffer((1024, 1024), "float32"), B: T.Buffer((1024, 1024), "float32")):
    for j, i in T.grid(1024, 1024):
        with T.sblock("B"):
            vj, vi = T.axis.remap("SS", [j, i])
            B[vj, vi] = A[vi, vj]


def spread(sch, block):
    rows, columns = sch.get_loops(block)[-2:]
    _, thread = sch.split(sch.fuse(rows, columns), factors=[None, 64])
    sch.bind(thread, "threadIdx.x")


sch = tvm.s_tir.Schedule(transpose)
store = sch.get_sblock("B")
tile = sch.cache_read(store, 0, "shared")

j, i = sch.get_loops(store)
j_block, j_tile = sch.split(j, factors=[None, 16])
i_block, i_tile = sch.split(i, factors=[None, 16])
sch.reorder(j_block, i_block, j_tile, i_tile)
sch.bind(j_block, "blockIdx.y")
sch.bind(i_block, "blockIdx.x")
sch.compute_at(tile, i_block)
spread(sch, tile)
spread(sch, store)

kernel = tvm.compile(sch.mod, target="cuda")
