"""A case is a program and calls on it, one to a line. It follows from its seed alone."""

import contextlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from random import Random

from differential.calls import WEIGHTS
from differential.programs import Program
from differential.sketch import NoChoiceError, Sketch

PRIMITIVES = [call.__name__ for call in WEIGHTS]
SCHEDULES_PER_PROGRAM = 4
WILD_SHARE = 0.07

PREAMBLE = """\
import tvm
from tvm.script import tirx as T


def at(loops, position):
    return loops[position % len(loops)]


{program}

sch = tvm.s_tir.Schedule(main)
{handles}
"""


@dataclass(frozen=True)
class Case:
    name: str
    preamble: str
    calls: tuple[str, ...]

    @property
    def text(self) -> str:
        return self.preamble + "".join(f"{call}\n" for call in self.calls)

    def of(self, calls: Iterable[str]) -> "Case":
        return replace(self, calls=tuple(calls))

    def without(self, index: int) -> "Case":
        return self.of(self.calls[:index] + self.calls[index + 1 :])

    def call_at(self, line: int) -> int:
        """The index of the call on a line of the text, which is negative in the preamble."""
        return line - 1 - self.preamble.count("\n")

    def primitive(self, index: int) -> str:
        return self.calls[index].split("sch.")[1].split("(")[0] if 0 <= index < len(self.calls) else "the program"


def generate(seed: int, number: int, primitives: Collection[str]) -> Case:
    program = Program(Random(f"program {seed}/{number // SCHEDULES_PER_PROGRAM}"))
    random = Random(f"{seed}/{number}")
    sketch = Sketch(program, random)
    handles = "\n".join(f'{block.handle} = sch.get_sblock("{block.writes.name}")' for block in sketch.blocks)
    weights = {call: weight for call, weight in WEIGHTS.items() if call.__name__ in primitives}
    preamble = PREAMBLE.format(program=program.text(), handles=handles)
    calls: list[str] = []
    length = random.randint(4, 12)
    for call in random.choices(list(weights), list(weights.values()), k=10 * length):
        sketch.is_wild = sketch.chance(WILD_SHARE)
        if len(calls) < length:
            with contextlib.suppress(NoChoiceError):
                calls.append(call(sketch))
    return Case(f"{seed}_{number}", preamble, tuple(calls))
