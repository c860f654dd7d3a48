"""Holds Heddle against a TVM that has TE schedules, on legal ones, faulty ones and stray calls."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from enum import Enum

from differential.draft import Draft
from differential.generate import Case
from differential.heddle_side import Checked, Heddle, sizes_to_try
from differential.judge import is_refusal
from differential.kernels import generate as kernels
from differential.pipelines import NEW
from differential.suite import Outcome, Suite, about
from differential.te import generate as legal
from differential.te.regions import HELPER
from differential.te.stray import with_stray_calls
from differential.tvm_side import Tvm

MOST_ATTEMPTS = 1000
NOT_INTERPRETED = "is not interpreted"


class Verdict(Enum):
    FORESEEN = "refused by TVM, and foreseen"
    MISSED = "refused by TVM, and not foreseen"
    RIGHT = "accepted, and right in TVM"
    TRUE_ERROR = "an error, and TVM's program is faulty"
    WARNED = "a warning, and TVM's program is faulty"
    WRONG_IN_TVM = "accepted, but wrong in TVM"
    FALSE_REFUSAL = "tvm-refuses, but TVM accepts"
    NOT_ANALYZED = "accepted by TVM, and not followed to the end"
    NOT_COMPARED = "built by TVM, whose program is not interpreted"
    FALSE_ERROR = "an error, but right in TVM"
    FAILURE = "Heddle's own failure"


def planned(seed: int, number: int, is_legal: bool) -> Case:
    """The first script of another suite, from a number on, that is a TE schedule in the spelling of 0.19."""
    for attempt in itertools.count(number * MOST_ATTEMPTS):
        case = legal.generate(seed, attempt) if is_legal else kernels.generate(seed, attempt, is_large=False)
        if case.preamble.startswith(NEW.imports) and "create_schedule" in case.text:
            break
    *calls, build = case.calls
    if (first := HELPER.splitlines()[1]) in calls:
        calls = calls[: calls.index(first) - 1]  # These are the assertions on regions.
    if "create_schedule" not in case.preamble:  # Its statements take several lines.
        return replace(case, preamble=case.of(calls).text, calls=(build,))
    return case.of([*calls, build])


def generate(seed: int, number: int) -> Case:
    draft = Draft(f"te against TVM {seed}/{number}")
    case = replace(planned(seed, number, is_legal=draft.chance(0.6)), name=f"{seed}_{number}")
    if draft.chance(0.55) or "\ndef " in case.preamble or "te.compute" not in case.preamble:
        return case
    if draft.chance(0.5) and '"llvm"' in case.calls[-1]:
        return with_stray_calls(replace(case.of(case.calls[-1:]), family="calls"), draft, draft.random.randint(2, 7))
    return with_stray_calls(case, draft, 1)


def judge_refusal(case: Case, reason: str, checked: Checked) -> Outcome:
    """What a build refuses is blamed on the call that caused it, and anything else on its own line."""
    if checked.failure:
        return Outcome(Verdict.FAILURE, case, detail=checked.failure)
    last = len(case.calls) - 1
    is_build = case.primitive(last) == "build"
    foreseen = any(is_refusal(f) and (is_build or case.call_at(f.line) == last) for f in checked.findings)
    return Outcome(Verdict.FORESEEN if foreseen else Verdict.MISSED, case, case.primitive(last), reason)


def judge_built(case: Case, checked: Checked, tvm: Tvm) -> Iterator[Outcome]:
    if checked.failure:
        yield Outcome(Verdict.FAILURE, case, detail=checked.failure)
        return
    fault = tvm.ask("replay", case, list(sizes_to_try(case)))
    if doubts := checked.having("tvm-refuses"):
        yield about(Verdict.FALSE_REFUSAL, case, doubts[0])
    if fault is None or fault.startswith(NOT_INTERPRETED):
        yield Outcome(Verdict.NOT_COMPARED, case, case.family, fault or "it takes too long")
    elif errors := checked.having("error"):
        yield about(Verdict.TRUE_ERROR if fault else Verdict.FALSE_ERROR, case, errors[0])
    elif fault and (warnings := checked.having("warning")):
        yield about(Verdict.WARNED, case, warnings[0])
    elif stops := checked.having("not-analyzed"):
        yield about(Verdict.NOT_ANALYZED, case, stops[0])
    else:
        yield Outcome(Verdict.WRONG_IN_TVM if fault else Verdict.RIGHT, case, case.family, f"TVM's program {fault}")


class TeAgainstTvm(Suite):
    VERDICTS = Verdict
    AGREED = (Verdict.FORESEEN, Verdict.RIGHT, Verdict.TRUE_ERROR)
    FORBIDDEN = (Verdict.FALSE_ERROR, Verdict.FAILURE)

    def __init__(self, heddle: Heddle, tvm: Tvm) -> None:
        release = ".".join(tvm.version.split(".")[:2])
        super().__init__(replace(heddle, options=(f"--tvm-version={release}",)))
        self.tvm = tvm

    def title(self) -> str:
        return f"TE schedules, against TVM {self.tvm.version}"

    def generate(self, seed: int, number: int) -> Case:
        return generate(seed, number)

    def judge(self, cases: Sequence[Case]) -> list[Outcome]:
        answers = [self.tvm.schedule(case) for case in cases]
        refused = [pair for answer in answers for pair in answer.refused]
        reports = self.heddle.check([case.text for case, _ in refused])
        outcomes = [judge_refusal(*pair, checked) for pair, checked in zip(refused, reports, strict=True)]
        built = [a.accepted for a in answers if a.accepted.primitive(len(a.accepted.calls) - 1) == "build"]
        for case, checked in zip(built, self.heddle.check([case.text for case in built]), strict=True):
            outcomes += judge_built(case, checked, self.tvm)
        return outcomes

    def conclude(self, outcomes: Sequence[Outcome]) -> bool:
        counts = Counter(outcome.verdict for outcome in outcomes)
        if refusals := counts[Verdict.FORESEEN] + counts[Verdict.MISSED]:
            print(f"{counts[Verdict.FORESEEN] / refusals:.2%} of TVM's {refusals} refusals are foreseen.")
        return counts[Verdict.RIGHT] > 0
