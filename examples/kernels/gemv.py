"""Y = W @ X in float32. A warp takes a row: each lane sums its own vectors, and shuffles add up the lanes."""

import tvm
from tvm.script import tirx as T

M, K = 16384, 8192  # tested at 8, 1024

WARPS = 4
VECTOR = 4
IN_FLIGHT = 4  # How many vectors of W a lane asks for before it needs the first.


@T.prim_func(s_tir=True)
def gemv(W: T.Buffer((M, K), "float32"), X: T.Buffer((K,), "float32"), Y: T.Buffer((M,), "float32")):
    T.func_attr({"tirx.noalias": True})
    for i, k in T.grid(M, K):
        with T.sblock("Y"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Y[vi] = T.float32(0)
            Y[vi] = Y[vi] + W[vi, vk] * X[vk]


sch = tvm.s_tir.Schedule(gemv)
total = sch.get_sblock("Y")
_, lane, _ = sch.split(sch.get_loops(total)[1], factors=[None, 32, VECTOR])
partial = sch.rfactor(lane, factor_axis=0)
sch.set_scope(partial, 0, "local")

i, k, lane, element = sch.get_loops(partial)
block, warp = sch.split(i, factors=[None, WARPS])
k_outer, k_inner = sch.split(k, factors=[None, IN_FLIGHT])
sch.reorder(lane, k_outer, k_inner)
sch.reverse_compute_at(total, warp)
sch.bind(block, "blockIdx.x")
sch.bind(warp, "threadIdx.y")
sch.bind(lane, "threadIdx.x")
sch.bind(sch.get_loops(total)[-1], "threadIdx.x")

for operand in range(2):
    load = sch.cache_read(partial, operand, "local")
    sch.compute_at(load, k_inner)
    sch.vectorize(sch.get_loops(load)[-1])
sch.unroll(k_inner)
sch.unroll(element)
sch.decompose_reduction(partial, k_outer)

kernel = tvm.compile(sch.mod, target="cuda")
