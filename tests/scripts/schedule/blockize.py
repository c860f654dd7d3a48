"""blockize: the tiles that it makes, and the cuts that it cannot make."""

import pytest
import tvm
from tvm.ir import assert_structural_equal
from tvm.script import tir as T


@T.prim_func(private=True)
def negate(X: T.Buffer((6, 20), "int32"), Y: T.Buffer((6, 20), "int32")):
    for row, col in T.grid(6, 20):
        with T.block("negate"):
            r, c = T.axis.remap("SS", [row, col])
            Y[r, c] = 0 - X[r, c]


@T.prim_func(private=True)
def column_max(X: T.Buffer((12, 10), "int32"), Top: T.Buffer((10,), "int32")):
    for k_tile, k, col in T.grid(3, 4, 10):
        with T.block("top"):
            c = T.axis.spatial(10, col)
            r = T.axis.reduce(12, k_tile * 4 + k)
            with T.init():
                Top[c] = -99
            Top[c] = T.max(Top[c], X[r, c])


@T.prim_func(private=True)
def stages(X: T.Buffer((8, 4), "int32"), Y: T.Buffer((8, 4), "int32"), Z: T.Buffer((8,), "int32")):
    for row in range(8):
        for col in range(4):
            with T.block("first"):
                r, c = T.axis.remap("SS", [row, col])
                Y[r, c] = X[r, c] + 1
        with T.block("second"):
            r = T.axis.spatial(8, row)
            Z[r] = Y[r, 3]
        with T.block("third"):
            r = T.axis.spatial(8, row)
            X[r, 0] = 7


def start(function, block):
    sch = tvm.tir.Schedule(function)
    return sch, sch.get_loops(block)


def gather(index):
    @T.prim_func
    def function(X: T.Buffer((64,), "int32"), Y: T.Buffer((64,), "int32")):
        for hi, lo in T.grid(5, 4):
            with T.block("gather"):
                v = T.axis.spatial(64, index(hi, lo))
                Y[v] = X[v]

    return start(function, "gather")


def test_tiles():
    @T.prim_func(private=True)
    def expected(X: T.Buffer((6, 20), "int32"), Y: T.Buffer((6, 20), "int32")):
        for row, tile in T.grid(6, 4):
            with T.block("negate_o"):
                r, t = T.axis.remap("SS", [row, tile])
                T.reads(X[r, t * 5 : t * 5 + 5])
                T.writes(Y[r, t * 5 : t * 5 + 5])
                for col in range(5):
                    with T.block("negate"):
                        c = T.axis.spatial(5, col)
                        Y[r, t * 5 + c] = 0 - X[r, t * 5 + c]

    sch, (_, col) = start(negate, "negate")
    outer = sch.blockize(sch.split(col, [None, 5])[1])
    assert_structural_equal(sch.mod["main"], expected)
    assert len(sch.get_loops(outer)) == 2


def test_init_moves_out_with_its_spatial_loops():
    @T.prim_func(private=True)
    def expected(X: T.Buffer((12, 10), "int32"), Top: T.Buffer((10,), "int32")):
        for k_tile in range(3):
            with T.block("top_o"):
                _unit = T.axis.spatial(1, 0)
                t = T.axis.reduce(3, k_tile)
                T.reads(X[t * 4 : t * 4 + 4, 0:10])
                T.writes(Top[0:10])
                with T.init():
                    for col in range(10):
                        with T.block("top_init"):
                            c = T.axis.spatial(10, col)
                            Top[c] = -99
                for k, col in T.grid(4, 10):
                    with T.block("top"):
                        c, r = T.axis.remap("SR", [col, k])
                        Top[c] = T.max(Top[c], X[t * 4 + r, c])

    sch, (_, k, _) = start(column_max, "top")
    sch.blockize(k)
    assert_structural_equal(sch.mod["main"], expected)


def test_predicate_on_one_side():
    sch, (row, col) = start(negate, "negate")
    sch.split(row, [None, 4])
    tile, rest = sch.split(col, [None, 10])
    inner, _ = sch.split(rest, [None, 3])
    sch.blockize(inner)
    sch.blockize(tile)


def test_tail():
    sch, (_, col) = start(negate, "negate")
    sch.blockize(sch.split(col, [None, 8])[1])  # expect: error[subspace-not-divisible]


def test_whole_tiles_under_a_predicate():
    sch, (_, col) = start(negate, "negate")
    sch.blockize(sch.split(col, [3, 10])[1])  # expect: warning[tvm-refuses]


def test_fused_rows():
    sch, loops = start(negate, "negate")
    _, row = sch.split(sch.fuse(*loops), [None, 20])
    sch.blockize(sch.split(row, [None, 5])[1])


def test_tile_across_rows():
    sch, loops = start(negate, "negate")
    sch.blockize(sch.split(sch.fuse(*loops), [None, 15])[1])  # expect: error[subspace-not-divisible]


@pytest.mark.parametrize("size", [5, 40])
def test_tile_that_is_no_fused_loop(size):
    sch, loops = start(negate, "negate")
    _, inner = sch.split(sch.fuse(*loops), [None, size])
    with pytest.raises(tvm.tir.ScheduleError):
        sch.blockize(inner)


def test_tiles_with_gaps():
    sch, (_, lo) = gather(lambda hi, lo: hi * 8 + lo)
    sch.blockize(lo)  # expect: warning[tvm-refuses]


def test_interleaved_tiles():
    sch, (_, lo) = gather(lambda hi, lo: lo * 5 + hi)
    sch.blockize(lo)  # expect: error[subspace-not-divisible]


def test_trivial_division():
    sch, (_, lo) = gather(lambda hi, lo: hi * hi)
    sch.blockize(lo)


def test_offset():
    sch, (_, lo) = gather(lambda hi, lo: hi * 4 + lo + 3)
    sch.blockize(lo)
    sch, (_, lo) = gather(lambda hi, lo: hi + 3)
    sch.blockize(lo)  # expect: warning[dropped-offset]


def test_several_blocks_under_the_loop():
    sch, (row, _) = start(stages, "first")
    sch.blockize(row)  # expect: error[not-nested]


def test_list():
    sch, _ = start(stages, "first")
    outer = sch.blockize([sch.get_block("first"), sch.get_block("second")])
    assert len(sch.get_child_blocks(outer)) == 2


def test_list_with_a_gap():
    sch, _ = start(stages, "first")
    sch.blockize([sch.get_block("first"), sch.get_block("third")])  # expect: error[not-nested]


def test_list_against_the_dataflow():
    sch, _ = start(stages, "first")
    sch.blockize([sch.get_block("second"), sch.get_block("first")])  # expect: error[not-nested]
