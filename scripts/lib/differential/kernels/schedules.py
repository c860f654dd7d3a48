"""Schedules of the kinds that people write, for any pipeline and in either dialect.

Stages are planned from the last to the first. One that no consumer has taken in becomes a kernel. A cache is a stage
like any other, so a fused producer and a fetch are placed by the same code.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from differential.kernels.dialects import Dialect, Node, Te, TensorIr
from differential.pipelines import Pipeline
from differential.programs import Tensor
from differential.sizes import is_symbolic


@dataclass(frozen=True)
class Place:
    """Where the producers of a stage can go."""

    stage: Node
    threads: dict[str, int]  # Outermost first.
    shared: str = ""  # A loop whose iterations each need a bounded tile for the whole block.
    local: str = ""  # The same for one thread.
    has_lanes: bool = False  # Whether each lane of a warp has one column of the tile at `shared`.


def nodes_of(pipeline: Pipeline, dialect: Dialect) -> list[Node]:
    nodes: dict[Tensor, Node] = {}
    for tensor in pipeline.tensors():
        handle = tensor.name.lower() if isinstance(dialect, TensorIr) else tensor.name
        stage = pipeline.stages.get(tensor)
        nodes[tensor] = node = Node(handle, tensor.shape, is_parameter=tensor.is_parameter, is_planned=not stage)
        if stage:
            node.over, node.reads = stage.over, [nodes[read] for read in stage.reads]
            for read in stage.reads:
                nodes[read].readers += 1
                node.indices.append(stage.indices(read)[-1].split(", "))
    return list(nodes.values())


class Planner:
    def __init__(self, dialect: Dialect) -> None:
        self.calls, self.draft = dialect, dialect.draft
        self.last_calls: list[Callable[[], None]] = []  # Those that would get in the way of others.
        self.decompositions: list[Callable[[], None]] = []  # These get in the way of all.
        self.annotations: list[Callable[[], None]] = []  # And a decomposition would copy these.

    def plan(self, pipeline: Pipeline, is_for_gpu: bool) -> None:
        for node in reversed(nodes_of(pipeline, self.calls)):
            if not node.is_planned:
                self.kernel(node) if is_for_gpu else self.for_cores(node)
        for call in self.last_calls + self.decompositions + self.annotations:
            call()

    def kernel(self, node: Node) -> None:
        self.calls.begin_kernel()
        if self.draft.slips("stage left unbound"):
            return
        if not node.is_parameter and self.draft.slips("scope does not last from kernel to kernel"):
            self.calls.set_scope(node, self.draft.choose("shared", "local"))
        ways = [self.flat, self.tiled, self.tiled, self.tiled, self.by_rows]
        self.draft.choose(*ways, *[self.across_threads] * (2 if node.over else 0))(node)

    # Kernels.

    def flat(self, node: Node) -> None:
        """An element or a vector for each thread, with or without a loop over the grid."""
        calls, draft = self.calls, self.draft
        threads = 2048 if draft.slips("too many threads") else draft.choose(8, 24, 32, 64)
        spatial, reduce = calls.loops(node)
        elements = calls.fuse(node, spatial)
        if not reduce and draft.chance(0.3):
            block, thread, lanes = calls.split(node, elements, threads, draft.choose(2, 4))
            self.last_calls.append(partial(calls.apply, node, "vectorize", lanes))
            innermost = thread
        elif draft.chance(0.3):
            innermost, block, thread = calls.split(node, elements, draft.choose(2, 3), threads)
            calls.apply(node, "reorder", block, thread, innermost)
        else:
            block, thread = calls.split(node, elements, threads)
            innermost = thread
        calls.bind(node, block, "threadIdx.x" if draft.slips("axis bound twice") else "blockIdx.x")
        calls.bind(node, thread, "threadIdx.x")
        if reduce and isinstance(calls, Te) and draft.slips("reduction across blocks"):
            calls.bind(node, reduce[0], "blockIdx.y")
        is_bounded = not reduce and (len(spatial) == 1 or innermost != thread)
        self.feed(node, Place(node, {"threadIdx.x": threads}, local=innermost if is_bounded else ""))

    def tiled(self, node: Node) -> None:
        """Blocks, virtual threads, threads and a tile for each thread, over the last two axes."""
        calls, draft = self.calls, self.draft
        rank = min(len(node.shape), 2)
        has_lanes = draft.chance(0.15)
        counts = [draft.choose(2, 3, 4, 4, 8) for _ in range(rank)]
        virtual, own = (
            [1 if has_lanes else draft.choose(*among) for _ in counts] for among in ((1, 1, 2), (1, 2, 3, 4))
        )
        if has_lanes:
            counts[-1] = (
                draft.choose(12, 24, 64) if draft.slips("lanes do not divide a warp") else draft.choose(8, 16, 32)
            )
        accumulator, write_back = self.write_through(node, "local") if node.over and draft.chance(0.8) else (node, node)
        leads = accumulator if isinstance(calls, TensorIr) and draft.chance(0.6) else write_back
        spatial, reduce = calls.loops(leads)
        parts = [calls.split(leads, loop, *f) for loop, *f in zip(spatial[-rank:], virtual, counts, own, strict=True)]
        blocks, strides, threads, tile = (list(level) for level in zip(*parts, strict=True))
        steps = self.steps(leads, reduce, counts[-1] if has_lanes else 0)
        calls.apply(leads, "reorder", *blocks, *strides, *threads, *steps, *tile)
        if not has_lanes and draft.chance(0.3):
            blocks, threads = [calls.fuse(leads, spatial[:-rank] + blocks)], [calls.fuse(leads, threads)]
            counts = [math.prod(counts)]
        else:
            blocks = spatial[:-rank] + blocks
        if leads is not write_back:
            at = steps[0] if draft.slips("write-back inside the reduction") else threads[-1]
            calls.apply(leads, "reverse_compute_at", write_back.handle, at, "preserve_unit_loops=True")
        for kind, loops in (("blockIdx", blocks), ("vthread", strides), ("threadIdx", threads)):
            for loop, axis in zip(reversed(loops), "xyz", strict=False):
                if kind != "vthread" or max(virtual) > 1:
                    calls.bind(leads, loop, f"{kind}.{axis}")
        team = dict(zip(("threadIdx.y", "threadIdx.x")[-len(counts) :], counts, strict=True))
        if steps:
            self.accumulate(leads, steps[0], Place(leads, team, steps[0], steps[-1], has_lanes))
        elif accumulator is not write_back:
            self.per_thread(accumulator, Place(leads, team, threads[-1], threads[-1], has_lanes))
        else:
            if own[-1] in (2, 4) and draft.chance(0.4):
                self.last_calls.append(partial(calls.apply, node, "vectorize", tile[-1]))
            at = threads[-1] if has_lanes or draft.chance(0.5) else blocks[-1]
            self.feed(node, Place(node, team, at, threads[-1], has_lanes))

    def by_rows(self, node: Node) -> None:
        """A block for each row, whose threads stride over it."""
        if node.over or len(node.shape) < 2:
            self.tiled(node)
            return
        calls, count = self.calls, self.draft.choose(4, 8, 12, 32)
        (*rows, columns), _ = calls.loops(node)
        block = calls.fuse(node, rows)
        _, thread = calls.split(node, columns, count)
        calls.bind(node, block, "blockIdx.x")
        calls.bind(node, thread, "threadIdx.x")
        for producer in node.reads:
            if self.is_free(producer) and producer.over and len(producer.shape) < len(node.shape):
                scope = "local" if self.draft.slips("a block's result in local memory") else "shared"
                producer.is_planned = True
                calls.set_scope(producer, scope)
                calls.attach(producer, node, block)
                terms = calls.fuse(producer, calls.loops(producer)[1])
                calls.bind(producer, calls.split(producer, terms, self.thread_count(count))[1], "threadIdx.x")
        self.feed(node, Place(node, {"threadIdx.x": count}, local=thread))

    def across_threads(self, node: Node) -> None:
        """The threads of a row share its terms, perhaps after each has folded its own."""
        calls, draft = self.calls, self.draft
        count, rows = draft.choose(4, 8, 12, 16, 32, 64), draft.choose(1, 1, 2, 4)
        spatial, reduce = calls.loops(node)
        _, thread = calls.split(node, calls.fuse(node, reduce), count)
        partial_sums = None
        is_ragged = any(map(is_symbolic, node.over)) or math.prod(map(int, node.over)) % count > 0
        loses_guard = is_ragged and isinstance(calls, TensorIr)  # TensorIR's compute_at drops the split's predicate.
        if draft.chance(0.5) and (not loses_guard or draft.slips("ragged partial sums are moved")):
            partial_sums = Node(calls.rfactor(node, thread), [count, *node.shape], node.over, outputs=node.outputs)
            node = replace(node, over=[count])
            spatial, (thread,) = calls.loops(node)
        block, row = calls.split(node, calls.fuse(node, spatial), rows)
        calls.bind(node, block, "blockIdx.x")
        calls.bind(node, row, "threadIdx.y")
        if partial_sums and isinstance(calls, TensorIr):
            calls.set_scope(partial_sums, "local")
            calls.attach(partial_sums, node, thread)
        calls.bind(node, thread, "threadIdx.x")
        if isinstance(calls, Te):
            if partial_sums:
                calls.attach(partial_sums, node, thread)
            if draft.chance(0.6):
                storer = count if draft.slips("no thread stores") else 0
                calls.apply(node, "set_store_predicate", f"{calls.thread('threadIdx.x')}.var.equal({storer})")
        if not partial_sums:
            self.feed(node, Place(node, {}))

    def for_cores(self, node: Node) -> None:
        """Parallel tiles with a vector innermost, as for a CPU."""
        calls, draft = self.calls, self.draft
        spatial, reduce = calls.loops(node)
        parts = [calls.split(node, loop, draft.choose(2, 4, 8)) for loop in spatial]
        outer, inner = (list(level) for level in zip(*parts, strict=True))
        steps = self.steps(node, reduce, 0)
        calls.apply(node, "reorder", *outer, *steps, *inner)
        outer = [calls.fuse(node, outer)] if draft.chance(0.4) else outer
        for index, producer in enumerate(node.reads):
            if not self.is_free(producer) and draft.chance(0.3):
                calls.attach(self.cache(node, index, "global"), node, (outer + steps)[-1])
            elif self.is_free(producer) and draft.chance(0.7):
                producer.is_planned = True
                calls.attach(producer, node, draft.choose(*outer))
        calls.apply(node, "parallel", outer[0])
        if steps and isinstance(calls, Te) and draft.slips("parallel reduction"):
            calls.apply(node, "parallel", steps[0])
        calls.apply(node, draft.choose("vectorize", "vectorize", "unroll"), inner[-1])

    # Their parts.

    def write_through(self, node: Node, scope: str) -> tuple[Node, Node]:
        """The stage that computes into a cache, and the one that writes the cache back."""
        computes, copies = self.calls.cache_write(node, scope)
        accumulator = replace(node, handle=computes)
        return accumulator, Node(copies, node.shape, reads=[accumulator])

    def steps(self, node: Node, reduce: list[str], lanes: int) -> list[str]:
        """The reduce loops, with the first of them cut into tiles."""
        return (
            [*self.calls.split(node, reduce[0], lanes or self.draft.choose(2, 3, 4, 8)), *reduce[1:]] if reduce else []
        )

    def accumulate(self, node: Node, first: str, place: Place) -> None:
        if self.draft.chance(0.3):
            self.last_calls.append(partial(self.calls.apply, node, "unroll", place.local))
        if isinstance(self.calls, TensorIr) and self.draft.chance(0.6):
            self.decompositions.append(partial(self.calls.apply, node, "decompose_reduction", node.handle, first))
        self.feed(node, place)

    def is_free(self, node: Node) -> bool:
        return not node.is_planned and not node.is_parameter and node.readers == 1

    def cache(self, node: Node, index: int, scope: str) -> Node:
        source = node.reads[index]
        node.reads[index] = Node(self.calls.cache_read(node, index, scope), source.shape, reads=[source])
        return node.reads[index]

    def feed(self, node: Node, place: Place) -> None:
        """Chooses for each operand how it gets to the stage."""
        for index, producer in enumerate(node.reads):
            is_free, way = self.is_free(producer), self.draft.random.random()
            (*rows, column), lane = node.indices[index], f"v{len(node.shape) - 1}"
            is_by_lane = column in ("r0", lane) and lane not in " ".join(rows)
            if place.has_lanes and is_by_lane and way < 0.7 and (column == lane or self.may_shuffle(node, place)):
                self.per_warp(self.cache(node, index, "warp"), place)
            elif place.shared and way < 0.6:
                self.fetch(node, index, place)
            elif place.local and is_free and way < 0.8:
                producer.is_planned = True
                self.calls.set_scope(producer, "local")
                self.per_thread(producer, place if not node.over else replace(place, shared=""))
            if self.is_free(producer) and not producer.over and self.draft.chance(0.7):
                producer.is_planned = True
                self.last_calls.append(partial(self.calls.inline, producer))

    def may_shuffle(self, node: Node, place: Place) -> bool:
        """A lane past the last column is idle, and cannot hand the others its term."""
        columns = node.shape[-1]
        is_whole = not is_symbolic(columns) and int(columns) % place.threads["threadIdx.x"] == 0
        return is_whole or self.draft.slips("shuffle from an idle lane")

    def fetch(self, node: Node, index: int, place: Place, may_double: bool = True) -> Node:
        """Through shared memory, and perhaps on through registers. A producer may be computed there instead."""
        calls, draft, tile = self.calls, self.draft, node.reads[index]
        scope = "local" if draft.slips("cooperative fetch into local memory") else "shared"
        scope = "global" if draft.slips("cooperative fetch into global memory") else scope
        is_late = isinstance(calls, TensorIr) and draft.slips("scope set after the attachment")
        if self.is_free(tile) and draft.chance(0.4):
            tile.is_planned = True
            calls.set_scope(tile, "local" if is_late else scope)
        else:
            tile = self.cache(node, index, "local" if is_late else scope)
        if place.local and draft.chance(0.25):
            calls.attach(self.cache(node, index, "local"), place.stage, place.local)
        if not draft.slips("fetch not attached"):
            calls.attach(tile, place.stage, place.shared)
        if is_late:
            calls.set_scope(tile, "shared")
        spatial, _ = calls.loops(tile)
        if len(spatial) > 1 and draft.chance(0.15):
            calls.align(tile, spatial[-2])
        if may_double and node.over and not tile.over and draft.chance(0.15):
            self.last_calls.append(partial(calls.double_buffer, tile))
        self.cooperate(tile, spatial, place.threads)
        return tile

    def thread_count(self, count: int) -> int:
        return count + self.draft.choose(-1, 2, count) if self.draft.slips("another number of threads") else count

    def cooperate(self, tile: Node, spatial: list[str], threads: dict[str, int]) -> None:
        calls, draft = self.calls, self.draft
        counts = [self.thread_count(count) for count in threads.values()]
        if len(spatial) >= len(counts) > 1 and draft.chance(0.4):
            loops = [calls.split(tile, loop, count)[1] for loop, count in zip(spatial[-2:], counts, strict=True)]
        else:
            lanes = [draft.choose(2, 4)] if not tile.over and draft.chance(0.3) else []
            _, *loops = calls.split(tile, calls.fuse(tile, spatial), *counts, *lanes)
            if lanes:
                self.last_calls.append(partial(calls.apply, tile, "vectorize", loops.pop()))
        for loop, axis in zip(loops, threads, strict=True):
            calls.bind(tile, loop, axis)

    def per_warp(self, tile: Node, place: Place) -> None:
        self.calls.attach(tile, place.stage, place.shared)
        _, lane = self.calls.split(tile, self.calls.loops(tile)[0][-1], place.threads["threadIdx.x"])
        self.calls.bind(tile, lane, "threadIdx.y" if self.draft.slips("lanes bound to another axis") else "threadIdx.x")

    def per_thread(self, node: Node, place: Place) -> None:
        """Each thread computes its own part. A reduction's operands are still fetched by the whole block."""
        self.calls.attach(node, place.stage, place.local)
        if not node.over:
            if self.draft.slips("a thread's tile is spread over the threads"):
                self.cooperate(node, self.calls.loops(node)[0], place.threads)
            self.feed(node, Place(node, place.threads))
            return
        spatial, reduce = self.calls.loops(node)
        has_lanes = place.has_lanes and bool(place.shared)
        steps = self.steps(node, reduce, place.threads["threadIdx.x"] if has_lanes else 0)
        self.calls.apply(node, "reorder", *steps, *spatial)
        shared = steps[0] if place.shared else ""
        self.accumulate(node, steps[0], Place(node, place.threads, shared, steps[-1], has_lanes))
