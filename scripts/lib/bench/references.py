"""What each kernel of the suite must compute: one element of its output, by its flat index, in double precision.

This shares nothing with either compiler, nor with the scripts.
"""

import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Input:
    """A buffer that repeats a list of values, so that a large one is quick to make and needs no copy on the host."""

    shape: tuple[int, ...]
    period: list[float]

    def __getitem__(self, index: int) -> float:
        return self.period[index % len(self.period)]

    def take(self, start: int, count: int, stride: int = 1) -> list[float]:
        return [self[index] for index in range(start, start + count * stride, stride)]

    def row(self, number: int) -> list[float]:
        return self.take(number * self.shape[-1], self.shape[-1])


Inputs = Mapping[str, Input]
Reference = Callable[[Inputs, int], float]


def dot(left: list[float], right: list[float]) -> float:
    return math.fsum(map(operator.mul, left, right))


def elementwise(inputs: Inputs, index: int) -> float:
    return max(inputs["X"][index] + inputs["Y"][index], 0.0)


def transpose(inputs: Inputs, index: int) -> float:
    rows, columns = inputs["A"].shape
    column, row = divmod(index, rows)
    return inputs["A"][row * columns + column]


def softmax(inputs: Inputs, index: int) -> float:
    x = inputs["X"]
    return math.exp(x[index]) / math.fsum(map(math.exp, x.row(index // x.shape[1])))


def layer_norm(inputs: Inputs, index: int) -> float:
    number, column = divmod(index, inputs["X"].shape[1])
    row = inputs["X"].row(number)
    mean = math.fsum(row) / len(row)
    variance = dot(row, row) / len(row) - mean**2
    return (row[column] - mean) / math.sqrt(variance + 1e-5) * inputs["Gain"][column] + inputs["Bias"][column]


def gemv(inputs: Inputs, index: int) -> float:
    return dot(inputs["W"].row(index), inputs["X"].row(0))


def gemm(inputs: Inputs, index: int) -> float:
    depth, columns = inputs["B"].shape
    row, column = divmod(index, columns)
    return dot(inputs["A"].row(row), inputs["B"].take(column, depth, columns))


def gemm_by_transposed(inputs: Inputs, index: int) -> float:
    row, column = divmod(index, inputs["B"].shape[0])
    return dot(inputs["A"].row(row), inputs["B"].row(column))


def conv2d(inputs: Inputs, index: int) -> float:
    _, height, width, channels = inputs["X"].shape
    filters = inputs["W"].shape[-1]
    pixel, which = divmod(index, filters)
    y, x = divmod(pixel % (height * width), width)
    total = 0.0
    for tap in range(9):
        dy, dx = tap // 3 - 1, tap % 3 - 1
        if 0 <= y + dy < height and 0 <= x + dx < width:
            weights = inputs["W"].take(tap * channels * filters + which, channels, filters)
            total += dot(inputs["X"].row(pixel + dy * width + dx), weights)
    return total
