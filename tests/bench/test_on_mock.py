"""The GPU harness and its references against the suite's own kernels, which the mock of the driver runs on the host.

HEDDLE names the program, and LD_LIBRARY_PATH has the mock's folder.
"""

import dataclasses
import os
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from bench import gpu, sources
from bench.harness import Built
from bench.report import BenchError
from bench.suite import COPY, SUITE, Kernel


@unittest.skipUnless("HEDDLE" in os.environ, "it needs the mock of the driver, which ctest gives it")
class OnMock(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.enterContext(mock.patch.dict(os.environ, MOCK_CUDA_BUILD=str(self.folder)))

    def build(self, kernel: Kernel) -> Built:
        script = self.folder / kernel.path.name
        script.write_text(kernel.text(small=True))
        sources.from_heddle(Path(os.environ["HEDDLE"]), script, "sm_90", self.folder)
        return Built.read(script.with_suffix(".json"))

    def measure(self, kernel: Kernel, made: dict[str, Built]) -> gpu.Times:
        return gpu.measure_apart(kernel, made, small=True, seconds=600)

    def test_each_reference_agrees_with_a_kernel(self) -> None:
        for kernel in {kernel.reference: kernel for kernel in SUITE}.values():
            with self.subTest(kernel.name):
                times = self.measure(dataclasses.replace(kernel, peer=None), {gpu.HEDDLE: self.build(kernel)})
                self.assertEqual(times.faults, [])
                self.assertIn(gpu.HEDDLE, times.seconds)

    def test_a_launch_that_leaves_out_a_block_is_not_timed(self) -> None:
        whole = self.build(SUITE[0])
        short = Built(whole.cubin, {"kernels": [whole.manifest["kernels"][0] | {"grid": [2, 1, 1]}]})
        times = self.measure(SUITE[0], {gpu.HEDDLE: whole, gpu.TVM: short})
        self.assertRegex(" ".join(times.faults), "TVM gives nan")
        self.assertCountEqual(times.seconds, [gpu.HEDDLE, COPY.name])
        self.assertAlmostEqual(times.seconds[COPY.name], 0.1)  # By the mock's clock.

    def test_a_failed_call_is_named(self) -> None:
        os.environ.update(MOCK_CUDA_FAIL="cuCtxSynchronize", MOCK_CUDA_RESULT="700")
        with self.assertRaisesRegex(BenchError, "cuCtxSynchronize failed with CUDA_ERROR_ILLEGAL_ADDRESS"):
            self.measure(SUITE[0], {gpu.HEDDLE: self.build(SUITE[0])})
