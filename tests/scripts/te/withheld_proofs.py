"""What TVM's program has and Heddle's lacks stops no schedule: its calls, bounds and launches are still checked."""

import tvm
from tvm import te

X = te.placeholder((6, 40), name="X")
Y = te.compute((6, 40), lambda r, c: X[r, c] * 2, name="Y")
Z = te.compute((6, 40), lambda r, c: Y[r, c] + 1, name="Z")


def extents(axes):
    return [int(axis.dom.extent) for axis in axes]


def test_loops_follow_the_layout():
    s = te.create_schedule(Z.op)
    assert s[X].transform_layout(lambda r, c: [c, r]) is None
    assert extents(s[Y].transform_layout(lambda r, c: [c // 8, r, c % 8])) == [5, 6, 8]
    rows, lanes = s[Z].transform_layout(lambda r, c: [(c // 4) * 6 + r, c % 4])
    assert extents(s[Z].leaf_iter_vars) == [60, 4]
    s[Z].parallel(rows)
    s[Z].vectorize(lanes)
    tvm.build(s, [X, Z])  # expect: hint[not-analyzed]


def test_the_old_axes_are_gone():
    s = te.create_schedule(Z.op)
    s[Z].transform_layout(lambda r, c: [r * 40 + c])
    s[Z].unroll(Z.op.axis[1])  # expect: error[stale-handle]


def recurrence(width):
    """Each step reads what other blocks wrote in the step before."""
    state = te.placeholder((5, width), name="state")
    first = te.compute((1, width), lambda t, i: 1.0, name="first")
    step = te.compute((5, width), lambda t, i: state[t - 1, width - 1 - i] + 1, name="step")
    result = te.scan(first, step, state)
    s = te.create_schedule(result.op)
    block, thread = te.thread_axis((0, 2), "blockIdx.x"), te.thread_axis((0, width // 2), "threadIdx.x")
    s[result].env_threads([block, thread])
    for stage in (first, step):
        outer, inner = s[stage].split(stage.op.axis[1], nparts=2)
        s[stage].bind(outer, block)
        s[stage].bind(inner, thread)
    return s, [result]


def test_blocks_wait_for_each_other():
    with tvm.transform.PassContext(config={"tir.detect_global_barrier": True}):
        tvm.build(*recurrence(64), "cuda")  # expect: hint[not-analyzed]


def test_a_range_beyond_the_numbers_of_the_prover():
    steps = te.var("steps")
    Input = te.placeholder((steps, 4), name="Input")
    State = te.placeholder((steps, 4), name="State")
    First = te.compute((9223372036854775807, 4), lambda _, x: Input[0, x], name="First")
    Next = te.compute((steps, 4), lambda t, x: State[t - 1, x] + Input[t, x], name="Next")
    Result = te.scan(First, Next, State, inputs=[Input], name="Result")
    s = te.create_schedule(Result.op)  # expect: hint[not-analyzed]
    threads = te.thread_axis((0, 4), "threadIdx.x")
    s[Result].env_threads([threads])
    for tensor in (First, Next):
        s[tensor].bind(tensor.op.axis[1], threads)
    tvm.build(s, [Input, Result], "cuda")
