import tvm
from tvm.script import tir as T


@T.prim_func
def one_past(A: T.Buffer((16,), "float32"), B: T.Buffer((16,), "float32")):
    for i in range(16):
        with T.block("shift"):
            v = T.axis.spatial(16, i)
            B[v] = A[v + 1]  # expect: error[out-of-bounds]


@T.prim_func
def padded(A: T.Buffer((16,), "float32"), B: T.Buffer((18,), "float32")):
    for i in range(18):
        with T.block("pad"):
            v = T.axis.spatial(18, i)
            B[v] = T.if_then_else(1 <= v and v < 17, A[v - 1], T.float32(0))


@T.prim_func
def two_sizes(a: T.handle, b: T.handle):
    n = T.int32()
    m = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    B = T.match_buffer(b, (m,), "float32")
    for i in range(m):
        with T.block("copy"):
            v = T.axis.spatial(m, i)
            B[v] = A[v]  # expect: warning[out-of-bounds]


@T.prim_func
def gather(A: T.Buffer((16,), "float32"), Index: T.Buffer((4,), "int32"), B: T.Buffer((4,), "float32")):
    for i in range(4):
        with T.block("gather"):
            v = T.axis.spatial(4, i)
            B[v] = A[Index[v]]  # expect: hint[unproved]


@T.prim_func
def guarded_by_data(A: T.Buffer((4,), "float32"), Count: T.Buffer((1,), "int32")):
    for i in range(8):
        if i < Count[0]:
            A[i] = T.float32(0)  # expect: hint[unproved]


@T.prim_func
def fill(a: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,), "float32")
    for i in range(n):
        with T.block("fill"):
            v = T.axis.spatial(n, i)
            A[v] = T.float32(0)


def test_a_tail_without_its_guard():
    sch = tvm.tir.Schedule(fill)
    (i,) = sch.get_loops("fill")
    outer, inner = sch.split(i, [None, 8], disable_predication=True)  # expect: error[out-of-bounds]
    sch.unroll(inner)


def test_a_tail_with_its_guard():
    sch = tvm.tir.Schedule(fill)
    sch.split(sch.get_loops("fill")[0], [None, 8])
