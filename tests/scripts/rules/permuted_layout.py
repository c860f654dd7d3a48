"""Shared memory that some of its users permute, and rows that TVM cannot."""

import pytest
import tvm
from tvm.script import tir as T


def staged(rows, columns):
    @T.prim_func
    def doubled(A: T.Buffer((4 * rows, columns), "float16"), B: T.Buffer((4 * rows, columns), "float16")):
        for i, j in T.grid(4 * rows, columns):
            with T.block("B"):
                r, c = T.axis.remap("SS", [i, j])
                B[r, c] = A[r, c] * T.float16(2)

    sch = tvm.tir.Schedule(doubled)
    tile, _ = sch.split(sch.get_loops("B")[0], [None, rows])
    sch.bind(tile, "blockIdx.x")
    copy = sch.cache_read("B", 0, "shared")  # expect: warning[tvm-refuses]
    sch.compute_at(copy, tile)
    for block in [copy, "B"]:
        sch.bind(sch.get_loops(block)[-1], "threadIdx.x")
    return sch, copy


@pytest.mark.parametrize("value", [1, True, "g2s_A"])
def test_both(value):
    sch, copy = staged(8, 64)
    sch.annotate(copy, "permuted_layout", value)
    sch.annotate(sch.get_block("B"), "permuted_layout", value)
    tvm.build(sch.mod, target="cuda")


@pytest.mark.parametrize("value", [0, ""])
def test_turned_off(value):
    sch, copy = staged(8, 64)
    sch.annotate(copy, "permuted_layout", value)
    tvm.build(sch.mod, target="cuda")


def test_only_the_writer():
    sch, copy = staged(8, 64)
    sch.annotate(copy, "permuted_layout", 1)  # expect: error[changes-result]
    tvm.build(sch.mod, target="cuda")


def test_only_the_reader():
    sch, _ = staged(8, 32)
    sch.annotate(sch.get_block("B"), "permuted_layout", 1)  # expect: error[changes-result]
    tvm.build(sch.mod, target="cuda")


def test_only_rows_that_stay_as_they_are():
    sch, copy = staged(2, 32)
    sch.annotate(copy, "permuted_layout", 1)
    tvm.build(sch.mod, target="cuda")


def test_short_rows():
    sch, copy = staged(8, 16)
    sch.annotate(copy, "permuted_layout", 1)
    sch.annotate(sch.get_block("B"), "permuted_layout", 1)
    tvm.build(sch.mod, target="cuda")
