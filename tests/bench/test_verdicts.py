"""That a wrong result, and a figure which misses its target, are reported."""

import contextlib
import io
import math
import struct
import unittest

from bench import code, gpu, references, sass, verify
from bench.references import Input
from bench.suite import SUITE

KERNELS = {kernel.name: kernel for kernel in SUITE}


def packed(values: list[float]) -> bytearray:
    return bytearray(struct.pack(f"{len(values)}f", *values))


class Results(unittest.TestCase):
    def setUp(self) -> None:
        self.verifier = verify.Verifier(references.transpose, {"A": Input((50, 40), [1, 2, 3])}, (40, 50))
        self.right = [float((row * 40 + column) % 3 + 1) for column in range(40) for row in range(50)]
        self.unsampled = min(set(range(2000)) - self.verifier.expected.keys())

    def fault(self, index: int, value: float) -> str:
        return self.verifier.fault("it", packed([*self.right[:index], value, *self.right[index + 1 :]])) or ""

    def test_a_corner_is_held_against_the_reference(self) -> None:
        self.assertIn("element 1950,", self.fault(1950, 0))
        self.assertIn("element 49,", self.fault(49, math.nan))

    def test_poison_is_found_anywhere(self) -> None:
        self.assertIn(f"element {self.unsampled} unwritten", self.fault(self.unsampled, math.nan))

    def test_later_outputs_are_held_against_the_first_everywhere(self) -> None:
        self.assertIsNone(self.verifier.fault("first", packed(self.right)))
        self.assertEqual(self.fault(self.unsampled, self.right[self.unsampled] + 1e-5), "")
        for value in [0, math.nan]:
            self.assertIn(f"element {self.unsampled}, and first", self.fault(self.unsampled, value))


class Targets(unittest.TestCase):
    def misses(self, **seconds: float) -> list[str]:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            met = gpu.judge_speed([gpu.Times(KERNELS["sgemm"], seconds, [])])
        missed = [line.split()[1] for line in output.getvalue().splitlines() if "missed" in line]
        self.assertEqual(met, not missed)
        return missed

    def test_speed(self) -> None:
        self.assertEqual(self.misses(Heddle=1, TVM=1.2, cuBLAS=0.9), [])
        self.assertEqual(self.misses(Heddle=1, TVM=1.2, cuBLAS=0.8), ["85%"])
        self.assertEqual(self.misses(Heddle=1, TVM=0.98, cuBLAS=0.9), ["1.15"])
        self.assertEqual(self.misses(Heddle=1, TVM=0.96, cuBLAS=0.9), ["No", "1.15"])

    def test_what_is_not_measured_is_not_met(self) -> None:
        self.assertEqual(self.misses(Heddle=1, TVM=1.2), ["85%"])
        self.assertEqual(self.misses(TVM=1, cuBLAS=1), ["No", "1.15", "85%"])

    def test_machine_code(self) -> None:
        theirs = code.Figures(32, 0, sass.Count(100, 1, at_least=False))
        self.assertEqual(code.shortcomings(code.Figures(40, 0, theirs.loop), theirs), [])
        worse = code.Figures(32, 8, sass.Count(101, 2, at_least=False))
        self.assertEqual(code.shortcomings(worse, theirs), ["local memory", "instructions", "barriers"])
        self.assertTrue(code.shortcomings(code.Figures(32, 0, sass.Count(50, 1, at_least=True)), theirs))


class Suite(unittest.TestCase):
    def test_it_has_every_example_and_a_small_size_for_each(self) -> None:
        self.assertCountEqual([kernel.path for kernel in SUITE], SUITE[0].path.parent.glob("*.py"))
        for kernel in SUITE:
            small, real = ((kernel.text(small), kernel.sizes(small)) for small in [True, False])
            self.assertNotEqual(small, real)
            self.assertEqual(small[1].keys(), real[1].keys())
