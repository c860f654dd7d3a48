"""Reducers of the user's own, whose terms a schedule regroups or reorders. Not all of them allow that."""

from dataclasses import dataclass

from differential.draft import Draft, listed
from differential.generate import Case
from differential.kernels.dialects import Node, Te, TensorIr
from differential.kernels.schedules import Planner
from differential.pipelines import NEW
from differential.sizes import Sizes


@dataclass(frozen=True)
class Reducer:
    """Over tuples `a` and `b`, their types `t`, and the element `x` at `k`."""

    combine: str
    identity: str
    terms: str = "x"
    types: tuple[str, ...] = ("float32", "int32")
    is_known: bool = False  # Whether TensorIR's rfactor and its reductions across threads take it.


def best(keeps_index: str, keeps_value: str, worst: str) -> Reducer:
    combine = f"Select({keeps_index}, a[0], b[0]), Select({keeps_value}, a[1], b[1])"
    return Reducer(combine, f"const(-1, t[0]), te.{worst}(t[1])", "k.var, x", is_known=True)


def lowest_best(beats: str, worst: str) -> Reducer:
    wins = f"a[1] {beats} b[1]"
    return best(f"te.any({wins}, te.all(a[1] == b[1], a[0] < b[0]))", wins, worst)


ZERO, INTEGERS, FLOATS = "const(0, t[0])", ("int32",), ("float32",)
PEAK = "te.max(a[0], b[0])"
LAWFUL = (
    lowest_best(">", "min_value"),
    lowest_best("<", "max_value"),
    Reducer("a[0] + b[0], a[1] + b[1]", f"{ZERO}, const(0, t[1])", "x, x * x", is_known=True),
    Reducer("a[0] * b[0]", "const(1, t[0])", "x | 1", INTEGERS, is_known=True),
    Reducer(f"{PEAK}, te.min(a[1], b[1])", "te.min_value(t[0]), te.max_value(t[1])", "x, x"),
    Reducer(PEAK, ZERO),
    Reducer("a[0] ^ b[0]", ZERO, types=INTEGERS),
    Reducer("a[0] | b[0]", ZERO, types=INTEGERS),
    Reducer("a[0] + b[0] + a[0] * b[0]", ZERO, "x * 2", INTEGERS),
    Reducer(
        f"{PEAK}, a[1] * te.exp(a[0] - {PEAK}) + b[1] * te.exp(b[0] - {PEAK})",
        "te.min_value(t[0]), const(0, t[1])",
        "x, const(1, x.dtype)",
        FLOATS,
    ),
)
LAWLESS = {
    "reducer that keeps the first of a tie": (
        best("a[1] >= b[1]", "a[1] >= b[1]", "min_value"),
        best("a[1] <= b[1]", "a[1] <= b[1]", "max_value"),
    ),
    "reducer that is not commutative": (
        Reducer("a[0] * b[0], a[1] * b[0] + b[1]", "const(1, t[0]), const(0, t[1])", "x | 1, x", INTEGERS),
        Reducer("Select(b[0] > 0, b[0], a[0])", ZERO),
    ),
    "reducer that is not associative": (
        Reducer("a[0] - b[0]", ZERO),
        Reducer("(a[0] + b[0]) * 0.5", ZERO, types=FLOATS),
        Reducer("a[0] + b[0] * b[0]", ZERO),
    ),
    "reducer whose identity is none": (
        Reducer("a[0] + b[0]", "const(1, t[0])"),
        Reducer("a[0] ^ b[0]", "const(5, t[0])", types=INTEGERS),
    ),
}

PROGRAM = """\
Select, const = tvm.{tir}.Select, tvm.{tir}.const


def combine(a, b):
    return {combine}


def identity(*t):
    return {identity}


def fold(x):
    return te.comm_reducer(combine, identity, name="fold")(({terms}), axis=k)


X = te.placeholder(({rows}, {columns}), name="X", dtype="{dtype}")
k = te.reduce_axis((0, {columns}), name="k")
{outputs} = te.compute(({rows},), lambda i: fold(X[i, k]), name="Y")
"""


def choose_reducer(draft: Draft, is_te: bool) -> Reducer:
    def suitable(reducers: tuple[Reducer, ...]) -> list[Reducer]:
        return [reducer for reducer in reducers if is_te or reducer.is_known]

    choices = suitable(LAWFUL)
    for fault, reducers in LAWLESS.items():
        if suitable(reducers) and draft.slips(fault):
            choices = suitable(reducers)
    return draft.choose(*choices)


def regroup(planner: Planner, node: Node) -> str:
    """Gives the target."""
    calls, draft = planner.calls, planner.draft
    if draft.chance(0.6):
        planner.across_threads(node)
        return "cuda"
    _, (terms,) = calls.loops(node)
    parts = calls.split(node, terms, draft.choose(2, 3, 4, 8))
    if draft.chance(0.75):
        calls.rfactor(node, draft.choose(*parts))
    else:
        calls.apply(node, "reorder", *reversed(parts))
    return "llvm"


def reducers(draft: Draft, sizes: Sizes) -> Case:
    is_te, rows, columns = draft.chance(0.7), sizes.new(), sizes.new()
    reducer, symbols = choose_reducer(draft, is_te), sizes.symbols(used_in=repr((rows, columns)))
    is_pair = "a[1]" in reducer.combine
    outputs = ["Y", "Z"] if is_pair else ["Y"]
    program = NEW.preamble(sizes, symbols) + PROGRAM.format(
        tir="tir" if is_te else "tirx",
        combine=reducer.combine if is_pair else reducer.combine.replace("[0]", ""),
        identity=reducer.identity,
        terms=reducer.terms,
        rows=rows,
        columns=columns,
        dtype=draft.choose(*reducer.types),
        outputs=listed(outputs),
    )
    arguments = f"[{listed(['X', *outputs])}]"
    if is_te:
        target = regroup(Planner(Te(draft, NEW)), Node("Y", [rows], [columns], outputs=len(outputs)))
        draft.write(f'tvm.build(s, {arguments}, "{target}")')
        return Case("", program + "s = te.create_schedule(Y.op)\n", tuple(draft.lines), symbols)
    target = regroup(Planner(TensorIr(draft)), Node("y", [rows], [columns], outputs=len(outputs)))
    draft.write(f'tvm.compile(sch.mod, target="{target}")')
    program += f'sch = tvm.s_tir.Schedule(te.create_prim_func({arguments}))\ny = sch.get_sblock("Y")\n'
    return Case("", program, tuple(draft.lines), symbols)
