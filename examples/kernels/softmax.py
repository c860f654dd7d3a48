"""The softmax of each row. A block keeps its row in shared memory, so global memory is read once and written once."""

import tvm
from tvm.script import tirx as T

ROWS, COLUMNS = 16384, 4096  # tested at 3, 2048

THREADS = 256
VECTOR = 4


@T.prim_func(s_tir=True)
def softmax(X: T.Buffer((ROWS, COLUMNS), "float32"), Y: T.Buffer((ROWS, COLUMNS), "float32")):
    T.func_attr({"tirx.noalias": True})
    Peak = T.sblock_alloc_buffer((ROWS,), "float32")
    Total = T.sblock_alloc_buffer((ROWS,), "float32")
    for i, k in T.grid(ROWS, COLUMNS):
        with T.sblock("Peak"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Peak[vi] = T.min_value("float32")
            Peak[vi] = T.max(Peak[vi], X[vi, vk])
    for i, k in T.grid(ROWS, COLUMNS):
        with T.sblock("Total"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Total[vi] = T.float32(0)
            Total[vi] = Total[vi] + T.exp(X[vi, vk] - Peak[vi])
    for i, j in T.grid(ROWS, COLUMNS):
        with T.sblock("Y"):
            vi, vj = T.axis.remap("SS", [i, j])
            Y[vi, vj] = T.exp(X[vi, vj] - Peak[vi]) * (T.float32(1) / Total[vi])


def stream(sch, loop):
    """The block's threads go along the row together, a vector each."""
    step, thread, lanes = sch.split(loop, factors=[None, THREADS, VECTOR])
    sch.bind(thread, "threadIdx.x")
    sch.unroll(step)
    sch.vectorize(lanes)


sch = tvm.s_tir.Schedule(softmax)
result = sch.get_sblock("Y")
row, column = sch.get_loops(result)
sch.bind(row, "blockIdx.x")
stream(sch, column)

for name in ["Total", "Peak"]:
    reduction = sch.get_sblock(name)
    sch.set_scope(reduction, 0, "shared")
    sch.compute_at(reduction, row)
    step, thread = sch.split(sch.get_loops(reduction)[-1], factors=[None, THREADS])
    sch.reorder(thread, step)
    sch.bind(thread, "threadIdx.x")
    sch.unroll(step)

load = sch.cache_read(reduction, 0, "shared")
sch.compute_at(load, row)
stream(sch, sch.get_loops(load)[-1])

kernel = tvm.compile(sch.mod, target="cuda")
