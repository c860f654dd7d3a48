"""Runs one of TVM's functions statement by statement, with memory that knows what was written.

A compiled function may give the right numbers by luck, through an overrun or stale memory, and one with threads cannot
be run without a GPU. Here an overrun or the use of an unwritten value shows. Threads take turns, each with its own
local memory and each block of them with its own shared memory, for one kernel; so this sees lost values, but no races.
"""

import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

Values = dict[tuple[int, ...], float]

UNWRITTEN = math.nan
OWNERS = {"local": ("kernel", "blockIdx", "threadIdx"), "shared": ("kernel", "blockIdx")}


def keeping_unwritten(choose: Callable[[float, float], float]) -> Callable[[float, float], float]:
    return lambda a, b: UNWRITTEN if math.isnan(a) or math.isnan(b) else choose(a, b)


BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mul": operator.mul,
    "FloorDiv": operator.floordiv,
    "FloorMod": operator.mod,
    "Min": keeping_unwritten(min),
    "Max": keeping_unwritten(max),
    "EQ": operator.eq,
    "NE": operator.ne,
    "LT": operator.lt,
    "LE": operator.le,
    "GT": operator.gt,
    "GE": operator.ge,
    "And": operator.and_,
    "Or": operator.or_,
}


class FaultError(Exception):
    """What the function does that it must not."""


class Memory:
    def __init__(self, buffer: Any) -> None:
        self.owners = OWNERS.get(buffer.scope(), ())
        self.copies: dict[object, Values] = {}


class Replay:
    """Turns each node into a closure, since a look at one of TVM's nodes is slow."""

    def __init__(self) -> None:
        self.variables: dict[int, Any] = {}
        self.threads: dict[str, int] = {}
        self.launches = itertools.count(1)
        self.memories: dict[int, Memory] = {}

    def memory(self, buffer: Any) -> Memory:
        return self.memories.setdefault(hash(buffer), Memory(buffer))

    def element(self, access: Any) -> Callable[[], tuple[Values, tuple[int, ...]]]:
        memory = self.memory(access.buffer)
        indices, shape = [self.value(i) for i in access.indices], [self.value(n) for n in access.buffer.shape]

        def locate() -> tuple[Values, tuple[int, ...]]:
            position = tuple(index() for index in indices)
            if not all(0 <= i < extent() for i, extent in zip(position, shape, strict=True)):
                raise FaultError("overruns a buffer")
            owner = frozenset(item for item in self.threads.items() if item[0].startswith(memory.owners))
            return memory.copies.setdefault(owner, {}), position

        return locate

    def value(self, node: Any) -> Callable[[], Any]:
        kind = type(node).__name__
        if kind in BINARY:
            apply, a, b = BINARY[kind], self.value(node.a), self.value(node.b)
            return lambda: apply(a(), b())
        if kind in ("IntImm", "FloatImm"):
            constant = node.value
            return lambda: constant
        if kind == "Var":
            key = hash(node)
            if key not in self.variables:
                raise FaultError("uses a variable outside its scope")
            return lambda: self.variables[key]
        if kind == "BufferLoad":
            element = self.element(node)
            return lambda: dict.get(*element(), UNWRITTEN)
        if kind == "Cast":
            return self.value(node.value)
        if kind == "Not":
            operand = self.value(node.a)
            return lambda: not operand()
        if kind == "Select" or (kind == "Call" and node.op.name.endswith("if_then_else")):
            parts = node.args if kind == "Call" else (node.condition, node.true_value, node.false_value)
            condition, then, otherwise = map(self.value, parts)
            return lambda: then() if condition() else otherwise()
        raise NotImplementedError(kind)

    def statement(self, node: Any) -> Callable[[], None]:
        makers = {
            "SeqStmt": self.sequence,
            "For": self.loop,
            "IfThenElse": self.branch,
            "BufferStore": self.store,
            "SBlockRealize": self.block,
        }
        if node is None or type(node).__name__ == "Evaluate":
            return lambda: None
        return makers[type(node).__name__](node)

    def statement_knowing(self, variables: list[int], node: Any) -> Callable[[], None]:
        outside = self.variables
        self.variables = outside | dict.fromkeys(variables)
        statement = self.statement(node)
        self.variables = outside
        return statement

    def sequence(self, node: Any) -> Callable[[], None]:
        parts = [self.statement(part) for part in node.seq]

        def run() -> None:
            for part in parts:
                part()

        return run

    def loop(self, node: Any) -> Callable[[], None]:
        key, start, extent = hash(node.loop_var), self.value(node.min), self.value(node.extent)
        thread = "" if node.thread_binding is None else str(node.thread_binding.thread_tag)
        iteration = self.statement_knowing([key], node.body)

        def run() -> None:
            outside, kernel = self.threads, next(self.launches)
            for i in range(extent()):
                self.variables[key] = start() + i
                if thread:
                    self.threads = {axis: n for axis, n in {"kernel": kernel, **outside, thread: i}.items() if n > 0}
                iteration()
            self.threads = outside

        return run

    def branch(self, node: Any) -> Callable[[], None]:
        condition = self.value(node.condition)
        then, otherwise = self.statement(node.then_case), self.statement(node.else_case)
        return lambda: then() if condition() else otherwise()

    def store(self, node: Any) -> Callable[[], None]:
        element, value = self.element(node), self.value(node.value)
        return lambda: operator.setitem(*element(), value())

    def block(self, node: Any) -> Callable[[], None]:
        """The init is part of the body by now."""
        pairs = zip(node.block.iter_vars, node.iter_values, strict=True)
        bindings = [(hash(iterator.var), self.value(value)) for iterator, value in pairs]
        predicate = self.value(node.predicate)
        body = self.statement_knowing([key for key, _ in bindings], node.block.body)
        allocated = [self.memory(buffer) for buffer in node.block.alloc_buffers]

        def run() -> None:
            if predicate():
                self.variables.update((key, value()) for key, value in bindings)
                for memory in allocated:
                    memory.copies.clear()
                body()

        return run


def replay(function: Any, arguments: list[Values]) -> list[Values]:
    """What the function's buffers hold afterwards."""
    machine = Replay()
    results = [dict(values) for values in arguments]
    for parameter, values in zip(function.params, results, strict=True):
        machine.memory(parameter).copies[frozenset()] = values
    root = function.body.block
    is_split = "T.thread_binding" in function.script() and type(root.body).__name__ == "SeqStmt"
    for nest in root.body.seq if is_split else [root.body]:
        machine.threads = {"kernel": next(machine.launches)}  # On a GPU, each nest is at least one kernel.
        machine.statement(nest)()
    return results
