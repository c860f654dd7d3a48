"""What became of each case."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum

from differential.generate import Case
from differential.sides import Checked, Finding, Heddle, Tvm

CANNOT_BUILD = ("cannot be lowered", "cannot be built", "uses a variable outside its scope")


class Verdict(Enum):
    FORESEEN = "refused by TVM, and foreseen at its line"
    MISSED = "refused by TVM, and not foreseen"
    MISSED_AFTER_ERROR = "refused by TVM, and not foreseen at its line, in a script that fails the check on another"
    MATCHES = "accepted, and simulated to the unscheduled result"
    TRUE_ERROR = "an error, and TVM's program is faulty"
    LUCKY = "an error, and right in TVM by luck, as the replay shows"
    WARNED = "a warning, and not simulated to the unscheduled result"
    WRONG_IN_TVM = "accepted, simulated to a wrong result, and wrong in TVM too"
    FALSE_REFUSAL = "tvm-refuses, but TVM accepts"
    NOT_ANALYZED = "accepted by TVM, and not followed to the end"
    NOT_SIMULATED = "accepted, but the simulator cannot run it"
    FALSE_ERROR = "an error, but right in TVM"
    WRONG = "accepted, simulated to a wrong result, and not shown to be wrong in TVM"
    FAILURE = "Heddle's own failure"
    SAME_PROGRAM = "the same program as TVM's"
    OTHER_PROGRAM = "a program that is not shown to be TVM's"


@dataclass(frozen=True)
class Outcome:
    verdict: Verdict
    case: Case
    primitive: str = ""
    detail: str = ""

    @property
    def kind(self) -> tuple[Verdict, str, str]:
        """The same for outcomes that differ only in names and numbers."""
        return self.verdict, self.primitive, re.sub(r'"[^"]*"|\S*[\d_\[]\S*', "", self.detail)[:60]


def is_refusal(finding: Finding) -> bool:
    return finding.severity == "error" or finding.rule == "tvm-refuses"


def about(verdict: Verdict, case: Case, finding: Finding) -> Outcome:
    return Outcome(verdict, case, case.primitive(case.call_at(finding.line)), f"{finding.rule}: {finding.message}")


def with_comparison(case: Case, program: str) -> str:
    """The script, and an assertion that it makes `program`."""
    return f"{case.text}\n\n{program}\n\n\ntvm.ir.assert_structural_equal(sch.mod['main'], main)\n"


def judge_refusal(case: Case, reason: str, checked: Checked) -> Outcome:
    if checked.failure:
        return Outcome(Verdict.FAILURE, case, detail=checked.failure)
    last = len(case.calls) - 1
    foreseen = any(is_refusal(f) and case.call_at(f.line) == last for f in checked.findings)
    verdict = Verdict.FORESEEN if foreseen else Verdict.MISSED
    if not foreseen and any(map(is_refusal, checked.findings)):
        verdict = Verdict.MISSED_AFTER_ERROR
    return Outcome(verdict, case, case.primitive(last), reason)


def judge_error(case: Case, error: Finding, tvm: Tvm) -> Outcome:
    if not tvm.fault(case):
        return about(Verdict.FALSE_ERROR, case, error)
    return replace(about(Verdict.LUCKY if tvm.is_lucky(case) else Verdict.TRUE_ERROR, case, error), detail=error.rule)


def judge_simulation(case: Case, heddle: Heddle, tvm: Tvm | None) -> Outcome:
    status, said = heddle.run(case)
    if status != 1:
        verdict = {0: Verdict.MATCHES, 2: Verdict.NOT_SIMULATED}.get(status, Verdict.FAILURE)
        return Outcome(verdict, case, detail=said)
    if tvm and (fault := tvm.fault(case)):
        return Outcome(Verdict.WRONG_IN_TVM, case, case.primitive(tvm.blame(case)), f"TVM's program {fault}")
    return Outcome(Verdict.WRONG, case, detail=said)


def judge_accepted(case: Case, checked: Checked, heddle: Heddle, tvm: Tvm) -> Iterator[Outcome]:
    """For calls that TVM accepts, checked `with_comparison`."""
    if checked.failure:
        yield Outcome(Verdict.FAILURE, case, detail=checked.failure)
        return
    findings = [f for f in checked.findings if case.call_at(f.line) < len(case.calls)]
    doubts = [f for f in findings if f.rule == "tvm-refuses"]
    if doubts and tvm.fault(case) not in CANNOT_BUILD:
        yield about(Verdict.FALSE_REFUSAL, case, doubts[0])
    errors = [f for f in findings if f.severity == "error"]
    stops = [f for f in findings if f.rule == "not-analyzed"]
    warnings = [f for f in findings if f.severity == "warning"]
    if errors:
        yield judge_error(case, errors[0], tvm)
    elif stops:
        yield about(Verdict.NOT_ANALYZED, case, stops[0])
    else:
        reasons = [f.rule for f in checked.findings if f not in findings and f.severity == "error"]
        verdict = Verdict.SAME_PROGRAM if checked.assertions_held else Verdict.OTHER_PROGRAM
        yield Outcome(verdict, case, detail=reasons[0] if reasons else "undecided")
        outcome = judge_simulation(case, heddle, tvm)
        is_excused = warnings and outcome.verdict in (Verdict.NOT_SIMULATED, Verdict.WRONG, Verdict.WRONG_IN_TVM)
        yield about(Verdict.WARNED, case, warnings[0]) if is_excused else outcome


def against_tvm(cases: Sequence[Case], heddle: Heddle, tvm: Tvm) -> list[Outcome]:
    """Each call that TVM refuses is judged in its place, and the others as a schedule of their own."""
    answers = [tvm.schedule(case) for case in cases]
    refused = [pair for answer in answers for pair in answer.refused]
    reports = heddle.check([case.text for case, _ in refused])
    outcomes = [judge_refusal(*pair, checked) for pair, checked in zip(refused, reports, strict=True)]
    reports = heddle.check([with_comparison(answer.accepted, answer.program) for answer in answers])
    for answer, checked in zip(answers, reports, strict=True):
        outcomes += judge_accepted(answer.accepted, checked, heddle, tvm)
    return outcomes


def without_tvm(cases: Sequence[Case], heddle: Heddle) -> list[Outcome]:
    """Drops calls from each case until it passes `check --deny-warnings`, and simulates what is left."""
    outcomes, shorter = [], []
    for case, checked in zip(cases, heddle.check([case.text for case in cases]), strict=True):
        stops = [f for f in checked.findings if f.severity != "hint" or f.rule == "not-analyzed"]
        if checked.failure:
            outcomes.append(Outcome(Verdict.FAILURE, case, detail=checked.failure))
        elif not stops:
            outcomes.append(judge_simulation(case, heddle, None))
        elif case.calls:
            blamed = [case.call_at(f.line) for f in stops if case.call_at(f.line) >= 0]
            shorter.append(case.without(min(blamed, default=len(case.calls) - 1)))
        else:
            outcomes.append(about(Verdict.FALSE_ERROR, case, stops[0]))
    return outcomes + (without_tvm(shorter, heddle) if shorter else [])
