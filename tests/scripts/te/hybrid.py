"""Faults of hybrid scripts, and of their schedules."""

import tvm
from tvm import te


@te.hybrid.script
def carried(grid):
    sums = output_tensor(grid.shape, grid.dtype)
    for r in range(grid.shape[0]):
        for c in range(grid.shape[1]):
            if c == 0:
                sums[r, c] = grid[r, c]
            else:
                sums[r, c] = sums[r, c - 1] + grid[r, c]
    return sums


def start():
    G = te.placeholder((8, 6), name="G")
    Sums = carried(G)
    return te.create_schedule(Sums.op), G, Sums


def test_rows_in_parallel():
    s, G, Sums = start()
    outer, _ = s[Sums].split(Sums.op.axis[0], factor=3)
    s[Sums].parallel(outer)
    tvm.build(s, [G, Sums], "llvm")


def test_columns_in_parallel():
    s, G, Sums = start()
    s[Sums].parallel(Sums.op.axis[1])  # expect: error[data-race]
    tvm.build(s, [G, Sums], "llvm")


def test_parts():
    s, G, Sums = start()
    s[Sums].split(Sums.op.axis[0], nparts=2)  # expect: warning[tvm-refuses]
    tvm.build(s, [G, Sums], "llvm")


def test_guard_left_behind():
    s, G, Sums = start()
    r, c = Sums.op.axis
    _, inner = s[Sums].split(r, factor=3)  # expect: warning[tvm-refuses]
    s[Sums].reorder(c, inner)
    tvm.build(s, [G, Sums], "llvm")


def test_built_again():
    s, G, Sums = start()
    s[Sums].fuse(*Sums.op.axis)
    Again = te.hybrid.build(s, [G], [Sums])(G)
    tvm.build(te.create_schedule(Again.op), [G, Again], "llvm")


def test_read_past_the_end():
    @te.hybrid.script
    def differences(line):
        steps = output_tensor(line.shape, line.dtype)
        for i in range(len(line)):
            steps[i] = line[i + 1] - line[i]  # expect: error[out-of-bounds]
        return steps

    L = te.placeholder((8,), name="L")
    Steps = differences(L)
    tvm.build(te.create_schedule(Steps.op), [L, Steps], "llvm")


def test_variable_under_bind():
    @te.hybrid.script
    def squares(line):
        result = output_tensor(line.shape, line.dtype)
        for t in bind("threadIdx.x", 8):
            value = line[t]  # expect: error[invalid-argument]
            result[t] = value * value
        return result

    squares(te.placeholder((8,), name="L"))


def test_variable_in_a_thread():
    @te.hybrid.script
    def row_sums(grid):
        sums = output_tensor((8,), grid.dtype)
        for r in range(8):
            total = 0.0
            for c in range(6):
                total += grid[r, c]
            sums[r] = total
        return sums

    G = te.placeholder((8, 6), name="G")
    Sums = row_sums(G)
    s = te.create_schedule(Sums.op)
    tvm.build(s, [G, Sums], "llvm")
    s[Sums].bind(Sums.op.axis[0], te.thread_axis("threadIdx.x"))  # expect: warning[tvm-refuses]
    tvm.build(s, [G, Sums], "cuda")


def test_inlined_producers():
    G = te.placeholder((8, 6), name="G")
    Less = te.compute((8, 6), lambda r, c: G[r, c] - 1, name="Less")
    Twice = te.compute((8, 6), lambda r, c: Less[r, c] * 2, name="Twice")
    Sums = carried(Twice)
    s = te.create_schedule(Sums.op)
    s[Less].compute_inline()
    s[Twice].compute_inline()
    assert Sums.op.tag == "HybridOp"
    tvm.build(s, [G, Sums], "llvm")


def test_unread_argument_and_inner_loops():
    @te.hybrid.script
    def first_only(line, unread):
        result = output_tensor(line.shape, line.dtype)
        for i in range(8):
            result[i] = 0.0
            for _ in range(2):
                result[i] += line[i]
        return result

    L = te.placeholder((8,), name="L")
    Result = first_only(L, te.placeholder((8,), name="U"))
    s = te.create_schedule(Result.op)
    outer, _ = s[Result].leaf_iter_vars
    s[Result].parallel(outer)
    tvm.build(s, [L, Result], "llvm")


def test_variable_shared_by_threads():
    @te.hybrid.script
    def racing(line):
        result = output_tensor(line.shape, line.dtype)
        held = 0.0
        for t in bind("threadIdx.x", 8):
            held = line[t]
            result[t] = held
        return result

    te.create_schedule(racing(te.placeholder((8,), name="L")).op)  # expect: hint[not-analyzed]


def test_type_for_a_shape():
    @te.hybrid.script
    def copy(line):
        result = output_tensor(line.dtype)
        result[0] = line[0]
        return result

    te.create_schedule(copy(te.placeholder((8,), name="L")).op)  # expect: hint[not-analyzed]
