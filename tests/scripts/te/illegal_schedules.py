"""TVM's preconditions on TE schedules, each reported at the call that breaks it."""

import tvm
from tvm import te


def pipeline():
    Data = te.placeholder((12, 10), name="Data")
    Scaled = te.compute((12, 10), lambda y, x: Data[y, x] * 2, name="Scaled")
    k = te.reduce_axis((0, 10), name="k")
    Sums = te.compute((12,), lambda y: te.sum(Scaled[y, k], axis=k), name="Sums")
    Share = te.compute((12, 10), lambda y, x: Scaled[y, x] / Sums[y], name="Share")
    return te.create_schedule(Share.op), Data, Scaled, Sums, Share


def test_factor_of_zero():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Share].split(Share.op.axis[1], factor=0)  # expect: error[split-factors]


def test_axis_that_was_split():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Share].split(Share.op.axis[0], factor=4)
    s[Share].unroll(Share.op.axis[0])  # expect: error[stale-handle]


def test_fuse_across_a_loop():
    s, Data, Scaled, Sums, Share = pipeline()
    outer, _ = s[Share].split(Share.op.axis[0], factor=4)
    s[Share].fuse(outer, Share.op.axis[1])  # expect: error[not-nested]


def test_reorder_twice():
    s, Data, Scaled, Sums, Share = pipeline()
    y, x = Share.op.axis
    s[Share].reorder(x, y, x)  # expect: error[repeated-loop]


def test_reorder_before_the_axis_that_a_range_needs():
    Data = te.placeholder((6,), name="Data")

    def prefix(i):
        k = te.reduce_axis((0, i + 1), name="k")
        return te.sum(Data[k], axis=k)

    Prefix = te.compute((6,), prefix, name="Prefix")
    s = te.create_schedule(Prefix.op)
    s[Prefix].reorder(Prefix.op.reduce_axis[0], Prefix.op.axis[0])  # expect: error[dependent-loop]


def test_unknown_thread():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Share].bind(Share.op.axis[0], te.thread_axis("threadIdx.w"))  # expect: error[unknown-thread-axis]


def test_unknown_scope():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Scaled].set_scope("registers")  # expect: error[unknown-scope]


def test_cache_for_a_stage_that_does_not_read():
    s, Data, Scaled, Sums, Share = pipeline()
    s.cache_read(Data, "local", [Share])  # expect: error[unknown-buffer]


def test_cache_write_after_a_reduce_split():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Sums].split(Sums.op.reduce_axis[0], factor=2)
    s.cache_write(Sums, "local")  # expect: error[stale-handle]


def test_rfactor_of_a_spatial_axis():
    s, Data, Scaled, Sums, Share = pipeline()
    s.rfactor(Sums, Sums.op.axis[0])  # expect: error[not-factorable]


def test_consumer_outside():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Scaled].compute_at(s[Share], Share.op.axis[0])  # expect: error[consumer-outside-loop]
    tvm.lower(s, [Data, Share])


def test_consumer_follows_later():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Scaled].compute_at(s[Share], Share.op.axis[0])
    s[Sums].compute_at(s[Share], Share.op.axis[0])
    tvm.lower(s, [Data, Share])


def test_inlined_reduction():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Sums].compute_inline()  # expect: error[not-inlinable]
    tvm.lower(s, [Data, Share])


def test_groups_that_overlap():
    s, Data, Scaled, Sums, Share = pipeline()
    s.create_group(outputs=Sums, inputs=Data)
    s.create_group(outputs=Share, inputs=Scaled)  # expect: error[different-scopes]


def test_missing_placeholder():
    s, Data, Scaled, Sums, Share = pipeline()
    tvm.lower(s, [Share])  # expect: error[invalid-argument]


def test_reduction_over_blocks():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Sums].bind(Sums.op.reduce_axis[0], te.thread_axis("blockIdx.x"))  # expect: error[parallel-reduction]
    tvm.build(s, [Data, Share], "cuda")


def test_reduction_over_blocks_that_is_only_printed():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Sums].bind(Sums.op.reduce_axis[0], te.thread_axis("blockIdx.x"))  # expect: warning[parallel-reduction]
    tvm.lower(s, [Data, Share])


def test_thread_axis_of_two_kernels():
    s, Data, Scaled, Sums, Share = pipeline()
    threads = te.thread_axis("threadIdx.x")
    s[Scaled].bind(Scaled.op.axis[1], threads)
    s[Sums].bind(Sums.op.axis[0], threads)  # expect: error[thread-extent-mismatch]
    s[Share].bind(Share.op.axis[1], threads)
    tvm.lower(s, [Data, Share])


def scale(width, factor, offset_factor=1):
    Row = te.placeholder((width,), name="Row")
    Result = te.compute((width,), lambda x: Row[x] * factor, name="Result")
    return te.decl_tensor_intrin(
        Result.op,
        lambda ins, outs: tvm.tir.call_extern("int32", "scale", ins[0].access_ptr("r"), outs[0].access_ptr("w")),
        default_buffer_params={"offset_factor": offset_factor},
    )


def test_intrinsic_of_another_width():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Scaled].tensorize(Scaled.op.axis[1], scale(5, 2))  # expect: error[tensorize-mismatch]
    tvm.lower(s, [Data, Share])


def test_intrinsic_of_another_value():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Scaled].tensorize(Scaled.op.axis[1], scale(10, 3))  # expect: error[tensorize-mismatch]
    tvm.lower(s, [Data, Share])


def test_intrinsic_on_a_ragged_tile():
    s, Data, Scaled, Sums, Share = pipeline()
    _, inner = s[Scaled].split(Scaled.op.axis[1], factor=4)
    s[Scaled].tensorize(inner, scale(4, 2))  # expect: error[tensorize-mismatch]
    tvm.lower(s, [Data, Share])


def test_intrinsic_without_an_offset():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Scaled].tensorize(Scaled.op.axis[1], scale(10, 2, 0))  # expect: error[tensorize-mismatch]
    tvm.lower(s, [Data, Share])


def scale_tile(strides):
    Tile = te.placeholder((4, 5), name="Tile")
    Result = te.compute((4, 5), lambda y, x: Tile[y, x] * 2, name="Result")
    return te.decl_tensor_intrin(
        Result.op,
        lambda ins, outs: tvm.tir.call_extern("int32", "scale", ins[0].access_ptr("r"), outs[0].access_ptr("w")),
        default_buffer_params={"offset_factor": 1, "strides": strides},
    )


def test_intrinsic_on_compact_tiles():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Scaled].tensorize(s[Scaled].tile(*Scaled.op.axis, 4, 5)[2], scale_tile(None))  # expect: error[tensorize-mismatch]
    tvm.lower(s, [Data, Share])


def test_intrinsic_that_overlooks_padded_rows():
    s, Data, Scaled, Sums, Share = pipeline()
    rows = s[Scaled].tile(*Scaled.op.axis, 4, 5)[2]
    s[Scaled].storage_align(Scaled.op.axis[0], 16, 0)
    s[Scaled].tensorize(rows, scale_tile([10, 1]))  # expect: error[tensorize-mismatch]
    tvm.lower(s, [Data, Share])


def test_strides_that_an_unseen_caller_may_fit():
    s, Data, Scaled, Sums, Share = pipeline()
    rows = s[Scaled].tile(*Scaled.op.axis, 4, 5)[2]
    s[Scaled].tensorize(rows, scale_tile([16, 1]))  # expect: warning[tensorize-mismatch] hint[unproved]


def test_inlining_a_placeholder():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Data].compute_inline()  # expect: error[not-inlinable]
    tvm.lower(s, [Data, Share])


def test_scheduling_a_tensor_in_place_of_its_stage():
    s, Data, Scaled, Sums, Share = pipeline()
    Scaled.compute_inline()  # expect: error[unknown-method]


def test_a_loop_that_is_skipped():
    s, Data, Scaled, Sums, Share = pipeline()
    s[Sums].pragma(Sums.op.axis[0], "debug_skip_region")  # expect: hint[not-analyzed]
