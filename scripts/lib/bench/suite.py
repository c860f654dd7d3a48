"""The kernels of examples/kernels, and what each is measured against."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from bench import references

ROOT = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Peer:
    """What a kernel's time is held against, besides TVM's kernel, and the share of its speed that is the target."""

    name: str
    share: float


COPY = Peer("a copy", 0.85)
CUBLAS_SINGLE = Peer("cuBLAS", 0.85)
CUBLAS_HALF = Peer("cuBLAS", 0.50)


@dataclass(frozen=True)
class Kernel:
    name: str
    reference: references.Reference
    peer: Peer | None
    multiplies: int = 0
    """FFMA or HMMA instructions in one trip of the schedule's outermost serial loop; 0 if it has none."""
    symbolic_sizes: dict[str, int] = field(default_factory=dict)

    @property
    def path(self) -> Path:
        return ROOT / "examples" / "kernels" / f"{self.name}.py"

    def text(self, small: bool) -> str:
        """The script, at its real sizes or at those that the tests use."""
        text = self.path.read_text(encoding="utf-8")
        return re.sub(r"= [^#\n]*# tested at ", "= ", text) if small else text

    def sizes(self, small: bool) -> dict[str, int]:
        if not small:
            return self.symbolic_sizes
        given = " ".join(re.findall(r"^# heddle: set (.*)", self.text(small), re.MULTILINE))
        return {name: int(value) for name, value in re.findall(r"(\w+)=(\d+)", given)}


SUITE = [
    Kernel("elementwise", references.elementwise, COPY, symbolic_sizes={"n": 50_000_003}),
    Kernel("transpose", references.transpose, COPY),
    Kernel("softmax", references.softmax, COPY),
    Kernel("layer_norm", references.layer_norm, COPY),
    Kernel("gemv", references.gemv, COPY, multiplies=4 * 4),
    Kernel("sgemm", references.gemm, CUBLAS_SINGLE, multiplies=8 * 8 * 8),
    Kernel("conv2d", references.conv2d, None, multiplies=8 * 3 * 3 * 8 * 8),
    # A product of 16 x 16 x 16 is two instructions.
    Kernel("hgemm_wmma", references.gemm_by_transposed, CUBLAS_HALF, multiplies=4 * 4 * 4 * 2),
    Kernel("hgemm_mma", references.gemm_by_transposed, CUBLAS_HALF, multiplies=4 * 4 * 4 * 2),
]
