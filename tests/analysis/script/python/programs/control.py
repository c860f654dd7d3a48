# ruff: noqa
import functools


def parameters(a, /, b=2, *rest, c, d=4, **extra):
    return a, b, rest, c, d, extra


assert parameters(1, c=3) == (1, 2, (), 3, 4, {})
assert parameters(*[1, 5, 6], **{"c": 0, "a": 9}) == (1, 5, (6,), 0, 4, {"a": 9})


def counter():
    count = 0

    def step():
        nonlocal count
        global total
        count += 1
        total = count * 10
        return count

    return step


step = counter()
assert (step(), step(), total) == (1, 2, 20)
assert [f() for f in [lambda: i for i in range(2)]] == [1, 1] and (0 or "a", 1 and [], 1 if 0 else 2) == ("a", [], 2)


def twice(function):
    @functools.wraps(function)
    def wrapper(*args):
        return 2 * function(*args)

    return wrapper


@twice
def one(x: "never evaluated" = 1):
    return x


@functools.lru_cache(maxsize=None)
def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


assert (one(), one.__name__, fibonacci(60)) == (2, "one", 1548008755920)

log = []
for i in range(9):
    if i == 1:
        continue
    while i < 3:
        i += 2
    else:
        log.append(i)
    if len(log) == 3:
        break
else:
    log.append("unreached")
assert log == [4, 4, 3]


def guarded(action):
    try:
        action()
    except (KeyError, ZeroDivisionError):
        return "listed"
    except LookupError:
        return "lookup"
    except Exception as error:
        return type(error).__name__
    else:
        return "fine"
    finally:
        log.append("finally")


assert [guarded(f) for f in (lambda: 1 // 0, lambda: [][0], lambda: missing, lambda: 1 + "a", int)] == [
    "listed", "lookup", "NameError", "TypeError", "fine"]
assert log.count("finally") == 5


def squares(n):
    yield from [0]
    for i in range(1, n):
        yield i * i


def naturals():
    n = 0
    while True:
        yield n
        n += 1


assert list(squares(4)) == [0, 1, 4, 9] and [x for x in squares(3)] == [0, 1, 4]
assert next(n for n in naturals() if n * n > 50) == 8


def classify(subject):
    match subject:
        case None | 0:
            return "empty"
        case [first, *rest] if first > 0:
            return rest
        case {"k": value, **others}:
            return value, others
        case str(text):
            return text
        case _:
            return "other"


assert list(map(classify, [0, (1, 2), [0], {"k": 1, "j": 2}, "s"])) == ["empty", [2], "other", (1, {"j": 2}), "s"]
