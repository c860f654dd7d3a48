"""The get_* look-ups, and handles that have gone stale."""

import pytest
import tvm
from tvm.script import tirx as T


@T.prim_func(private=True, s_tir=True)
def chain(X: T.Buffer((12, 10)), Z: T.Buffer((12, 10))):
    Y = T.sblock_alloc_buffer((12, 10))
    for r, c in T.grid(12, 10):
        with T.sblock("double"):
            u, v = T.axis.remap("SS", [r, c])
            Y[u, v] = X[u, v] * 2.0
    for r, c in T.grid(12, 10):
        with T.sblock("shift"):
            u, v = T.axis.remap("SS", [r, c])
            Z[u, v] = Y[u, v] + 1.0


@T.prim_func(private=True, s_tir=True)
def totals(X: T.Buffer((12, 10)), Z: T.Buffer((12,))):
    Sum = T.sblock_alloc_buffer((12,))
    for r, k in T.grid(12, 10):
        with T.sblock("sum"):
            u, w = T.axis.remap("SR", [r, k])
            with T.init():
                Sum[u] = 0.0
            Sum[u] = Sum[u] + X[u, w]
    for r in range(12):
        with T.sblock("half"):
            u = T.axis.remap("S", [r])
            Z[u] = Sum[u] * 0.5


@T.prim_func(private=True, s_tir=True)
def fork(X: T.Buffer((12,)), P: T.Buffer((12,)), Q: T.Buffer((12,))):
    Y = T.sblock_alloc_buffer((12,))
    for i in range(12):
        with T.sblock("source"):
            v = T.axis.remap("S", [i])
            Y[v] = X[v] * 2.0
    for i in range(12):
        with T.sblock("left"):
            v = T.axis.remap("S", [i])
            P[v] = Y[v] + 1.0
    for i in range(12):
        with T.sblock("right"):
            v = T.axis.remap("S", [i])
            Q[v] = Y[v] - 1.0


def names(sch, blocks):
    return [sch.get(block).name_hint for block in blocks]


def test_relatives():
    sch = tvm.s_tir.Schedule(fork)
    root = sch.get_sblock("root")
    assert names(sch, sch.get_child_blocks(root)) == ["source", "left", "right"]
    assert names(sch, sch.get_consumers("source")) == ["left", "right"]
    assert names(sch, sch.get_producers("right")) == ["source"]
    assert names(sch, sch.get_output_blocks(root)) == ["left", "right"]
    assert names(sch, sch.get_child_blocks(sch.get_loops("left")[0])) == ["left"]
    assert len(sch.get_loops(root)) == 0


def test_names_of_what_is_made():
    sch = tvm.s_tir.Schedule(totals)
    block = sch.get_sblock("sum")
    r, k = sch.get_loops(block)
    _, inner = sch.split(r, [None, 4])
    fused = sch.fuse(inner, k)
    assert sch.get(fused).loop_var.name == "r_1_k_fused"
    made = [sch.cache_read(block, 0, "shared"), sch.cache_write(block, 0, "local")]
    made.append(sch.decompose_reduction(block, sch.get_loops(block)[0]))
    assert names(sch, [*made, block]) == ["X_shared", "Sum_local", "sum_init", "sum_update"]


def test_several_functions():
    sch = tvm.s_tir.Schedule(tvm.IRModule({"first": chain, "second": totals}))
    assert len(sch.get_loops(sch.get_sblock("half", func_name="second"))) == 1
    sch.work_on("first")
    assert len(sch.get_loops("shift")) == 2
    sch.work_on("third")  # expect: error[unknown-function]


def test_misspelled():
    sch = tvm.s_tir.Schedule(chain)
    sch.get_sblock("doubel")  # expect: error[unknown-block]


def test_repeated_name():
    sch = tvm.s_tir.Schedule(chain)
    sch.cache_read("shift", 0, "local")
    sch.cache_write("double", 0, "local")
    sch.get_sblock("Y_local")  # expect: error[ambiguous-block]


def test_root_has_no_producers():
    sch = tvm.s_tir.Schedule(chain)
    sch.get_producers("root")  # expect: error[root-block]


def test_loop_after_split():
    sch = tvm.s_tir.Schedule(chain)
    r, _ = sch.get_loops("shift")
    sch.split(r, [None, 4])
    sch.unroll(r)  # expect: error[stale-handle]


def test_block_after_inline():
    sch = tvm.s_tir.Schedule(chain)
    block = sch.get_sblock("double")
    sch.compute_inline(block)
    sch.get_loops(block)  # expect: error[stale-handle]


def test_refusal_changes_nothing():
    sch = tvm.s_tir.Schedule(chain)
    r, _ = sch.get_loops("shift")
    with pytest.raises(tvm.s_tir.ScheduleError):
        sch.split(r, [2, 2])
    assert len(sch.split(r, [2, 6])) == 2
