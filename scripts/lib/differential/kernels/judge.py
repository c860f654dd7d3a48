"""Holds `heddle check` against the simulator's shadow memory, which shares no reasoning with it."""

import statistics
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from enum import Enum

from differential.generate import Case
from differential.heddle_side import Checked, Heddle
from differential.kernels.generate import generate, haphazard
from differential.suite import Outcome, Suite, about

LEAST_DECIDED = 0.99


class Verdict(Enum):
    PROVED = "proved, and no run shows a fault"
    CAUGHT = "refuted, and the replay shows a fault"
    CAUGHT_UNPLANNED = "refuted, and the replay shows a fault, in a schedule that was meant to be legal"
    NOT_SIMULATED = "proved, but the simulator cannot run it"
    UNDECIDED = "not decided, and no run shows a fault"
    UNDECIDED_FAULT = "not decided, and a run shows a fault"
    REFUSED = "TVM refuses a call, so there is no program"
    MISSED = "proved, but a run shows a fault"
    NOT_REPLAYED = "refuted, but the replay shows no fault"
    FAILURE = "Heddle's own failure"


class LargeVerdict(Enum):
    PROVED = "proved, as it is when small"
    REFUTED = "refuted, as it is when small"
    CHANGED = "decided, and otherwise than when small"
    UNDECIDED = "not decided"
    REFUSED = Verdict.REFUSED.value
    FAILURE = Verdict.FAILURE.value


def without_refusals(cases: Sequence[Case], heddle: Heddle) -> list[tuple[Case, Checked]]:
    """A haphazard schedule goes on without the calls that are refused. In a planned one, a refusal is news."""
    done, shorter = [], []
    for case, checked in zip(cases, heddle.check([case.text for case in cases]), strict=True):
        blamed = [case.call_at(f.line) for f in checked.having("error") if case.call_at(f.line) >= 0]
        if case.family == haphazard.__name__ and checked.is_refused and blamed:
            shorter.append(case.without(min(blamed)))
        else:
            done.append((case, checked))
    return done + (without_refusals(shorter, heddle) if shorter else [])


def reason(checked: Checked) -> str:
    """Why the proof is not `proved`."""
    return next(map(str, checked.having("error", "not-analyzed", "warning", "unproved")), checked.proof)


def decided_enough(outcomes: Sequence[Outcome], undecided: Sequence[Enum], refused: Enum) -> bool:
    programs = Counter(outcome.case.family for outcome in outcomes if outcome.verdict != refused)
    left = Counter(outcome.case.family for outcome in outcomes if outcome.verdict in undecided)
    shares = ", ".join(f"{family} {1 - left[family] / count:.1%}" for family, count in sorted(programs.items()))
    share = 1 - left.total() / programs.total() if programs else 0
    print(f"{share:.2%} of {programs.total()} programs are decided: {shares}.")
    return share >= LEAST_DECIDED


class Kernels(Suite):
    VERDICTS = Verdict
    AGREED = (Verdict.PROVED, Verdict.CAUGHT)
    FORBIDDEN = (Verdict.MISSED, Verdict.NOT_REPLAYED, Verdict.FAILURE)

    def title(self) -> str:
        return "programs for threads, against shadow memory"

    def generate(self, seed: int, number: int) -> Case:
        return generate(seed, number, is_large=False)

    def judge(self, cases: Sequence[Case]) -> list[Outcome]:
        return [self.judge_one(case, checked) for case, checked in without_refusals(cases, self.heddle)]

    def judge_one(self, case: Case, checked: Checked) -> Outcome:
        if checked.failure:
            return Outcome(Verdict.FAILURE, case, detail=checked.failure)
        if checked.is_refused:
            return about(Verdict.REFUSED, case, checked.having("error")[0])
        is_accused = checked.proof == "refuted" or bool(checked.having("error"))
        watched = self.heddle.watch("replay", case.text, {}) if is_accused else self.heddle.watch_sizes(case)
        is_fault = watched.result == "fault"
        if watched.result == "failure":
            return Outcome(Verdict.FAILURE, case, detail=watched.detail)
        if watched.result == "refused":
            return Outcome(Verdict.REFUSED, case, case.family, watched.detail)
        if is_accused and not is_fault:
            return Outcome(Verdict.NOT_REPLAYED, case, watched.result, f"{watched.detail}; {reason(checked)}")
        if is_accused:
            is_planned = case.fault or case.family == haphazard.__name__
            return Outcome(
                Verdict.CAUGHT if is_planned else Verdict.CAUGHT_UNPLANNED, case, case.family, reason(checked)
            )
        if checked.proof != "proved":
            detail = f"{reason(checked)}; {watched.detail}" if is_fault else reason(checked)
            return Outcome(Verdict.UNDECIDED_FAULT if is_fault else Verdict.UNDECIDED, case, case.family, detail)
        verdict = {"clean": Verdict.PROVED, "fault": Verdict.MISSED}.get(watched.result, Verdict.NOT_SIMULATED)
        return Outcome(verdict, case, case.family, watched.detail)

    def conclude(self, outcomes: Sequence[Outcome]) -> bool:
        counts = Counter(outcome.verdict for outcome in outcomes if outcome.case.fault)
        symbolic = sum(bool(outcome.case.symbols) for outcome in outcomes)
        print(
            f"Of {counts.total()} injected faults, {counts[Verdict.CAUGHT]} are refuted, and {counts[Verdict.PROVED]} "
            f"are proved harmless. {symbolic} programs have symbolic sizes."
        )
        return decided_enough(outcomes, (Verdict.UNDECIDED, Verdict.UNDECIDED_FAULT, Verdict.FAILURE), Verdict.REFUSED)


class LargeKernels(Suite):
    """The same programs at sizes that nothing can enumerate, which are only checked."""

    VERDICTS = LargeVerdict
    AGREED = (LargeVerdict.PROVED, LargeVerdict.REFUTED)
    FORBIDDEN = (LargeVerdict.FAILURE,)

    def title(self) -> str:
        return "programs for threads, at sizes in the thousands"

    def generate(self, seed: int, number: int) -> Case:
        return generate(seed, number, is_large=True)

    def judge(self, cases: Sequence[Case]) -> list[Outcome]:
        return [self.judge_one(case) for case, _ in without_refusals(cases, self.heddle)]

    def timed(self, case: Case) -> tuple[Checked, float]:
        start = time.perf_counter()
        return self.heddle.check([case.text])[0], time.perf_counter() - start

    def judge_one(self, case: Case) -> Outcome:
        seed, number = map(int, case.name.split("_"))
        twin = replace(case, preamble=generate(seed, number, is_large=False).preamble)
        (large, large_seconds), (small, small_seconds) = self.timed(case), self.timed(twin)
        if large.failure:
            return Outcome(LargeVerdict.FAILURE, case, detail=large.failure)
        if large.is_refused:
            return about(LargeVerdict.REFUSED, case, large.having("error")[0])
        verdict = {"proved": LargeVerdict.PROVED, "refuted": LargeVerdict.REFUTED}.get(large.proof)
        detail = reason(large)
        if verdict and small.proof != large.proof:
            verdict, detail = LargeVerdict.CHANGED, f"{detail}; when small, {reason(small)}"
        return Outcome(
            verdict or LargeVerdict.UNDECIDED, case, case.family, detail, seconds=(small_seconds, large_seconds)
        )

    def conclude(self, outcomes: Sequence[Outcome]) -> bool:
        for column, label in enumerate(("small", "large")):
            if times := sorted((each.seconds[column] * 1000, each.case.name) for each in outcomes if each.seconds):
                median, tail = statistics.median(ms for ms, _ in times), times[len(times) * 99 // 100][0]
                longest = f"at most {times[-1][0]:.0f} ({times[-1][1]})"
                print(f"A check when {label}: median {median:.0f} ms, 99% within {tail:.0f}, {longest}.")
        return decided_enough(outcomes, (LargeVerdict.UNDECIDED, LargeVerdict.FAILURE), LargeVerdict.REFUSED)
