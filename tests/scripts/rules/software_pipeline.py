import tvm
from tvm import te, tir


def fetch_and_multiply():
    A = te.placeholder((4096, 4096), name="A")
    X = te.placeholder((4096,), name="X")
    k = te.reduce_axis((0, 4096), "k")
    Y = te.compute((4096,), lambda i: te.sum(A[i, k] * X[k], axis=k), name="Y")
    sch = tir.Schedule(te.create_prim_func([A, X, Y]))
    rows, terms = sch.get_loops(sch.get_block("Y"))
    for loop, axis in zip(sch.split(rows, [None, 64]), ["blockIdx.x", "threadIdx.x"]):
        sch.bind(loop, axis)
    tiles, _ = sch.split(terms, [None, 64])
    fetch = sch.cache_read(sch.get_block("Y"), 1, "shared")
    sch.compute_at(fetch, tiles)
    sch.bind(sch.get_loops(fetch)[-1], "threadIdx.x")
    return sch, tiles


def test_fetch_one_tile_ahead():
    sch, tiles = fetch_and_multiply()
    sch.annotate(tiles, "software_pipeline_stage", [0, 1])
    sch.annotate(tiles, "software_pipeline_order", [1, 0])
    tvm.build(sch.mod, target="cuda")


def test_fetch_in_a_later_stage():
    sch, tiles = fetch_and_multiply()
    sch.annotate(tiles, "software_pipeline_order", [0, 1])
    sch.annotate(tiles, "software_pipeline_stage", [1, 0])  # expect: error[invalid-pipeline]
    tvm.build(sch.mod, target="cuda")


def test_fetch_later_in_the_same_stage():
    sch, tiles = fetch_and_multiply()
    sch.annotate(tiles, "software_pipeline_stage", [0, 0])
    sch.annotate(tiles, "software_pipeline_order", [1, 0])  # expect: error[invalid-pipeline]
    tvm.build(sch.mod, target="cuda")


def test_place_taken_twice():
    sch, tiles = fetch_and_multiply()
    sch.annotate(tiles, "software_pipeline_stage", [0, 1])
    sch.annotate(tiles, "software_pipeline_order", [0, 0])  # expect: error[invalid-pipeline]
    tvm.build(sch.mod, target="cuda")


def test_too_many_stages_where_nothing_is_built():
    sch, tiles = fetch_and_multiply()
    sch.annotate(tiles, "software_pipeline_stage", [0, 0, 1])
    sch.annotate(tiles, "software_pipeline_order", [0, 1, 2])  # expect: warning[invalid-pipeline]


def test_inner_prologue_before_the_fetch_that_it_reads():
    sch, tiles = fetch_and_multiply()
    terms = sch.get_loops(sch.get_block("Y"))[-1]
    sch.compute_at(sch.cache_read(sch.get_block("Y"), 1, "local"), terms)
    sch.decompose_reduction(sch.get_block("Y"), tiles)
    sch.annotate(terms, "software_pipeline_stage", [0, 1])
    sch.annotate(terms, "software_pipeline_order", [0, 1])
    sch.annotate(tiles, "software_pipeline_stage", [0, 0, 1, 1])
    sch.annotate(tiles, "software_pipeline_order", [2, 1, 0, 3])  # expect: error[invalid-pipeline]
    tvm.build(sch.mod, target="cuda")
