# ruff: noqa
import collections, copy, functools, itertools, operator

a = list(range(8))
assert (a[-1], a[2:5], a[::-3], a[6:1:-2], a[100:], a[-100:2]) == (7, [2, 3, 4], [7, 4, 1], [6, 4, 2], [], [0, 1])
alias = a
a[1:3] = "xyz"
del a[::2]
a += (9,)
assert alias == ["x", "z", 4, 6, 9]
a.insert(-1, 5), a.remove("x"), a.pop(0), a.reverse(), a.extend(a[:1])
assert a == [9, 5, 6, 4, 9] and a.index(6) == 2 and a.count(9) == 2
a.sort(key=lambda x: x % 2, reverse=True)
assert a == [9, 5, 9, 6, 4]
first, *middle, (x, y) = 1, 2, 3, "ab"
assert (first, middle, x, y) == (1, [2, 3], "a", "b") and [*middle, *"c"] * 2 == [2, 3, "c", 2, 3, "c"]
assert (1, 2) < (1, 2, 0) and [2] > [1, 9] and (1,) != [1]
assert list(range(10, 0, -3)[1:]) == [7, 4, 1] and 7 in range(1, 9, 3) and 8 not in range(1, 9, 3)

d = {"b": 1, (1, 2): 2, 1.0: 3, **dict(c=4)}
d |= [(True, 5)]
assert list(d.items()) == [("b", 1), ((1, 2), 2), (1, 5), ("c", 4)]
assert (d.get("z", 0), d.pop("b"), d.setdefault("e", 6), len(d), "c" in d.keys()) == (0, 1, 6, 4, True)
assert {1: 2} | {3: 4} == dict(zip([3, 1], [4, 2])) and {i: i * i for i in range(40) if i % 2}[39] == 1521
assert {1, 2} | {3} == {3, 2, 1} and {1, 2} - {2} == {1} and {1} < {1, 2} and sorted({"b", "a", "b"}) == ["a", "b"]

assert [(i, j) for i in range(3) for j in range(i) if j != 1] == [(1, 0), (2, 0)]
assert [last := i for i in range(3)] and last == 2
assert list(enumerate("ab", 1)) == [(1, "a"), (2, "b")] and list(reversed(range(3))) == [2, 1, 0]
assert (min(3, 1), max(["a", "ccc"], key=len), max([], default=0), sum(x for x in a), sum([[1]], [])) == (1, "ccc", 0, 33, [1])
assert any(x > 8 for x in a) and not all([1, 0]) and list(filter(None, [0, 1])) == [1]
pairs = iter(range(5))
assert list(zip(pairs, pairs)) == [(0, 1), (2, 3)] and next(pairs, None) is None

assert functools.reduce(operator.mul, [2, 3, 4], 1) == 24 and functools.partial(pow, 2)(5) == 32
assert list(itertools.product([1, 2], "a")) == [(1, "a"), (2, "a")] and len(list(itertools.permutations(range(4), 2))) == 12
assert list(itertools.combinations(range(3), 2)) == [(0, 1), (0, 2), (1, 2)]
assert list(itertools.chain.from_iterable([[1], [2]])) == list(itertools.chain([1], [2])) == [1, 2]
assert list(itertools.islice(itertools.count(5), 1, 6, 2)) == [6, 8, 10] and list(itertools.accumulate([1, 2, 3])) == [1, 3, 6]
assert list(itertools.zip_longest("ab", [1])) == [("a", 1), ("b", None)] and operator.itemgetter(1)("ab") == "b"
groups = collections.defaultdict(list)
groups["k"].append(1)
deep, shallow = copy.deepcopy(groups), copy.copy(groups)
groups["k"].append(2)
assert deep["k"] == [1] and shallow["k"] == [1, 2]
