"""What get and get_sref give, and which handles a schedule takes."""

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


def test_attributes():
    sch = tvm.s_tir.Schedule(chain)
    r, c = sch.get_loops("double")
    sch.parallel(r)
    assert sch.get(r).kind == 1
    assert sch.get(r).thread_binding is None
    assert sch.get(r).body.same_as(sch.get(c))
    block = sch.get(sch.get_sblock("double"))
    assert sch.get(c).body.block == block
    assert sch.get(c).body.iter_values[1].name == "c"
    assert block.body.buffer.name == "Y"
    assert block.reads[0].buffer.dtype == "float32"
    assert len(sch.get(sch.get_sblock("root")).body) == 2
    assert sch.func_working_on.name_hint == "main"


def test_an_sref_follows_its_node():
    sch = tvm.s_tir.Schedule(chain)
    block = sch.get_sblock("shift")
    r, c = sch.get_loops(block)
    before, sref = sch.get(block), sch.get_sref(block)
    assert sref.parent == sch.get_sref(sch.get(c))
    assert (sch.get_sref(r).seq_index, sref.seq_index) == (1, -1)
    sch.annotate(block, "level", 3)
    assert sch.get(sref).annotations["level"] == 3
    assert sch.state.get_sref(sch.get(block)).same_as(sref)
    assert not sref.stmt.same_as(before)
    assert not sref.same_as(sch.copy().get_sref(block))


def test_a_copy_takes_only_earlier_handles():
    sch = tvm.s_tir.Schedule(chain)
    early = sch.get_sblock("double")
    twin = sch.copy()
    late = sch.get_sblock("double")
    assert twin.copy().get(early).name_hint == "double"
    with pytest.raises(IndexError):
        twin.get(late)
    sch.get(twin.get_sblock("double"))  # expect: error[stale-handle]


def test_removed_handle():
    sch = tvm.s_tir.Schedule(chain, seed=tvm.s_tir.Schedule(chain).fork_seed())
    block = sch.get_sblock("double")
    twin = sch.copy()
    sch.remove_rv(block)
    assert len(twin.get_loops(block)) == 2
    sch.get_loops(block)  # expect: error[stale-handle]
