"""Scripts that grow in one respect each."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from bench.report import BenchError
from bench.suite import ROOT

FACTOR = 10

MATMUL = (ROOT / "examples" / "matmul.py").read_text(encoding="utf-8")

CHAIN = """
import tvm
from tvm import te

first = last = te.placeholder((8, 32), name="first")
stages = []
for number in range(COUNT):
    last = te.compute((8, 32), lambda i, j: last[i, j] + 1.0, name=f"stage{number}")
    stages.append(last)
"""

TENSOR_IR = """
sch = tvm.tir.Schedule(te.create_prim_func([first, last]))
blocks = [sch.get_block(stage.name) for stage in stages]
i, j = sch.get_loops(blocks[-1])
"""

BIND = """
sch.bind(i, "blockIdx.x")
sch.bind(j, "threadIdx.x")
"""

BUILD = """
tvm.build(sch.mod, target="cuda")
"""

IN_REGISTERS = """
for block in reversed(blocks[:-1]):
    sch.compute_at(block, j)
    sch.set_scope(block, 0, "local")
"""

IN_SHARED_MEMORY = """
for block in reversed(blocks[:-1]):
    sch.compute_at(block, i)
    sch.set_scope(block, 0, "shared")
    sch.bind(sch.get_loops(block)[-1], "threadIdx.x")
"""

HALF_INLINED = """
for block in blocks[::2]:
    sch.compute_inline(block)
"""

LAUNCHED_APART = """
for block in blocks:
    outer, inner = sch.split(sch.fuse(*sch.get_loops(block)), [None, 64])
    sch.bind(outer, "blockIdx.x")
    sch.bind(inner, "threadIdx.x")
"""

IN_TE = """
s = te.create_schedule(last.op)
i, j = last.op.axis
s[last].bind(i, te.thread_axis("blockIdx.x"))
s[last].bind(j, te.thread_axis("threadIdx.x"))
for stage in stages[:-1]:
    s[stage].compute_at(s[last], j)
tvm.build(s, [first, last], target="cuda")
"""

ROUNDS = """
for _ in range(COUNT // 4):
    outer, inner = sch.split(j, [None, 16])
    sch.reorder(outer, i)
    sch.reorder(i, outer)
    j = sch.fuse(outer, inner)
"""

Files = Callable[[int], list[str]]


def matmul(size: int) -> str:
    text, count = re.subn(r"^M, N, K = .*", f"M = N = K = {size}", MATMUL, flags=re.MULTILINE)
    if count != 1:
        raise BenchError("examples/matmul.py has no sizes to set")
    return text


def script(*parts: str) -> Files:
    return lambda count: ["".join(parts).replace("COUNT", str(count))]


@dataclass(frozen=True)
class Job:
    name: str
    count: int
    files: Files
    growth: int = FACTOR
    """How many times the cost may grow, with FACTOR times the count."""


JOBS = [
    Job("Files", 20, lambda count: [matmul(128 * (1 + i % 32)) for i in range(count)]),
    Job("Kernels in a file", 10, lambda count: ["".join(matmul(128 * (1 + i)) for i in range(count))]),
    Job("Stages in registers", 20, script(CHAIN, TENSOR_IR, BIND, IN_REGISTERS, BUILD)),
    Job("Stages in shared memory", 20, script(CHAIN, TENSOR_IR, BIND, IN_SHARED_MEMORY, BUILD)),
    Job("Stages, half inlined", 20, script(CHAIN, TENSOR_IR, HALF_INLINED)),
    Job("Stages with a launch each", 20, script(CHAIN, TENSOR_IR, LAUNCHED_APART, BUILD)),
    Job("Stages in TE", 20, script(CHAIN, IN_TE)),
    Job("Steps in a schedule", 100, script(CHAIN.replace("COUNT", "1"), TENSOR_IR, ROUNDS, BIND, BUILD)),
    Job("Extents", 1024, lambda count: [matmul(count)], growth=1),
]
