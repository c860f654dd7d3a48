"""A reduction in tiles with ragged rows: blockized with its init, then tensorized with loops that run backwards."""

import tvm
from tvm.script import tir as T


def dot(order):
    @T.prim_func
    def function(a: T.handle, b: T.handle, c: T.handle):
        A = T.match_buffer(a, (4,), "int32", offset_factor=1)
        B = T.match_buffer(b, (3, 4), "int32", offset_factor=1)
        C = T.match_buffer(c, (3,), "int32", offset_factor=1)
        with T.block("root"):
            T.reads(A[0:4], B[0:3, 0:4])
            T.writes(C[0:3])
            for j, k in T.grid(3, 4):
                with T.block("dot"):
                    vj, vk = T.axis.remap("SR", [j, k])
                    C[vj] = C[vj] + A[order(vk)] * B[vj, order(vk)]

    return function


@T.prim_func
def product(X: T.Buffer((11, 12), "int32"), W: T.Buffer((9, 12), "int32"), Y: T.Buffer((11, 9), "int32")):
    for i, j, k in T.grid(11, 9, 12):
        with T.block("product"):
            vi, vj, vk = T.axis.remap("SSR", [i, j, k])
            with T.init():
                Y[vi, vj] = 5
            Y[vi, vj] = Y[vi, vj] + X[vi, vk] * W[vj, vk]


tvm.tir.TensorIntrin.register("dot", dot(lambda k: k), dot(lambda k: 3 - k))
sch = tvm.tir.Schedule(product)
i, j, k = sch.get_loops("product")
i_block, i_thread = sch.split(i, [None, 4])
j_tile, j_own = sch.split(j, [None, 3])
k_tile, k_own = sch.split(k, [None, 4])
sch.reorder(j_tile, k_tile, j_own, k_own)
sch.bind(i_block, "blockIdx.x")
sch.bind(i_thread, "threadIdx.x")
sch.tensorize(j_own, "dot")
tvm.build(sch.mod, target="cuda")
