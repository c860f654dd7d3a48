"""TVM evaluates only the side of a Select that it takes, but both in a vector."""

import tvm
from tvm import te


def test_scalar():
    X = te.placeholder((16,), name="X")
    Y = te.compute((16,), lambda i: tvm.tir.Select(i >= 2, X[i - 2], 0.0), name="Y")  # expect: warning[out-of-bounds]
    tvm.build(te.create_schedule(Y.op), [X, Y], "llvm")


def test_wrong_guard():
    X = te.placeholder((16,), name="X")
    Y = te.compute((16,), lambda i: tvm.tir.Select(i >= 1, X[i - 2], 0.0), name="Y")  # expect: error[out-of-bounds]
    tvm.build(te.create_schedule(Y.op), [X, Y], "llvm")


def test_vector():
    X = te.placeholder((16,), name="X")
    Y = te.compute((16,), lambda i: tvm.tir.Select(i >= 2, X[i - 2], 0.0), name="Y")
    s = te.create_schedule(Y.op)
    _, inner = s[Y].split(Y.op.axis[0], factor=4)
    s[Y].vectorize(inner)  # expect: error[out-of-bounds]
    tvm.build(s, [X, Y], "llvm")
