"""Hybrid scripts: one with scheduled outer loops, and one that binds its own threads."""

import tvm
from tvm import te


@te.hybrid.script
def running_peaks(rows, weights):
    """Each row's greatest value so far, and a weighted sum of its start."""
    peaks = output_tensor(rows.shape, rows.dtype)
    heads = output_tensor((rows.shape[0],), rows.dtype)
    width = rows.shape[1]
    for r in range(rows.shape[0]):
        peak = allocate((1,), "float32", "local")
        peak[0] = ninf("float32")
        for c in range(width):
            peak[0] = rows[r, c] if rows[r, c] > peak[0] else peak[0]
            peaks[r, c] = peak[0]
        heads[r] = 0.0
        for k in const_range(len(weights)):
            if k % 2 == 0:
                heads[r] += rows[r, k] * weights[k]
    return peaks, heads


@te.hybrid.script
def mirrored(line):
    result = output_tensor(line.shape, line.dtype)
    for b in bind("blockIdx.x", ceil_div(len(line), 4)):
        for t in bind("threadIdx.x", 4):
            if b * 4 + t < len(line):
                result[b * 4 + t] = sqrt(max(line[len(line) - 1 - b * 4 - t], 0.0))
    return result


X = te.placeholder((11, 6), name="X")
Peaks, Heads = running_peaks(X, tvm.runtime.convert([0.5, 9.0, 2.0]))
Out = mirrored(Heads)
s = te.create_schedule([Peaks.op, Out.op])
block, thread = s[Peaks].split(Peaks.op.axis[0], factor=4)
s[Peaks].bind(block, te.thread_axis("blockIdx.x"))
s[Peaks].bind(thread, te.thread_axis("threadIdx.x"))
tvm.build(s, [X, Peaks, Out], "cuda")
