import tvm
from tvm import te, tir


def windows(tile):
    X = te.placeholder((8 * tile,), name="X")
    k = te.reduce_axis((0, 8 * tile), "k")
    Y = te.compute((64,), lambda i: te.sum(X[k] * i, axis=k), name="Y")
    sch = tir.Schedule(te.create_prim_func([X, Y]))
    thread, terms = sch.get_loops(sch.get_block("Y"))
    sch.bind(thread, "threadIdx.x")
    tiles, _ = sch.split(terms, [None, tile])
    fetch = sch.cache_read(sch.get_block("Y"), 0, "shared")
    sch.compute_at(fetch, tiles)
    sch.bind(sch.split(sch.get_loops(fetch)[-1], [None, 64])[1], "threadIdx.x")
    return sch, tiles, fetch


def test_three_versions_fit():
    sch, tiles, _ = windows(4096)
    sch.annotate(tiles, "software_pipeline_order", [0, 1])
    sch.annotate(tiles, "software_pipeline_stage", [0, 2])
    tvm.build(sch.mod, target="cuda")


def test_four_do_not():
    sch, tiles, _ = windows(4096)
    sch.annotate(tiles, "software_pipeline_order", [0, 1])
    sch.annotate(tiles, "software_pipeline_stage", [0, 3])  # expect: error[shared-limit]
    tvm.build(sch.mod, target="cuda")


def test_a_double_that_tvm_would_not_make_is_left_out():
    sch, _, fetch = windows(8192)
    sch.annotate(fetch, "double_buffer_scope", 0)
    tvm.build(sch.mod, target="cuda")
