import tvm
from tvm.script import tirx as T


@T.prim_func(private=True, s_tir=True)
def by_methods(X: T.Buffer((2, 8), "int8"), Y: T.Buffer((8,), "int8")):
    Y.vstore([4], X.vload([1, 2], "int8x4"))
    Y[0] = X.vload([0, 0])


@T.prim_func(private=True, s_tir=True)
def by_slices(X: T.Buffer((2, 8), "int8"), Y: T.Buffer((8,), "int8")):
    Y[4:8] = X[1, 2:6]
    Y[0] = X[0, 0]


tvm.ir.assert_structural_equal(by_methods, by_slices)
assert tvm.compile(by_methods, target="llvm") is not None
