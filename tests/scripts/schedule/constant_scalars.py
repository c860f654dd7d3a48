"""MetaSchedule's rule inlines a constant, so that its consumer has one producer left."""

import tvm
from tvm import meta_schedule as ms
from tvm.script import tir as T


@T.prim_func
def scaled(X: T.Buffer((8,), "float32"), Y: T.Buffer((8,), "float32"), Last: T.Buffer((), "float32")):
    Gain = T.alloc_buffer((), "float32")
    with T.block("gain"):
        Gain[()] = T.float32(3)
    for i in range(8):
        with T.block("scale"):
            v = T.axis.spatial(8, i)
            Y[v] = X[v] * Gain[()]
    with T.block("last"):
        Last[()] = T.float32(1)


sch = tvm.tir.Schedule(scaled)
for name in ("scale", "last", "gain"):
    (same,) = ms.schedule_rule.InlineConstantScalars().apply(sch, sch.get_block(name))
assert [same.get(block).name_hint for block in same.get_child_blocks(same.get_block("root"))] == ["scale", "last"]
