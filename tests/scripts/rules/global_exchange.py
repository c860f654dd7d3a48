"""Threads of a block that meet in global memory are ordered only by the barriers that shared memory happens to need."""

import tvm
from tvm.script import tir as T


@T.prim_func
def ordered(X: T.Buffer((9, 64)), Mid: T.Buffer((9, 64)), Y: T.Buffer((9, 64))):
    for t in T.thread_binding(64, "threadIdx.x"):
        Tile = T.decl_buffer((64,), "float32", scope="shared")
        for row in range(9):
            Mid[row, t] = X[row, t] * 2.0
            Tile[t] = X[row, t]
            Y[row, t] = Tile[63 - t] + Mid[row, 63 - t]


@T.prim_func
def after_the_barrier(X: T.Buffer((9, 64)), Mid: T.Buffer((9, 64)), Y: T.Buffer((9, 64))):
    for t in T.thread_binding(64, "threadIdx.x"):
        Tile = T.decl_buffer((64,), "float32", scope="shared")
        for row in range(9):
            Tile[t] = X[row, t]
            Mid[row, t] = Tile[63 - t] * 2.0
            Y[row, t] = Mid[row, 63 - t]  # expect: error[data-race]


@T.prim_func
def no_barrier_is_needed(X: T.Buffer((64,)), Mid: T.Buffer((64,)), Y: T.Buffer((64,))):
    for t in T.thread_binding(64, "threadIdx.x"):
        Own = T.decl_buffer((64,), "float32", scope="shared")
        Mid[t] = X[t] * 2.0
        Own[t] = X[t]
        Y[t] = Own[t] + Mid[63 - t]  # expect: error[data-race]


for function in [ordered, after_the_barrier, no_barrier_is_needed]:
    tvm.build(function, target="cuda")
