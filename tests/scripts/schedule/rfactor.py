"""rfactor: its result, and each of its preconditions."""

import tvm
from tvm.script import tirx as T


def fold(start, step):
    @T.prim_func(private=True, s_tir=True)
    def rows(X: T.Buffer((6, 20)), Z: T.Buffer((6,))):
        for r, k in T.grid(6, 20):
            with T.sblock("fold"):
                u, w = T.axis.remap("SR", [r, k])
                with T.init():
                    Z[u] = T.float32(start)
                Z[u] = step(Z[u], X[u, w])

    return rows


def summing(**options):
    sch = tvm.s_tir.Schedule(fold(0, lambda total, term: total + term), **options)
    return sch, *sch.get_loops("fold")


@T.prim_func(private=True, s_tir=True)
def in_two_stages(X: T.Buffer((6, 20)), Z: T.Buffer((6,))):
    Part = T.sblock_alloc_buffer((6, 4))
    for r, tile, lane in T.grid(6, 5, 4):
        with T.sblock("fold_rf"):
            p, u, t = T.axis.remap("SSR", [lane, r, tile])
            with T.init():
                Part[u, p] = 0.0
            Part[u, p] = Part[u, p] + X[u, t * 4 + p]
    for r, lane in T.grid(6, 4):
        with T.sblock("fold"):
            p, u = T.axis.remap("RS", [lane, r])
            with T.init():
                Z[u] = 0.0
            Z[u] = Z[u] + Part[u, p]


def test_result():
    sch, r, k = summing()
    _, lane = sch.split(k, [None, 4])
    partial = sch.rfactor(lane, factor_axis=-1)
    tvm.ir.assert_structural_equal(sch.mod["main"], in_two_stages)
    assert sch.get(partial).name_hint == "fold_rf"
    assert sch.get(r).same_as(sch.get(sch.get_loops("fold")[0]))


def test_whole_reduction_needs_no_init():
    sch, _, k = summing()
    assert sch.get(sch.rfactor(k, 0)).init is None


def test_ragged_under_debug_checks():
    sch, _, k = summing(debug_mask="all")
    sch.rfactor(sch.split(k, [None, 3])[0], 0)  # expect: warning[tvm-refuses]


def test_beside_a_block_without_loops():
    sch, r, k = summing()
    sch.reverse_compute_at(sch.cache_write("fold", 0, "global"), r)
    sch.rfactor(k, 0)  # expect: warning[tvm-refuses]


def test_spatial_loop():
    sch, r, _ = summing()
    sch.rfactor(r, 0)  # expect: error[not-factorable]


def test_marked_loop():
    sch, _, k = summing()
    sch.unroll(k)
    sch.rfactor(k, 0)  # expect: error[not-factorable]


def test_axis_out_of_range():
    sch, _, k = summing()
    sch.rfactor(k, 2)  # expect: error[not-factorable]


def test_mixed_loop():
    sch, r, k = summing()
    tile, lane = sch.split(k, [None, 4])
    sch.fuse(r, tile)
    sch.rfactor(lane, 0)  # expect: error[not-factorable]


def test_block_attached_before():
    sch, r, k = summing()
    sch.compute_at(sch.cache_read("fold", 0, "global"), r)
    sch.rfactor(k, 0)  # expect: error[not-factorable]


def test_block_attached_inside():
    sch, _, k = summing()
    sch.compute_at(sch.cache_read("fold", 0, "global"), k)
    sch.rfactor(k, 0)  # expect: error[not-factorable]


def test_after_decomposition():
    sch, _, k = summing()
    sch.decompose_reduction("fold", k)
    sch.rfactor(k, 0)  # expect: error[not-reduction]


def test_not_the_identity():
    sch = tvm.s_tir.Schedule(fold(0, T.max))
    sch.rfactor(sch.get_loops("fold")[1], 0)  # expect: error[unknown-reducer]


def test_not_associative():
    sch = tvm.s_tir.Schedule(fold(0, lambda total, term: total - term))
    sch.rfactor(sch.get_loops("fold")[1], 0)  # expect: error[unknown-reducer]


def test_accumulator_second():
    sch = tvm.s_tir.Schedule(fold(0, lambda total, term: term + total))
    sch.rfactor(sch.get_loops("fold")[1], 0)  # expect: error[unknown-reducer]
