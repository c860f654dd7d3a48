"""What is timed on the host: the way from a script to a cubin, and the simulator."""

import os
import re
import resource
import shutil
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from bench.report import BenchError, judge, print_table, run, say
from bench.suite import ROOT, Kernel

TIMES_FASTER_THAN_TVM = 3
TIMES_SLOWER_THAN_C = 30

# The product of examples/matmul.py. The buffers are visible outside, so the compiler must keep the work.
PLAIN_GEMM = """
#include <stdio.h>
#include <time.h>

enum { N = 256 };
float a[N][N], b[N][N], c[N][N];

int main(void) {
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j) a[i][j] = b[j][i] = (float)((i + 3 * j) % 7), c[i][j] = 1;
  const clock_t start = clock();
  for (int i = 0; i < N; ++i)
    for (int j = 0; j < N; ++j) {
      float sum = 0;
      for (int k = 0; k < N; ++k) sum += a[i][k] * b[k][j];
      c[i][j] = sum;
    }
  printf("seconds=%f\\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
"""


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_process(command: Sequence[str | Path], wall: bool) -> float:
    clock = time.perf_counter if wall else processor_seconds
    start = clock()
    run(command, {**os.environ, "CUDA_CACHE_DISABLE": "1"})
    return clock() - start


def compare_compilers(
    heddle: Path, python: Path, kernels: list[Kernel], arch: str, folder: Path, repeats: int, wall: bool
) -> bool:
    rows, misses = [], []
    for kernel in kernels:
        say(f"compiling {kernel.name}")
        own = folder / kernel.name
        own.mkdir(parents=True, exist_ok=True)
        script = Path(shutil.copy(kernel.path, own))
        commands: list[list[str | Path]] = [
            [heddle, "build", script, "--arch", arch, "-o", own],
            [python, "-m", "bench.tvm_side", "cubin", script, arch],
        ]
        rounds = [[time_process(command, wall) for command in commands] for _ in range(repeats)]
        if not (own / f"{kernel.name}.{arch}.cubin").exists():
            raise BenchError("heddle build wrote no cubin: it does not find NVRTC")
        ours, theirs = map(statistics.median, zip(*rounds, strict=True))
        rows.append([kernel.name, f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}"])
        if theirs < TIMES_FASTER_THAN_TVM * ours:
            misses.append(kernel.name)
    print(f"Seconds of {'wall' if wall else 'processor'} time from script to cubin, for {arch}:\n")
    print_table(["Kernel", "Heddle", "TVM", "Times faster"], rows)
    return judge(f"At least {TIMES_FASTER_THAN_TVM} times faster than TVM", misses)


def reported_seconds(command: Sequence[str | Path]) -> float:
    if not (found := re.search(r"\bseconds=([\d.e+-]+)", run(command))):
        raise BenchError(f"{command[0]} did not say how long it took")
    return float(found[1])


def compare_simulator(heddle: Path, folder: Path, repeats: int) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "gemm.c").write_text(PLAIN_GEMM)
    run([os.environ.get("CC", "cc"), "-O2", folder / "gemm.c", "-o", folder / "gemm"])
    commands: list[list[str | Path]] = [
        [heddle, "run", ROOT / "examples" / "matmul.py", "--device", "sim", "--time"],
        [folder / "gemm"],
    ]
    rounds = [[reported_seconds(command) for command in commands] for _ in range(repeats)]
    ours, plain = map(statistics.median, zip(*rounds, strict=True))
    print("Milliseconds of processor time for a GEMM of 256 cubed:\n")
    print_table(
        ["Simulator", "C", "Times slower"], [[f"{ours * 1e3:.0f}", f"{plain * 1e3:.1f}", f"{ours / plain:.1f}"]]
    )
    misses = ["examples/matmul.py"] if ours > TIMES_SLOWER_THAN_C * plain else []
    return judge(f"Within {TIMES_SLOWER_THAN_C} times the C loop", misses)
