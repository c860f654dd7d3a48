"""reorder, and the primitives that change a loop's kind."""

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
def bindings(P: T.Buffer((16, 8)), Q: T.Buffer((8, 8)), S: T.Buffer((8, 8)), U: T.Buffer((8, 8)), V: T.Buffer((8, 8))):
    for a, b in T.grid(8, 8):
        with T.sblock("holes"):
            u = T.axis.spatial(16, a * 2)
            v = T.axis.spatial(8, b)
            P[u, v] = 1.0
    for a, b in T.grid(8, 8):
        with T.sblock("backwards"):
            u = T.axis.spatial(8, 7 - a)
            v = T.axis.spatial(8, b)
            Q[u, v] = 1.0
    for a, b in T.grid(8, 8):
        with T.sblock("scan"):
            u = T.axis.spatial(8, a)
            v = T.axis.scan(8, b)
            S[u, v] = 1.0
    for a in range(8):
        for b in range(a):
            with T.sblock("triangle"):
                u, v = T.axis.remap("SS", [a, b])
                U[u, v] = 1.0
    for a, b in T.grid(8, 8):
        with T.sblock("bump"):
            u, v = T.axis.remap("SS", [a, b])
            V[u, v] = V[u, v] + 1.0


def test_tiles_on_threads():
    sch = tvm.s_tir.Schedule(chain)
    sch.compute_inline("double")
    r, c = sch.get_loops("shift")
    r0, r1, r2 = sch.split(r, [3, 2, 2])
    c0, c1 = sch.split(c, [5, 2])
    sch.reorder(c0, r2)
    sch.bind(r0, "blockIdx.x")
    sch.bind(r1, "vthread.y")
    sch.bind(c0, "threadIdx.x")
    sch.unroll(r2)
    sch.vectorize(c1)

    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((12, 10)), Z: T.Buffer((12, 10))):
        for r0 in T.thread_binding(3, thread="blockIdx.x"):
            for r1 in T.thread_binding(2, thread="vthread.y"):
                for c0 in T.thread_binding(5, thread="threadIdx.x"):
                    for r2 in T.unroll(2):
                        for c1 in T.vectorized(2):
                            with T.sblock("shift"):
                                u = T.axis.spatial(12, r0 * 4 + r1 * 2 + r2)
                                v = T.axis.spatial(10, c0 * 2 + c1)
                                Z[u, v] = X[u, v] * 2.0 + 1.0

    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_reorder_after_ragged_fuse():
    sch = tvm.s_tir.Schedule(chain)
    a, b, c = sch.split(sch.fuse(*sch.get_loops("shift")), [None, 7, 3])
    sch.reorder(c, b)
    sch.parallel(a)
    assert [int(sch.get(loop).extent) for loop in sch.get_loops("shift")] == [6, 3, 7]


def test_reduction_across_blocks():
    sch = tvm.s_tir.Schedule(totals)
    sch.bind(sch.get_loops("sum")[1], "blockIdx.x")  # expect: error[parallel-reduction]


def test_reduction_in_lanes():
    sch = tvm.s_tir.Schedule(totals)
    sch.vectorize(sch.get_loops("sum")[1])  # expect: error[parallel-reduction]


def test_after_decomposing():
    sch = tvm.s_tir.Schedule(totals)
    r, k = sch.get_loops("sum")
    sch.decompose_reduction("sum", k)
    sch.parallel(r)  # expect: error[incomplete-block]


def test_in_place():
    sch = tvm.s_tir.Schedule(bindings)
    sch.parallel(sch.get_loops("bump")[0])  # expect: error[incomplete-block]


def test_misspelled_axis():
    sch = tvm.s_tir.Schedule(chain)
    sch.bind(sch.get_loops("shift")[0], "threadidx.x")  # expect: error[unknown-thread-axis]


def test_twice():
    sch = tvm.s_tir.Schedule(chain)
    r, c = sch.get_loops("shift")
    sch.reorder(c, r, c)  # expect: error[repeated-loop]


def test_two_nests():
    sch = tvm.s_tir.Schedule(chain)
    sch.reorder(sch.get_loops("shift")[1], sch.get_loops("double")[0])  # expect: error[not-nested]


def test_imperfect_nest():
    sch = tvm.s_tir.Schedule(chain)
    r, c = sch.get_loops("shift")
    sch.compute_at("double", r)
    sch.reorder(c, r)  # expect: error[not-nested]


def test_holes():
    sch = tvm.s_tir.Schedule(bindings)
    sch.reorder(*sch.get_loops("holes")[::-1])  # expect: error[non-affine-binding]


def test_backwards():
    sch = tvm.s_tir.Schedule(bindings)
    sch.reorder(*sch.get_loops("backwards")[::-1])  # expect: warning[tvm-refuses]


def test_scan():
    sch = tvm.s_tir.Schedule(bindings)
    sch.reorder(*sch.get_loops("scan")[::-1])  # expect: error[ordered-iterator]


def test_triangle():
    sch = tvm.s_tir.Schedule(bindings)
    sch.reorder(*sch.get_loops("triangle")[::-1])  # expect: error[dependent-loop]


def test_one_function_under_two_names():
    sch = tvm.s_tir.Schedule(tvm.IRModule({"left": chain, "right": chain}))
    sch.work_on("left")
    _, row = sch.split(sch.get_loops("double")[0], [None, 4])
    sch.blockize(row)
    sch.reorder(*sch.get_loops("double")[::-1])
    sch.work_on("right")
    sch.reorder(*sch.get_loops("double")[::-1])
