# heddle: tvm-version 0.19
import tvm
from tvm.script import tir as T


@T.prim_func
def accumulate(a: T.handle, total: T.handle):
    n = T.int32()
    A = T.match_buffer(a, (n,), "int32")
    Total = T.match_buffer(total, (n,), "int32")
    for i in range(n):
        with T.block("add"):
            v = T.axis.spatial(n, i)
            Total[v] = Total[v] + A[v]


def test_a_cache_that_is_read_before_it_is_filled():
    sch = tvm.tir.Schedule(accumulate)
    sch.cache_write("add", 0, "local")  # expect: error[uninitialized-read]
    sch.split(sch.get_loops("add")[0], [None, 4])


@T.prim_func
def decay(X: T.Buffer((4, 6), "float32"), Y: T.Buffer((1,), "float32")):
    for i, j in T.grid(4, 6):
        with T.block("decay"):
            vi, vj = T.axis.remap("RR", [i, j])
            with T.init():
                Y[0] = T.float32(0)
            Y[0] = Y[0] * T.float32(0.5) + X[vi, vj]


def test_a_reduction_whose_order_matters():
    sch = tvm.tir.Schedule(decay)
    i, j = sch.get_loops("decay")
    sch.reorder(j, i)  # expect: error[changes-result]


def test_the_same_order_in_other_loops():
    sch = tvm.tir.Schedule(decay)
    sch.split(sch.fuse(*sch.get_loops("decay")), [None, 5])


@T.prim_func
def sum_of_exponentials(X: T.Buffer((9, 7), "float16"), Y: T.Buffer((1,), "float16")):
    for i, j in T.grid(9, 7):
        with T.block("sum"):
            vi, vj = T.axis.remap("RR", [i, j])
            with T.init():
                Y[0] = T.float16(0)
            Y[0] = Y[0] + (T.exp(X[vi, vj] * T.float16(5)) - T.float16(1000))


def test_rounding_is_no_fault():
    sch = tvm.tir.Schedule(sum_of_exponentials)
    i, j = sch.get_loops("sum")
    sch.reorder(j, i)


@T.prim_func
def argmax(X: T.Buffer((8, 8), "int8"), Best: T.Buffer((1,), "int8"), Place: T.Buffer((1,), "int32")):
    for i, j in T.grid(8, 8):
        with T.block("argmax"):
            vi, vj = T.axis.remap("RR", [i, j])
            with T.init():
                Best[0] = T.int8(-1)
                Place[0] = -1
            Place[0] = T.Select(Best[0] >= X[vi, vj], Place[0], vi * 8 + vj)
            Best[0] = T.max(Best[0], X[vi, vj])


def test_another_of_two_ties_is_no_error():
    sch = tvm.tir.Schedule(argmax)
    i, j = sch.get_loops("argmax")
    sch.reorder(j, i)  # expect: warning[changes-result]


@T.prim_func
def reverse_rows(X: T.Buffer((3, 8), "float32"), Y: T.Buffer((3, 8), "float32")):
    for row, column in T.grid(3, 8):
        with T.block("reverse"):
            r, c = T.axis.remap("SS", [row, column])
            Y[r, c] = X[r, 7 - c]


def fetch_rows(scope):
    sch = tvm.tir.Schedule(reverse_rows)
    row, column = sch.get_loops("reverse")
    cache = sch.cache_read("reverse", 0, scope)
    sch.compute_at(cache, row)
    sch.bind(row, "blockIdx.x")
    sch.bind(column, "threadIdx.x")
    return sch, sch.get_loops(cache)[-1]


def test_threads_share_shared_memory():
    sch, fetch = fetch_rows("shared")
    sch.bind(fetch, "threadIdx.x")
    tvm.build(sch.mod, target="cuda")


def test_threads_do_not_share_local_memory():
    sch, fetch = fetch_rows("local")
    sch.bind(fetch, "threadIdx.x")  # expect: error[uninitialized-read]
    tvm.build(sch.mod, target="cuda")


def test_global_memory_gets_no_barrier():
    sch, fetch = fetch_rows("global")
    sch.bind(fetch, "threadIdx.x")  # expect: error[data-race]
    tvm.build(sch.mod, target="cuda")


def test_each_thread_may_fetch_all_that_it_needs():
    sch, _ = fetch_rows("global")
    tvm.build(sch.mod, target="cuda")


@T.prim_func
def scratch_for_each_row(X: T.Buffer((3, 8), "float32"), Y: T.Buffer((3, 8), "float32")):
    for row in range(3):
        with T.block("row"):
            r = T.axis.spatial(3, row)
            Scratch = T.alloc_buffer((8,), "float32")
            for column in range(8):
                with T.block("in"):
                    c = T.axis.spatial(8, column)
                    Scratch[c] = X[r, c]
            for column in range(8):
                with T.block("out"):
                    c = T.axis.spatial(8, column)
                    Y[r, c] = Scratch[7 - c]


def test_global_memory_inside_a_bound_loop_is_private():
    sch = tvm.tir.Schedule(scratch_for_each_row)
    sch.bind(sch.get_loops("row")[0], "blockIdx.x")
    tvm.build(sch.mod, target="cuda")


@T.prim_func
def doubled_row_sums(X: T.Buffer((4, 6), "float32"), Y: T.Buffer((4,), "float32")):
    Sum = T.alloc_buffer((4,), "float32", scope="shared")
    for row, column in T.grid(4, 6):
        with T.block("sum"):
            r, c = T.axis.remap("SR", [row, column])
            with T.init():
                Sum[r] = T.float32(0)
            Sum[r] = Sum[r] + X[r, c]
    for row in range(4):
        with T.block("double"):
            r = T.axis.spatial(4, row)
            Y[r] = Sum[r] * T.float32(2)


def test_every_thread_accumulates_every_sum():
    sch = tvm.tir.Schedule(doubled_row_sums)
    (row,) = sch.get_loops("double")
    sch.bind(row, "threadIdx.x")
    sch.compute_at("sum", row)  # expect: error[data-race]
    tvm.build(sch.mod, target="cuda")


def test_each_thread_accumulates_its_own_sum():
    sch = tvm.tir.Schedule(doubled_row_sums)
    (row,) = sch.get_loops("double")
    sch.compute_at("sum", row)
    sch.bind(row, "threadIdx.x")
    tvm.build(sch.mod, target="cuda")
