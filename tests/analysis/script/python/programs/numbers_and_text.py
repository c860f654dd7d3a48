# ruff: noqa
import math

assert (7 // 2, -7 // 2, 7 // -2, -7 % 3, 7 % -3, -6 % 3) == (3, -4, -4, 2, -2, 0)
assert (2**62, (-2) ** 63, 0**0, 2**-1, (-1) ** 99) == (4611686018427387904, -9223372036854775807 - 1, 1, 0.5, -1)
assert (1 << 40, -5 >> 1, 5 >> 200, 0 << 200, ~5, 6 & 3, 6 | 3, 6 ^ 3) == (1099511627776, -3, 0, 0, -6, 2, 7, 5)
assert (7 / 2, -7.5 // 2, -7.5 % 2, 1 // 0.1) == (3.5, -4.0, 0.5, 9.0)
assert (True & False) is False and True + True == 2 and 2**53 + 1 != 2.0**53
assert 1 < 2 <= 2 != 3 and not 1 < 3 < 2
assert (round(2.5), round(3.5), round(2.675, 2), abs(-3), divmod(-7, 2)) == (2, 4, 2.67, 3, (-4, 1))
assert (int(" -12 "), int("ff", 16), int(-2.9), float("1e3"), (1023).bit_length()) == (-12, 255, -2, 1000.0, 10)
assert (math.ceil(7 / 2), math.floor(-0.5), math.log2(1024), math.isqrt(99), math.prod([2, 3])) == (4, -1, 10, 9, 6)
assert (math.gcd(12, -18), math.lcm(4, 6), math.factorial(5), math.comb(6, 2)) == (6, 12, 120, 15)
assert str([1.0, 1e16, 1e-5, 0.1 + 0.2, -0.0]) == "[1.0, 1e+16, 1e-05, 0.30000000000000004, -0.0]"
assert repr(("a'b", "\n", None, (1,), {1: True})) == """("a'b", '\\n', None, (1,), {1: True})"""

n, name = 42, "tile"
assert f"{n:5}|{n:<5}|{n:^6}|{-n:06}|{n:#x}|{n:+}|{1234567:,}" == "   42|42   |  42  |-00042|0x2a|+42|1,234,567"
assert f"{name!r:>8}{name:.2}{n=}{3.14159:.{2}f}{0.25:.0%}{1e6:g}{1234.5:.2E}" == "  'tile'tin=423.1425%1e+061.23E+03"
assert "%s_%03d %-4s|%5.2f %x %%" % (name, 7, "a", 2.0, 255) == "tile_007 a   | 2.00 ff %"
assert "%(a)s" % {"a": 1} == "1" and "%s" % [1] == "[1]" and "%d" % 2.9 == "2"
assert "{}x{:>{}} {k[0]} {{}}".format(1, 2, 3, k=[9]) == "1x  2 9 {}" and "{1}{0!r}".format("a", 2) == "2'a'"
assert " a  b ".split() == ["a", "b"] and "a,b,,c".split(",", 2) == ["a", "b", ",c"]
assert "a.b.c".rsplit(".", 1) == ["a.b", "c"] and "a.b.c".rpartition(".") == ("a.b", ".", "c")
assert "_".join(str(i) for i in range(3)) == "0_1_2" and "aXa".replace("a", "bb") == "bbXbb"
assert "float16".startswith(("int", "float")) and "float16".removeprefix("float").isdigit()
assert (" x\n".strip(), "ab cd".title(), "aB".upper(), "-7".zfill(4), "a".rjust(3, "*")) == ("x", "Ab Cd", "AB", "-007", "**a")
assert ("abca".find("a", 1), "abca".rfind("z"), "abca".count("a"), "a\nb\n".splitlines()) == (3, -1, 2, ["a", "b"])
assert (len("größe"), "größe"[2], "größe"[::-1], "ab" * 2, "b" in "abc") == (5, "ö", "eßörg", "abab", True)
assert (bin(5), hex(-255), chr(ord("a") + 1), list(map(str.upper, "ab"))) == ("0b101", "-0xff", "b", ["A", "B"])
