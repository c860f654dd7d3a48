"""Runs in TVM's interpreter, and answers questions about cases."""

import functools
import importlib
import importlib.metadata
import itertools
import math
import os
import signal
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

from differential.replay import FaultError, Values, replay
from differential.serving import SECONDS_PER_QUESTION, serve
from differential.trial import Names, try_calls

tvm: Any = importlib.import_module("tvm")
numpy: Any = importlib.import_module("numpy")

INPUT_SETS = 4  # A maximum hides most of its terms, so one set may not show a wrong one.
MANY_INPUT_SETS = 64  # Before an error is called false.


def reason_of(error: Exception) -> str:
    lines = str(error).split("Error message:")[-1].strip().splitlines()
    return f"{type(error).__name__}: {' '.join(lines[:2])[:300]}"


@functools.lru_cache(maxsize=64)
def parse(preamble: str) -> dict[str, Any]:
    """TVMScript's parser is slow, and reads a function's source from its file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "case.py")
        path.write_text(preamble)
        names: dict[str, Any] = {"__name__": "case"}
        exec(compile(preamble, path, "exec"), names)
    return names


def restart(preamble: str, calls: list[str], names: dict[str, Any]) -> Any:
    """Makes the calls on a new schedule, and returns its function."""
    exec("\n".join([preamble[preamble.index("sch = ") :], *calls]), names)
    return names["sch"].mod["main"]


def schedule(preamble: str, calls: list[str]) -> dict[str, Any]:
    """The calls that TVM accepts and refuses, and the program that they make."""
    names = dict(parse(preamble))

    def start(made: list[str]) -> Names:
        restart(preamble, made, names)
        return names

    accepted, refusals = try_calls(calls, start, reason_of)
    return {"accepted": accepted, "refusals": refusals, "program": names["sch"].mod["main"].script()}


def agree(results: list[Values], expected: list[Values]) -> bool:
    pairs = zip(results, expected, strict=True)
    return all(math.isclose(got[i], want[i], rel_tol=1e-4, abs_tol=1e-3) for got, want in pairs for i in want)


def placed(function: Any) -> Any:
    """With each buffer where TVM allocates it."""
    passes = tvm.s_tir.transform
    module = passes.LowerInitBlock()(tvm.IRModule({"main": function}))
    return passes.PlanAndUpdateBufferAllocationLocation()(module)["main"]


def shapes_of(function: Any) -> list[list[int]]:
    return [[int(n) for n in parameter.shape] for parameter in function.params]


@functools.lru_cache(maxsize=64)
def reference(preamble: str, seed: int) -> tuple[list[Values], list[Values]]:
    """Arguments for the unscheduled program, and what it makes of them."""
    function, random = parse(preamble)["main"], Random(seed)
    arguments: list[Values] = [
        {index: random.uniform(-2, 2) for index in itertools.product(*map(range, shape))}
        for shape in shapes_of(function)
    ]
    return arguments, replay(placed(function), arguments)


def fault_in_replay(preamble: str, calls: list[str], input_sets: int = INPUT_SETS) -> str:
    function = restart(preamble, calls, dict(parse(preamble)))
    try:
        function = placed(function)
    except Exception:
        return "cannot be lowered"
    for seed in range(input_sets):
        arguments, expected = reference(preamble, seed)
        try:
            results = replay(function, arguments)
        except FaultError as error:
            return str(error)
        if any(math.isnan(value) for values in results for value in values.values()):
            return "uses an unwritten value"
        if not agree(results, expected):
            return "gives other numbers"
    return ""


def fault_when_built(preamble: str, calls: list[str]) -> str:
    """Runs the function on the CPU, in a process of its own, which a wrong one may bring down."""
    function = restart(preamble, calls, dict(parse(preamble)))
    if "T.thread_binding" in function.script():
        return ""
    arguments, expected = reference(preamble, 0)
    child = os.fork()
    if child == 0:
        signal.alarm(SECONDS_PER_QUESTION // 2)
        status = 2
        try:
            pairs = zip(arguments, shapes_of(function), strict=True)
            tensors = [tvm.runtime.tensor(numpy.array([*a.values()], "float32").reshape(shape)) for a, shape in pairs]
            tvm.compile(function, target="llvm")(*tensors)
            results = [dict(zip(a, t.numpy().flat, strict=True)) for a, t in zip(arguments, tensors, strict=True)]
            status = 0 if agree(results, expected) else 1
        finally:
            os._exit(status)
    faults = {0: "", 1: "gives other numbers when built", 2: "cannot be built"}
    return faults.get(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), "crashes when built")


QUESTIONS: dict[str, Callable[[str, list[str]], Any]] = {
    "schedule": schedule,
    "replay": fault_in_replay,
    "long replay": functools.partial(fault_in_replay, input_sets=MANY_INPUT_SETS),
    "build": fault_when_built,
}


if __name__ == "__main__":
    ffi = importlib.metadata.version("apache-tvm-ffi")
    sys.exit(serve(f"{tvm.__version__} with apache-tvm-ffi {ffi}", QUESTIONS))
