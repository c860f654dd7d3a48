# heddle: set n=11
"""Stages that are attached, inlined, grouped and cached, where tiles are ragged and stencils need a halo."""

import tvm
from tvm import te


def blur():
    n = te.var("n")
    Image = te.placeholder((n, 10), name="Image")
    Padded = te.compute(
        (n + 2, 12),
        lambda y, x: te.if_then_else(te.all(y >= 1, y <= n, x >= 1, x <= 10), Image[y - 1, x - 1], 0.0),
        name="Padded",
    )
    Across = te.compute((n + 2, 10), lambda y, x: Padded[y, x] + Padded[y, x + 2], name="Across")
    Down = te.compute((n, 10), lambda y, x: Across[y, x] - Across[y + 2, x], name="Down")
    return te.create_schedule(Down.op), Image, Padded, Across, Down


def test_fused_then_split():
    s, Image, Padded, Across, Down = blur()
    outer, _ = s[Down].split(s[Down].fuse(*Down.op.axis), factor=7)
    s[Across].compute_at(s[Down], outer)
    s[Padded].compute_at(s[Across], Across.op.axis[0])
    tvm.build(s, [Image, Down], "llvm")


def test_rows_that_a_block_meets_in_shared_memory():
    s, Image, Padded, Across, Down = blur()
    block, thread = s[Down].split(s[Down].fuse(*Down.op.axis), factor=8)
    s[Down].bind(block, te.thread_axis("blockIdx.x"))
    s[Down].bind(thread, te.thread_axis("threadIdx.x"))
    s[Padded].compute_inline()
    s[Across].compute_at(s[Down], block)
    tvm.build(s, [Image, Down], "cuda")


def test_attached_loop_is_split_later():
    s, Image, Padded, Across, Down = blur()
    s[Padded].compute_inline()
    s[Padded].compute_root()
    s[Across].compute_at(s[Down], Down.op.axis[1])
    s[Down].split(Down.op.axis[1], factor=4)
    tvm.build(s, [Image, Down], "llvm")


def test_nested_groups():
    s, Image, Padded, Across, Down = blur()
    inner = s.create_group(outputs=Padded, inputs=Image)
    outer = s.create_group(outputs=Across, inputs=Image)
    outer.compute_at(s[Down], s[Down].split(Down.op.axis[0], factor=3)[0])
    inner.compute_at(s[Across], Across.op.axis[1])
    tvm.build(s, [Image, Down], "llvm")


def test_halo_in_shared_memory():
    s, Image, Padded, Across, Down = blur()
    y_block, x_block, y, x = s[Down].tile(*Down.op.axis, 4, 4)
    rows, lanes = te.thread_axis("threadIdx.y"), te.thread_axis("threadIdx.x")
    s[Down].bind(y_block, te.thread_axis("blockIdx.y"))
    s[Down].bind(x_block, te.thread_axis("blockIdx.x"))
    s[Down].bind(y, rows)
    s[Down].bind(x, lanes)
    s[Across].compute_inline()
    s[Padded].compute_at(s[Down], x_block)
    s[Padded].storage_align(Padded.op.axis[0], 8, 1)
    s[Padded].double_buffer()  # expect: warning[tvm-refuses]
    _, _, y, x = s[Padded].tile(*Padded.op.axis, 4, 4)
    s[Padded].bind(y, rows)
    s[Padded].bind(x, lanes)
    tvm.build(s, [Image, Down], "cuda")


def test_local_stage_outside_the_threads_that_own_it():
    s, Image, Padded, Across, Down = blur()
    y, x = Down.op.axis
    s[Down].bind(y, te.thread_axis("blockIdx.x"))
    s[Down].bind(x, te.thread_axis("threadIdx.x"))
    s[Padded].compute_inline()
    s[Across].set_scope("local")
    s[Across].compute_at(s[Down], y)  # expect: warning[tvm-refuses]
    assert te.schedule.InferBound(s.normalize())[Across.op.axis[1]].extent.value == 1
    tvm.build(s, [Image, Down], "cuda")


def test_local_stage_bound_to_the_threads_that_own_it():
    s, Image, Padded, Across, Down = blur()
    y, x = Down.op.axis
    lanes = te.thread_axis("threadIdx.x")
    s[Down].bind(y, te.thread_axis("blockIdx.x"))
    s[Down].bind(x, lanes)
    s[Padded].compute_inline()
    s[Across].set_scope("local")
    s[Across].compute_at(s[Down], x)
    s[Across].bind(s[Across].split(Across.op.axis[1], factor=10)[1], lanes)
    tvm.build(s, [Image, Down], "cuda")


def test_cache_write_takes_the_layout_of_the_loops():
    s, Image, Padded, Across, Down = blur()
    s[Across].tile(*Across.op.axis, 4, 3)
    Tiles = s.cache_write(Across, "global")
    assert len(Tiles.shape) == 4
    s[Across].compute_inline()
    tvm.build(s, [Image, Down], "llvm")


def test_matrix_product_through_caches():
    n = te.var("n")
    A = te.placeholder((n, 13), name="A")
    B = te.placeholder((13, 18), name="B")
    k = te.reduce_axis((0, 13), name="k")
    C = te.compute((n, 18), lambda y, x: te.sum(A[y, k] * B[k, x], axis=k), name="C")
    s = te.create_schedule(C.op)
    Sums = s.cache_write(C, "local")
    tiles = [s.cache_read(operand, "shared", [Sums]) for operand in (A, B)]
    registers = [s.cache_read(tile, "local", [Sums]) for tile in tiles]

    y_block, x_block, y, x = s[C].tile(*C.op.axis, 8, 8)
    virtual, x = s[C].split(x, nparts=2)
    thread, y = s[C].split(y, nparts=4)
    s[C].reorder(virtual, thread, y, x)
    lanes = te.thread_axis("threadIdx.x")
    s[C].bind(y_block, te.thread_axis("blockIdx.y"))  # expect: warning[tvm-refuses]
    s[C].bind(x_block, te.thread_axis("blockIdx.x"))
    s[C].bind(virtual, te.thread_axis("vthread"))
    s[C].bind(thread, lanes)
    s[Sums].compute_at(s[C], thread)
    k_outer, k_inner = s[Sums].split(k, factor=4)
    s[Sums].reorder(k_outer, k_inner, *Sums.op.axis)
    for tile, register in zip(tiles, registers, strict=True):
        s[tile].compute_at(s[Sums], k_outer)
        s[register].compute_at(s[Sums], k_inner)
        s[tile].bind(s[tile].split(s[tile].fuse(*tile.op.axis), factor=4)[1], lanes)
    tvm.build(s, [A, B, C], "cuda")
