"""compute_at and reverse_compute_at."""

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
def fork(X: T.Buffer((12,)), P: T.Buffer((12,)), Q: T.Buffer((12,))):
    Y = T.sblock_alloc_buffer((12,))
    for i in range(12):
        with T.sblock("source"):
            v = T.axis.remap("S", [i])
            Y[v] = X[v] * 2.0
    for i in range(12):
        with T.sblock("left"):
            v = T.axis.remap("S", [i])
            P[v] = Y[v] + 1.0
    for i in range(12):
        with T.sblock("right"):
            v = T.axis.remap("S", [i])
            Q[v] = Y[v] - 1.0


@T.prim_func(private=True, s_tir=True)
def blur(X: T.Buffer((14,)), Z: T.Buffer((14,))):
    Y = T.sblock_alloc_buffer((14,))
    for i in range(14):
        with T.sblock("load"):
            v = T.axis.remap("S", [i])
            Y[v] = X[v]
    for i in range(14):
        with T.sblock("blur"):
            v = T.axis.remap("S", [i])
            Z[v] = T.if_then_else(v > 0, Y[v - 1], 0.0) + Y[v]


@T.prim_func(private=True, s_tir=True)
def flatten(X: T.Buffer((5, 6)), Z: T.Buffer((30,))):
    Y = T.sblock_alloc_buffer((5, 6))
    for r, c in T.grid(5, 6):
        with T.sblock("square"):
            u, v = T.axis.remap("SS", [r, c])
            Y[u, v] = X[u, v] * X[u, v]
    for i in range(30):
        with T.sblock("flatten"):
            v = T.axis.remap("S", [i])
            Z[v] = Y[v // 6, v % 6]


@T.prim_func(private=True, s_tir=True)
def swap(X: T.Buffer((8,)), Z: T.Buffer((8,))):
    Y = T.sblock_alloc_buffer((8,))
    for i in range(8):
        with T.sblock("save"):
            v = T.axis.remap("S", [i])
            Y[v] = Z[v]
    for i in range(8):
        with T.sblock("add"):
            v = T.axis.remap("S", [i])
            Z[v] = Y[v] + X[v]


@T.prim_func(private=True, s_tir=True)
def short(X: T.Buffer((8,)), Z: T.Buffer((8,))):
    Y = T.sblock_alloc_buffer((8,))
    for i in range(5):
        with T.sblock("head"):
            v = T.axis.remap("S", [i])
            Y[v] = X[v]
    for i in range(8):
        with T.sblock("whole"):
            v = T.axis.remap("S", [i])
            Z[v] = Y[v]


def test_halo_is_guarded_at_both_ends():
    sch = tvm.s_tir.Schedule(blur)
    outer, _ = sch.split(sch.get_loops("blur")[0], [None, 4])
    sch.compute_at("load", outer)

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((14,)), Z: T.Buffer((14,))):
        Y = T.sblock_alloc_buffer((14,))
        for t in range(4):
            for i in range(5):
                with T.sblock("load"):
                    v = T.axis.spatial(14, t * 4 - 1 + i)
                    T.where(1 <= t * 4 + i and t * 4 + i < 15)
                    Y[v] = X[v]
            for i in range(4):
                with T.sblock("blur"):
                    v = T.axis.spatial(14, t * 4 + i)
                    T.where(t * 4 + i < 14)
                    Z[v] = T.if_then_else(v > 0, Y[v - 1], 0.0) + Y[v]

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_rows_of_a_flat_consumer():
    sch = tvm.s_tir.Schedule(flatten)
    sch.reverse_compute_at("flatten", sch.get_loops("square")[0])

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((5, 6)), Z: T.Buffer((30,))):
        Y = T.sblock_alloc_buffer((5, 6))
        for r in range(5):
            for c in range(6):
                with T.sblock("square"):
                    u, v = T.axis.remap("SS", [r, c])
                    Y[u, v] = X[u, v] * X[u, v]
            for i in range(6):
                with T.sblock("flatten"):
                    v = T.axis.spatial(30, r * 6 + i)
                    Z[v] = Y[v // 6, v % 6]

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def extents_under_threads(scope, **options):
    sch = tvm.s_tir.Schedule(chain)
    sch.compute_inline("double")
    r, c = sch.get_loops("shift")
    sch.bind(r, "blockIdx.x")
    sch.bind(c, "threadIdx.x")
    stage = sch.cache_read("shift", 0, scope)
    sch.compute_at(stage, c, **options)
    return [int(sch.get(loop).extent) for loop in sch.get_loops(stage)[2:]]


def test_shared_memory_serves_all_threads():
    assert extents_under_threads("shared") == [10]
    assert extents_under_threads("local") == []
    assert extents_under_threads("local", preserve_unit_loops=True) == [1, 1]


def test_a_consumer_follows_its_own_thread():
    sch = tvm.s_tir.Schedule(chain)
    r, c = sch.get_loops("double")
    sch.bind(r, "blockIdx.x")
    sch.bind(c, "threadIdx.x")
    sch.set_scope("double", 0, "shared")
    sch.reverse_compute_at("shift", c)
    assert len(sch.get_loops("shift")) == 2


def test_index():
    sch = tvm.s_tir.Schedule(fork)
    (i,) = sch.get_loops("source")
    sch.reverse_compute_at("left", i)
    sch.reverse_compute_at("right", i, index=-2)
    assert [sch.get(block).name_hint for block in sch.get_child_blocks(i)] == ["source", "right", "left"]


def test_index_before_the_producer():
    sch = tvm.s_tir.Schedule(fork)
    sch.reverse_compute_at("left", sch.get_loops("source")[0], index=0)  # expect: error[attach-index]


def test_consumer_elsewhere():
    sch = tvm.s_tir.Schedule(fork)
    sch.compute_at("source", sch.get_loops("left")[0])  # expect: error[consumer-outside-loop]


def test_producer_elsewhere():
    sch = tvm.s_tir.Schedule(fork)
    sch.reverse_compute_at("right", sch.get_loops("left")[0])  # expect: error[producer-outside-loop]


def test_own_loop():
    sch = tvm.s_tir.Schedule(chain)
    sch.compute_at("double", sch.get_loops("double")[0])  # expect: error[already-inside]


def test_output():
    sch = tvm.s_tir.Schedule(chain)
    sch.compute_at("shift", sch.get_loops("double")[0])  # expect: error[output-block]


def test_stencil_consumer():
    sch = tvm.s_tir.Schedule(blur)
    sch.reverse_compute_at("blur", sch.get_loops("load")[0])  # expect: error[unsolvable-region]


def test_write_after_read():
    sch = tvm.s_tir.Schedule(swap)
    sch.compute_at("save", sch.get_loops("add")[0])  # expect: error[not-stage-pipeline]


def test_reads_more_than_is_written():
    sch = tvm.s_tir.Schedule(short)
    sch.compute_at("head", sch.get_loops("whole")[0])  # expect: error[region-not-covered]
