"""Sizes that a script names at its top, so that one program can be small, large or symbolic."""

import operator
from collections.abc import Callable
from random import Random

SMALL = (3, 5, 7, 8, 12, 13, 16, 16, 17, 20, 24, 24, 27, 32, 32, 33, 40)


class Size(int):
    """Prints as an expression of named sizes. As a number it is its small value, which all choices go by."""

    base: str
    offset: int
    least: int
    large: int
    is_symbolic: bool

    def __new__(cls, base: str, small: int, least: int, large: int, is_symbolic: bool, offset: int = 0) -> "Size":
        size = super().__new__(cls, small)
        size.base, size.offset, size.least, size.large, size.is_symbolic = base, offset, least, large, is_symbolic
        return size

    def __repr__(self) -> str:
        return f"({self.base} {'+' if self.offset > 0 else '-'} {abs(self.offset)})" if self.offset else self.base

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(repr(self))

    def combine(self, apply: Callable[[int, int], int], other: int, base: str, offset: int = 0) -> "Size":
        values = (apply(value(self), value(other)) for value in (int, least, large))
        return Size(base, next(values), next(values), next(values), self.is_symbolic or is_symbolic(other), offset)

    def __add__(self, other: int) -> "Size":
        return self.combine(operator.add, other, self.base, self.offset + other)

    def __sub__(self, other: int) -> "Size":
        return self + -other

    def __mul__(self, other: int) -> "Size":
        return self if repr(other) == "1" else self.combine(operator.mul, other, f"({self} * {other})")

    __rmul__ = __mul__

    def __floordiv__(self, other: int) -> "Size":
        return self.combine(operator.floordiv, other, f"({self} // {other})")


def least(size: int) -> int:
    return size.least if isinstance(size, Size) else size


def large(size: int) -> int:
    return size.large if isinstance(size, Size) else size


def is_symbolic(size: int) -> bool:
    return isinstance(size, Size) and size.is_symbolic


class Sizes:
    """Names the sizes of one script. With `is_large`, they are in the thousands, and nothing else changes."""

    def __init__(self, random: Random, symbolic_share: float, is_large: bool) -> None:
        self.random, self.symbolic_share, self.is_large = random, symbolic_share, is_large
        self.named: list[Size] = []

    def new(self, among: tuple[int, ...] = SMALL, stride: int = 960) -> Size:
        """A large size leaves the same remainders by the usual factors as the small one."""
        small, symbolic = self.random.choice(among), self.random.random() < self.symbolic_share
        name = f"{'n' if symbolic else 'N'}{len(self.named)}"
        self.named.append(
            Size(name, small, 1 if symbolic else small, small + stride * self.random.randint(1, 4), symbolic)
        )
        return self.named[-1]

    def constants(self) -> str:
        return "".join(f"{n} = {n.large if self.is_large else int(n)}\n" for n in self.named if not n.is_symbolic)

    def symbols(self, used_in: str) -> tuple[tuple[str, int], ...]:
        return tuple((size.base, int(size)) for size in self.named if size.is_symbolic and size.base in used_in)
