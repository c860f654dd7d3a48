"""A rough picture of a schedule's state, which steers the generator towards calls that TVM is likely to accept.

It need not be right. A script names a loop by its position around a block, modulo their number, so a wrong picture
only makes another call, which may be refused.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from random import Random

from differential.programs import Item, Program, Tensor


class NoChoiceError(Exception):
    """The state has nothing that the call could be made on."""


@dataclass(eq=False)
class Loop:
    extent: int
    reduces: bool = False
    thread: str = ""
    is_annotated: bool = False

    @property
    def is_plain(self) -> bool:
        return not self.thread and not self.is_annotated


@dataclass(eq=False)
class Block:
    handle: str
    iterators: list[Loop]
    loops: list[Loop]
    reads: list[Tensor]
    writes: Tensor
    is_padding: bool = False
    is_nested: bool = False

    @property
    def reduces(self) -> bool:
        return any(iterator.reduces for iterator in self.iterators)

    def loop(self, loop: Loop) -> str:
        """How a script names one of the block's loops."""
        return f"at(sch.get_loops({self.handle}), {self.loops.index(loop)})"


def copies(loops: Iterable[Loop]) -> list[Loop]:
    return [Loop(loop.extent, loop.reduces) for loop in loops]


class Sketch:
    def __init__(self, program: Program, random: Random) -> None:
        self.random = random
        self.is_wild = False  # Whether the next call is made without regard to its preconditions.
        self.blocks: list[Block] = []
        self.removed: list[Block] = []
        for tensor, stage in program.stages.items():
            loops = [Loop(extent) for extent in stage.shape] + [Loop(extent, reduces=True) for extent in stage.over]
            is_padding = "if_then_else" in stage.value
            self.blocks.append(Block(tensor.name.lower(), copies(loops), loops, list(stage.reads), tensor, is_padding))

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def pick(self, items: Iterable[Item], suits: Callable[[Item], object] = lambda _: True) -> Item:
        choices = [item for item in items if self.is_wild or suits(item)]
        if not choices:
            raise NoChoiceError
        return self.random.choice(choices)

    def pick_loop(self, suits: Callable[[Block, Loop], object]) -> tuple[Block, Loop]:
        return self.pick(((block, loop) for block in self.blocks for loop in block.loops), lambda pair: suits(*pair))

    def option(self, text: str, probability: float = 0.15) -> str:
        return f", {text}" if self.chance(probability) else ""

    def under(self, loop: Loop) -> list[Block]:
        return [block for block in self.blocks if loop in block.loops]

    def own_loops(self, block: Block) -> list[Loop]:
        return [loop for loop in block.loops if len(self.under(loop)) == 1]

    def producers(self, block: Block) -> list[Block]:
        return [other for other in self.blocks if other.writes in block.reads and other is not block]

    def consumers(self, block: Block) -> list[Block]:
        return [other for other in self.blocks if block.writes in other.reads and other is not block]

    def is_movable(self, block: Block) -> bool:
        return not block.is_nested and sum(other.writes is block.writes for other in self.blocks) == 1

    def replace(self, old: list[Loop], new: list[Loop]) -> None:
        """Puts new loops in place of a run of old ones."""
        for block in self.blocks:
            if old[0] in block.loops:
                start = block.loops.index(old[0])
                block.loops[start : start + len(old)] = new

    def add(self, iterators: list[Loop], loops: list[Loop], reads: list[Tensor], writes: Tensor) -> Block:
        self.blocks.append(Block(f"b{len(self.blocks) + len(self.removed)}", iterators, loops, reads, writes))
        return self.blocks[-1]

    def add_copy(self, source: Tensor, target: Tensor, outer: list[Loop], shape: list[int]) -> Block:
        loops = [Loop(extent) for extent in shape]
        return self.add(copies(loops), outer + loops, [source], target)

    def remove(self, block: Block) -> None:
        self.blocks.remove(block)
        self.removed.append(block)
