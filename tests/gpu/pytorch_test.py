"""Tests heddle_torch on the mock driver, with a stand-in for PyTorch. mock_test.cpp runs it."""

from __future__ import annotations

import array
import dataclasses
import importlib
import math
import os
import sys
import types
import unittest
from pathlib import Path
from typing import Any

STREAM = 0x7F0012345678  # More than 32 bits, as a real one is.


@dataclasses.dataclass(frozen=True)
class Device:
    index: int


@dataclasses.dataclass
class Tensor:
    shape: tuple[int, ...]
    dtype: str = "torch.float32"
    device: Device = Device(0)
    is_cuda: bool = True
    contiguous: bool = True
    skipped_bytes: int = 0

    def __post_init__(self) -> None:
        self.values = array.array("f", [math.sin(i) for i in range(self.numel())])

    def numel(self) -> int:
        return math.prod(self.shape)

    def dim(self) -> int:
        return len(self.shape)

    def is_contiguous(self) -> bool:
        return self.contiguous

    def data_ptr(self) -> int:
        return self.values.buffer_info()[0] + self.skipped_bytes


torch: Any = types.ModuleType("torch")
torch.Tensor = Tensor
torch.uint8 = "torch.uint8"
torch.empty = lambda size, dtype, device: Tensor((size,), dtype, device)
torch.cuda = types.SimpleNamespace(current_stream=lambda _device: types.SimpleNamespace(cuda_stream=STREAM))
sys.modules["torch"] = torch
heddle_torch = importlib.import_module("heddle_torch")
rms_norm = heddle_torch.Kernel("built/rms_norm.json")


def launches() -> list[str]:
    log = Path(os.environ["MOCK_CUDA_LOG"])
    lines = log.read_text().splitlines() if log.exists() else []
    return [line.split()[-1] for line in lines if line.startswith("cuLaunchKernel")]


class KernelTest(unittest.TestCase):
    def test_computes_on_the_current_stream(self) -> None:
        for rows, columns in [(3, 70), (1, 5)]:
            x, y = Tensor((rows, columns)), Tensor((rows, columns))
            before = launches()
            rms_norm(x, y, 0.25)
            self.assertEqual(launches(), before + [f"stream={STREAM}"] * 2)
            for start in range(0, rows * columns, columns):
                row = x.values[start : start + columns]
                scale = math.sqrt(sum(value**2 for value in row) / columns + 0.25)
                for value, got in zip(row, y.values[start : start + columns], strict=True):
                    self.assertAlmostEqual(got, value / scale, places=5)

    def test_launches_nothing_for_wrong_or_empty_arguments(self) -> None:
        before = launches()
        good = Tensor((3, 8))
        cases: list[tuple[tuple[Any, ...], str]] = [
            ((good,), "takes X, Y, epsilon, m, n"),
            ((good, good), "needs a value for epsilon"),
            ((good, Tensor((24,)), 1), "Y must be a tensor of rank 2"),
            ((good, Tensor((3, 9)), 1), r"Y must have \{'shape': \[3, 8\]\}"),
            ((good, Tensor((3, 8), dtype="torch.float16"), 1), "Y must be of float32"),
            ((good, Tensor((3, 8), device=Device(1)), 1), "on one GPU"),
            ((Tensor((3, 8), is_cuda=False), good, 1), "on one GPU"),
            ((Tensor((3, 8), contiguous=False), good, 1), "X must be contiguous"),
            ((Tensor((3, 8), skipped_bytes=2), good, 1), "X must be aligned"),
        ]
        for arguments, message in cases:
            with self.assertRaisesRegex((TypeError, ValueError), message):
                rms_norm(*arguments)
        rms_norm(Tensor((0, 8)), Tensor((0, 8)), 1)
        self.assertEqual(launches(), before)

    def test_formulas_and_scalars_follow_the_manifests_definitions(self) -> None:
        for name, expected in {"div": -3, "mod": -1, "floor_div": -4, "floor_mod": 1}.items():
            self.assertEqual(heddle_torch.evaluate([name, ["sub", 0, "n"], 2], {"n": 7}), expected)
        self.assertEqual(heddle_torch.pack(1 + 3 / 256, "bfloat16"), b"\x82\x3f")


if __name__ == "__main__":
    unittest.main()
