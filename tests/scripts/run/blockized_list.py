"""Two blocks, one a reduction that is cut across, in one new block; and a tile in a tile, at a symbolic size."""
# heddle: set n=7

import tvm
from tvm.script import tir as T


@T.prim_func
def squares(x: T.handle, s: T.handle):
    n = T.int32()
    X = T.match_buffer(x, (n, 12), "int32")
    S = T.match_buffer(s, (n,), "int32")
    Squared = T.alloc_buffer((n, 12), "int32")
    for row, tile in T.grid(n, 2):
        for col in range(6):
            with T.block("square"):
                r = T.axis.spatial(n, row)
                c = T.axis.spatial(12, tile * 6 + col)
                Squared[r, c] = X[r, c] * X[r, c]
        for col in range(6):
            with T.block("sum"):
                r = T.axis.spatial(n, row)
                c = T.axis.reduce(12, tile * 6 + col)
                with T.init():
                    S[r] = 3
                S[r] = S[r] + Squared[r, c]


sch = tvm.tir.Schedule(squares)
row, _, col = sch.get_loops("square")
row_tile, lane = sch.split(row, [None, 4])
sch.bind(row_tile, "blockIdx.x")
sch.bind(lane, "threadIdx.x")
sch.blockize([sch.get_block("square"), sch.get_block("sum")])  # expect: warning[dropped-init]
sch.blockize(sch.split(col, [None, 2])[1])
