"""Steps whose tiles are kept in bounds by a condition on outer loops alone."""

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
