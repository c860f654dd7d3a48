"""Random calls of the schedule's primitives. Each function returns one line, and keeps the sketch up to date."""

import math
from collections.abc import Callable

from differential.programs import Tensor, replaced, spatial
from differential.sketch import Block, Loop, NoChoiceError, Sketch, copies

THREADS = ("blockIdx.x", "blockIdx.y", "threadIdx.x", "threadIdx.y", "vthread.x")


# Loops.


def split(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda b, loop: loop.is_plain and len(b.loops) < 8 and (loop.extent > 2 or s.chance(0.2)))
    divisors = [n for n in range(2, loop.extent) if loop.extent % n == 0]
    extents = [s.random.choice(divisors if divisors and s.chance(0.5) else (1, 2, 2, 3, 3, 4, 4, 5, 8))]
    extents += [2] * s.chance(0.15)
    rest = -(-loop.extent // math.prod(extents))
    position = 0 if s.chance(0.8) else len(extents)
    factors: list[int | None] = [*extents]
    factors.insert(position, s.random.choice((None, 0, rest - 1, rest)) if s.is_wild else None)
    extents.insert(position, rest)
    line = f"sch.split({block.loop(loop)}, {factors}{s.option('preserve_unit_iters=False')})"
    s.replace([loop], [Loop(extent, loop.reduces) for extent in extents])
    return line


def perfect_nest(s: Sketch, suits: Callable[[Loop, Loop], bool]) -> tuple[Block, list[Loop]]:
    """Two or more loops, each the whole body of the one before."""
    block, first = s.pick_loop(lambda b, loop: loop is not b.loops[-1])
    loops = [first]
    for loop in block.loops[block.loops.index(first) + 1 :]:
        if not s.is_wild and (s.under(loop) != s.under(first) or not suits(first, loop)):
            break
        loops.append(loop)
    if len(loops) < 2:
        raise NoChoiceError
    return block, loops


def fuse(s: Sketch) -> str:
    block, loops = perfect_nest(s, lambda a, b: a.is_plain and b.is_plain and (a.reduces == b.reduces or s.chance(0.2)))
    loops = loops[: s.random.choice((2, 2, 2, 3))]
    line = f"sch.fuse({', '.join(map(block.loop, loops))}{s.option('preserve_unit_iters=False')})"
    s.replace(loops, [Loop(math.prod(loop.extent for loop in loops), any(loop.reduces for loop in loops))])
    return line


def reorder(s: Sketch) -> str:
    block, loops = perfect_nest(s, lambda _a, _b: True)
    chosen = s.random.sample(loops, s.random.randint(2, len(loops)))
    if chosen == sorted(chosen, key=loops.index):
        chosen.reverse()
    line = f"sch.reorder({', '.join(map(block.loop, chosen))})"
    order = iter(chosen)
    s.replace(loops, [next(order) if loop in chosen else loop for loop in loops])
    return line


def bind(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda _, loop: loop.is_plain and (not loop.reduces or s.chance(0.3)))
    taken = {other.thread for below in s.under(loop) for other in below.loops}
    thread = s.pick(THREADS, lambda axis: axis not in taken and (not loop.reduces or axis.startswith("thread")))
    loop.thread = thread
    return f'sch.bind({block.loop(loop)}, "{thread}")'


def parallel(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda _, loop: not loop.reduces)
    return f"sch.parallel({block.loop(loop)})"


def vectorize(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda b, loop: not loop.reduces and (loop is b.loops[-1] or s.chance(0.1)))
    return f"sch.vectorize({block.loop(loop)})"


def unroll(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda _, loop: loop.extent <= 16)
    return f"sch.unroll({block.loop(loop)})"


def add_unit_loop(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda _b, _loop: True)
    if s.chance(0.4):
        block.loops.append(Loop(1))
        return f"sch.add_unit_loop({block.handle})"
    line = f"sch.add_unit_loop({block.loop(loop)})"
    s.replace([loop], [Loop(1), loop])
    return line


def merge(s: Sketch) -> str:
    first, loop = s.pick_loop(lambda b, loop: loop is b.loops[0] and loop.is_plain)
    second, other = s.pick_loop(lambda b, top: top is b.loops[0] and top is not loop and top.extent == loop.extent)
    line = f"sch.merge({first.loop(loop)}, {second.loop(other)})"
    s.replace([other], [loop])
    return line


def loop_partition(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda b, loop: loop.is_plain and loop.extent > 2 and loop in s.own_loops(b))
    cut = s.random.randint(1, loop.extent if s.is_wild else loop.extent - 1)
    s.blocks = [other for other in s.blocks if loop not in other.loops]
    s.removed.append(block)
    return f"sch.loop_partition({block.loop(loop)}, [{cut}, None])"


def annotate(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda _, loop: not loop.is_annotated)
    if s.chance(0.4):
        return f'sch.annotate({block.handle}, "note{s.random.randrange(3)}", 1)'
    loop.is_annotated = True
    return f'sch.annotate({block.loop(loop)}, "pragma_auto_unroll_max_step", 16)'


def unannotate(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda _, loop: loop.is_annotated)
    loop.is_annotated = False
    return f'sch.unannotate({block.loop(loop)}, "pragma_auto_unroll_max_step")'


# Buffers.


def scope(s: Sketch) -> str:
    return s.random.choice(('"global"', '"local"', '"local"', '"shared"'))


def pick_read(s: Sketch) -> tuple[Block, int]:
    block = s.pick(s.blocks, lambda block: block.reads)
    return block, s.pick(range(len(block.reads)))


def position(s: Sketch, index: int) -> int:
    return index + (s.is_wild and s.chance(0.3))


def shared_loops(s: Sketch, block: Block, others: list[Block]) -> list[Loop]:
    return [loop for loop in block.loops if any(other in s.under(loop) for other in others)]


def add_read_stage(s: Sketch, block: Block, index: int, shape: list[int] | None = None) -> Block:
    source = block.reads[index]
    block.reads[index] = Tensor("", list(shape or source.shape))
    outer = shared_loops(s, block, [other for other in s.blocks if other.writes is source])
    return s.add_copy(source, block.reads[index], outer, block.reads[index].shape)


def add_write_stage(s: Sketch, block: Block, shape: list[int] | None = None) -> Block:
    target, outer = block.writes, shared_loops(s, block, s.consumers(block))
    block.writes = Tensor("", list(shape or target.shape))
    return s.add_copy(block.writes, target, outer, block.writes.shape)


def cache_read(s: Sketch) -> str:
    block, index = pick_read(s)
    arguments = f"{block.handle}, {position(s, index)}, {scope(s)}{s.option(f'consumer_blocks=[{block.handle}]')}"
    return f"{add_read_stage(s, block, index).handle} = sch.cache_read({arguments})"


def cache_write(s: Sketch) -> str:
    block = s.pick(s.blocks, s.is_movable)
    return f"{add_write_stage(s, block).handle} = sch.cache_write({block.handle}, {position(s, 0)}, {scope(s)})"


def set_scope(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: not block.writes.is_parameter)
    return f"sch.set_scope({block.handle}, {position(s, 0)}, {scope(s)})"


def storage_align(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: not block.writes.is_parameter)
    axis = position(s, s.random.randrange(len(block.writes.shape)))
    return f"sch.storage_align({block.handle}, 0, {axis}, {s.random.choice((4, 8))}, {s.random.randrange(3)})"


def reindex(s: Sketch) -> str:
    block, index = pick_read(s)
    if s.chance(0.5):
        return f'{add_read_stage(s, block, index).handle} = sch.reindex({block.handle}, ("read", {index}))'
    return f'{add_write_stage(s, block).handle} = sch.reindex({block.handle}, ("write", 0))'


def index_map(s: Sketch, shape: list[int], count: int | None = None) -> tuple[str, list[int]]:
    """A lambda that permutes, splits or fuses the first `count` indices and drops the rest; and the shape it gives."""
    parameters = spatial(len(shape))
    shape, v = shape[:count], parameters[:count]
    axis = s.pick(range(len(shape)))
    kind = s.random.choice(("permute", "split", "fuse", "shift" if s.is_wild else "split"))
    if kind == "split":
        n = s.pick((2, 3, 4), lambda n: shape[axis] % n == 0 or s.chance(0.4))
        v = replaced(v, axis, f"{v[axis]} // {n}", f"{v[axis]} % {n}")
        shape = replaced(shape, axis, -(-shape[axis] // n), n)
    elif kind == "fuse" and axis > 0:
        v[axis - 1 : axis + 1] = [f"{v[axis - 1]} * {shape[axis]} + {v[axis]}"]
        shape[axis - 1 : axis + 1] = [shape[axis - 1] * shape[axis]]
    elif kind == "shift":
        v[axis] = s.random.choice(("{} + 1", "{} // 2", "{} * 2")).format(v[axis])
    order = list(range(len(v)))
    if kind == "permute" or s.chance(0.3):
        s.random.shuffle(order)
    return f"lambda {', '.join(parameters)}: [{', '.join(v[i] for i in order)}]", [shape[i] for i in order]


def reindex_cache_read(s: Sketch) -> str:
    block, index = pick_read(s)
    text, shape = index_map(s, [iterator.extent for iterator in block.iterators])
    stage = add_read_stage(s, block, index, shape)
    return f"{stage.handle} = sch.reindex_cache_read({block.handle}, {index}, {scope(s)}, {text})"


def reindex_cache_write(s: Sketch) -> str:
    block = s.pick(s.blocks, s.is_movable)
    count = sum(not iterator.reduces for iterator in block.iterators)
    text, shape = index_map(s, [iterator.extent for iterator in block.iterators], count)
    return f"{add_write_stage(s, block, shape).handle} = sch.reindex_cache_write({block.handle}, 0, {scope(s)}, {text})"


def transform_layout(s: Sketch) -> str:
    """Never of a parameter, whose new shape could not be compared with the old."""
    block = s.pick([block for block in s.blocks if not block.writes.is_parameter])
    text, block.writes.shape = index_map(s, block.writes.shape)
    return f'sch.transform_layout({block.handle}, ("write", 0), {text}{s.option("pad_value=0.0", 0.4)})'


def cache_inplace(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: block.writes in block.reads)
    return f"sch.cache_inplace({block.handle}, 0, {scope(s)})"


def cache_index(s: Sketch) -> str:
    return f'sch.cache_index({s.pick(s.blocks).handle}, "global")'


def read_at(s: Sketch) -> str:
    block, index = pick_read(s)
    return f"sch.read_at({block.loop(s.pick(block.loops))}, {block.handle}, {index}, {scope(s)})"


def write_at(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda _, loop: not loop.reduces)
    return f"sch.write_at({block.loop(loop)}, {block.handle}, 0, {scope(s)})"


def rolling_buffer(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: shared_loops(s, block, s.consumers(block)))
    return f"sch.rolling_buffer({block.handle}, 0)"


# Blocks.


def attach(s: Sketch, primitive: str, block: Block, partners: list[Block]) -> str:
    target, loop = s.pick_loop(
        lambda b, loop: b in partners and loop not in block.loops and all(loop in other.loops for other in partners)
    )
    keeps = s.option("preserve_unit_loops=True", 0.4)
    index = s.option(f"index={s.random.choice((-2, 0, 1))}", 0.5 if s.is_wild else 0.03)
    line = f"sch.{primitive}({block.handle}, {target.loop(loop)}{keeps}{index})"
    depth = target.loops.index(loop) + 1
    inner = copies(block.iterators)
    block.loops = target.loops[:depth] + (inner if keeps or len(target.loops) > len(inner) + depth else inner[depth:])
    return line


def compute_at(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: s.is_movable(block) and not block.writes.is_parameter)
    return attach(s, "compute_at", block, s.consumers(block))


def reverse_compute_at(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: s.is_movable(block) and s.producers(block))
    return attach(s, "reverse_compute_at", block, s.producers(block))


def is_elementwise(s: Sketch, block: Block) -> bool:
    return s.is_movable(block) and not block.reduces


def compute_inline(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: is_elementwise(s, block) and not block.writes.is_parameter)
    for consumer in s.consumers(block):
        consumer.reads = list(dict.fromkeys(replaced(consumer.reads, consumer.reads.index(block.writes), *block.reads)))
    s.remove(block)
    return f"sch.compute_inline({block.handle})"


def absorb(s: Sketch, suits: Callable[[Block], bool]) -> tuple[Block, Block]:
    """A consumer, and the producer that takes over its work."""
    block = s.pick(s.blocks, lambda block: is_elementwise(s, block) and len(s.producers(block)) == 1)
    producer = s.pick(s.producers(block) or s.blocks, lambda other: suits(other) and not other.writes.is_parameter)
    producer.reads += [tensor for tensor in block.reads if tensor is not producer.writes]
    producer.writes = block.writes
    s.remove(block)
    return block, producer


def reverse_compute_inline(s: Sketch) -> str:
    return f"sch.reverse_compute_inline({absorb(s, lambda producer: is_elementwise(s, producer))[0].handle})"


def fuse_reduction_epilogue(s: Sketch) -> str:
    block, producer = absorb(s, lambda producer: producer.reduces)
    return f"sch.fuse_reduction_epilogue({producer.handle}, {block.handle})"


def decompose_reduction(s: Sketch) -> str:
    block, loop = s.pick_loop(
        lambda b, loop: b.reduces and s.is_movable(b) and not any(up.reduces for up in b.loops[: b.loops.index(loop)])
    )
    depth = block.loops.index(loop)
    loops = block.loops[:depth] + copies(inner for inner in block.loops[depth:] if not inner.reduces)
    init = s.add(copies(iterator for iterator in block.iterators if not iterator.reduces), loops, [], block.writes)
    block.reads.insert(0, block.writes)
    return f"{init.handle} = sch.decompose_reduction({block.handle}, {block.loop(loop)})"


def rfactor(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda b, loop: loop.reduces and s.is_movable(b) and s.own_loops(b) == b.loops)
    shape = list(block.writes.shape)
    axis = position(s, s.random.randint(0, len(shape)))
    shape.insert(axis, loop.extent)
    arguments = f"{block.loop(loop)}, {axis}"
    loops = [Loop(each.extent, each.reduces and each is not loop) for each in block.loops]
    kept = [iterator for iterator in block.iterators if not iterator.reduces]
    iterators = copies([Loop(loop.extent), *kept, *(each for each in loops if each.reduces)])
    partial = s.add(iterators, loops, block.reads, Tensor("", shape))
    block.reads, block.iterators = [partial.writes], copies([loop, *kept])
    block.loops = [each for each in block.loops if each is loop or not each.reduces]
    return f"{partial.handle} = sch.rfactor({arguments})"


def decompose_padding(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda b, _: b.is_padding)
    block.is_padding = False
    padding = s.add(copies(block.iterators), copies(block.loops), [], block.writes)
    return f"{padding.handle} = sch.decompose_padding({block.handle}, {block.loop(loop)})"


def pad_einsum(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: block.reduces and len(s.own_loops(block)) == len(block.iterators))
    return f"sch.pad_einsum({block.handle}, {s.random.choices((1, 2, 4), k=position(s, len(block.iterators)))})"


def blockize(s: Sketch) -> str:
    block, loop = s.pick_loop(lambda b, loop: loop in s.own_loops(b))
    arguments = f"{block.loop(loop)}{s.option('preserve_unit_iters=False')}"
    depth = block.loops.index(loop)
    outer = s.add(copies(block.iterators), block.loops[:depth], block.reads, block.writes)
    block.loops, block.reads, block.is_nested = block.loops[depth:], list(block.reads), True
    block.writes = Tensor("", block.writes.shape, is_parameter=True)
    return f"{outer.handle} = sch.blockize({arguments})"


def transform_block_layout(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: s.own_loops(block) == block.loops)
    text, shape = index_map(s, [iterator.extent for iterator in block.iterators])
    block.iterators = [Loop(extent, block.reduces and i == len(shape) - 1) for i, extent in enumerate(shape)]
    block.loops = copies(block.iterators)
    return f"sch.transform_block_layout({block.handle}, {text})"


def reorder_block_iter_var(s: Sketch) -> str:
    block = s.pick(s.blocks, lambda block: len(block.iterators) > 1)
    order = s.random.sample(range(len(block.iterators)), len(block.iterators))
    block.iterators = [block.iterators[i] for i in order]
    return f"sch.reorder_block_iter_var({block.handle}, {[position(s, i) for i in order]})"


def get_consumers(s: Sketch) -> str:
    """Of a block that is gone."""
    if not s.is_wild:
        raise NoChoiceError
    return f"sch.get_consumers({s.pick(s.removed).handle})"


WEIGHTS: dict[Callable[[Sketch], str], float] = {
    split: 16,
    fuse: 7,
    reorder: 8,
    bind: 3,
    parallel: 2,
    vectorize: 2,
    unroll: 1,
    add_unit_loop: 1,
    merge: 1.5,
    loop_partition: 0.5,
    annotate: 1,
    unannotate: 1,
    cache_read: 5,
    cache_write: 5,
    set_scope: 1.5,
    storage_align: 1,
    reindex: 1.5,
    reindex_cache_read: 0.5,
    reindex_cache_write: 0.5,
    transform_layout: 2.5,
    cache_inplace: 0.5,
    cache_index: 0.2,
    read_at: 0.3,
    write_at: 0.3,
    rolling_buffer: 0.7,
    compute_at: 14,
    reverse_compute_at: 10,
    compute_inline: 3,
    reverse_compute_inline: 3,
    fuse_reduction_epilogue: 0.7,
    decompose_reduction: 5,
    rfactor: 4,
    decompose_padding: 4,
    pad_einsum: 1.5,
    blockize: 3,
    transform_block_layout: 1.5,
    reorder_block_iter_var: 0.5,
    get_consumers: 2,
}
