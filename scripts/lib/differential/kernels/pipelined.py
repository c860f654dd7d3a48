"""Tiled reductions whose fetches run ahead: by a software pipeline, or by double buffering."""

from functools import partial

from differential.draft import Draft
from differential.kernels.dialects import Dialect, Node, TensorIr
from differential.kernels.schedules import Place, Planner

# After these, a loop has another number of statements than its pipeline has stages.
CHANGE_THE_BODY = ("fetch not attached", "write-back inside the reduction")


def annotate(draft: Draft, loop: str, stages: list[int], order: list[int], may_be_async: bool = True) -> None:
    draft.write(f'sch.annotate({loop}, "software_pipeline_stage", {stages})')
    draft.write(f'sch.annotate({loop}, "software_pipeline_order", {order})')
    if may_be_async and 0 in stages and draft.chance(0.5):
        draft.write(f'sch.annotate({loop}, "software_pipeline_async_stages", [0])')


def annotate_pipeline(draft: Draft, loop: str, fetches: int) -> None:
    """The loop holds the fetches, and then one statement that reads them all."""
    last = draft.choose(1, 1, 2, 3)
    stages = [0 if draft.chance(0.8) else draft.random.randint(0, last) for _ in range(fetches)] + [last]
    order = list(range(fetches + 1))
    if last not in stages[:-1] and draft.chance(0.4):
        draft.random.shuffle(order)
    annotate(draft, loop, stages, order)


def annotate_nested(draft: Draft, outer: str, inner: str) -> None:
    """Each holds two fetches. To the outer loop, the inner one is its prologue, its body and its epilogue."""
    annotate(draft, inner, [0, 0, 1], [0, 1, 2], may_be_async=False)
    annotate(draft, outer, draft.choose([0, 0, 0, 1, 1], [0, 0, 2, 3, 3]), [0, 1, 3, 2, 4])


class Prefetcher(Planner):
    """Tiles each reduction, and takes all its operands through shared memory."""

    def __init__(self, dialect: Dialect) -> None:
        super().__init__(dialect)
        self.is_pipelined = isinstance(dialect, TensorIr) and self.draft.chance(0.7)

    def kernel(self, node: Node) -> None:
        if not node.over:
            super().kernel(node)
            return
        self.calls.begin_kernel()
        self.tiled(node)

    def feed(self, node: Node, place: Place) -> None:
        if not node.over or not place.shared:
            super().feed(node, place)
            return
        for index in range(len(node.reads)):
            tile = self.fetch(node, index, place, may_double=False)
            if not tile.over and (not self.is_pipelined or self.draft.chance(0.15)):
                self.last_calls.append(partial(self.calls.double_buffer, tile))
        if self.is_pipelined and self.draft.mistake not in CHANGE_THE_BODY:
            self.annotations.append(partial(annotate_pipeline, self.draft, place.shared, len(node.reads)))
