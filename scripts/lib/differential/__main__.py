"""Runs random schedules through Heddle and TVM, and reports where they disagree."""

import argparse
import os
import statistics
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from differential.generate import PRIMITIVES, Case, generate
from differential.judge import Outcome, Verdict, against_tvm, without_tvm
from differential.sides import Heddle, SetupError, Tvm

Judge = Callable[[Sequence[Case]], list[Outcome]]

CACHE = Path(__file__).parents[3] / ".cache/oracle"
CASES_PER_BATCH = 100
LEAST_FORESEEN = 0.98
AGREED = (Verdict.FORESEEN, Verdict.MATCHES, Verdict.SAME_PROGRAM)
FORBIDDEN = (Verdict.FALSE_ERROR, Verdict.WRONG, Verdict.FAILURE)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/oracle", description=__doc__)
    parser.add_argument("--count", type=int, default=5000, help="how many schedules (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="default: one for each core")
    parser.add_argument("--heddle", required=True, metavar="PROGRAM", help="default: build/bin/heddle, built first")
    parser.add_argument("--python", help="an interpreter that has TVM (default: one installed in .tools)")
    parser.add_argument("--no-tvm", action="store_true", help="only simulate what Heddle accepts")
    parser.add_argument("--luck", action="store_true", help="build faulty programs too, to see which come out right")
    parser.add_argument("--without", type=lambda text: text.split(","), default=[], metavar="PRIMITIVE,...")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write each case that is not plain agreement there")
    parser.add_argument("--shrink", action="store_true", help="drop the calls that each kind's example does not need")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.without) - set(PRIMITIVES)):
        parser.error(f"the generator has no {unknown[0]}; it has {', '.join(PRIMITIVES)}")
    if min(arguments.count, arguments.jobs) < 1 or set(arguments.without) == set(PRIMITIVES):
        parser.error("that leaves nothing to try")
    if not arguments.no_tvm and not arguments.python:
        parser.error("give --python or --no-tvm")
    return arguments


def shrink(outcome: Outcome, judge: Judge) -> Outcome:
    for index in reversed(range(len(outcome.case.calls))):
        if index < len(outcome.case.calls):
            outcome = next((o for o in judge([outcome.case.without(index)]) if o.kind == outcome.kind), outcome)
    return outcome


def save(outcome: Outcome, folder: Path) -> Path:
    path = folder / f"{outcome.verdict.name.lower()}_{outcome.case.name}.py"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{outcome.case.text}# {outcome.verdict.value}: {outcome.primitive} {outcome.detail}\n")
    return path


def print_kinds(outcomes: list[Outcome], arguments: argparse.Namespace, judge: Judge) -> None:
    kinds = defaultdict(list)
    for outcome in sorted(outcomes, key=lambda outcome: len(outcome.case.calls)):
        kinds[outcome.kind].append(outcome)
    for example, *others in sorted(kinds.values(), key=len, reverse=True):
        names = " ".join(outcome.case.name for outcome in [example, *others[:3]])
        print(f"{len(others) + 1:12}  {example.primitive or '-'}: {example.detail[:200]} ({names})")
        if arguments.out:
            for outcome in [shrink(example, judge) if arguments.shrink else example, *others]:
                save(outcome, arguments.out)


def report(outcomes: list[Outcome], arguments: argparse.Namespace, judge: Judge) -> bool:
    counts = Counter(outcome.verdict for outcome in outcomes)
    for verdict in Verdict:
        if counts[verdict] or (verdict in FORBIDDEN and not arguments.no_tvm):
            print(f"{counts[verdict]:6}  {verdict.value}")
        if verdict not in AGREED:
            print_kinds([outcome for outcome in outcomes if outcome.verdict == verdict], arguments, judge)
    if depths := [len(outcome.case.calls) for outcome in outcomes if outcome.verdict == Verdict.MATCHES]:
        print(f"A schedule that simulates rightly has {statistics.mean(depths):.1f} calls on average.")
    refusals = counts[Verdict.FORESEEN] + counts[Verdict.MISSED] + counts[Verdict.MISSED_AFTER_ERROR]
    if refusals:
        print(f"{counts[Verdict.FORESEEN] / refusals:.2%} of TVM's {refusals} refusals are foreseen.")
    return bool(depths) and counts[Verdict.FORESEEN] >= LEAST_FORESEEN * refusals and not counts.keys() & FORBIDDEN


class Bench:
    """A Heddle, and a TVM if one is wanted, for one thread."""

    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        folder = Path(tempfile.mkdtemp(dir=scratch))
        self.heddle = Heddle(arguments.heddle, folder)
        self.tvm = None if arguments.no_tvm else Tvm(arguments.python, CACHE, folder / "tvm.log", arguments.luck)

    def judge(self, cases: Sequence[Case]) -> list[Outcome]:
        return against_tvm(cases, self.heddle, self.tvm) if self.tvm else without_tvm(cases, self.heddle)


def main(arguments: argparse.Namespace, scratch: Path) -> bool:
    primitives = set(PRIMITIVES) - set(arguments.without)
    starts = range(0, arguments.count, CASES_PER_BATCH)
    idle = [Bench(arguments, scratch) for _ in starts[: arguments.jobs]]

    def judge_batch(start: int) -> list[Outcome]:
        print(f"{start} of {arguments.count}", end="\r" if sys.stderr.isatty() else "\n", file=sys.stderr)
        numbers = range(start, min(start + CASES_PER_BATCH, arguments.count))
        bench = idle.pop()
        try:
            return bench.judge([generate(arguments.seed, number, primitives) for number in numbers])
        finally:
            idle.append(bench)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = [outcome for batch in pool.map(judge_batch, starts) for outcome in batch]
    against = f"against TVM {idle[0].tvm.version}" if idle[0].tvm else "without TVM"
    print(f"{arguments.count} schedules of seed {arguments.seed}, {against}:")
    return report(outcomes, arguments, idle[0].judge)


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(0 if main(parse_arguments(), Path(folder)) else 1)
    except (OSError, SetupError) as error:
        print(f"scripts/oracle: error: {error}", file=sys.stderr)
        sys.exit(2)
