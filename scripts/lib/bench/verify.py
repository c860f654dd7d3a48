"""Holds a kernel's output against the reference on a sample, and against another kernel's everywhere."""

import itertools
import math
import operator
from random import Random

from bench.references import Inputs, Reference

SAMPLES = 500
TOLERANCE = 1e-3  # Of the outputs' root mean square: far above rounding, and far below a term that is lost.


def sample(shape: tuple[int, ...]) -> list[int]:
    """The flat indices of the corners, and of a seeded sample."""
    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    ends = [(0, (extent - 1) * stride) for extent, stride in zip(shape, strides, strict=True)]
    size = math.prod(shape)
    return sorted({*map(sum, itertools.product(*ends)), *Random(0).sample(range(size), min(size, SAMPLES))})


class Verifier:
    def __init__(self, reference: Reference, inputs: Inputs, shape: tuple[int, ...]) -> None:
        self.expected = {index: reference(inputs, index) for index in sample(shape)}
        self.tolerance = TOLERANCE * math.hypot(*self.expected.values()) / math.sqrt(len(self.expected))
        self.first: tuple[str, bytearray] | None = None

    def fault(self, name: str, output: bytearray) -> str | None:
        """What is wrong with an output of float32. The first one that passes is held against all later ones."""
        values = memoryview(output).cast("f")
        for index, expected in self.expected.items():
            if not abs(values[index] - expected) <= self.tolerance:
                return f"{name} gives {values[index]:.7g} for element {index}, which should be {expected:.7g}"
        if self.first is None:
            if not math.isfinite(sum(values)):
                index = operator.indexOf(map(math.isfinite, values), False)
                return f"{name} leaves element {index} unwritten or not finite"
            self.first = name, output
        elif output != self.first[1]:
            others = memoryview(self.first[1]).cast("f")
            agrees = list(map(self.tolerance.__ge__, map(abs, map(operator.sub, values, others))))
            if not all(agrees):
                index = agrees.index(False)
                return f"{name} gives {values[index]:.7g} for element {index}, and {self.first[0]} {others[index]:.7g}"
        return None
