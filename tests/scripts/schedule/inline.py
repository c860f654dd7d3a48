"""compute_inline and reverse_compute_inline."""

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
def reshape(X: T.Buffer((6, 4)), Z: T.Buffer((22,))):
    Y = T.sblock_alloc_buffer((4, 6))
    for r, c in T.grid(6, 4):
        with T.sblock("turn"):
            u, v = T.axis.remap("SS", [r, c])
            Y[v, u] = X[u, v]
    for i in range(22):
        with T.sblock("crop"):
            v = T.axis.remap("S", [i])
            Z[v] = Y[v // 6, v % 6] + 1.0


@T.prim_func(private=True, s_tir=True)
def uses(X: T.Buffer((8,)), P: T.Buffer((7,)), Q: T.Buffer((8, 3)), S: T.Buffer((4,))):
    A = T.sblock_alloc_buffer((8,))
    B = T.sblock_alloc_buffer((8,))
    C = T.sblock_alloc_buffer((8,))
    for i in range(8):
        with T.sblock("a"):
            v = T.axis.remap("S", [i])
            A[v] = X[v]
    for i in range(8):
        with T.sblock("b"):
            v = T.axis.remap("S", [i])
            B[v] = X[v]
    for i in range(8):
        with T.sblock("c"):
            v = T.axis.remap("S", [i])
            C[v] = X[v]
    for i in range(7):
        with T.sblock("neighbours"):
            v = T.axis.remap("S", [i])
            P[v] = A[v] + A[v + 1]
    for i, j in T.grid(8, 3):
        with T.sblock("spread"):
            v, w = T.axis.remap("SS", [i, j])
            Q[v, w] = B[v]
    for i in range(4):
        with T.sblock("view"):
            v = T.axis.remap("S", [i])
            Pair = T.match_buffer(C[v * 2 : v * 2 + 2], (2,), offset_factor=1)
            S[v] = Pair[0] + Pair[1]


def test_into_the_consumer():
    sch = tvm.s_tir.Schedule(reshape)
    sch.compute_inline("turn")

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((6, 4)), Z: T.Buffer((22,))):
        for i in range(22):
            with T.sblock("crop"):
                v = T.axis.remap("S", [i])
                Z[v] = X[v % 6, v // 6] + 1.0

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_into_the_producer():
    sch = tvm.s_tir.Schedule(reshape)
    sch.reverse_compute_inline("crop")

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((6, 4)), Z: T.Buffer((22,))):
        for r, c in T.grid(6, 4):
            with T.sblock("turn"):
                u, v = T.axis.remap("SS", [r, c])
                T.where(c * 6 + r < 22)
                Z[u + v * 6] = X[u, v] + 1.0

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_reduction():
    sch = tvm.s_tir.Schedule(totals)
    sch.compute_inline("sum")  # expect: error[incomplete-block]


def test_into_a_reduction():
    sch = tvm.s_tir.Schedule(totals)
    sch.reverse_compute_inline("half")  # expect: error[incomplete-block]


def test_output():
    sch = tvm.s_tir.Schedule(chain)
    sch.compute_inline("shift")  # expect: error[output-block]


def test_no_producer():
    sch = tvm.s_tir.Schedule(chain)
    sch.reverse_compute_inline("double")  # expect: error[not-inlinable]


def test_ragged_consumer():
    sch = tvm.s_tir.Schedule(chain)
    sch.split(sch.get_loops("shift")[0], [None, 5])
    sch.reverse_compute_inline("shift")  # expect: error[not-inlinable]


def test_two_elements():
    sch = tvm.s_tir.Schedule(uses)
    sch.reverse_compute_inline("neighbours")  # expect: error[not-inlinable]


def test_broadcast():
    sch = tvm.s_tir.Schedule(uses)
    sch.reverse_compute_inline("spread")  # expect: error[not-inlinable]


def test_matched():
    sch = tvm.s_tir.Schedule(uses)
    sch.compute_inline("c")  # expect: error[not-inlinable]


def test_another_reader_is_left_without_a_writer():
    sch = tvm.s_tir.Schedule(fork)
    sch.reverse_compute_inline("left")  # expect: error[not-inlinable]


def test_producer_that_was_moved_behind():
    sch = tvm.s_tir.Schedule(chain)
    sch.cache_write("shift", 0, "local")
    sch.reverse_compute_at("double", sch.get_loops("Z_local")[0])  # expect: error[uninitialized-read]
    sch.reverse_compute_inline("shift")
    assert len(sch.get_child_blocks(sch.get_sblock("root"))) == 2
