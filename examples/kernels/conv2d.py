"""A 3 x 3 convolution in float32 that keeps the size of its images, which have their channels last.

A block computes 8 x 8 pixels for 128 filters, from a patch of 10 x 10 in shared memory. A thread computes a row of 8
pixels for 8 filters, and uses each input that it holds for all three taps of a filter's row.
"""

import tvm
from tvm.script import tirx as T

BATCH, SIDE, CHANNELS, FILTERS = 32, 56, 128, 128  # tested at 1, 16, 16, 128

TILE = 8
DEPTH = 8  # Channels in shared memory at a time.
LANES = 16  # Threads along the filters.
VECTOR = 4


@T.prim_func(s_tir=True)
def conv2d(
    X: T.Buffer((BATCH, SIDE, SIDE, CHANNELS), "float32"),
    W: T.Buffer((3, 3, CHANNELS, FILTERS), "float32"),
    Y: T.Buffer((BATCH, SIDE, SIDE, FILTERS), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    Padded = T.sblock_alloc_buffer((BATCH, SIDE + 2, SIDE + 2, CHANNELS), "float32")
    for n, y, x, c in T.grid(BATCH, SIDE + 2, SIDE + 2, CHANNELS):
        with T.sblock("Padded"):
            vn, vy, vx, vc = T.axis.remap("SSSS", [n, y, x, c])
            Padded[vn, vy, vx, vc] = T.if_then_else(
                vy >= 1 and vy <= SIDE and vx >= 1 and vx <= SIDE, X[vn, vy - 1, vx - 1, vc], T.float32(0)
            )
    for n, y, x, f, dy, dx, c in T.grid(BATCH, SIDE, SIDE, FILTERS, 3, 3, CHANNELS):
        with T.sblock("Y"):
            vn, vy, vx, vf, vdy, vdx, vc = T.axis.remap("SSSSRRR", [n, y, x, f, dy, dx, c])
            with T.init():
                Y[vn, vy, vx, vf] = T.float32(0)
            Y[vn, vy, vx, vf] = Y[vn, vy, vx, vf] + Padded[vn, vy + vdy, vx + vdx, vc] * W[vdy, vdx, vc, vf]


def fetch_together(sch, block, loop):
    """All threads of a block fill a tile in shared memory, a vector each."""
    sch.compute_at(block, loop, preserve_unit_loops=True)
    *outer, last = sch.get_loops(block)[-4:]
    vectors, lanes = sch.split(last, factors=[None, VECTOR])
    step, y, x = sch.split(sch.fuse(*outer, vectors), factors=[None, TILE, LANES])
    sch.unroll(step)
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
    sch.vectorize(lanes)


sch = tvm.s_tir.Schedule(conv2d)
product = sch.get_sblock("Y")
patch = sch.get_sblock("Padded")
sch.set_scope(patch, 0, "shared")
filters = sch.cache_read(product, 1, "shared")
own_inputs = sch.cache_read(product, 0, "local")
own_weights = sch.cache_read(product, 1, "local")
write_back = sch.cache_write(product, 0, "local")

n, y, x, f, dy, dx, c = sch.get_loops(product)
y_block, y_thread = sch.split(y, factors=[None, TILE])
x_block, x_own = sch.split(x, factors=[None, TILE])
f_block, f_virtual, f_thread, f_own = sch.split(f, factors=[None, 2, LANES, VECTOR])
c_tile, c_step = sch.split(c, factors=[None, DEPTH])
sch.reorder(n, y_block, x_block, f_block, f_virtual, y_thread, f_thread, c_tile, c_step, dy, dx, x_own, f_own)
sch.bind(sch.fuse(n, y_block, x_block, f_block), "blockIdx.x")
sch.bind(f_virtual, "vthread.x")
sch.bind(y_thread, "threadIdx.y")
sch.bind(f_thread, "threadIdx.x")

sch.reverse_compute_at(write_back, f_thread)
sch.compute_at(own_inputs, dy)
sch.compute_at(own_weights, dx)
fetch_together(sch, patch, c_tile)
fetch_together(sch, filters, c_tile)

sch.vectorize(sch.get_loops(write_back)[-1])
sch.vectorize(sch.get_loops(own_weights)[-1])
for loop in [dy, dx, x_own, f_own, sch.get_loops(own_inputs)[-1], sch.get_loops(write_back)[-2]]:
    sch.unroll(loop)
sch.decompose_reduction(product, c_tile)

kernel = tvm.compile(sch.mod, target="cuda")
