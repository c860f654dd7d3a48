"""What Heddle can read, and TVM's parser refuses."""

from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def local_scalars(X: T.Buffer((8,), "float32"), Y: T.Buffer((8,), "float32")):
    for at in range(8):
        with T.sblock("inferred"):
            v = T.axis.spatial(8, at)
            twice = X[v] * 2.0  # expect: warning[tvm-refuses]
            half: T.float32 = X[v] * 0.5  # expect: warning[tvm-refuses]
            bound: T.let = twice + half
            typed: T.let[T.float32] = bound
            Y[v] = typed
    for at in range(8):
        with T.sblock("declared"):
            v = T.axis.spatial(8, at)
            T.reads(X[v])
            T.writes(Y[v])
            thrice = X[v] * 3.0
            Y[v] = thrice


@T.prim_func(s_tir=True, check_well_formed=False)
def unchecked(Y: T.Buffer((8,), "int32")):
    for at in range(8):
        with T.sblock("fill"):
            v = T.axis.spatial(8, at)
            Y[v] = at


@T.prim_func(s_tir=True)
def power(Y: T.Buffer((8,), "float32")):
    Y[0] = Y[1] ** 2  # expect: error[type-mismatch]
