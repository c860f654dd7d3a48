# heddle: set n=5
"""As many virtual threads as there are rows, which TVM cannot lower."""

import tvm
from tvm import te

n = te.var("n")
Rows = te.placeholder((n, 24), name="Rows")
Bias = te.placeholder((24,), name="Bias")
Twice = te.compute((n, 24), lambda y, x: Rows[y, x] * 2.0, name="Twice")
Out = te.compute((n, 24), lambda y, x: Twice[y, x] + Bias[23 - x], name="Out")  # expect: warning[tvm-refuses]


def bound():
    sch = tvm.s_tir.Schedule(te.create_prim_func([Rows, Bias, Out]))
    y, x = sch.get_loops("Out")
    sch.bind(sch.add_unit_loop(y), "blockIdx.x")
    sch.bind(y, "vthread.x")
    sch.bind(x, "threadIdx.x")
    return sch, y, x


def test_one_after_another_with_registers():
    sch, _, x = bound()
    sch.compute_at("Twice", x)
    sch.set_scope("Twice", 0, "local")


def test_in_step_around_a_fetch():
    sch, y, _ = bound()
    sch.compute_inline("Twice")
    tile = sch.cache_read("Out", 1, "shared")
    sch.compute_at(tile, y)
    sch.bind(sch.get_loops(tile)[-1], "threadIdx.x")
