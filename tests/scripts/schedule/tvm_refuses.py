"""Steps that TVM refuses for want of analysis, beside their neighbours that it accepts or that are wrong."""

import tvm
from tvm.script import tirx as T


def spread(offset):
    @T.prim_func(s_tir=True)
    def main(X: T.Buffer((6,)), Y: T.Buffer((5,))):
        Wide = T.sblock_alloc_buffer((12,))
        for i in range(6):
            with T.sblock("spread"):
                v = T.axis.remap("S", [i])
                Wide[v * 2] = X[v]
        for i in range(5):
            with T.sblock("gather"):
                v = T.axis.remap("S", [i])
                Y[v] = Wide[v * 2 + offset]

    return tvm.s_tir.Schedule(main)


def test_reads_on_the_pattern_of_a_strided_write():
    sch = spread(0)
    sch.compute_at("spread", sch.get_loops("gather")[0])  # expect: warning[tvm-refuses]


def test_reads_in_the_gaps_of_a_strided_write():
    sch = spread(1)
    sch.compute_at("spread", sch.get_loops("gather")[0])  # expect: error[region-not-covered]


@T.prim_func(s_tir=True)
def column(X: T.Buffer((4, 1)), Y: T.Buffer((4, 1))):
    Wide = T.sblock_alloc_buffer((4, 2))
    for i, j in T.grid(4, 1):
        with T.sblock("spread"):
            u, v = T.axis.remap("SS", [i, j])
            Wide[u, v * 2] = X[u, v]
    for i, j in T.grid(4, 1):
        with T.sblock("gather"):
            u, v = T.axis.remap("SS", [i, j])
            Y[u, v] = Wide[u, v * 2]


def test_stride_on_an_iterator_with_one_value():
    tvm.s_tir.Schedule(column).compute_inline("spread")  # expect: warning[tvm-refuses]
    tvm.s_tir.Schedule(column).reverse_compute_inline("gather")  # expect: warning[tvm-refuses]


@T.prim_func(s_tir=True)
def padded_sums(X: T.Buffer((4, 3)), Y: T.Buffer((6,))):
    Sum = T.sblock_alloc_buffer((4,))
    for i, k in T.grid(4, 3):
        with T.sblock("sum"):
            v, r = T.axis.remap("SR", [i, k])
            with T.init():
                Sum[v] = 0.0
            Sum[v] = Sum[v] + X[v, r]
    for i in range(6):
        with T.sblock("pad"):
            v = T.axis.remap("S", [i])
            Y[v] = T.if_then_else(1 <= v and v < 5, Sum[v - 1], 0.0)


def test_decomposing_under_a_lower_bound():
    sch = tvm.s_tir.Schedule(padded_sums)
    sch.compute_at("sum", sch.get_loops("pad")[0])
    sch.decompose_reduction("sum", sch.get_loops("sum")[1])  # expect: warning[tvm-refuses]


@T.prim_func(s_tir=True)
def chain(X: T.Buffer((8,)), Y: T.Buffer((8,))):
    Twice = T.sblock_alloc_buffer((8,))
    for i in range(8):
        with T.sblock("twice"):
            v = T.axis.remap("S", [i])
            Twice[v] = X[v] * 2.0
    for i in range(8):
        with T.sblock("shift"):
            v = T.axis.remap("S", [i])
            Y[v] = Twice[v] + 1.0


def test_moving_a_block_that_is_one_tile():
    sch = tvm.s_tir.Schedule(chain)
    whole = sch.blockize(sch.get_loops("twice")[0])
    sch.compute_at(whole, sch.get_loops("shift")[0])  # expect: warning[tvm-refuses]


def test_moving_a_block_of_several_tiles():
    sch = tvm.s_tir.Schedule(chain)
    tile = sch.blockize(sch.split(sch.get_loops("twice")[0], [2, 4])[1])
    sch.compute_at(tile, sch.split(sch.get_loops("shift")[0], [2, 4])[0])


def rows(count):
    @T.prim_func(s_tir=True)
    def main(X: T.Buffer((count, 3)), Y: T.Buffer((count,))):
        Sum = T.sblock_alloc_buffer((2, 4))
        Tiled = T.sblock_alloc_buffer((2, 4))
        for i, k in T.grid(count, 3):
            with T.sblock("sum"):
                u = T.axis.spatial(2, i // 4)
                v = T.axis.spatial(4, i % 4)
                r = T.axis.reduce(3, k)
                with T.init():
                    Sum[u, v] = 0.0
                Sum[u, v] = Sum[u, v] + X[u * 4 + v, r]
        for i in range(count):
            with T.sblock("tile"):
                v = T.axis.remap("S", [i])
                Tiled[v // 4, v % 4] = Sum[v // 4, v % 4] * 2.0
        for i in range(count):
            with T.sblock("untile"):
                v = T.axis.remap("S", [i])
                Y[v] = Tiled[v // 4, v % 4]

    return tvm.s_tir.Schedule(main)


def test_whole_rows():
    sch = rows(8)
    sch.compute_inline("tile")
    sch.decompose_reduction("sum", sch.get_loops("sum")[1])


def test_short_last_row():
    sch = rows(7)
    sch.decompose_reduction("sum", sch.get_loops("sum")[1])  # expect: warning[tvm-refuses]
    sch = tvm.s_tir.Schedule(chain)
    cache = sch.reindex_cache_read("twice", 0, "local", lambda v: [v // 3, v % 3])
    sch.compute_inline(cache)  # expect: warning[tvm-refuses]


def test_short_last_row_of_reads():
    sch = tvm.s_tir.Schedule(chain)
    cache = sch.reindex_cache_write("shift", 0, "local", lambda v: [v // 3, v % 3])
    sch.reverse_compute_inline(cache)


def test_short_last_row_of_writes():
    sch = rows(7)
    sch.compute_at("tile", sch.get_loops("untile")[0])  # expect: warning[tvm-refuses]


@T.prim_func(s_tir=True)
def flat_sums(X: T.Buffer((2, 3, 4)), Y: T.Buffer((6,))):
    Sum = T.sblock_alloc_buffer((6,))
    for i, j, k in T.grid(2, 3, 4):
        with T.sblock("sum"):
            u, v, r = T.axis.remap("SSR", [i, j, k])
            with T.init():
                Sum[u * 3 + v] = 0.0
            Sum[u * 3 + v] = Sum[u * 3 + v] + X[u, v, r]
    for i in range(6):
        with T.sblock("copy"):
            v = T.axis.remap("S", [i])
            Y[v] = Sum[v]


def test_moving_a_reduction_with_a_flat_index():
    sch = tvm.s_tir.Schedule(flat_sums)
    sch.compute_at("sum", sch.get_loops("copy")[0])  # expect: warning[tvm-refuses]


@T.prim_func(s_tir=True)
def second_column(X: T.Buffer((4, 2)), Y: T.Buffer((4, 1))):
    Twice = T.sblock_alloc_buffer((4, 2))
    for i, j in T.grid(4, 2):
        with T.sblock("twice"):
            u, v = T.axis.remap("SS", [i, j])
            Twice[u, v] = X[u, v] * 2.0
    for i, j in T.grid(4, 1):
        with T.sblock("slice"):
            u, v = T.axis.remap("SS", [i, j])
            Y[u, v] = Twice[u, v + 1]


def test_shift_on_an_iterator_with_one_value():
    sch = tvm.s_tir.Schedule(second_column)
    sch.reverse_compute_inline("slice")
    sch.cache_write("twice", 0, "global")
    sch.compute_inline("twice")
