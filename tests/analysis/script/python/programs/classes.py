# ruff: noqa
import enum
from collections import namedtuple
from dataclasses import dataclass, field, replace
from typing import List, NamedTuple


class Base:
    made = 0

    def __init__(self, size):
        self._size = size
        Base.made += 1

    def names(self):
        return ["base"]

    @property
    def size(self):
        return self._size

    @size.setter
    def size(self, value):
        self._size = value * 2

    @classmethod
    def unit(cls):
        return cls(1)

    @staticmethod
    def double(x):
        return 2 * x


class Left(Base):
    def names(self):
        return ["left"] + super().names()


class Right(Base):
    def names(self):
        return ["right"] + super(Right, self).names()


class Both(Left, Right):
    def __add__(self, other):
        return self.size + other

    __radd__ = __add__

    def __getitem__(self, index):
        return index

    def __len__(self):
        return 0

    def __iter__(self):
        yield self.size

    def __call__(self, x):
        return x + 1

    def __enter__(self):
        return 5

    def __exit__(self, kind, error, trace):
        return kind is KeyError


both = Both.unit()
both.size = 4
assert both.names() == ["left", "right", "base"] and (both.size, Both.made, both.double(2)) == (8, 1, 4)
assert (both + 1, 2 + both, both[1:2].stop, bool(both), list(both), both(1)) == (9, 10, 2, False, [8], 2)
assert isinstance(both, (int, Right)) and issubclass(Both, Base) and not isinstance(Base(1), Left) and type(both) is Both
assert hasattr(both, "size") and getattr(both, "absent", 3) == 3 and both != Both(1) and isinstance(True, int)
with both as five:
    {}[five]


class Refused(ValueError):
    pass


try:
    raise Refused("no")
except ValueError as error:
    assert str(error) == "no" and error.args == ("no",)


@dataclass(order=True)
class Config:
    tile: int
    stages: int = 2
    axes: List[int] = field(default_factory=list)

    def __post_init__(self):
        self.area = self.tile**2


config = Config(4)
assert (config.stages, config.axes, config.area) == (2, [], 16) and config.axes is not Config(4).axes
assert config == Config(tile=4) and config < replace(config, stages=3)

Point = namedtuple("Point", "x, y", defaults=[7])


class Shape(NamedTuple):
    rows: int
    columns: int = 3

    def area(self):
        return self.rows * self.columns


assert Point(1) == (1, 7) and Point(y=1, x=2)._replace(y=5).y == 5 and Shape(2).area() == 6 and Shape(2)[1] == 3


class Scope(enum.Enum):
    LOCAL = enum.auto()
    SHARED = enum.auto()


assert [s.name for s in Scope] == ["LOCAL", "SHARED"] and Scope(2) is Scope["SHARED"] and Scope.LOCAL != 1
assert {Scope.LOCAL: 1}[Scope.LOCAL] == Scope.LOCAL.value and f"{Scope.LOCAL}" == "Scope.LOCAL"
