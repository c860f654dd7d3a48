# heddle: set n=37
"""Pipelines at ragged and symbolic lengths, also shorter than their stages."""

import tvm
from tvm import te, tir


def product(depth, scope="shared", dtype="float32", lanes=1):
    A = te.placeholder((10, depth), dtype, name="A")
    B = te.placeholder((depth, 8), dtype, name="B")
    k = te.reduce_axis((0, depth), "k")
    C = te.compute((10, 8), lambda i, j: te.sum(A[i, k].astype("float32") * B[k, j].astype("float32"), k), name="C")
    sch = tir.Schedule(te.create_prim_func([A, B, C]))
    block = sch.get_block("C")
    i, j, k = sch.get_loops(block)
    tiles, rows = sch.split(i, [None, 8])
    slices, steps = sch.split(k, [None, 8])
    for loop, axis in [(tiles, "blockIdx.x"), (rows, "threadIdx.y"), (j, "threadIdx.x")]:
        sch.bind(loop, axis)
    fetches = [sch.cache_read(block, operand, scope) for operand in range(2)]
    for fetch in fetches:
        sch.compute_at(fetch, slices)
        _, y, x, vector = sch.split(sch.fuse(*sch.get_loops(fetch)[-2:]), [None, 8, 8, lanes])
        sch.bind(y, "threadIdx.y")
        sch.bind(x, "threadIdx.x")
        sch.vectorize(vector)
    return sch, slices, steps, fetches


def pipeline(sch, loop, stages, order, late=None):
    sch.annotate(loop, "software_pipeline_stage", stages)
    sch.annotate(loop, "software_pipeline_order", order)
    if late:
        sch.annotate(loop, "software_pipeline_async_stages", late)


def through_registers(sch, steps):
    for operand in range(2):
        sch.compute_at(sch.cache_read(sch.get_block("C"), operand, "local"), steps)
    pipeline(sch, steps, [0, 0, 1], [0, 1, 2])


def test_one_slice_ahead():
    sch, slices, _, _ = product(44)
    pipeline(sch, slices, [0, 0, 1], [0, 1, 2])
    tvm.build(sch.mod, target="cuda")


def test_fetch_after_the_product_into_one_version():
    sch, slices, _, _ = product(te.var("n"))
    pipeline(sch, slices, [0, 0, 1], [1, 2, 0])
    tvm.build(sch.mod, target="cuda")


def test_late_vectors():
    sch, slices, _, _ = product(48, "shared.dyn", "float16", 8)
    pipeline(sch, slices, [0, 0, 2], [0, 1, 2], [0])
    tvm.build(sch.mod, target="cuda")


def test_late_copies_in_two_groups():
    sch, slices, _, _ = product(te.var("n"))
    pipeline(sch, slices, [0, 1, 3], [0, 2, 1], [0, 1])
    tvm.build(sch.mod, target="cuda")


def test_more_stages_than_slices():
    for depth in [12, te.var("n")]:
        sch, slices, _, _ = product(depth, lanes=2)
        pipeline(sch, slices, [0, 0, 6], [0, 1, 2], [0])
        tvm.build(sch.mod, target="cuda")


def test_registers_inside_shared():
    sch, slices, steps, _ = product(te.var("n"))
    through_registers(sch, steps)
    pipeline(sch, slices, [0, 0, 2, 3, 3], [0, 1, 3, 2, 4], [0])
    tvm.build(sch.mod, target="cuda")


def test_copies_staged_in_registers():
    sch, slices, steps, fetches = product(44, lanes=4)
    through_registers(sch, steps)
    for fetch in fetches:
        sch.annotate(fetch, "tir.manifest_shared_memory_local_stage", 1)
        sch.annotate(fetch, "double_buffer_scope", 0)
    pipeline(sch, slices, [0, 0, 0, 0, 0, 1, 1], [0, 3, 1, 4, 5, 2, 6])
    tvm.build(sch.mod, target="cuda")


def test_double_buffers():
    sch, _, _, fetches = product(te.var("n"))
    for fetch in fetches:
        sch.annotate(fetch, "double_buffer_scope", 0)
    tvm.build(sch.mod, target="cuda")


def test_padding_is_filled_with_zeros():
    n = te.var("n")
    X = te.placeholder((n,), name="X")
    Padded = te.compute((n + 2,), lambda i: tir.if_then_else(tir.all(i >= 1, i <= n), X[i - 1], 0.0), name="Padded")
    Y = te.compute((n,), lambda i: Padded[i] + Padded[i + 2], name="Y")
    sch = tir.Schedule(te.create_prim_func([X, Y]))
    one, tiles, thread = sch.split(sch.get_loops(sch.get_block("Y"))[0], [1, None, 8])
    sch.bind(one, "blockIdx.x")
    sch.bind(thread, "threadIdx.x")
    padded = sch.get_block("Padded")
    sch.set_scope(padded, 0, "shared")
    sch.compute_at(padded, tiles)
    sch.bind(sch.split(sch.get_loops(padded)[-1], [None, 8])[1], "threadIdx.x")
    pipeline(sch, tiles, [0, 2], [0, 1], [0])
    tvm.build(sch.mod, target="cuda")


def test_te_double_buffers():
    n = te.var("n")
    A = te.placeholder((16, n), name="A")
    X = te.placeholder((n,), name="X")
    k = te.reduce_axis((0, n), "k")
    Y = te.compute((16,), lambda i: te.sum(A[i, k] * X[k], k), name="Y")
    s = te.create_schedule(Y.op)
    shared, own = s.cache_read(X, "shared", [Y]), s.cache_read(A, "local", [Y])
    thread = te.thread_axis("threadIdx.x")
    s[Y].bind(Y.op.axis[0], thread)
    slices, _ = s[Y].split(k, 4)
    for cache in [shared, own]:
        s[cache].compute_at(s[Y], slices)
        s[cache].double_buffer()
    s[shared].bind(s[shared].split(shared.op.axis[0], 16)[1], thread)
    tvm.build(s, [A, X, Y], "cuda")
