"""Runs what TVM up to 0.19 lowers a TE schedule to, threads included, by writing it out as Python.

Memory starts as NaN and knows its size. A thread is a generator, which pauses before each store and at each barrier
and shuffle, so that a race shows as a lost update or a stale value.
"""

import itertools
import math
from collections.abc import Callable, Generator, Sequence
from random import Random
from typing import Any

from differential.replay import FaultError

WARP = 32
MOST_THREADS = 1024
GOES_ON = 0.5  # The chance that a thread takes another step before the next thread does.
STEP, BARRIER = None, ()
Pause = tuple[()] | tuple[int, float] | None  # A step, a barrier, or the lane that a shuffle reads and its own value.
Thread = Generator[Pause, float | None, None]

OPERATORS = {
    "Add": "{} + {}", "Sub": "{} - {}", "Mul": "{} * {}", "FloorDiv": "{} // {}", "FloorMod": "{} % {}",
    "EQ": "{} == {}", "NE": "{} != {}", "LT": "{} < {}", "LE": "{} <= {}", "GT": "{} > {}", "GE": "{} >= {}",
    "And": "{} and {}", "Or": "{} or {}", "Min": "least({}, {})", "Max": "most({}, {})",
    "Mod": "int(math.fmod({}, {}))",
}  # fmt: skip
CALLS = {
    "if_then_else": "{1} if {0} else {2}",
    "likely": "{0}",
    "bitwise_xor": "{0} ^ {1}",
    "bitwise_or": "{0} | {1}",
    "bitwise_and": "{0} & {1}",
    "shift_left": "{0} << {1}",
    "shift_right": "{0} >> {1}",
    "fabs": "abs({0})",
    "exp": "math.exp({0})",
    "tvm_warp_activemask": "-1",
    "tvm_warp_shuffle": "yield (lane - lane % {3} + {2} % {3}, {1})",
    "tvm_warp_shuffle_down": "yield (lane + {2} if lane % {3} + {2} < {3} else lane, {1})",
    "prefetch": "0",
    "address_of": "0",
}
THREAD_TAGS = [f"{level}.{axis}" for level in ("blockIdx", "threadIdx") for axis in "zyx"]


class UnsupportedError(Exception):
    pass


def least(a: float, b: float) -> float:
    return a if a < b or math.isnan(a) else b


def most(a: float, b: float) -> float:
    return a if a > b or math.isnan(a) else b


def within(memory: list[float], index: int) -> int:
    if not 0 <= index < len(memory):
        raise FaultError("goes out of bounds")
    return index


def run_threads(threads: Sequence[Thread], per_block: int, dice: Random | None) -> None:
    """With dice they take steps at random. Else each goes as far as it can, from the last."""
    ready: dict[int, float | None] = dict.fromkeys(reversed(range(len(threads))))
    waiting: dict[int, Pause] = {}
    while ready:
        running, ready = ready, {}
        for number, received in running.items():
            try:
                pause = threads[number].send(received)
                while pause is STEP and (dice is None or dice.random() < GOES_ON):
                    pause = next(threads[number])
            except StopIteration:
                continue
            if pause is STEP:
                ready[number] = None
            else:
                waiting[number] = pause
        if not ready:
            for number, pause in waiting.items():
                if pause:
                    source = waiting.get(number - number % per_block % WARP + pause[0])
                    ready[number] = source[1] if source else math.nan
            ready = ready or dict.fromkeys(waiting)
            waiting = {number: pause for number, pause in waiting.items() if number not in ready}


def launch(kernel: Callable[..., Thread], extents: list[int], dice: Random | None) -> None:
    """Without dice, a block ends before the one ahead of it starts."""
    per_block = math.prod(extents[3:])
    if per_block > MOST_THREADS:
        raise FaultError("has too many threads for a launch")
    memories: dict[object, list[float]] = {}
    places = enumerate(itertools.product(*map(range, extents)))
    threads = [kernel(place, number % per_block % WARP, memories) for number, place in places]
    together = max(1, len(threads) if dice else per_block)
    for first in reversed(range(0, len(threads), together)):
        run_threads(threads[first : first + together], per_block, dice)


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.names: dict[Any, str] = {}
        self.host_memories: set[str] = set()
        self.extents: dict[str, str] | None = None  # Of the kernel that is being written.

    def name(self, var: Any) -> str:
        return self.names.setdefault(var, f"v{len(self.names)}")

    def element(self, access: Any) -> str:
        if len(access.indices) != 1 or "x" in access.indices[0].dtype + access.buffer.dtype:
            raise UnsupportedError("a vector")
        memory = self.name(access.buffer.data)
        if self.extents is not None and memory in self.host_memories:
            raise FaultError("gives a kernel shared memory that the host has allocated")
        return f"{memory}[within({memory}, {self.value(access.indices[0])})]"

    def value(self, expr: Any) -> str:
        match kind := type(expr).__name__:
            case "IntImm" | "FloatImm":
                return f"({expr.value})".replace("inf", "math.inf")
            case "Var" | "SizeVar":
                return self.name(expr)
            case "BufferLoad":
                return self.element(expr)
            case "Cast":
                return f"{'float' if 'float' in expr.dtype else 'int'}({self.value(expr.value)})"
            case "Not":
                return f"(not {self.value(expr.a)})"
            case "Div":
                return f"{'' if 'float' in expr.dtype else 'int'}({self.value(expr.a)} / {self.value(expr.b)})"
            case "Select":
                parts = (expr.condition, expr.true_value, expr.false_value)
                return f"({CALLS['if_then_else'].format(*map(self.value, parts))})"
            case "Let":
                return f"({self.name(expr.var)} := {self.value(expr.value)}, {self.value(expr.body)})[1]"
            case "Call" if expr.op.name == "tir.tvm_storage_sync":
                return "(yield BARRIER)"
            case "Call" if template := CALLS.get(expr.op.name.removeprefix("tir.")):
                return f"({template.format(*map(self.value, expr.args))})"
        if kind not in OPERATORS:
            raise UnsupportedError(expr.op.name if kind == "Call" else kind)
        return f"({OPERATORS[kind].format(self.value(expr.a), self.value(expr.b))})"

    def write(self, depth: int, *lines: str) -> None:
        self.lines += [" " * depth + line for line in lines]

    def thread_extent(self, stmt: Any, depth: int) -> None:
        if self.extents is None:
            self.extents = {}
            self.write(depth, "def kernel(place, lane, memories):", " yield STEP")
            self.thread_extent(stmt, depth + 1)
            extents, self.extents = ", ".join(self.extents.get(tag, "1") for tag in THREAD_TAGS), None
            self.write(depth, f"launch(kernel, [{extents}], dice)")
            return
        self.extents[stmt.node.thread_tag] = self.value(stmt.value)
        self.write(depth, f"{self.name(stmt.node.var)} = place[{THREAD_TAGS.index(stmt.node.thread_tag)}]")
        self.statement(stmt.body, depth)

    def allocate(self, stmt: Any, depth: int) -> None:
        name, memory = self.name(stmt.buffer_var), f"[math.nan] * {' * '.join(map(self.value, stmt.extents))}"
        sharers = {"shared": 3, "warp": 5}.get(stmt.buffer_var.type_annotation.storage_scope.split(".")[0])
        if sharers and self.extents is None:
            self.host_memories.add(name)
        elif sharers:
            memory = f"memories.setdefault(({name!r}, place[:{sharers}]), {memory})"
        self.write(depth, f"{name} = {memory}")
        self.statement(stmt.body, depth)

    def loop(self, stmt: Any, depth: int) -> None:
        name, first = self.name(stmt.loop_var), self.value(stmt.min)
        values = f"range({first}, {first} + {self.value(stmt.extent)})"
        if stmt.kind == 1 and self.extents is None:
            self.write(depth, f"def worker({name}):", " yield STEP")
            self.statement(stmt.body, depth + 1)
            self.write(depth, f"run_threads(list(map(worker, {values})), 1, dice)")
        else:
            self.write(depth, f"for {name} in {values}:")
            self.statement(stmt.body, depth + 1)

    def statement(self, stmt: Any, depth: int) -> None:
        match kind := type(stmt).__name__:
            case "SeqStmt":
                for part in stmt.seq:
                    self.statement(part, depth)
            case "BufferStore":
                self.write(depth, f"held = {self.value(stmt.value)}", "yield STEP", f"{self.element(stmt)} = held")
            case "Evaluate":
                self.write(depth, self.value(stmt.value))
            case "IfThenElse":
                self.write(depth, f"if {self.value(stmt.condition)}:")
                self.statement(stmt.then_case, depth + 1)
                if stmt.else_case is not None:
                    self.write(depth, "else:")
                    self.statement(stmt.else_case, depth + 1)
            case "LetStmt":
                self.write(depth, f"{self.name(stmt.var)} = {self.value(stmt.value)}")
                self.statement(stmt.body, depth)
            case "For":
                self.loop(stmt, depth)
            case "Allocate":
                self.allocate(stmt, depth)
            case "AttrStmt" if stmt.attr_key == "thread_extent":
                self.thread_extent(stmt, depth)
            case "AttrStmt" | "DeclBuffer" | "AssertStmt":
                self.statement(stmt.body, depth)
            case _:
                raise UnsupportedError(kind)


def interpret(body: Any, values: dict[Any, Any], dice: Random | None) -> None:
    """`values` has a number or a list for each free variable, and the lists are changed."""
    writer = Writer()
    writer.write(0, "def main():", " yield STEP")
    writer.statement(body, 1)
    names: dict[str, Any] = globals() | {writer.name(var): value for var, value in values.items()} | {"dice": dice}
    try:
        exec("\n".join(writer.lines), names)
    except SyntaxError as error:
        raise UnsupportedError(error.msg) from error  # Python nests at most 20 loops.
    try:
        run_threads([names["main"]()], 1, None)
    except NameError as error:
        raise FaultError("uses a variable outside its scope") from error
    except (ArithmeticError, TypeError, ValueError) as error:
        raise FaultError("computes with an unwritten value, or divides by zero") from error
