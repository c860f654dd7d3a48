"""cache_read, cache_write and set_scope."""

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
def totals(X: T.Buffer((12, 10)), Z: T.Buffer((12,))):
    Sum = T.sblock_alloc_buffer((12,))
    for r, k in T.grid(12, 10):
        with T.sblock("sum"):
            u, w = T.axis.remap("SR", [r, k])
            with T.init():
                Sum[u] = 0.0
            Sum[u] = Sum[u] + X[u, w]
    for r in range(12):
        with T.sblock("half"):
            u = T.axis.remap("S", [r])
            Z[u] = Sum[u] * 0.5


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
def tiles(X: T.Buffer((12,)), Z: T.Buffer((12,))):
    for t in range(3):
        with T.sblock("tile"):
            w = T.axis.remap("S", [t])
            for i in range(4):
                with T.sblock("negate"):
                    v = T.axis.remap("S", [i])
                    Z[w * 4 + v] = X[w * 4 + v] * -1.0


def test_read_and_write():
    sch = tvm.s_tir.Schedule(chain)
    sch.cache_read("double", "X", "shared")
    sch.cache_write("shift", 0, "local")
    sch.set_scope("double", 0, "shared")

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((12, 10)), Z: T.Buffer((12, 10))):
        Y = T.sblock_alloc_buffer((12, 10), scope="shared")
        In = T.sblock_alloc_buffer((12, 10), scope="shared")
        Out = T.sblock_alloc_buffer((12, 10), scope="local")
        for r, c in T.grid(12, 10):
            with T.sblock("X_shared"):
                u, v = T.axis.remap("SS", [r, c])
                In[u, v] = X[u, v]
        for r, c in T.grid(12, 10):
            with T.sblock("double"):
                u, v = T.axis.remap("SS", [r, c])
                Y[u, v] = In[u, v] * 2.0
        for r, c in T.grid(12, 10):
            with T.sblock("shift"):
                u, v = T.axis.remap("SS", [r, c])
                Out[u, v] = Y[u, v] + 1.0
        for r, c in T.grid(12, 10):
            with T.sblock("Z_local"):
                u, v = T.axis.remap("SS", [r, c])
                Z[u, v] = Out[u, v]

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_chosen_consumer_under_a_loop():
    sch = tvm.s_tir.Schedule(fork)
    outer, _ = sch.split(sch.get_loops("source")[0], [3, 4])
    sch.reverse_compute_at("left", outer)
    sch.cache_read("left", 0, "local", consumer_blocks=["left"])

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((12,)), P: T.Buffer((12,)), Q: T.Buffer((12,))):
        Y = T.sblock_alloc_buffer((12,))
        Near = T.sblock_alloc_buffer((12,), scope="local")
        for t in range(3):
            for i in range(4):
                with T.sblock("source"):
                    v = T.axis.spatial(12, t * 4 + i)
                    Y[v] = X[v] * 2.0
            for i in range(4):
                with T.sblock("Y_local"):
                    v = T.axis.spatial(12, t * 4 + i)
                    Near[v] = Y[v]
            for i in range(4):
                with T.sblock("left"):
                    v = T.axis.spatial(12, t * 4 + i)
                    P[v] = Near[v] + 1.0
        for i in range(12):
            with T.sblock("right"):
                v = T.axis.remap("S", [i])
                Q[v] = Y[v] - 1.0

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_inside_a_block_the_cache_is_one_tile():
    sch = tvm.s_tir.Schedule(tiles)
    sch.cache_read("negate", 0, "local")

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((12,)), Z: T.Buffer((12,))):
        for t in range(3):
            with T.sblock("tile"):
                w = T.axis.remap("S", [t])
                Near = T.sblock_alloc_buffer((4,), scope="local")
                for i in range(4):
                    with T.sblock("X_local"):
                        v = T.axis.remap("S", [i])
                        Near[v] = X[w * 4 + v]
                for i in range(4):
                    with T.sblock("negate"):
                        v = T.axis.remap("S", [i])
                        Z[w * 4 + v] = Near[v] * -1.0

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_index_past_the_reads():
    sch = tvm.s_tir.Schedule(chain)
    sch.cache_read("shift", 1, "local")  # expect: error[unknown-buffer]


def test_misspelled_scope():
    sch = tvm.s_tir.Schedule(chain)
    sch.cache_write("shift", 0, "shard")  # expect: error[unknown-scope]


def test_two_writers():
    sch = tvm.s_tir.Schedule(totals)
    sch.decompose_reduction("sum", sch.get_loops("sum")[1])
    sch.cache_write("sum_update", 0, "local")  # expect: error[multiple-writers]


def test_scope_of_a_parameter():
    sch = tvm.s_tir.Schedule(chain)
    sch.set_scope("shift", 0, "shared")  # expect: error[not-allocated]


def test_the_copy_back_of_a_single_nest_is_whole():
    sch = tvm.s_tir.Schedule(chain)
    sch.compute_inline("double")
    copy = sch.cache_write("shift", 0, "local")
    assert [int(sch.get(loop).extent) for loop in sch.get_loops(copy)] == [12, 10]


def test_a_nested_block_is_an_output_of_its_own_scope():
    sch = tvm.s_tir.Schedule(tiles)
    assert [sch.get(block).name_hint for block in sch.get_output_blocks("root")] == ["tile", "negate"]
    sch.cache_write("tile", 0, "local")
    assert [sch.get(block).name_hint for block in sch.get_output_blocks("root")] == ["negate", "Z_local"]
