"""The calls that a GPU schedule is made of, spelled for TensorIR and for TE."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

from differential.draft import Draft, listed
from differential.pipelines import Spelling


@dataclass(eq=False)
class Node:
    """A stage, or an input, which has no handle in TensorIR."""

    handle: str
    shape: list[int]
    over: list[int] = field(default_factory=list)
    reads: list["Node"] = field(default_factory=list)
    indices: list[list[str]] = field(default_factory=list)  # Of each read.
    readers: int = 0
    outputs: int = 1
    is_parameter: bool = False
    is_planned: bool = False


class Dialect(ABC):
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.threads: dict[str, str] = {}  # The handles of the axes of the kernel at hand, where axes have any.

    @abstractmethod
    def call(self, node: Node, method: str, *arguments: object) -> str:
        """The text of a call on some loops of a stage."""

    @abstractmethod
    def loops(self, node: Node) -> tuple[list[str], list[str]]:
        """The spatial and the reduce loops of a stage that none have been split in."""

    @abstractmethod
    def split(self, node: Node, loop: str, *factors: int) -> list[str]:
        """The outermost loop takes what the factors leave."""

    @abstractmethod
    def thread(self, axis: str) -> str: ...

    @abstractmethod
    def cache_read(self, node: Node, index: int, scope: str) -> str: ...

    @abstractmethod
    def cache_write(self, node: Node, scope: str) -> tuple[str, str]:
        """The stage that computes, and the one that copies."""

    @abstractmethod
    def rfactor(self, node: Node, loop: str) -> str: ...

    @abstractmethod
    def set_scope(self, node: Node, scope: str) -> None: ...

    @abstractmethod
    def attach(self, node: Node, consumer: Node, loop: str) -> None: ...

    @abstractmethod
    def inline(self, node: Node) -> None: ...

    @abstractmethod
    def double_buffer(self, node: Node) -> None: ...

    @abstractmethod
    def align(self, node: Node, rows: str) -> None: ...

    def begin_kernel(self) -> None:
        self.threads.clear()

    def apply(self, node: Node, method: str, *arguments: object) -> None:
        self.draft.write(self.call(node, method, *arguments))

    def fuse(self, node: Node, loops: list[str]) -> str:
        return self.draft.bind(self.call(node, "fuse", *loops)) if len(loops) > 1 else loops[0]

    def bind(self, node: Node, loop: str, axis: str) -> None:
        self.apply(node, "bind", loop, self.thread(axis))


class TensorIr(Dialect):
    def call(self, node: Node, method: str, *arguments: object) -> str:
        return f"sch.{method}({listed(arguments)})"

    def loops(self, node: Node) -> tuple[list[str], list[str]]:
        count = len(node.shape) + len(node.over)
        loops = self.draft.unpack(f"sch.get_loops({node.handle})[-{count}:]", count)
        return loops[: len(node.shape)], loops[len(node.shape) :]

    def split(self, node: Node, loop: str, *factors: int) -> list[str]:
        return self.draft.unpack(self.call(node, "split", loop, [None, *factors]), len(factors) + 1)

    def thread(self, axis: str) -> str:
        return f'"{axis}"'

    def cache_read(self, node: Node, index: int, scope: str) -> str:
        return self.draft.bind(f'sch.cache_read({node.handle}, {index}, "{scope}", [{node.handle}])', "b")

    def cache_write(self, node: Node, scope: str) -> tuple[str, str]:
        return node.handle, self.draft.bind(f'sch.cache_write({node.handle}, 0, "{scope}")', "b")

    def rfactor(self, node: Node, loop: str) -> str:
        return self.draft.bind(f"sch.rfactor({loop}, 0)", "b")

    def set_scope(self, node: Node, scope: str) -> None:
        for output in range(node.outputs):
            self.apply(node, "set_scope", node.handle, output, f'"{scope}"')

    def attach(self, node: Node, consumer: Node, loop: str) -> None:
        self.apply(node, "compute_at", node.handle, loop, "preserve_unit_loops=True")

    def inline(self, node: Node) -> None:
        self.apply(node, "compute_inline", node.handle)

    def double_buffer(self, node: Node) -> None:
        self.apply(node, "annotate", node.handle, '"double_buffer_scope"', 0)

    def align(self, node: Node, rows: str) -> None:
        self.apply(node, "storage_align", node.handle, 0, len(node.shape) - 2, 8, 4)


class Te(Dialect):
    def __init__(self, draft: Draft, spelling: Spelling) -> None:
        super().__init__(draft)
        self.te = spelling.te

    def call(self, node: Node, method: str, *arguments: object) -> str:
        return f"s[{node.handle}].{method}({listed(arguments)})"

    def loops(self, node: Node) -> tuple[list[str], list[str]]:
        spatial = self.draft.unpack(f"s[{node.handle}].op.axis", len(node.shape))
        return spatial, self.draft.unpack(f"s[{node.handle}].op.reduce_axis", len(node.over))

    def split(self, node: Node, loop: str, *factors: int) -> list[str]:
        """Down from the whole tile, as most scripts do."""
        loops = [loop]
        for i, factor in enumerate(factors):
            amount = f"factor={math.prod(factors)}" if i == 0 else f"nparts={factors[i - 1]}"
            if i > 0 and self.draft.chance(0.3):
                amount = f"factor={factor * math.prod(factors[i + 1 :])}"
            loops += self.draft.unpack(self.call(node, "split", loops.pop(), amount), 2)
        return loops

    def thread(self, axis: str) -> str:
        """Each virtual thread needs an iterator of its own."""
        if axis.startswith("vthread"):
            return f'{self.te}.thread_axis("vthread", name="v{axis[-1]}")'
        if axis not in self.threads:
            self.threads[axis] = self.draft.bind(f'{self.te}.thread_axis("{axis}")', "t")
        return self.threads[axis]

    def cache_read(self, node: Node, index: int, scope: str) -> str:
        return self.draft.bind(f's.cache_read({node.reads[index].handle}, "{scope}", [{node.handle}])', "b")

    def cache_write(self, node: Node, scope: str) -> tuple[str, str]:
        return self.draft.bind(f's.cache_write({node.handle}, "{scope}")', "b"), node.handle

    def rfactor(self, node: Node, loop: str) -> str:
        return self.draft.bind(f"s.rfactor({node.handle}, {loop}){'[0]' if node.outputs > 1 else ''}", "b")

    def set_scope(self, node: Node, scope: str) -> None:
        self.apply(node, "set_scope", f'"{scope}"')

    def attach(self, node: Node, consumer: Node, loop: str) -> None:
        self.apply(node, "compute_at", f"s[{consumer.handle}]", loop)

    def inline(self, node: Node) -> None:
        self.apply(node, "compute_inline")

    def double_buffer(self, node: Node) -> None:
        self.apply(node, "double_buffer")

    def align(self, node: Node, rows: str) -> None:
        self.apply(node, "storage_align", rows, 8, 4)
