"""split and fuse: their results, and each of their preconditions."""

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
def rows(x: T.handle):
    n = T.int64()
    X = T.match_buffer(x, (n, T.int64(6)))
    for r, c in T.grid(n, T.int64(6)):
        with T.sblock("fill"):
            u, v = T.axis.remap("SS", [r, c])
            X[u, v] = 1.0


@T.prim_func(private=True, s_tir=True)
def awkward(X: T.Buffer((9, 9))):
    for a in range(2, 9):
        for b in T.serial(9, annotations={"pragma_unroll": 1}):
            with T.sblock("late"):
                u, v = T.axis.remap("SS", [a, b])
                X[u, v] = 1.0
    for a in range(9):
        for b in range(a):
            with T.sblock("triangle"):
                u, v = T.axis.remap("SS", [a, b])
                X[u, v] = 2.0


def test_ragged_split_and_fuse():
    sch = tvm.s_tir.Schedule(chain)
    sch.split(sch.get_loops("double")[0], [None, 1, 5])
    sch.split(sch.fuse(*sch.get_loops("shift")), [4, None])

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((12, 10)), Z: T.Buffer((12, 10))):
        Y = T.sblock_alloc_buffer((12, 10))
        for a, b, d, c in T.grid(3, 1, 5, 10):
            with T.sblock("double"):
                u = T.axis.spatial(12, a * 5 + b * 5 + d)
                v = T.axis.spatial(10, c)
                T.where((a + b) * 5 + d < 12)
                Y[u, v] = X[u, v] * 2.0
        for a, b in T.grid(4, 30):
            with T.sblock("shift"):
                u = T.axis.spatial(12, (a * 30 + b) // 10)
                v = T.axis.spatial(10, (a * 30 + b) % 10)
                Z[u, v] = Y[u, v] + 1.0

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_symbolic_extent():
    sch = tvm.s_tir.Schedule(rows)
    sch.split(sch.get_loops("fill")[0], [None, 8])

    @T.prim_func(private=True, s_tir=True)
    def expected(x: T.handle):
        n = T.int64()
        X = T.match_buffer(x, (n, T.int64(6)))
        for a, b, c in T.grid((n + 7) // 8, T.int64(8), T.int64(6)):
            with T.sblock("fill"):
                u = T.axis.spatial(n, a * 8 + b)
                v = T.axis.spatial(T.int64(6), c)
                T.where(a * 8 + b < n)
                X[u, v] = 1.0

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_without_predication_the_tail_overruns():
    sch = tvm.s_tir.Schedule(chain)
    sch.split(sch.get_loops("shift")[0], [None, 5], disable_predication=True)  # expect: error[out-of-bounds]


def test_too_few_iterations():
    sch = tvm.s_tir.Schedule(chain)
    sch.split(sch.get_loops("shift")[0], [2, 5])  # expect: error[split-factors]


def test_too_few_for_some_size():
    sch = tvm.s_tir.Schedule(rows)
    sch.split(sch.get_loops("fill")[0], [32, 32])  # expect: error[split-factors]


def test_two_inferred():
    sch = tvm.s_tir.Schedule(chain)
    sch.split(sch.get_loops("shift")[0], [None, None])  # expect: error[split-factors]


def test_zero_factor():
    sch = tvm.s_tir.Schedule(chain)
    sch.split(sch.get_loops("shift")[0], [None, 0])  # expect: error[split-factors]


def test_bound():
    sch = tvm.s_tir.Schedule(chain)
    r, c = sch.get_loops("shift")
    sch.bind(c, "threadIdx.x")
    sch.fuse(r, c)  # expect: error[bound-loop]


def test_late_start():
    sch = tvm.s_tir.Schedule(awkward)
    sch.split(sch.get_loops("late")[0], [None, 2])  # expect: error[loop-start]


def test_annotated():
    sch = tvm.s_tir.Schedule(awkward)
    sch.split(sch.get_loops("late")[1], [None, 2])  # expect: error[annotated-loop]


def test_dependent():
    sch = tvm.s_tir.Schedule(awkward)
    sch.fuse(*sch.get_loops("triangle"))  # expect: error[dependent-loop]


def test_inner_first():
    sch = tvm.s_tir.Schedule(chain)
    r, c = sch.get_loops("shift")
    sch.fuse(c, r)  # expect: error[not-nested]


def test_not_the_only_child():
    sch = tvm.s_tir.Schedule(chain)
    r, c = sch.get_loops("shift")
    sch.compute_at("double", r)
    sch.fuse(r, c)  # expect: error[not-nested]
