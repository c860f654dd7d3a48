"""Schedules that have a meaning, and that TVM 0.19 does not lower, does not build, or gets wrong."""

import pytest
import tvm
from tvm import te


def pipeline(rows=12):
    Data = te.placeholder((rows, 10), name="Data")
    Scaled = te.compute((rows, 10), lambda y, x: Data[y, x] * 2, name="Scaled")
    k = te.reduce_axis((0, 10), name="k")
    Sums = te.compute((rows,), lambda y: te.sum(Scaled[y, k], axis=k), name="Sums")
    return te.create_schedule(Sums.op), Data, Scaled, Sums, Sums.op.axis[0], k


def test_inlining_after_a_split():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].split(Scaled.op.axis[0], 2)
    s[Scaled].compute_inline()  # expect: warning[tvm-refuses]
    tvm.lower(s, [Data, Sums])


def test_a_refusal_can_be_expected():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].split(Scaled.op.axis[0], 2)
    s[Scaled].compute_inline()
    with pytest.raises(tvm.TVMError):
        tvm.lower(s, [Data, Sums])
    s[Scaled].compute_root()


def test_rfactor_after_a_spatial_split():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Sums].split(y, 2)
    s.rfactor(Sums, k)  # expect: warning[tvm-refuses]
    tvm.lower(s, [Data, Sums])


def test_fusing_away_the_place_of_a_stage():
    s, Data, Scaled, Sums, y, k = pipeline()
    outer, inner = s[Sums].split(y, 4)
    s[Scaled].compute_at(s[Sums], outer)  # expect: error[stale-handle]
    s[Sums].fuse(outer, inner)
    tvm.lower(s, [Data, Sums])


def test_a_place_follows_the_inner_loop():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].compute_at(s[Sums], y)
    s[Sums].fuse(*s[Sums].split(y, 4))
    tvm.lower(s, [Data, Sums])


def test_a_reader_named_twice():
    s, Data, Scaled, Sums, y, k = pipeline()
    s.cache_read(Data, "local", [Scaled, Scaled])  # expect: error[invalid-argument]


@pytest.mark.parametrize("scope, is_attached", [("", True), ("local", False)])
def test_two_buffers_need_a_scope_and_a_loop(scope, is_attached):
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].set_scope(scope)
    if is_attached:
        s[Scaled].compute_at(s[Sums], y)
    s[Scaled].double_buffer()  # expect: warning[tvm-refuses]
    tvm.lower(s, [Data, Sums])


def test_prefetches():
    s, Data, Scaled, Sums, y, k = pipeline()
    once, rest = s[Scaled].split(Scaled.op.axis[0], nparts=1)
    s[Scaled].prefetch(Data, rest, 1)
    s[Scaled].prefetch(Data, once, 1)  # expect: warning[tvm-refuses]
    s[Sums].prefetch(Data, y, 1)  # expect: warning[tvm-refuses]
    s[Sums].prefetch(Scaled, k, 1)  # expect: warning[tvm-refuses]
    tvm.lower(s, [Data, Sums])


def test_virtual_threads_as_in_tensorir():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Sums].bind(y, te.thread_axis("vthread.x"))  # expect: warning[tvm-refuses]
    tvm.build(s, [Data, Sums], "llvm")


def test_unrolling_a_symbolic_loop():
    s, Data, Scaled, Sums, y, k = pipeline(te.var("n"))
    s[Sums].unroll(y)  # expect: warning[tvm-refuses]
    tvm.lower(s, [Data, Sums])


def unrolled_for_callers(rows):
    s, Data, Scaled, Sums, y, k = pipeline(rows)
    s[Sums].unroll(y)
    return s


def test_nested_parallel_loops():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].parallel(Scaled.op.axis[0])
    s[Scaled].parallel(Scaled.op.axis[1])  # expect: warning[tvm-refuses]
    tvm.build(s, [Data, Sums], "llvm")


def test_a_spatial_loop_inside_a_team():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].compute_inline()
    s[Sums].reorder(k, y)
    s[Sums].bind(y, te.thread_axis("blockIdx.x"))
    s[Sums].bind(k, te.thread_axis("threadIdx.x"))  # expect: warning[tvm-refuses]
    tvm.lower(s, [Data, Sums])


@pytest.mark.parametrize("teams", [4, 5])
def test_teams_past_the_last_row(teams):
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].compute_inline()
    block, team = s[Sums].split(y, teams)  # expect: warning[out-of-bounds]
    s[Sums].bind(block, te.thread_axis("blockIdx.x"))
    s[Sums].bind(team, te.thread_axis("threadIdx.y"))
    s[Sums].bind(k, te.thread_axis("threadIdx.x"))
    tvm.build(s, [Data, Sums], "cuda")


def test_a_barrier_in_a_symbolic_grid():
    s, Data, Scaled, Sums, y, k = pipeline(te.var("n"))
    block, thread = s[Sums].split(y, 8)
    s[Sums].bind(block, te.thread_axis("blockIdx.x"))  # expect: warning[tvm-refuses]
    threads = te.thread_axis("threadIdx.x")
    s[Sums].bind(thread, threads)
    s[Scaled].set_scope("shared")
    s[Scaled].compute_at(s[Sums], thread)
    s[Scaled].bind(s[Scaled].split(s[Scaled].fuse(*Scaled.op.axis), 8)[1], threads)
    tvm.build(s, [Data, Sums], "cuda")


def test_a_size_that_comes_too_late():
    m, n = te.var("m"), te.var("n")
    Wide = te.placeholder((m, n + 1), name="Wide")
    Steps = te.compute((m, n), lambda y, x: Wide[y, x + 1] - Wide[y, x], name="Steps")
    s = te.create_schedule(Steps.op)
    tvm.build(s, [Steps, Wide], "llvm")
    tvm.build(s, [Wide, Steps, n], "llvm")
    tvm.build(s, [Wide, Steps], "llvm")  # expect: warning[tvm-refuses]


def test_an_argmax_whose_value_comes_first():
    def pick(a, b, key):
        return tuple(tvm.tir.Select(a[key] >= b[key], x, y) for x, y in zip(a, b, strict=True))

    def lowest(*types):
        return tuple(te.min_value(each) for each in types)

    Data = te.placeholder((3, 8), name="Data")
    j, k = te.reduce_axis((0, 8), name="j"), te.reduce_axis((0, 8), name="k")
    first, last = (
        te.comm_reducer(lambda a, b: pick(a, b, 0), lowest),
        te.comm_reducer(lambda a, b: pick(a, b, 1), lowest),
    )
    Right = te.compute((3,), lambda y: last((j.var, Data[y, j]), axis=j))
    Wrong = te.compute((3,), lambda y: first((Data[y, k], k.var), axis=k))  # expect: warning[changes-result]
    tvm.lower(te.create_schedule([Right[0].op, Wrong[0].op]), [Data, *Right, *Wrong])


def test_a_reduce_axis_of_two_stages():
    s, Data, Scaled, Sums, y, k = pipeline()
    Spread = te.compute((12,), lambda y: te.max(Data[y, k] - Sums[y], axis=k))  # expect: warning[tvm-refuses]
    tvm.lower(te.create_schedule(Spread.op), [Data, Spread])


def test_a_cache_of_one_of_two_outputs():
    Data = te.placeholder((4,), name="Data")
    Up, Down = te.compute((4,), lambda x: (Data[x] + 1, Data[x] - 1), name="Both")
    s = te.create_schedule(Up.op)
    s.cache_write(Up, "local")  # expect: warning[invalid-argument]
    tvm.lower(s, [Data, Up])
    Both = te.compute((4,), lambda x: Up[x] * Down[x])
    te.create_schedule(Both.op).cache_write(Up, "local")  # expect: error[invalid-argument]


def test_a_loop_of_one_iteration_on_another_axis_of_the_same_name():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].compute_inline()
    for loop in s[Sums].split(y, 12):
        s[Sums].bind(loop, te.thread_axis("threadIdx.x"))
    tvm.build(s, [Data, Sums], "cuda")


def test_teams_that_guard_their_own_stores():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].compute_inline()
    block, team = s[Sums].split(y, 5)
    s[Sums].bind(block, te.thread_axis("blockIdx.x"))
    s[Sums].bind(team, te.thread_axis("threadIdx.y"))
    s[Sums].bind(s[Sums].split(k, 5)[1], te.thread_axis("threadIdx.x"))
    s[Sums].set_store_predicate(block * 5 + team < 12)
    tvm.build(s, [Data, Sums], "cuda")


def test_an_argmax_that_bears_the_order_of_its_stores():
    def pick(a, b):
        return tuple(tvm.tir.Select(a[0] > b[0], x, y) for x, y in zip(a, b, strict=True))

    Data = te.placeholder((3, 8), name="Data")
    k = te.reduce_axis((0, 8), name="k")
    argmax = te.comm_reducer(pick, lambda value, index: (te.min_value(value), te.min_value(index)))
    Best = te.compute((3,), lambda y: argmax((Data[y, k], k.var), axis=k))
    tvm.lower(te.create_schedule(Best[0].op), [Data, *Best])


def test_inlining_a_scalar_after_a_fuse_of_nothing():
    Data = te.placeholder((), name="Data")
    Twice = te.compute((), lambda: Data() * 2, name="Twice")
    Out = te.compute((), lambda: Twice() + 1, name="Out")
    s = te.create_schedule(Out.op)
    s[Twice].fuse()
    s[Twice].compute_inline()
    tvm.lower(s, [Data, Out])


def test_a_reduce_loop_of_one_iteration_on_a_block():
    s, Data, Scaled, Sums, y, k = pipeline()
    s[Scaled].compute_inline()
    s[Sums].bind(y, te.thread_axis("blockIdx.x"))
    s[Sums].bind(s[Sums].split(k, nparts=1)[0], te.thread_axis("blockIdx.y"))
    tvm.build(s, [Data, Sums], "cuda")
