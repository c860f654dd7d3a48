# ruff: noqa: UP042, PIE796
import enum
from enum import Enum, IntEnum, StrEnum, auto


class Scope(str, Enum):
    SHARED = "shared"
    LOCAL = "local"
    REGISTER = "local"

    def dynamic(self):
        return self + ".dyn"


class Tile(IntEnum):
    NONE = 0
    ONE = auto()
    LARGE = 32

    @property
    def area(self):
        return self * self


class Kind(StrEnum):
    FLOAT16 = auto()


class Shown(int, enum.Enum):
    A = 1

    def __str__(self):
        return self.name.lower()


assert Scope.SHARED == "shared" and Scope.LOCAL is Scope.REGISTER and Scope.SHARED is not Scope.LOCAL
assert (Scope("local").name, Scope["SHARED"].value, len(Scope)) == ("LOCAL", "shared", 2)
assert Scope.SHARED.dynamic() == "shared.dyn" and Scope.LOCAL.upper() == "LOCAL"
assert {"shared": 1}[Scope.SHARED] == 1 and "/".join(Scope) == "shared/local"
assert isinstance(Scope.LOCAL, str) and isinstance(Scope.LOCAL, Scope) and type(Scope.LOCAL) is Scope
assert not isinstance("local", Scope) and not isinstance(Scope.LOCAL, int)
assert (Tile.LARGE // 4, 64 - Tile.LARGE, -Tile.ONE, Tile.LARGE.area, int(Tile.ONE)) == (8, 32, -1, 1024, 1)
assert Tile(32) is Tile.LARGE and Tile.NONE < Tile.ONE < 2 and not Tile.NONE and Tile.ONE == Shown.A
assert {Tile.ONE: "a"}[1] == "a" and "xy"[Tile.ONE] == "y" and len(range(Tile.LARGE)) == 32
assert isinstance(Tile.ONE, int) and isinstance(Tile.ONE, IntEnum) and Tile.LARGE.bit_length() == 6
assert [each.name for each in Tile] == ["NONE", "ONE", "LARGE"] and max(Tile) is Tile.LARGE
assert f"{Kind.FLOAT16}x2" == "float16x2" and str(Shown.A) == "a"


class Marks(IntEnum):
    _HIDDEN = 1
    PLAIN = 2


assert len(Marks) == 2
