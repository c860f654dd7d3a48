# heddle: set rows=5
"""Shared buffers that are never needed together lie over each other, also if their types differ."""

import tvm
from tvm import te


def mirrored(source, dtype, name):
    return te.compute(source.shape, lambda r, c: source[r, source.shape[1] - 1 - c].astype(dtype), name=name)


def mirrored_in_steps(length, tile, scope, attach):
    X = te.placeholder((length, tile), name="X")
    steps = [X]
    for number, dtype in enumerate(["float32", "float16", "float64", "float32"]):
        steps.append(mirrored(steps[-1], dtype, f"Step{number}"))
    last = steps[-1]
    s = te.create_schedule(last.op)
    loops = s[last].split(last.op.axis[0], 2)
    s[last].bind(loops[0], te.thread_axis("blockIdx.x"))
    for step in steps[1:]:
        s[step].bind(s[step].split(step.op.axis[1], 64)[1], te.thread_axis("threadIdx.x"))
    for step in steps[1:-1]:
        s[step].set_scope(scope)
        s[step].compute_at(s[last], loops[attach])
    tvm.build(s, [X, last], "cuda")


def test_static():
    mirrored_in_steps(3, 300, "shared", 0)


def test_dynamic():
    mirrored_in_steps(te.var("rows"), 300, "shared.dyn", 0)


def test_only_reuse_within_a_loop_makes_it_fit():
    mirrored_in_steps(3, 4000, "shared", 1)
