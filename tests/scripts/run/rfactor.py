"""Each kind of reducer in two stages, over a length that the split does not divide."""

import tvm
from tvm.script import tirx as T


def fold(start, step):
    @T.prim_func(s_tir=True)
    def rows(X: T.Buffer((5, 23), "int32"), Z: T.Buffer((5,), "int32")):
        for r, k in T.grid(5, 23):
            with T.sblock("fold"):
                u, w = T.axis.remap("SR", [r, k])
                with T.init():
                    Z[u] = start
                Z[u] = step(Z[u], X[u, w])

    return rows


@T.prim_func(s_tir=True)
def argmin(X: T.Buffer((5, 23)), Where: T.Buffer((5,), "int32"), Least: T.Buffer((5,))):
    for r, k in T.grid(5, 23):
        with T.sblock("fold"):
            u, w = T.axis.remap("SR", [r, k])
            with T.init():
                Where[u] = -1
                Least[u] = T.max_value("float32")
            where: T.let[T.int32] = T.Select(Least[u] < X[u, w] or (Least[u] == X[u, w] and Where[u] < w), Where[u], w)
            least: T.let[T.float32] = T.Select(Least[u] < X[u, w], Least[u], X[u, w])
            Where[u] = where
            Least[u] = least


@T.prim_func(s_tir=True)
def moments(X: T.Buffer((5, 23)), First: T.Buffer((5,)), Second: T.Buffer((5,))):
    for r, k in T.grid(5, 23):
        with T.sblock("fold"):
            u, w = T.axis.remap("SR", [r, k])
            with T.init():
                First[u] = 0.0
                Second[u] = 0.0
            first: T.let[T.float32] = First[u] + X[u, w]
            second: T.let[T.float32] = Second[u] + X[u, w] * X[u, w]
            First[u] = first
            Second[u] = second


PROGRAMS = [
    fold(0, lambda total, term: total + term),
    fold(1, lambda total, term: total * (term % 2 * 2 - 1)),
    fold(T.min_value("int32"), T.max),
    fold(T.max_value("int32"), T.min),
    argmin,
    moments,
]

for program in PROGRAMS:
    for part in range(2):
        sch = tvm.s_tir.Schedule(program)
        r, k = sch.get_loops("fold")
        partial = sch.rfactor(sch.split(k, [None, 4])[part], factor_axis=part)
        loops = sch.get_loops(partial)
        sch.reorder(loops[1 + part], loops[2 - part])
        sch.bind(loops[0], "blockIdx.x")
        sch.bind(loops[1 + part], "threadIdx.x")
        sch.bind(r, "threadIdx.x")
        tvm.compile(sch.mod, target="cuda")
