"""What a whole process costs."""

import os
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.report import run

# A child's peak memory starts at its parent's, so the parent is a small program and not Python.
METER = """
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char** argv) {
  const double start = now();
  if (fork() == 0) {
    dup2(2, 1);
    execv(argv[1], argv + 1);
    perror(argv[1]);
    _exit(127);
  }
  int status = 1;
  struct rusage used;
  wait4(-1, &status, 0, &used);
  const double micro = used.ru_utime.tv_usec + used.ru_stime.tv_usec;
  printf("%f %f %ld", now() - start, used.ru_utime.tv_sec + used.ru_stime.tv_sec + micro * 1e-6, used.ru_maxrss);
  return status != 0;
}
"""

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Cost:
    clock: float
    processor: float
    mebibytes: float


class Meter:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.program = folder / "meter"
        (folder / "meter.c").write_text(METER)
        run([os.environ.get("CC", "cc"), "-O1", folder / "meter.c", "-o", self.program])

    def once(self, command: Command) -> Cost:
        clock, processor, kibibytes = map(float, run([self.program, *command]).split())
        return Cost(clock, processor, kibibytes / 1024)

    def instructions(self, command: Command) -> int:
        """As Valgrind counts them, whatever else the machine is doing."""
        counts = self.program.with_name("instructions")
        run(["valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={counts}", *command])
        return int(counts.read_text(errors="replace").rpartition("summary:")[2])

    def medians(self, commands: Sequence[Command], repeats: int) -> list[Cost]:
        """The commands take turns, so that a change in the machine's speed meets them all."""
        rounds = [[self.once(command) for command in commands] for _ in range(repeats)]
        return [
            Cost(
                statistics.median(cost.clock for cost in costs),
                statistics.median(cost.processor for cost in costs),
                statistics.median(cost.mebibytes for cost in costs),
            )
            for costs in zip(*rounds, strict=True)
        ]
