"""Annotations, storage_align, add_unit_loop and reorder_block_iter_var."""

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
def marked(X: T.Buffer((12, 10)), Z: T.Buffer((12, 10))):
    Y = T.sblock_alloc_buffer((12, 10))
    for r in T.serial(12, annotations={"stages": [0, 1]}):
        for c in range(10):
            with T.sblock("double"):
                u, v = T.axis.remap("SS", [r, c])
                T.sblock_attr({"buffer_dim_align": [[0, 0, 8, 3], [0, 1, 2, 0]], "note": "first"})
                Y[u, v] = X[u, v] * 2.0
    for r, _outer, c, _inner in T.grid(12, 1, 10, 1):
        with T.sblock("shift"):
            v, u = T.axis.remap("SS", [c, r])
            Z[u, v] = Y[u, v] + 1.0


def test_results():
    sch = tvm.s_tir.Schedule(chain)
    double, shift = sch.get_sblock("double"), sch.get_sblock("shift")
    sch.annotate(sch.get_loops(double)[0], "stages", [0, 1])
    sch.annotate(double, "note", "first")
    sch.annotate(shift, "gone", 4)
    sch.unannotate(shift, "gone")
    sch.storage_align(double, 0, axis=0, factor=4, offset=1)
    sch.storage_align(double, 0, axis=1, factor=2, offset=0)
    sch.storage_align("double", 0, axis=-2, factor=8, offset=11)
    sch.add_unit_loop(sch.get_loops(shift)[1])
    sch.add_unit_loop(shift)
    sch.reorder_block_iter_var(shift, [1, 0])
    tvm.ir.assert_structural_equal(sch.mod["main"], marked)


def test_the_first_value_stays():
    sch = tvm.s_tir.Schedule(chain)
    block = sch.get_sblock("double")
    sch.annotate(block, "level", 1)
    sch.annotate(block, "level", 1)
    sch.annotate(block, "level", 2)  # expect: warning[ignored-annotation]
    assert sch.get(block).annotations["level"] == 1


def test_unknown_key():
    sch = tvm.s_tir.Schedule(chain)
    sch.unannotate(sch.get_sblock("double"), "level")  # expect: error[unknown-annotation]


def test_block_by_name():
    tvm.s_tir.Schedule(chain).annotate("double", "level", 1)  # expect: error[invalid-argument]


def test_nested_value():
    sch = tvm.s_tir.Schedule(chain)
    sch.annotate(sch.get_sblock("double"), "level", [[1]])  # expect: error[invalid-argument]


def test_align_axis():
    tvm.s_tir.Schedule(chain).storage_align("double", 0, -3, 8, 1)  # expect: error[invalid-alignment]


def test_align_factor():
    tvm.s_tir.Schedule(chain).storage_align("double", 0, 0, 0, 1)  # expect: error[invalid-alignment]


def test_align_malformed_rules():
    sch = tvm.s_tir.Schedule(chain)
    sch.annotate(sch.get_sblock("double"), "buffer_dim_align", [0, 0, 8, 1])
    sch.storage_align("double", 0, 0, 8, 1)  # expect: error[invalid-alignment]


def test_align_parameter():
    tvm.s_tir.Schedule(chain).storage_align("shift", 0, 0, 8, 1)  # expect: error[not-allocated]


def test_loop_around_root():
    sch = tvm.s_tir.Schedule(chain)
    sch.add_unit_loop(sch.get_sblock("root"))  # expect: error[root-block]


def test_repeated_iterator():
    sch = tvm.s_tir.Schedule(chain)
    sch.reorder_block_iter_var(sch.get_sblock("shift"), [1, 1])  # expect: error[not-permutation]
