"""What te.create_prim_func makes."""

import tvm
from tvm import te, topi
from tvm.script import tirx as T


def same(made, written):
    tvm.ir.assert_structural_equal(made, written.with_attr({"global_symbol": "main", "tirx.noalias": True}))


def test_stages_in_order_of_use():
    @T.prim_func(s_tir=True)
    def written(Y: T.Buffer((6,), "float32"), X: T.Buffer((6, 9), "float16")):
        W = T.sblock_alloc_buffer((6, 9), "float32")
        for a, b in T.grid(6, 9):
            with T.sblock("wide"):
                p, q = T.axis.remap("SS", [a, b])
                T.sblock_attr({"hint": 3})
                W[p, q] = T.Cast("float32", X[p, q])
        for a in range(6):
            for b in range(2, 9):
                with T.sblock("peak"):
                    p, q = T.axis.remap("SR", [a, b])
                    with T.init():
                        Y[p] = T.min_value("float32")
                    Y[p] = T.max(Y[p], W[p, q] * W[p, q - 1])

    X = te.placeholder((6, 9), "float16", "X")
    W = te.compute(X.shape, lambda *at: X(*at).astype("float32"), name="wide", attrs={"hint": 3})
    col = te.reduce_axis((2, 9), "col")
    Y = te.compute((6,), lambda row: te.max(W[row][col] * W[row, col - 1], axis=col), name="peak")
    same(te.create_prim_func([Y, X]), written)


def test_tuples():
    @T.prim_func(s_tir=True)
    def written(X: T.Buffer((5,), "int32"), S: T.Buffer((), "int32")):
        U = T.sblock_alloc_buffer((5,), "int32")
        V = T.sblock_alloc_buffer((5,), "int32")
        P = T.sblock_alloc_buffer((), "int32")
        for a in range(5):
            with T.sblock("pair_v0"):
                p = T.axis.spatial(5, a)
                U[p] = X[p] + 1
            with T.sblock("pair_v1"):
                p = T.axis.spatial(5, a)
                V[p] = X[p] * 3
        for a in range(5):
            with T.sblock("both"):
                p = T.axis.reduce(5, a)
                with T.init():
                    S[()] = 0
                    P[()] = 1
                s: T.let[T.int32] = S[()] + U[p]
                t: T.let[T.int32] = P[()] * V[p]
                S[()] = s
                P[()] = t

    X = te.placeholder((5,), "int32")
    U, V = te.compute((5,), lambda at: (X[at] + 1, X[at] * 3), name="pair")
    both = te.comm_reducer(lambda x, y: (x[0] + y[0], x[1] * y[1]), lambda s, p: (te.const(0, s), te.const(1, p)))
    at = te.reduce_axis((0, 5))
    S, _ = te.compute((), lambda: both((U[at], V[at]), axis=at), name="both")
    same(te.create_prim_func([X, S]), written)


def test_index_type_and_symbolic_size():
    @T.prim_func(s_tir=True)
    def written(x: T.handle, y: T.handle):
        n = T.int64()
        X = T.match_buffer(x, (n,), "float32")
        Y = T.match_buffer(y, (n,), "float32")
        for a in range(n):
            with T.sblock("compute"):
                p = T.axis.spatial(n, a)
                Y[p] = T.if_then_else(T.int64(1) <= p, T.exp(X[p - T.int64(1)]), T.float32(0))

    n = te.var("n")
    X = te.placeholder((n,))
    Y = te.compute((n,), lambda at: te.if_then_else(at >= 1, te.exp(X[at - 1]), 0.0))
    same(te.create_prim_func([X, Y], index_dtype_override="int64"), written)


def test_broadcast_and_fold():
    @T.prim_func(s_tir=True)
    def written(X: T.Buffer((3, 1), "float32"), Y: T.Buffer((4,), "float32"), Z: T.Buffer((3,), "float32")):
        D = T.sblock_alloc_buffer((3, 4), "float32")
        for a, b in T.grid(3, 4):
            with T.sblock("T_subtract"):
                p, q = T.axis.remap("SS", [a, b])
                D[p, q] = X[p, 0] - Y[q]
        for a, b in T.grid(3, 4):
            with T.sblock("T_subtract_red"):
                p, q = T.axis.remap("SR", [a, b])
                with T.init():
                    Z[p] = T.float32(0)
                Z[p] = Z[p] + D[p, q]

    X = te.placeholder((3, 1))
    Y = te.placeholder((4,))
    same(te.create_prim_func([X, Y, topi.sum(X - Y, axis=-1)]), written)


def test_names_and_attributes():
    X = te.placeholder((4, 7), name="X")
    Y = te.compute((4, 7), lambda row, *rest: X[row, rest[0]], name="copy.a", tag="plain", varargs_names=["col"])
    Z = te.compute((4, 7), lambda *at: Y[at], name="copy.a")
    assert [axis.var.name for axis in [*Y.op.axis, *Z.op.axis]] == ["row", "col", "i0", "i1"]
    assert (Y.name, Y.op.tag, Y.ndim, int(Y.shape[1]), int(Y.op.axis[0].dom.extent)) == ("copy.a", "plain", 2, 7, 4)
    assert Z.op.input_tensors[0] == Y and Z.op.output(0) != Y
    assert (X[0, 0] + Y).name == "T_add" and (2 * Y).ndim == 2
    sch = tvm.s_tir.Schedule(te.create_prim_func([X, Z]))
    assert len(sch.get_consumers(sch.get_sblock("copy_a"))) == 1
    assert len(sch.get_consumers(sch.get_sblock("copy_a_1"))) == 0
