"""Runs seeded random scripts through Heddle, and reports where it disagrees with TVM or with a simulation."""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from differential.generate import PRIMITIVES
from differential.heddle_side import Heddle
from differential.judge import Schedules
from differential.kernels.judge import Kernels, LargeKernels
from differential.suite import Outcome, Suite
from differential.te.against_tvm import TeAgainstTvm
from differential.te.judge import TeSchedules
from differential.tvm_side import SetupError, Tvm

CACHE = Path(__file__).parents[3] / ".cache/oracle"
MOST_CASES_PER_BATCH = 100
WITHOUT_TVM: dict[str, type[Suite]] = {"te": TeSchedules, "kernels": Kernels, "large": LargeKernels}
SUITES = """suites:
  tensorir  random TensorIR calls, legal and illegal, against TVM (the default)
  te        random TE schedules at symbolic sizes, against the unscheduled result and brute force
  te-tvm    TE schedules, legal, faulty and stray, against a TVM 0.19 that --python has
  kernels   GPU and CPU schedules and hand-written kernels, some with a fault, against shadow memory
  large     the same programs at sizes in the thousands, only checked"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/oracle", description=__doc__, epilog=SUITES, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suite", nargs="?", choices=["tensorir", "te-tvm", *WITHOUT_TVM], default="tensorir")
    parser.add_argument("--count", type=int, default=5000, help="how many scripts (default: %(default)s)")
    parser.add_argument("--first", type=int, default=0, help="the number of the first (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="default: %(default)s")
    parser.add_argument("--family", help="of those scripts, take only one family's, such as tensor_cores")
    parser.add_argument("--jobs", type=int, default=os.cpu_count() or 1, help="default: one for each core")
    parser.add_argument("--heddle", required=True, metavar="PROGRAM", help="default: build/bin/heddle, built first")
    parser.add_argument("--out", type=Path, metavar="FOLDER", help="write each case that is not plain agreement there")
    parser.add_argument("--shrink", action="store_true", help="drop the calls that each kind's example does not need")
    parser.add_argument("--write", type=Path, metavar="FOLDER", help="write all the scripts there, and judge none")
    parser.add_argument("--slice", action="store_true", help="fail for a wrong answer only, not for a share")
    parser.add_argument("--python", help="an interpreter that has TVM (default: one installed in .tools)")
    group = parser.add_argument_group("options of the tensorir suite")
    group.add_argument("--no-tvm", action="store_true", help="only simulate what Heddle accepts")
    group.add_argument("--luck", action="store_true", help="build faulty programs too, to see which come out right")
    group.add_argument("--thorough", action="store_true", help="interpret TVM's program also where Heddle passes it")
    group.add_argument("--without", type=lambda text: text.split(","), default=[], metavar="PRIMITIVE,...")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.without) - set(PRIMITIVES)):
        parser.error(f"the generator has no {unknown[0]}; it has {', '.join(PRIMITIVES)}")
    if min(arguments.count, arguments.jobs) < 1 or set(arguments.without) == set(PRIMITIVES):
        parser.error("that leaves nothing to try")
    arguments.no_tvm |= arguments.suite in WITHOUT_TVM or arguments.write is not None
    if not arguments.no_tvm and not arguments.python:
        parser.error("give --python or --no-tvm")
    return arguments


def make_suite(arguments: argparse.Namespace, scratch: Path) -> Suite:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    heddle = Heddle(arguments.heddle, folder)
    if arguments.suite in WITHOUT_TVM:
        return WITHOUT_TVM[arguments.suite](heddle)
    log = folder / "tvm.log"
    if arguments.suite == "te-tvm":
        return TeAgainstTvm(heddle, Tvm(arguments.python, CACHE, log, "te/worker.py", "te/interpret.py"))
    tvm = None if arguments.no_tvm else Tvm(arguments.python, CACHE, log, "worker.py", "replay.py")
    if tvm:
        tvm.builds_faulty, tvm.is_thorough = arguments.luck, arguments.thorough
    return Schedules(heddle, tvm, set(PRIMITIVES) - set(arguments.without))


def shrink(outcome: Outcome, suite: Suite) -> Outcome:
    for index in reversed(range(len(outcome.case.calls))):
        if index < len(outcome.case.calls):
            outcome = next((o for o in suite.judge([outcome.case.without(index)]) if o.kind == outcome.kind), outcome)
    return outcome


def save(folder: Path, name: str, text: str, *remarks: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    comments = "".join(f"# {line}\n" for remark in remarks for line in remark.splitlines())
    (folder / f"{name}.py").write_text(text + comments)


def print_kinds(outcomes: list[Outcome], arguments: argparse.Namespace, suite: Suite) -> None:
    kinds = defaultdict(list)
    for outcome in sorted(outcomes, key=lambda outcome: len(outcome.case.calls)):
        kinds[outcome.kind].append(outcome)
    for example, *others in sorted(kinds.values(), key=len, reverse=True):
        names = " ".join(outcome.case.name for outcome in [example, *others[:3]])
        print(f"{len(others) + 1:12}  {example.subject or '-'}: {example.detail[:200]} ({names})")
        if arguments.out:
            for each in [shrink(example, suite) if arguments.shrink else example, *others]:
                name, remark = each.verdict.name.lower(), f"{each.verdict.value}: {each.subject} {each.detail}"
                save(arguments.out, f"{name}_{each.case.name}", each.case.text, each.case.remark, remark)


def report(outcomes: list[Outcome], arguments: argparse.Namespace, suite: Suite) -> bool:
    print(f"{len(outcomes)} {suite.title()}, seed {arguments.seed}:")
    for verdict in suite.VERDICTS:
        found = [outcome for outcome in outcomes if outcome.verdict == verdict]
        if found or verdict in suite.FORBIDDEN:
            print(f"{len(found):6}  {verdict.value}")
        if verdict not in suite.AGREED:
            print_kinds(found, arguments, suite)
    verdicts = {outcome.verdict for outcome in outcomes}
    is_enough = suite.conclude(outcomes) or (arguments.slice and not verdicts.isdisjoint(suite.AGREED))
    return is_enough and verdicts.isdisjoint(suite.FORBIDDEN)


def main(arguments: argparse.Namespace, scratch: Path) -> bool:
    numbers = list(range(arguments.first, arguments.first + arguments.count))
    if arguments.family:
        suite = make_suite(arguments, scratch)
        families = [suite.generate(arguments.seed, number).family for number in numbers]
        numbers = [number for number, family in zip(numbers, families, strict=True) if family == arguments.family]
        if not numbers:
            known = ", ".join(sorted(set(filter(None, families)))) or "none"
            raise SetupError(f"no script is of the family {arguments.family}; their families are {known}")
    step = min(MOST_CASES_PER_BATCH, -(-len(numbers) // arguments.jobs))
    batches = [numbers[start : start + step] for start in range(0, len(numbers), step)]
    idle = [make_suite(arguments, scratch) for _ in batches[: arguments.jobs]]
    if arguments.write:
        for case in (idle[0].generate(arguments.seed, number) for number in numbers):
            save(arguments.write, f"{arguments.suite}_{case.name}", case.text, case.remark)
        return True

    def judge(batch: list[int]) -> list[Outcome]:
        print(
            f"{numbers.index(batch[0])} of {len(numbers)}",
            end="\r" if sys.stderr.isatty() else "\n",
            file=sys.stderr,
        )
        suite = idle.pop()
        try:
            return suite.judge([suite.generate(arguments.seed, number) for number in batch])
        finally:
            idle.append(suite)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        outcomes = [outcome for batch in pool.map(judge, batches) for outcome in batch]
    return report(outcomes, arguments, idle[0])


if __name__ == "__main__":
    try:
        with tempfile.TemporaryDirectory() as folder:
            sys.exit(0 if main(parse_arguments(), Path(folder)) else 1)
    except (OSError, SetupError) as error:
        print(f"scripts/oracle: error: {error}", file=sys.stderr)
        sys.exit(2)
