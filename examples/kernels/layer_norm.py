"""Layer normalization of each row. The row stays in shared memory, so the variance can be taken about the mean."""

import tvm
from tvm.script import tirx as T

ROWS, COLUMNS = 16384, 4096  # tested at 3, 2048

EPSILON = 1e-5
THREADS = 256
VECTOR = 4


@T.prim_func(s_tir=True)
def layer_norm(
    X: T.Buffer((ROWS, COLUMNS), "float32"),
    Gain: T.Buffer((COLUMNS,), "float32"),
    Bias: T.Buffer((COLUMNS,), "float32"),
    Y: T.Buffer((ROWS, COLUMNS), "float32"),
):
    T.func_attr({"tirx.noalias": True})
    Sum = T.sblock_alloc_buffer((ROWS,), "float32")
    Squares = T.sblock_alloc_buffer((ROWS,), "float32")
    for i, k in T.grid(ROWS, COLUMNS):
        with T.sblock("Sum"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Sum[vi] = T.float32(0)
            Sum[vi] = Sum[vi] + X[vi, vk]
    for i, k in T.grid(ROWS, COLUMNS):
        with T.sblock("Squares"):
            vi, vk = T.axis.remap("SR", [i, k])
            with T.init():
                Squares[vi] = T.float32(0)
            centred = T.meta_var(X[vi, vk] - Sum[vi] * T.float32(1 / COLUMNS))
            Squares[vi] = Squares[vi] + centred * centred
    for i, j in T.grid(ROWS, COLUMNS):
        with T.sblock("Y"):
            vi, vj = T.axis.remap("SS", [i, j])
            centred = T.meta_var(X[vi, vj] - Sum[vi] * T.float32(1 / COLUMNS))
            scale = T.meta_var(T.rsqrt(Squares[vi] * T.float32(1 / COLUMNS) + T.float32(EPSILON)))
            Y[vi, vj] = centred * scale * Gain[vj] + Bias[vj]


def stream(sch, loop):
    """The block's threads go along the row together, a vector each."""
    step, thread, lanes = sch.split(loop, factors=[None, THREADS, VECTOR])
    sch.bind(thread, "threadIdx.x")
    sch.unroll(step)
    sch.vectorize(lanes)


sch = tvm.s_tir.Schedule(layer_norm)
result = sch.get_sblock("Y")
row, column = sch.get_loops(result)
sch.bind(row, "blockIdx.x")
stream(sch, column)

for name in ["Squares", "Sum"]:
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
