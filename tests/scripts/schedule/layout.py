"""transform_layout, transform_block_layout and index maps."""

import pytest
import tvm
from tvm.s_tir.schedule.transform import tile_with_tensor_intrin
from tvm.s_tir.tensor_intrin.x86 import VNNI_DOT_16x4_INTRIN
from tvm.script import tirx as T
from tvm.tirx import IndexMap


@T.prim_func(private=True, s_tir=True)
def chain(X: T.Buffer((10, 6)), Z: T.Buffer((10, 6))):
    Y = T.sblock_alloc_buffer((10, 6))
    for r, c in T.grid(10, 6):
        with T.sblock("double"):
            u, v = T.axis.remap("SS", [r, c])
            Y[u, v] = X[u, v] * 2.0
    for r, c in T.grid(10, 6):
        with T.sblock("shift"):
            u, v = T.axis.remap("SS", [r, c])
            Z[u, v] = Y[u, v] + 1.0


@T.prim_func(private=True, s_tir=True)
def totals(X: T.Buffer((3, 4, 5)), Z: T.Buffer((3, 4))):
    for a, b, k in T.grid(3, 4, 5):
        with T.sblock("sum"):
            u, v, w = T.axis.remap("SSR", [a, b, k])
            with T.init():
                Z[u, v] = 0.0
            Z[u, v] = Z[u, v] + X[u, v, w]


def start(function=chain):
    return tvm.s_tir.Schedule(function)


def written_shape(sch, block):
    return [int(extent) for extent in sch.get(sch.get_sblock(block)).writes[0].buffer.shape]


def test_producer_writes_the_padding():
    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((10, 6)), Z: T.Buffer((10, 6))):
        Y = T.sblock_alloc_buffer((3, 6, 4))
        for a, b, c in T.grid(3, 6, 4):
            with T.sblock("double"):
                p, q, r = T.axis.remap("SSS", [a, b, c])
                Y[p, q, r] = T.if_then_else(p == 2 and 2 <= r, T.float32(7), X[p * 4 + r, q] * 2.0)
        for r, c in T.grid(10, 6):
            with T.sblock("shift"):
                u, v = T.axis.remap("SS", [r, c])
                Z[u, v] = Y[u // 4, v, u % 4] + 1.0

    sch = start()
    sch.transform_layout("shift", ("read", 0), lambda r, c: (r // 4, c, r % 4), pad_value=7.0)
    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_padding_after_a_split_producer_or_before_a_reader():
    sch = start()
    sch.split(sch.get_loops("double")[1], [2, 3])
    sch.transform_layout("double", "Y", lambda r, c: (r // 4, c, r % 4), pad_value=lambda *place: 0.0)
    sch.transform_layout("double", "X", lambda *rest, c: (*rest, c % 8), pad_value=0.0)
    names = [sch.get(block).name_hint for block in sch.get_child_blocks(sch.get_sblock("root"))]
    assert names == ["buffer_X_assumptions", "double", "buffer_Y_padding", "shift"]


def test_index_map_objects():
    tiles = IndexMap.from_func(lambda r, c: (c // 3, r, c % 3), index_dtype="int32")
    assert [int(index) for index in tiles.map_indices([9, 4])] == [1, 9, 1]
    assert [int(index) for index in tiles.inverse([10, 6]).map_indices([1, 9, 1])] == [9, 4]
    sch = start()
    sch.transform_layout("double", "Y", tiles)
    assert written_shape(sch, "double") == [2, 10, 3]


def test_gaps_and_swizzles_on_trust():
    sch = start()
    sch.transform_layout("double", "Y", lambda r, c: r * 7 + c, assume_injective_transform=True)
    assert written_shape(sch, "double") == [69]
    start().transform_layout("double", "Y", lambda r, c: (r, (r + c) % 6))  # expect: warning[tvm-refuses]
    start().transform_layout("double", "Y", lambda r, c: (9 - r, c))  # expect: warning[tvm-refuses]


def test_block_layout():
    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((3, 4, 5)), Z: T.Buffer((3, 4))):
        for k, f in T.grid(5, 12):
            with T.sblock("sum"):
                w, p = T.axis.remap("RS", [k, f])
                with T.init():
                    Z[p % 3, p // 3] = 0.0
                Z[p % 3, p // 3] = Z[p % 3, p // 3] + X[p % 3, p // 3, w]

    sch = start(totals)
    sch.transform_block_layout("sum", lambda a, b, k: (k, b * 3 + a))
    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_unusable_maps():
    start().transform_layout("double", "Y", lambda r: (r,))  # expect: error[index-map]
    start().transform_layout("double", "Y", lambda r, c: (r + c,))  # expect: error[index-map]
    start().transform_layout("double", "Y", lambda r, c: (r + 1, c))  # expect: error[index-map]
    start().transform_layout("double", "Y", lambda r, c: (r, 0, c))  # expect: error[invalid-argument]
    start().transform_layout("double", ("read", 1), lambda r, c: (c, r))  # expect: error[unknown-buffer]


def test_overlap():
    start().transform_layout("double", "X", lambda r, c: (r % 5, c))  # expect: warning[layout-overlap]


def test_unusable_pad_values():
    start().transform_layout("double", "Y", lambda r, c: (r, c % 8))  # expect: error[pad-value]
    start().transform_layout("double", "Y", lambda r, c: (r, c % 8), pad_value=0)  # expect: error[pad-value]
    start().transform_layout("double", "Y", lambda r, c: (r, r + c), pad_value=0.0)  # expect: error[index-map]
    with pytest.raises(tvm.s_tir.ScheduleError):
        start().transform_layout("double", "Y", lambda r, c: (r, c % 8), pad_value=T.float16(0))


def test_unusable_block_maps():
    start(totals).transform_block_layout("sum", lambda a, b, k: (a, b * 5 + k))  # expect: error[index-map]
    start(totals).transform_block_layout("sum", lambda a, b, k: (a, b // 2, k))  # expect: error[index-map]
    start(totals).transform_block_layout("sum", lambda a, b, k: (a, b, k // 2, k % 2))  # expect: error[index-map]
    sch = start()
    sch.fuse(*sch.get_loops("shift"))
    sch.transform_block_layout("shift", lambda r, c: (c, r))  # expect: error[trivial-binding]
    sch = start()
    sch.compute_at("double", sch.get_loops("shift")[0])
    sch.transform_block_layout("shift", lambda r, c: (c, r))  # expect: error[not-nested]


def test_views_move_as_a_whole():
    @T.prim_func(private=True, s_tir=True)
    def rows(X: T.Buffer((8, 4)), Z: T.Buffer((8, 4))):
        for r in range(8):
            with T.sblock("row"):
                u = T.axis.remap("S", [r])
                Row = T.match_buffer(Z[u, 0:4], (4,), offset_factor=1)
                for c in range(4):
                    Row[c] = X[u, c]

    sch = start(rows)
    sch.transform_layout("row", "Z", lambda r, c: (r % 2, r // 2, c))  # expect: warning[tvm-refuses]
    assert written_shape(sch, "row") == [2, 4, 4]
    start(rows).transform_layout("row", "Z", lambda r, c: (c, r))  # expect: error[index-map]


def test_tiling_for_an_intrinsic():
    def product(columns):
        @T.prim_func(private=True, s_tir=True)
        def function(X: T.Buffer((8,), "uint8"), W: T.Buffer((columns, 8), "int8"), Z: T.Buffer((columns,), "int32")):
            for c, k in T.grid(columns, 8):
                with T.sblock("dot"):
                    v, w = T.axis.remap("SR", [c, k])
                    with T.init():
                        Z[v] = 0
                    Z[v] = Z[v] + T.Cast("int32", X[w]) * T.Cast("int32", W[v, w])

        return start(function)

    sch = product(48)
    first = tile_with_tensor_intrin(sch, sch.get_sblock("dot"), VNNI_DOT_16x4_INTRIN)
    assert [int(sch.get(loop).extent) for loop in sch.get_loops("dot")] == [3, 2, 16, 4]
    assert int(sch.get(first).extent) == 16
    ragged = product(40)
    assert tile_with_tensor_intrin(ragged, ragged.get_sblock("dot"), VNNI_DOT_16x4_INTRIN) is None
