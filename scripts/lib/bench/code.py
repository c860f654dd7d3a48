"""Heddle's machine code against TVM's, from the same scripts through the same compiler."""

from dataclasses import dataclass
from pathlib import Path

from bench import sass, sources
from bench.report import BenchError, judge, print_table, run, say
from bench.suite import Kernel
from bench.toolkit import Nvrtc


@dataclass(frozen=True)
class Figures:
    registers: int
    local_bytes: int
    loop: sass.Count

    def cells(self) -> list[str]:
        instructions = f"{self.loop.instructions:.1f}".removesuffix(".0") + "+" * self.loop.at_least
        return [str(self.registers), str(self.local_bytes), f"{self.loop.barriers:.3g}", instructions]


def measure(nvrtc: Nvrtc, nvdisasm: Path, kernel: Kernel, source: sources.Source, arch: str, stem: Path) -> Figures:
    """Leaves the cubin and its listing at `stem`, to be read."""
    if len(source.manifest["kernels"]) != 1:
        raise BenchError(f"{source.cuda} has several kernels, and only one can be compared")
    cubin = nvrtc.compile(source.cuda, arch)
    stem.with_suffix(".cubin").write_bytes(cubin.image)
    listing = run([nvdisasm, "--print-code", stem.with_suffix(".cubin")])
    stem.with_suffix(".sass").write_text(listing)
    return Figures(cubin.registers, cubin.local_bytes, sass.count(listing, kernel.multiplies))


def shortcomings(ours: Figures, theirs: Figures) -> list[str]:
    found = {
        "local memory": ours.local_bytes > theirs.local_bytes,
        "instructions": ours.loop.instructions > theirs.loop.instructions,
        "barriers": ours.loop.barriers > theirs.loop.barriers,
        "an inner loop that cannot be counted": ours.loop.at_least,
    }
    return [what for what, is_worse in found.items() if is_worse]


def compare(heddle: Path, nvdisasm: Path, kernels: list[Kernel], archs: list[str], folder: Path) -> bool:
    nvrtc = Nvrtc()
    rows, misses = [], []
    for kernel in kernels:
        for arch in archs:
            own = folder / kernel.name / arch
            try:
                source = sources.from_heddle(heddle, kernel.path, arch, own)
            except BenchError as error:
                say(str(error))
                misses.append(f"{kernel.name} on {arch} (not built)")
                continue
            ours = measure(nvrtc, nvdisasm, kernel, source, arch, own / "heddle")
            theirs = measure(nvrtc, nvdisasm, kernel, sources.from_tvm(kernel, small=False), arch, own / "tvm")
            pairs = [f"{a} / {b}" for a, b in zip(ours.cells(), theirs.cells(), strict=True)]
            rows.append([kernel.name, arch, *pairs, f"{ours.loop.instructions / theirs.loop.instructions:.2f}"])
            if worse := shortcomings(ours, theirs):
                misses.append(f"{kernel.name} on {arch} ({', '.join(worse)})")
    print(f"Heddle / TVM, by NVRTC {nvrtc.version()}:\n")
    print_table(["Kernel", "GPU", "Registers", "Local bytes", "Barriers", "Instructions", "Ratio"], rows)
    return judge("No more local memory, barriers or instructions than TVM's kernel", misses)
