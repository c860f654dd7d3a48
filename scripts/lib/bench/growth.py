"""How the cost of `heddle check` grows with the job, and falls with a second thread."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from bench.process import Command, Cost, Meter
from bench.report import BenchError, judge, print_table, say
from bench.suite import ROOT

FACTOR = 10
# What the ratio of two short times varies by from run to run.
NOISE = 1.2
TIMES_FASTER_ON_TWO_THREADS = 1.7

MATMUL = (ROOT / "examples" / "matmul.py").read_text(encoding="utf-8")

CHAIN = """
import tvm
from tvm import te

first = last = te.placeholder((256, 256), name="first")
names = [f"stage{{number}}" for number in range({stages})]
for name in names:
    last = te.compute((256, 256), lambda i, j: last[i, j] + 1.0, name=name)
sch = tvm.tir.Schedule(te.create_prim_func([first, last]))
i, j = sch.get_loops(sch.get_block(names[-1]))
for _ in range({rounds}):
    outer, inner = sch.split(j, [None, 16])
    sch.reorder(outer, i)
    sch.reorder(i, outer)
    j = sch.fuse(outer, inner)
sch.bind(i, "blockIdx.x")
sch.bind(j, "threadIdx.x")
for name in reversed(names[:-1]):
    sch.compute_at(sch.get_block(name), j)
    sch.set_scope(sch.get_block(name), 0, "local")
tvm.build(sch.mod, target="cuda")
"""


def matmul(size: int) -> str:
    text, count = re.subn(r"^M, N, K = .*", f"M = N = K = {size}", MATMUL, flags=re.MULTILINE)
    if count != 1:
        raise BenchError("examples/matmul.py has no sizes to set")
    return text


@dataclass(frozen=True)
class Job:
    name: str
    count: int
    files: Callable[[int], list[str]]
    growth: int = FACTOR
    """How many times the cost may grow, with FACTOR times the count."""


JOBS = [
    Job("Files", 20, lambda count: [matmul(128 * (1 + i % 32)) for i in range(count)]),
    Job("Kernels in a file", 10, lambda count: ["".join(matmul(128 * (1 + i)) for i in range(count))]),
    Job("Stages in a kernel", 10, lambda count: [CHAIN.format(stages=count, rounds=0)]),
    Job("Steps in a schedule", 100, lambda count: [CHAIN.format(stages=1, rounds=count // 4)]),
    Job("Extents", 1024, lambda count: [matmul(count)], growth=1),
]


def command_for(heddle: Path, job: Job, count: int, folder: Path, threads: int = 1) -> Command:
    own = folder / f"{job.name.split()[0].lower()}{count}"
    own.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(job.files(count)):
        (own / f"script{number}.py").write_text(text, encoding="utf-8")
    return [heddle, "check", "--hints", "--require-complete", "--jobs", str(threads), own]


def judge_growth(costs: list[tuple[Job, Cost, Cost]]) -> bool:
    rows, misses = [], []
    for job, small, large in costs:
        time, memory = large.processor / small.processor, large.mebibytes / small.mebibytes
        rows.append(
            [
                f"{job.name}: {job.count}, {job.count * FACTOR}",
                f"{small.processor * 1e3:.1f}, {large.processor * 1e3:.1f}",
                f"{time:.1f}",
                f"{small.mebibytes:.1f}, {large.mebibytes:.1f}",
                f"{memory:.1f}",
            ]
        )
        if max(time, memory) > job.growth * (NOISE if job.growth == 1 else 1):
            misses.append(job.name.lower())
    print("Milliseconds of processor time and MiB at the peak, for whole processes:\n")
    print_table(["Job", "Time", "Grows by", "Memory", "Grows by"], rows)
    return judge("No faster than the job, and not with the extents", misses)


def compare(heddle: Path, folder: Path, repeats: int) -> bool:
    meter = Meter(folder)
    costs = []
    for job in JOBS:
        say(f"growing the {job.name.lower()}")
        commands = [command_for(heddle, job, count, folder) for count in (job.count, job.count * FACTOR)]
        small, large = meter.medians(commands, 3 * repeats)
        costs.append((job, small, large))
    grows_well = judge_growth(costs)

    if len(os.sched_getaffinity(0)) < 2:
        raise BenchError("a second thread needs a second core")
    files = JOBS[0]
    commands = [command_for(heddle, files, files.count * FACTOR, folder, threads) for threads in (1, 2)]
    one, two = meter.medians(commands, 3 * repeats)
    ratio = one.clock / two.clock
    target = f"Two threads are at least {TIMES_FASTER_ON_TWO_THREADS} times faster by the clock ({ratio:.2f})"
    return judge(target, [] if ratio >= TIMES_FASTER_ON_TWO_THREADS else ["a folder"]) and grows_well
