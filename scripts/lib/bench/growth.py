"""How the cost of `heddle check` grows with the job, and falls with a second thread."""

import os
import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from bench.jobs import FACTOR, JOBS, Job
from bench.process import Command, Meter
from bench.report import BenchError, judge, print_table, say

# What the ratio of two short times varies by from run to run.
NOISE = 1.2
TIMES_FASTER_ON_TWO_THREADS = 1.7


@dataclass(frozen=True)
class Growth:
    """Of the large job over the small one."""

    time: float
    instructions: float
    memory: float
    seconds: float = 0
    mebibytes: float = 0
    """This and the time are the large job's own."""


def command_for(heddle: Path, job: Job, count: int, folder: Path, threads: int = 1) -> Command:
    own = folder / re.sub(r"\W+", "_", f"{job.name.lower()} {count}")
    own.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(job.files(count)):
        (own / f"script{number}.py").write_text(text, encoding="utf-8")
    return [heddle, "check", "--hints", "--require-complete", "--jobs", str(threads), own]


def measure(meter: Meter, small: Command, large: Command, rounds: int) -> Growth:
    """Small runs stand on both sides of each large one, and take as long in all. So both meet the same machine."""
    times, memories, larges = [], [], []
    for _ in range(rounds):
        smalls = [meter.once(small) for _ in range(FACTOR // 2)]
        larges.append(meter.once(large))
        smalls += [meter.once(small) for _ in range(FACTOR // 2)]
        times.append(larges[-1].processor / statistics.mean(cost.processor for cost in smalls))
        memories.append(larges[-1].mebibytes / statistics.mean(cost.mebibytes for cost in smalls))
    return Growth(
        time=statistics.median(times),
        instructions=meter.instructions(large) / meter.instructions(small),
        memory=statistics.median(memories),
        seconds=statistics.median(cost.processor for cost in larges),
        mebibytes=statistics.median(cost.mebibytes for cost in larges),
    )


def judge_growth(results: list[tuple[Job, Growth]]) -> bool:
    rows, misses = [], []
    for job, growth in results:
        ratios = [growth.time, growth.instructions, growth.memory]
        sizes = [f"{job.name}: {job.count}, {job.count * FACTOR}"]
        rows.append([*sizes, *(f"{r:.2f}" for r in ratios), f"{growth.seconds * 1e3:.0f}", f"{growth.mebibytes:.0f}"])
        if max(ratios) > job.growth * (NOISE if job.growth == 1 else 1):
            misses.append(job.name.lower())
    print("How many times the cost of a whole process grows, and that of the larger job:\n")
    print_table(["Job", "Processor time", "Instructions", "Peak memory", "Milliseconds", "MiB"], rows)
    return judge("No faster than the job, and not with the extents", misses)


def compare(heddle: Path, folder: Path, repeats: int) -> bool:
    meter = Meter(folder)
    results = []
    for job in JOBS:
        say(f"growing the {job.name.lower()}")
        small, large = (command_for(heddle, job, count, folder) for count in (job.count, job.count * FACTOR))
        results.append((job, measure(meter, small, large, 5 * repeats)))
    grows_well = judge_growth(results)

    if len(os.sched_getaffinity(0)) < 2:
        raise BenchError("a second thread needs a second core")
    files = JOBS[0]
    commands = [command_for(heddle, files, files.count * FACTOR, folder, threads) for threads in (1, 2)]
    one, two = meter.medians(commands, 3 * repeats)
    ratio = one.clock / two.clock
    target = f"Two threads are at least {TIMES_FASTER_ON_TWO_THREADS} times faster by the clock ({ratio:.2f})"
    return judge(target, [] if ratio >= TIMES_FASTER_ON_TWO_THREADS else ["a folder"]) and grows_well
