"""Steps at the edges of their cases: tiles guarded by outer loops, unit iterators, loops inside a block."""

import tvm
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def pad_then_double(X: T.Buffer((4, 3)), Y: T.Buffer((6, 3))):
    Padded = T.sblock_alloc_buffer((6, 3))
    for i, j in T.grid(6, 3):
        with T.sblock("pad"):
            u, v = T.axis.remap("SS", [i, j])
            Padded[u, v] = T.if_then_else(1 <= u and u < 5, X[u - 1, v], T.float32(0))
    for i, j in T.grid(6, 3):
        with T.sblock("double"):
            u, v = T.axis.remap("SS", [i, j])
            Y[u, v] = Padded[u, v] * 2.0


def test_a_cache_of_a_tile_that_may_lie_outside():
    sch = tvm.s_tir.Schedule(pad_then_double)
    _, tile, _ = sch.split(sch.get_loops("pad")[0], [None, 4, 2])
    sch.reverse_compute_at("double", tile)
    sch.cache_read("double", 0, "global")


def test_padding_along_an_outer_blocks_iterator():
    sch = tvm.s_tir.Schedule(pad_then_double)
    pad = sch.get_sblock("pad")
    sch.blockize(sch.get_loops(pad)[1])
    sch.decompose_padding(pad, sch.get_loops(pad)[0])


@T.prim_func(s_tir=True)
def pointwise_convolution(X: T.Buffer((1, 8, 3)), W: T.Buffer((1, 3)), Y: T.Buffer((1, 8))):
    for n, y, ry, c in T.grid(1, 8, 1, 3):
        with T.sblock("convolve"):
            vn, vy, vr, vc = T.axis.remap("SSRR", [n, y, ry, c])
            with T.init():
                Y[vn, vy] = 0.0
            Y[vn, vy] = Y[vn, vy] + X[vn, vy + vr, vc] * W[vr, vc]


def test_a_unit_iterator_in_a_sum_gets_no_dimension():
    sch = tvm.s_tir.Schedule(pointwise_convolution)
    sch.reindex("convolve", ("read", 0))
    sch.transform_layout("convolve", ("read", 0), lambda n, y, c: (n * 8 + y, c))


def test_inlining_into_the_loops_of_write_at():
    sch = tvm.s_tir.Schedule(pointwise_convolution)
    convolve = sch.get_sblock("convolve")
    write_back = sch.reindex(convolve, ("write", 0))
    tile, _ = sch.split(sch.get_loops(convolve)[1], [None, 4])
    sch.write_at(tile, convolve, 0, "local")
    sch.reverse_compute_inline(write_back)


def test_inlining_into_a_tile_that_also_holds_a_cache():
    sch = tvm.s_tir.Schedule(pad_then_double)
    double = sch.get_sblock("double")
    tile = sch.blockize(sch.get_loops(double)[1])
    write_back = sch.cache_write(tile, 0, "local")
    sch.cache_read(double, 0, "local")
    sch.reverse_compute_inline(write_back)
