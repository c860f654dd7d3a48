"""Counts the instructions and barriers of a kernel's main loop in the output of nvdisasm."""

import re
from dataclasses import dataclass, field

from bench.report import BenchError

LABEL = re.compile(r"(\.L_\w+):")
INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(?P<guard>@\S+\s+)?(?P<opcode>[\w.]+)\s*(?P<operands>[^;]*);")
TARGET = re.compile(r"`\((\.L_\w+)\)")
WIDTHS = {"U8": 1, "S8": 1, "U16": 2, "S16": 2, "64": 8, "128": 16}


@dataclass(frozen=True)
class Cost:
    instructions: float = 0
    barriers: float = 0
    multiplies: float = 0
    global_bytes: float = 0

    def plus(self, other: "Cost", times: float = 1) -> "Cost":
        return Cost(*(a + b * times for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))


def cost_of(opcode: str) -> Cost:
    name, *suffixes = opcode.split(".")
    width = next((WIDTHS[suffix] for suffix in suffixes if suffix in WIDTHS), 4)
    return Cost(name != "NOP", name == "BAR", name in ["FFMA", "HMMA"], width * (name in ["LDG", "STG", "LDGSTS"]))


@dataclass(eq=False)
class Block:
    """Instructions that are entered only at the first and left only after the last."""

    cost: Cost = field(default_factory=Cost)
    successors: list["Block"] = field(default_factory=list)
    exits: bool = False


def parse(listing: str) -> Block:
    """The first block of the first function. A call of a subroutine, such as division's rare cases, is not followed."""
    entry = block = Block()
    labelled: dict[str, Block] = {}
    for line in listing.splitlines():
        if label := LABEL.match(line):
            block.successors.append(labelled.setdefault(label[1], Block()))
            block = labelled[label[1]]
        elif instruction := INSTRUCTION.match(line):
            block.cost = block.cost.plus(cost_of(instruction["opcode"]))
            name, operands = instruction["opcode"].split(".")[0], instruction["operands"].strip()
            if name in ["BRX", "JMX"]:
                raise BenchError("a kernel has an indirect branch, which cannot be followed")
            target = TARGET.search(operands) if name in ["BRA", "CALL"] else None
            if target or name == "EXIT":
                block.exits = name == "EXIT"
                if target:
                    block.successors.append(labelled.setdefault(target[1], Block()))
                following = Block()
                if instruction["guard"] or TARGET.sub("", operands):  # It has a condition.
                    block.successors.append(following)
                block = following
    return entry


@dataclass(eq=False)
class Loop:
    head: Block
    blocks: set[Block]
    inner: list["Loop"] = field(default_factory=list)


class Flow:
    """A kernel's blocks and its natural loops."""

    def __init__(self, entry: Block) -> None:
        self.order: list[Block] = []  # Each block is before its successors, but for the edges that close loops.
        self.visit(entry, set())
        self.order.reverse()
        self.place = {block: place for place, block in enumerate(self.order)}
        self.whole = Loop(entry, set(self.order))
        enclosing = [self.whole]
        for head in self.order:
            if blocks := self.loop_at(head):
                loop = Loop(head, blocks)
                next(outer for outer in reversed(enclosing) if head in outer.blocks).inner.append(loop)
                enclosing.append(loop)

    def visit(self, block: Block, seen: set[Block]) -> None:
        seen.add(block)
        for successor in block.successors:
            if successor not in seen:
                self.visit(successor, seen)
        self.order.append(block)

    def loop_at(self, head: Block) -> set[Block]:
        """The blocks that lead back to this one without passing it; none if it heads no loop."""
        later = self.order[self.place[head] :]
        blocks = {block for block in later if head in block.successors}
        while more := {block for block in later if blocks.intersection(block.successors) - {head}} - blocks:
            blocks |= more
        return blocks

    def once_through(self, loop: Loop) -> Cost:
        """The shortest of the ways through that do the most work: a full tile's, and not that of a tile at the edge."""

        def merit(cost: Cost) -> tuple[float, ...]:
            return cost.global_bytes, cost.multiplies if loop is not self.whole else 0, -cost.instructions

        best: dict[Block, Cost] = {}
        for block in reversed(self.order):
            if block in loop.blocks:
                ways = [best[successor] for successor in block.successors if successor in best]
                if block.exits if loop is self.whole else loop.head in block.successors:
                    ways.append(Cost())
                if ways:
                    best[block] = block.cost.plus(max(ways, key=merit))
        if loop.head not in best:
            raise BenchError("a kernel's disassembly has no way to an exit")
        return best[loop.head]


@dataclass(frozen=True)
class Count:
    instructions: float
    barriers: float
    at_least: bool
    """It has an inner loop whose trips are not known, and which is counted once."""


def count(listing: str, multiplies: int) -> Count:
    """One trip of the loop that has this many multiplications in the schedule, however it was unrolled.

    For 0, or if no loop multiplies, the whole kernel stands in for it.
    """
    flow = Flow(parse(listing))

    def multiplying(outer: Loop) -> list[Loop]:
        return [loop for loop in outer.inner if multiplies and flow.once_through(loop).multiplies]

    def weight(loop: Loop) -> tuple[bool, float]:
        """The loop that drains a pipeline multiplies too, but loads nothing."""
        cost = flow.once_through(loop)
        return cost.global_bytes > 0, cost.multiplies

    main = max(multiplying(flow.whole), key=weight, default=flow.whole)
    cost = flow.once_through(main)
    if multiplies and not cost.multiplies:
        raise BenchError("a kernel's disassembly lacks its multiplications")
    unknown = main.inner
    if len(nested := multiplying(main)) == 1:  # It makes as many trips as the rest of the work takes.
        trip = flow.once_through(nested[0])
        cost = cost.plus(trip, max(multiplies - cost.multiplies, 0) / trip.multiplies)
        unknown = [loop for loop in main.inner if loop not in nested] + nested[0].inner
    trips = cost.multiplies / multiplies if multiplies else 1
    return Count(cost.instructions / trips, cost.barriers / trips, bool(unknown))
