"""That the benchmarks of `check` measure the real program, and report what misses its target."""

import contextlib
import io
import os
import sys
import tempfile
import unittest
from pathlib import Path

from bench import check, growth
from bench.growth import Growth
from bench.jobs import JOBS
from bench.process import Cost, Meter
from bench.report import BenchError


def cost(seconds: float, mebibytes: float = 1) -> Cost:
    return Cost(0, seconds, mebibytes)


class Verdicts(unittest.TestCase):
    def setUp(self) -> None:
        self.enterContext(contextlib.redirect_stdout(io.StringIO()))

    def test_the_gemm_and_the_mean_both_count(self) -> None:
        quick, slow = (cost(1), cost(200, 10)), (cost(1), cost(40, 10))
        self.assertTrue(check.judge_costs({"sgemm": quick, "gemv": slow}))
        self.assertFalse(check.judge_costs({"sgemm": slow, "gemv": quick}))
        self.assertFalse(check.judge_costs({"sgemm": quick, "gemv": (cost(1), cost(10))}))
        self.assertFalse(check.judge_costs({"sgemm": (cost(1), cost(200, 9))}))

    def test_extents_may_cost_nothing(self) -> None:
        files, *_, extents = JOBS
        self.assertTrue(growth.judge_growth([(files, Growth(10, 10, 10)), (extents, Growth(1, 1, 1))]))
        self.assertFalse(growth.judge_growth([(extents, Growth(2, 1, 1))]))

    def test_each_cost_of_growth_counts(self) -> None:
        for too_much in [Growth(10.1, 9, 1), Growth(9, 10.1, 1), Growth(9, 9, 10.1)]:
            self.assertFalse(growth.judge_growth([(JOBS[0], too_much)]))


class Processes(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.meter = Meter(self.folder)

    def test_memory_is_the_child_s(self) -> None:
        self.assertGreater(self.meter.once([sys.executable, "-c", "x = b'x' * 2**26"]).mebibytes, 64)
        with self.assertRaises(BenchError):
            self.meter.once([sys.executable, "-c", "raise SystemExit(1)"])

    @unittest.skipUnless("HEDDLE" in os.environ, "it needs the program, which ctest names")
    def test_each_job_is_proved(self) -> None:
        for job in JOBS:
            command = growth.command_for(Path(os.environ["HEDDLE"]), job, job.count, self.folder)
            self.assertGreater(self.meter.once(command).mebibytes, 0)
