"""What is proved, and what is refuted, where nothing can be enumerated."""

import tvm
from tvm import te
from tvm.script import tir as T

SIDE = 4096
LANE = te.thread_axis("threadIdx.x")


def product(rows, columns, depth):
    A = te.placeholder((rows, depth), name="A")
    B = te.placeholder((depth, columns), name="B")
    k = te.reduce_axis((0, depth), name="k")
    return A, B, te.compute((rows, columns), lambda i, j: te.sum(A[i, k] * B[k, j], axis=k), name="C")


def test_fused_and_split_at_sizes_that_are_sums():
    A, B, C = product(te.var("m") + 2, te.var("n") + 3, te.var("depth"))
    s = te.create_schedule(C.op)
    block, thread = s[C].split(s[C].fuse(*C.op.axis), factor=96)
    s[C].bind(block, te.thread_axis("blockIdx.x"))
    s[C].bind(thread, LANE)
    tvm.build(s, [A, B, C], "cuda")  # expect: warning[tvm-refuses]


def test_a_ragged_factor():
    A, B, C = product(SIDE, SIDE, SIDE - 3)
    s = te.create_schedule(C.op)
    s.rfactor(C, s[C].split(C.op.reduce_axis[0], factor=24)[1])
    tvm.build(s, [A, B, C], "llvm")


def test_a_padded_product():
    sch = tvm.tir.Schedule(te.create_prim_func(product(1000, 1000, 1000)))
    sch.pad_einsum("C", [64, 64, 64])


def test_a_copy_that_is_made_again_after_each_term():
    sch = tvm.tir.Schedule(te.create_prim_func(product(SIDE, SIDE, SIDE)))
    copy = sch.cache_write("C", 0, "global")
    i, _, k = sch.get_loops("C")
    sch.reverse_compute_at(copy, k)
    sch.decompose_reduction("C", i)


def test_a_maximum_of_partial_sums():
    A, B, C = product(SIDE, 48, 64)
    j = te.reduce_axis((0, 48), name="j")
    Peak = te.compute((SIDE,), lambda i: te.max(C[i, j], axis=j), name="Peak")
    sch = tvm.tir.Schedule(te.create_prim_func([A, B, Peak]))
    i, _, k = sch.get_loops("C")
    sch.reverse_compute_at("Peak", k)  # expect: error[changes-result]
    sch.decompose_reduction("C", i)


@T.prim_func
def sweep(G: T.Buffer((SIDE, SIDE), "float32")):
    for y, x in T.grid(SIDE - 1, SIDE - 1):
        with T.block("relax"):
            v, u = T.axis.remap("SS", [y, x])
            G[v + 1, u] = G[v, u + 1] * T.float32(0.5)


def test_a_recurrence_in_strips():
    sch = tvm.tir.Schedule(sweep)
    for loop in sch.get_loops("relax"):
        sch.split(loop, [None, 48])


def test_a_recurrence_in_tiles():
    sch = tvm.tir.Schedule(sweep)
    y, x = sch.get_loops("relax")
    _, y_inner = sch.split(y, [None, 48])
    x_outer, _ = sch.split(x, [None, 48])
    sch.reorder(x_outer, y_inner)  # expect: error[changes-result]


def across_threads(reducer, predicate):
    X = te.placeholder((SIDE, 96), name="X")
    k = te.reduce_axis((0, 96), name="k")
    Y = te.compute((SIDE,), lambda i: reducer(X[i, k], axis=k), name="Y")
    s = te.create_schedule(Y.op)
    s[Y].bind(Y.op.axis[0], te.thread_axis("blockIdx.x"))
    s[Y].bind(s[Y].split(k, factor=32)[1], LANE)  # expect: error[changes-result]
    s[Y].set_store_predicate(predicate)  # expect: error[changes-result]
    tvm.build(s, [X, Y], "cuda")


def test_a_sum_across_threads():
    across_threads(te.sum, LANE.var.equal(0))


def test_no_thread_stores_the_sum():
    across_threads(te.sum, LANE.var.equal(32))


def test_partial_results_are_no_terms():
    drift = te.comm_reducer(lambda total, x: total + te.abs(x - 1), lambda dtype: tvm.tir.const(0, dtype))
    across_threads(drift, LANE.var.equal(0))


@T.prim_func
def halving(X: T.Buffer((SIDE, 256), "float32"), Y: T.Buffer((SIDE,), "float32")):
    row = T.launch_thread("blockIdx.x", SIDE)
    Sums = T.decl_buffer((256,), "float32", scope="shared")
    t = T.launch_thread("threadIdx.x", 256)
    Sums[t] = X[row, t]
    for level in range(8):
        if t < (128 >> level):
            Sums[t] = Sums[t] + Sums[t + (128 >> level)]
    if t == 0:
        Y[row] = Sums[0]


@T.prim_func
def skipped_iteration(X: T.Buffer((8,), "float32"), Y: T.Buffer((8,), "float32")):
    t = T.launch_thread("threadIdx.x", 8)
    Held = T.decl_buffer((8,), "float32", scope="shared")
    for _ in range(t):
        Held[t] = X[t]
        Y[t] = Held[0]  # expect: error[uninitialized-read]


@T.prim_func
def rows_that_overlap(X: T.Buffer((8, 8), "float32"), y: T.handle):
    Y = T.match_buffer(y, (8, 8), strides=(4, 1))
    for row in T.parallel(8):
        for column in range(8):
            Y[row, column] = X[row, column]  # expect: hint[unproved]


@T.prim_func
def divided(X: T.Buffer((64,), "float32"), Y: T.Buffer((64,), "float32")):
    for i in range(64):
        Y[i] = X[63 // i]  # expect: error[division-by-zero]


def rotation(fenced):
    @T.prim_func
    def rotate(X: T.Buffer((SIDE, 64), "float32"), Y: T.Buffer((SIDE, 64), "float32")):
        Rows = T.decl_buffer((2, 64), "float32")
        t = T.launch_thread("threadIdx.x", 64)
        for row in range(SIDE):
            Rows[row % 2, t] = X[row, t]
            if fenced:
                T.tvm_storage_sync("shared")
            Y[row, t] = Rows[row % 2, 63 - t]  # expect: error[data-race]

    tvm.build(rotate, target="cuda")


def test_two_rows_and_one_barrier():
    rotation(True)


def test_two_rows_and_no_barrier():
    rotation(False)


@T.prim_func
def through_a_view(X: T.Buffer((64,), "float32"), Y: T.Buffer((64,), "float32")):
    for i in range(64):
        with T.block("pair"):
            Pair = T.match_buffer(X[i : i + 2], (2,), offset_factor=1)
            Y[i] = Pair[1]  # expect: error[out-of-bounds]


@T.prim_func
def overlapping_vectors(X: T.Buffer((256,), "float32"), Y: T.Buffer((64,), "float32")):
    Held = T.decl_buffer((256,), "float32", scope="shared")
    t = T.launch_thread("threadIdx.x", 64)
    for lane in T.vectorized(4):
        Held[t * 2 + lane] = X[t * 4 + lane]  # expect: error[data-race]
    Y[t] = Held[t]


@T.prim_func
def butterfly(X: T.Buffer((32,), "float32"), Y: T.Buffer((32,), "float32")):
    Held = T.decl_buffer((32,), "float32", scope="warp")
    t = T.launch_thread("threadIdx.x", 32)
    Held[t] = X[t]
    for level in range(5):
        Held[t] = Held[t] + Held[(t + (16 >> level)) % 32]
    Y[t] = Held[t]


def test_kernels_as_written():
    for kernel in (halving, skipped_iteration, overlapping_vectors, butterfly):
        tvm.build(kernel, target="cuda")


@T.prim_func
def with_scratch(X: T.Buffer((SIDE, SIDE), "float32"), Y: T.Buffer((SIDE, SIDE), "float32")):
    for row in range(SIDE):
        with T.block("row"):
            r = T.axis.spatial(SIDE, row)
            Total = T.alloc_buffer((1,), "float32")
            for column in range(SIDE):
                with T.block("add"):
                    c = T.axis.reduce(SIDE, column)
                    with T.init():
                        Total[0] = T.float32(0)
                    Total[0] = Total[0] + X[r, c]
            for column in range(SIDE):
                with T.block("share"):
                    c = T.axis.spatial(SIDE, column)
                    Y[r, c] = X[r, c] / Total[0]


def test_a_scratch_buffer_for_each_row():
    sch = tvm.tir.Schedule(with_scratch)
    sch.split(sch.get_loops("add")[-1], [None, 24])
    sch.parallel(sch.split(sch.get_loops("row")[0], [None, 7])[0])


@T.prim_func
def staggered(X: T.Buffer((32, 64), "float32"), Y: T.Buffer((16,), "float32")):
    Held = T.decl_buffer((16,), "float32", scope="shared")
    t = T.launch_thread("threadIdx.x", 32)
    for column in range(2 * t, 2 * t + 2):
        Held[column // 4] = X[t, column]  # expect: error[data-race]
    if t < 16:
        Y[t] = Held[t]


def test_threads_keep_step_by_their_trips():
    tvm.build(staggered, target="cuda")


def test_each_thread_happens_to_fetch_its_own_element():
    X = te.placeholder((8,), name="X")
    Y = te.compute((8,), lambda i: X[i] * 2.0, name="Y")
    s = te.create_schedule(Y.op)
    Copy = s.cache_read(X, "global", [Y])  # expect: warning[axis-bound-twice]
    s[Y].bind(Y.op.axis[0], LANE)
    s[Copy].compute_at(s[Y], Y.op.axis[0])
    s[Copy].bind(Copy.op.axis[0], LANE)
    tvm.build(s, [X, Y], "cuda")


@T.prim_func
def scribble(Y: T.Buffer((1,), "float32")):
    for i in T.parallel(4):
        Scratch = T.decl_buffer((4,), "float32")
        Y[0] = Scratch[i]  # expect: error[data-race]
    Y[0] = T.float32(1)


def test_virtual_threads_around_two_loops_of_threads_are_one_kernel():
    Bias = tvm.te.placeholder((24,), name="Bias")
    Out = tvm.te.compute((4, 24), lambda y, x: Bias[23 - x] * y, name="Out")
    sch = tvm.tir.Schedule(tvm.te.create_prim_func([Bias, Out]))
    y, x = sch.get_loops("Out")
    sch.bind(y, "vthread.x")
    sch.bind(x, "threadIdx.x")
    tile = sch.cache_read("Out", 0, "shared")
    sch.compute_at(tile, y)
    sch.bind(sch.get_loops(tile)[-1], "threadIdx.x")
    tvm.build(sch.mod, target="cuda")


def test_a_long_chain_of_factored_reductions():
    Step = power = te.placeholder((64, 64), name="Step")

    def times_step(before, name):
        k = te.reduce_axis((0, 64), name="k")
        return te.compute((64, 64), lambda i, j: te.sum(before[i, k] * Step[k, j], axis=k), name=name)

    names = [f"Power{exponent}" for exponent in range(2, 32)]
    for name in names:
        power = times_step(power, name)
    sch = tvm.tir.Schedule(te.create_prim_func([Step, power]))
    for name in names:
        _, lane = sch.split(sch.get_loops(name)[-1], [None, 4])
        sch.rfactor(lane, 0)


@T.prim_func
def least_extent(X: T.Buffer((8,), "float32"), y: T.handle):
    Y = T.match_buffer(y, (T.int64(-9223372036854775807 - 1), 8), strides=(8, 1))
    for column in T.parallel(8):
        Y[0, column] = X[column]  # expect: error[out-of-bounds]
