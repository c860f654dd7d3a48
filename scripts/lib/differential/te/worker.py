"""Runs in the interpreter of a TVM that has TE schedules, and answers questions about scripts."""

import importlib
import math
import sys
from random import Random
from typing import Any

from differential.replay import FaultError
from differential.serving import serve
from differential.te.interpret import UnsupportedError, interpret
from differential.trial import try_calls

tvm: Any = importlib.import_module("tvm")

Sizes = dict[str, int]


def reason_of(error: Exception) -> str:
    lines = [line for line in str(error).splitlines() if line.strip()] or [""]
    failures = [line for line in lines if "Error" in line]
    return f"{type(error).__name__}: {(failures or lines)[-1].split('Error: ', 1)[-1][:300]}"


def restart(preamble: str, calls: list[str]) -> dict[str, Any]:
    names: dict[str, Any] = {"__name__": "case"}
    exec("\n".join([preamble, *calls]), names)
    return names


def schedule(preamble: str, calls: list[str]) -> dict[str, Any]:
    """The last call is the build."""
    accepted, refusals = try_calls(calls, lambda made: restart(preamble, made), reason_of)
    return {"accepted": accepted, "refusals": refusals, "program": ""}


def lowered(stages: Any, arguments: list[Any], target: str, **options: Any) -> Any:
    """With its barriers and its reductions across threads, and without vectors."""
    passes = tvm.tir.transform
    with tvm.transform.PassContext(config={"tir.disable_vectorize": True}):
        module = passes.BindTarget(tvm.target.Target(target))(tvm.lower(stages, arguments, **options))
        for scope in ("shared", "shared.dyn", "warp"):
            module = passes.ThreadSync(scope)(module)
        return passes.LowerThreadAllreduce()(module)["main"]


def results(function: Any, sizes: Sizes, dice: Random | None) -> list[float]:
    """All elements of the arguments, after a run on seeded data."""
    values: dict[Any, Any] = {}

    def note(node: Any) -> None:
        if isinstance(node, tvm.tir.Var) and node.name in sizes:
            values[node] = sizes[node.name]

    buffers = [function.buffer_map[param] for param in function.params if param in function.buffer_map]
    for node in (function.body, *(extent for buffer in buffers for extent in buffer.shape)):
        tvm.tir.stmt_functor.post_order_visit(node, note)
    numbers = {var: tvm.tir.const(value) for var, value in values.items()}
    random = Random(0)
    for buffer in buffers:
        extents = [tvm.tir.stmt_functor.substitute(extent, numbers) for extent in buffer.shape]
        shape = [tvm.arith.Analyzer().simplify(extent).value for extent in extents]
        values |= {stride: math.prod(shape[dim + 1 :]) for dim, stride in enumerate(buffer.strides)}
        draw = random.uniform if "float" in buffer.dtype else random.randint
        values[buffer.data] = [draw(-2, 2) for _ in range(math.prod(shape))]
    interpret(function.body, values, dice)
    return [element for buffer in buffers for element in values[buffer.data]]


def fault_in_replay(preamble: str, calls: list[str], settings: list[Sizes]) -> str:
    """What is wrong with the program of the last call, a build, at one of the settings of its sizes."""
    names = restart(preamble, calls[:-1]) | {"given": lambda *arguments, **options: (arguments, options)}
    (stages, arguments, target), options = eval(calls[-1].replace("tvm.build", "given"), names)
    plain = lowered(tvm.te.create_schedule(list(stages.outputs)), arguments, "llvm", **options)
    function = lowered(stages, arguments, target, **options)
    try:
        for sizes in settings:
            expected = results(plain, sizes, None)
            for dice in (None, Random(0)):
                found = results(function, sizes, dice)
                if any(map(math.isnan, found)):
                    return "uses an unwritten value"
                if not all(
                    math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-6) for a, b in zip(found, expected, strict=True)
                ):
                    return "gives other numbers"
    except FaultError as error:
        return str(error)
    except UnsupportedError as error:
        return f"is not interpreted: {error}"
    return ""


if __name__ == "__main__":
    if not hasattr(tvm.te, "create_schedule"):
        sys.exit(f"TVM {tvm.__version__} has no TE schedules; give --python an interpreter with 0.19")
    sys.exit(serve(tvm.__version__, {"schedule": schedule, "replay": fault_in_replay}))
