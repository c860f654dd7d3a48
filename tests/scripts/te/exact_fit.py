"""A tile of exactly 48 KiB fits, though its fetch is ragged and its threads outnumber its last elements."""

import tvm
from tvm import te

Weights = te.placeholder((512, 32, 2, 3), name="Weights")
c, r, q = (te.reduce_axis((0, extent), name=name) for name, extent in (("c", 32), ("r", 2), ("q", 3)))
Sums = te.compute((1, 512), lambda n, k: te.sum(Weights[k, c, r, q], axis=[c, r, q]), name="Sums")
s = te.create_schedule(Sums.op)
tile = s.cache_read(Weights, "shared", [Sums])
images, image = s[Sums].split(Sums.op.axis[0], nparts=2)
filters, lane = s[Sums].split(Sums.op.axis[1], 128)
part, _ = s[Sums].split(c, 16)
s[Sums].reorder(images, filters, image, lane)
s[Sums].bind(s[Sums].fuse(images, filters), te.thread_axis("blockIdx.x"))
s[tile].compute_at(s[Sums], part)
fetch = s[tile].fuse(*tile.op.axis)
for count, axis in ((14, "x"), (2, "y"), (8, "z")):
    threads = te.thread_axis("threadIdx." + axis)
    fetch, inner = s[tile].split(fetch, count)
    s[tile].bind(inner, threads)
    lane, own = s[Sums].split(lane, count)
    s[Sums].bind(own, threads)
tvm.build(s, [Weights, Sums], "cuda")
