"""The CUDA that each compiler makes of a kernel's script, and how it is launched."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.report import BenchError, run, say
from bench.suite import ROOT, Kernel

PREPARED = ROOT / "out" / "bench"


@dataclass(frozen=True)
class Source:
    cuda: Path
    manifest: dict[str, Any]
    """As docs/kernels.md describes it. TVM's has only `kernels`."""


def prepared_script(kernel: Kernel, small: bool) -> Path:
    return PREPARED / ("small" if small else "real") / kernel.name / kernel.path.name


def is_prepared(kernel: Kernel, small: bool) -> bool:
    script = prepared_script(kernel, small)
    return script.with_name("tvm.json").exists() and script.read_text(encoding="utf-8") == kernel.text(small)


def prepare(python: Path, kernels: list[Kernel]) -> None:
    """Has TVM generate CUDA from each script that has changed, at both of its sizes."""
    scripts = []
    for kernel in kernels:
        for small in [False, True]:
            if not is_prepared(kernel, small):
                script = prepared_script(kernel, small)
                shutil.rmtree(script.parent, ignore_errors=True)
                script.parent.mkdir(parents=True)
                script.write_text(kernel.text(small), encoding="utf-8")
                scripts.append(script)
    if scripts:
        say(f"TVM is generating CUDA into {PREPARED}")
        run([python, "-m", "bench.tvm_side", "generate", *scripts])


def from_tvm(kernel: Kernel, small: bool) -> Source:
    if not is_prepared(kernel, small):
        raise BenchError(
            f"{PREPARED} lacks TVM's CUDA for {kernel.path.name} as it is now; "
            "run `scripts/bench prepare` where TVM can be installed, and bring that folder here"
        )
    script = prepared_script(kernel, small)
    return Source(script.with_name("tvm.cu"), json.loads(script.with_name("tvm.json").read_text()))


def from_heddle(heddle: Path, script: Path, arch: str, folder: Path) -> Source:
    run([heddle, "build", script, "--arch", arch, "-o", folder])
    manifest = json.loads((folder / f"{script.stem}.json").read_text())
    return Source(folder / manifest["source"], manifest)
