"""Times Heddle's kernels on a GPU against TVM's, cuBLAS and a copy, after verifying every one of their results."""

import math
import multiprocessing
import statistics
import time
from dataclasses import dataclass
from pathlib import Path

from bench import references, sanitize, sources
from bench.device import Cublas, Device
from bench.harness import Built, Contender, Problem
from bench.report import BenchError, judge, print_table, say
from bench.suite import COPY, Kernel
from bench.toolkit import Nvrtc
from bench.verify import Verifier

MOST_SLOWDOWN = 1.03
MEAN_SPEEDUP = 1.15
SECONDS_IN_ALL, SECONDS_FOR_A_STEP = 450, 90  # So that a kernel which hangs costs neither the report nor the machine.
HEDDLE, TVM = "Heddle", "TVM"


@dataclass(frozen=True)
class Effort:
    """In each round, each contender has a batch of launches. So a drift of the clock rate reaches them alike."""

    rounds: int
    untimed: int
    timed: int


FULL_EFFORT, TRIAL_EFFORT = Effort(rounds=9, untimed=5, timed=15), Effort(rounds=1, untimed=1, timed=1)


@dataclass(frozen=True)
class Times:
    kernel: Kernel
    seconds: dict[str, float]
    """The median of each contender that is right."""
    faults: list[str]

    def speed(self, other: str) -> float | None:
        """Heddle's, as a multiple of the other's."""
        return self.seconds[other] / self.seconds[HEDDLE] if {HEDDLE, other} <= self.seconds.keys() else None

    def short_of(self, other: str, least: float) -> list[str]:
        if (speed := self.speed(other)) is None:
            return [f"{self.kernel.name} (not measured)"]
        return [f"{self.kernel.name} ({speed:.2f})"] if speed < least else []

    def cells(self) -> list[str]:
        cells = [self.kernel.name, f"{self.seconds[HEDDLE] * 1e6:.1f}" if HEDDLE in self.seconds else ""]
        peer = self.kernel.peer.name if self.kernel.peer else ""
        to_tvm, to_peer = (f"{speed:.2f}" if (speed := self.speed(other)) else "" for other in [TVM, peer])
        return [*cells, to_tvm, peer, to_peer]


def device_copy(problem: Problem) -> Contender:
    """It reads and writes as many bytes in all as the kernel must."""
    half = problem.traffic // 2
    ends = {id(addresses): [problem.device.allocate(half) for _ in range(2)] for addresses in problem.sets}
    for _, source in ends.values():
        problem.device.fill(source, 1, half)
    return lambda addresses: problem.device.copy(ends[id(addresses)][0], ends[id(addresses)][1], half)


def cublas_gemm(problem: Problem, kernel: Kernel) -> Contender:
    cublas = Cublas(problem.device)
    (m, n), k = problem.shapes["C"], problem.shapes["A"][1]
    dtype, transposed = problem.arguments["A"]["dtype"], kernel.reference is references.gemm_by_transposed
    return lambda at: cublas.gemm(at["A"], at["B"], at["C"], (m, n, k), dtype, transposed)


def race(problem: Problem, contenders: dict[str, Contender], effort: Effort) -> dict[str, float]:
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    names = list(contenders)
    for _ in range(effort.rounds):
        for name in names:
            seconds[name] += problem.time(contenders[name], effort.untimed, effort.timed)
        names = names[1:] + names[:1]
    return {name: statistics.median(times) for name, times in seconds.items()}


def measure(device: Device, kernel: Kernel, made: dict[str, Built], small: bool) -> Times:
    problem = Problem(device, made[HEDDLE].manifest, kernel.sizes(small), cold=not small)
    contenders = {name: problem.contender(built) for name, built in made.items()}
    faults = []
    if kernel.peer and kernel.peer != COPY:
        try:
            contenders[kernel.peer.name] = cublas_gemm(problem, kernel)
        except BenchError as error:
            say(str(error))
    verifier = Verifier(kernel.reference, problem.inputs, problem.shapes[problem.output])
    for name, contender in list(contenders.items()):
        if fault := verifier.fault(name, problem.result(contender)):
            faults.append(f"{kernel.name} ({fault})")
            del contenders[name]
    if kernel.peer == COPY:
        contenders[COPY.name] = device_copy(problem)
    return Times(kernel, race(problem, contenders, TRIAL_EFFORT if small else FULL_EFFORT), faults)


def measure_in_context(kernel: Kernel, made: dict[str, Built], small: bool) -> Times:
    device = Device()
    with device.context():
        return measure(device, kernel, made, small)


def measure_apart(kernel: Kernel, made: dict[str, Built], small: bool, seconds: float) -> Times:
    """In a process of its own, since CUDA is of no more use to one in which a kernel has faulted."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        try:
            return pool.apply_async(measure_in_context, (kernel, made, small)).get(seconds)
        except multiprocessing.TimeoutError as error:
            raise BenchError(f"{kernel.name} did not finish in {seconds:.0f} seconds") from error


def judge_speed(results: list[Times]) -> bool:
    slower = [miss for times in results for miss in times.short_of(TVM, 1 / MOST_SLOWDOWN)]
    verdicts = [judge(f"No kernel more than {MOST_SLOWDOWN - 1:.0%} slower than TVM's", slower)]
    speeds = [speed for times in results if (speed := times.speed(TVM))]
    mean = statistics.geometric_mean(speeds) if speeds else math.nan
    is_met = len(speeds) == len(results) and mean >= MEAN_SPEEDUP
    target = f"{MEAN_SPEEDUP} times TVM's speed in the geometric mean, which is {mean:.2f} for {len(speeds)} kernels"
    verdicts.append(judge(target, [] if is_met else ["the suite"]))
    for peer in dict.fromkeys(times.kernel.peer for times in results if times.kernel.peer):
        own = [times for times in results if times.kernel.peer == peer]
        target = f"{peer.share:.0%} of the speed of {peer.name} for {', '.join(times.kernel.name for times in own)}"
        verdicts.append(judge(target, [miss for times in own for miss in times.short_of(peer.name, peer.share)]))
    return all(verdicts)


def compare(heddle: Path, kernels: list[Kernel], folder: Path, small: bool) -> bool:
    deadline = time.monotonic() + SECONDS_IN_ALL

    def allowance() -> float:
        return max(0, min(SECONDS_FOR_A_STEP, deadline - time.monotonic()))

    theirs = {kernel.name: sources.from_tvm(kernel, small) for kernel in kernels}
    device, nvrtc = Device(), Nvrtc()
    jobs: dict[bool, list[sanitize.Job]] = {small: [], True: []}
    results = []
    for kernel in kernels:
        say(f"measuring {kernel.name}")
        try:
            for is_small, listed in jobs.items():
                script, own = sources.prepared_script(kernel, is_small), folder / ("small" if is_small else "real")
                sources.from_heddle(heddle, script, device.arch, own)
                listed.append((str(own / f"{kernel.name}.json"), kernel.sizes(is_small)))
            source = theirs[kernel.name]
            made = {
                HEDDLE: Built.read(Path(jobs[small][-1][0])),
                TVM: Built(nvrtc.compile(source.cuda, device.arch).image, source.manifest),
            }
            results.append(measure_apart(kernel, made, small, allowance()))
        except BenchError as error:
            say(str(error))
            results.append(Times(kernel, {}, [f"{kernel.name} (not run)"]))
    print(
        f"Heddle's speed as a multiple of its peers', on {device.name} ({device.arch}), by NVRTC {nvrtc.version()}:\n"
    )
    print_table(["Kernel", "Microseconds", "To TVM", "Peer", "To the peer"], [times.cells() for times in results])
    right = judge("Every result is right", [fault for times in results for fault in times.faults])
    fast = small or judge_speed(results)
    findings = [sanitize.finding(tool, jobs[small], allowance()) for tool in sanitize.REAL_SIZE_TOOLS]
    findings += [sanitize.finding(tool, jobs[True], allowance()) for tool in sanitize.SMALL_SIZE_TOOLS]
    return judge("compute-sanitizer finds nothing", list(filter(None, findings))) and right and fast
