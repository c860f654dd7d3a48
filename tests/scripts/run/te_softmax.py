"""A function made by TE, with ragged tiles, and a reduction of two values."""

import tvm
from tvm import te, topi

X = te.placeholder((13, 21), name="X")
peak = topi.max(X, axis=1, keepdims=True)
shifted = X - peak
E = te.compute(X.shape, lambda *at: te.exp(shifted[at]), name="exp")
Y = E / topi.sum(E, axis=1, keepdims=True)

sch = tvm.s_tir.Schedule(te.create_prim_func([X, Y, topi.argmax(Y, axis=1)]))
sch.compute_inline(sch.get_sblock("T_subtract"))
for name in ["X_red", "exp", "exp_red", "T_divide", "T_divide_red_temp", "T_divide_red"]:
    tile, lane = sch.split(sch.get_loops(sch.get_sblock(name))[0], [None, 4])
    sch.bind(tile, "blockIdx.x")
    sch.bind(lane, "threadIdx.x")
