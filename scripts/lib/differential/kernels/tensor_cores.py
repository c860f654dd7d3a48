"""Products of matrices on the tensor cores: by wmma, or by ldmatrix and mma.sync."""

from dataclasses import dataclass

from differential.draft import Draft, listed
from differential.generate import Case
from differential.kernels.pipelined import annotate_nested, annotate_pipeline
from differential.pipelines import passed_by_value
from differential.programs import Tensor
from differential.sizes import Sizes

TYPES = (("float16", "float32"), ("float16", "float32"), ("float16", "float16"), ("int8", "int32"))
FRAGMENTS = ("wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator")
SIDE = 16

PREAMBLE = """\
import tvm
from tvm.s_tir.tensor_intrin import cuda
from tvm.script import tirx as T

{constants}

@T.prim_func(s_tir=True)
def main({parameters}):
{declarations}
    for i, j, k in T.grid({sizes}):
        with T.sblock("C"):
            m, n, d = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[m, n] = T.cast(0, "{wide}")
            C[m, n] = C[m, n] + T.cast(A[{a}], "{wide}") * T.cast(B[{b}], "{wide}")


def tile_of(block, rows, columns):
    *_, r, c = sch.get_loops(block)
    (r0, r1), (c0, c1) = sch.split(r, [None, rows]), sch.split(c, [None, columns])
    sch.reorder(r0, c0, r1, c1)
    return r1


def dealt(rows, columns, layout):
    return lambda r, c: (r // rows, c // columns, *layout(r % rows, c % columns))


sch = tvm.s_tir.Schedule(main)
c = sch.get_sblock("C")
"""
NO_FILL = """\
@T.prim_func(s_tir=True)
def no_fill(c: T.handle):
    C = T.match_buffer(c, ({rows}, {columns}), "{wide}", offset_factor=1, scope="{scope}")
    with T.sblock("root"):
        T.reads()
        T.writes(C[0:{rows}, 0:{columns}])
        T.evaluate(0)
tvm.s_tir.TensorIntrin.register("no_fill", cuda.{description}[0], no_fill)"""


@dataclass(frozen=True)
class Operand:
    role: str  # Its key in a group of intrinsics.
    block: str
    tile: tuple[int, int]


class Product:
    def __init__(self, draft: Draft, sizes: Sizes) -> None:
        self.draft, self.sizes = draft, sizes
        self.is_wmma = draft.chance(0.5)
        self.narrow, self.wide = draft.choose(*TYPES)
        self.is_half = self.narrow == "float16"
        self.depth = SIDE if self.is_wmma or self.is_half else 2 * SIDE
        self.turns_b = draft.chance(0.5)
        self.turns_a = self.turns_b and self.is_half and not self.is_wmma and draft.chance(0.3)
        self.scope = draft.choose("shared", "shared.dyn") if self.is_half else "shared"
        self.warps = [draft.choose(1, 2), draft.choose(1, 2)]
        self.tiles = [draft.choose(1, 1, 2), draft.choose(1, 1, 2), draft.choose(1, 2)]  # Of a warp, and of one fetch.
        self.permuted: list[str] = []  # The blocks that load from a permuted tile.
        self.lanes = draft.choose(16, 64) if draft.slips("threadIdx.x is not a warp") else 32

    def case(self) -> Case:
        preamble, symbols = self.program()
        self.schedule()
        return Case("", preamble, tuple(self.draft.lines), symbols)

    def program(self) -> tuple[str, tuple[tuple[str, int], ...]]:
        """The sizes are whole numbers of a block's tiles."""
        steps = (self.warps[0] * SIDE, self.warps[1] * SIDE, self.depth)
        counts = [self.sizes.new(among, stride=8) for among in ((1, 1, 2), (1, 1, 2), (1, 2, 3, 4))]
        m, n, k = (count * (step * tiles) for count, step, tiles in zip(counts, steps, self.tiles, strict=True))
        tensors = [
            Tensor("A", [k, m] if self.turns_a else [m, k]),
            Tensor("B", [n, k] if self.turns_b else [k, n]),
            Tensor("C", [m, n]),
        ]
        symbols = self.sizes.symbols(used_in=repr((m, n, k)))
        scalars = [f"{name}: T.int32" for name in passed_by_value(tensors, list(dict(symbols)))]
        text = PREAMBLE.format(
            constants=self.sizes.constants(),
            parameters=listed([f"{tensor.name.lower()}_data: T.handle" for tensor in tensors] + scalars),
            declarations="\n".join(
                f'    {tensor.name} = T.match_buffer({tensor.name.lower()}_data, {tuple(tensor.shape)}, "{dtype}")'
                for tensor, dtype in zip(tensors, (self.narrow, self.narrow, self.wide), strict=True)
            ),
            sizes=listed((m, n, k)),
            a="d, m" if self.turns_a else "m, d",
            b="n, d" if self.turns_b else "d, n",
            wide=self.wide,
        )
        return text, symbols

    def schedule(self) -> None:
        draft = self.draft
        i, j, k = draft.unpack("sch.get_loops(c)", 3)
        rows, columns = (
            draft.unpack(f"sch.split({loop}, [None, {warps}, {tiles}, {SIDE}])", 4)
            for loop, warps, tiles in zip((i, j), self.warps, self.tiles, strict=False)
        )
        outer, step, inner = draft.unpack(f"sch.split({k}, [None, {self.tiles[2]}, {self.depth}])", 3)
        blocks, warps, tiles, elements = zip(rows, columns, strict=True)
        draft.write(f"sch.reorder({listed((*blocks, *warps, outer, step, *tiles, *elements, inner))})")
        draft.write(f'sch.bind({blocks[0]}, "blockIdx.y")')
        draft.write(f'sch.bind({blocks[1]}, "blockIdx.x")')
        warp = draft.bind(f"sch.fuse({listed(warps)})")
        draft.write(f'sch.bind({warp}, "threadIdx.y")')

        a = (self.depth, SIDE) if self.turns_a else (SIDE, self.depth)
        b = (SIDE, self.depth) if self.turns_b else (self.depth, SIDE)
        loads = [self.fetch(index, outer, step) for index in range(2)]
        store = draft.bind(f'sch.cache_write(c, 0, "{FRAGMENTS[2] if self.is_wmma else "warp"}")', "b")
        is_early = draft.slips("store inside the reduction")
        draft.write(f"sch.reverse_compute_at({store}, {outer if is_early else warp})")
        operands = [Operand("load_a", loads[0], a), Operand("load_b", loads[1], b), Operand("store", store, (16, 16))]
        init = draft.bind(f"sch.decompose_reduction(c, {outer})", "b")
        self.tensorize(operands, init, elements[0])
        if not is_early and self.tiles[2] > 1 and draft.chance(0.4):
            annotate_nested(draft, outer, step)
        elif not is_early and draft.chance(0.4):
            annotate_pipeline(draft, outer, 2)
        options = {"tirx.use_async_copy": draft.chance(0.7)}
        draft.write(f'with tvm.transform.PassContext(config={options}): tvm.compile(sch.mod, target="cuda")')

    def columns(self, index: int) -> int:
        """Of an operand's tile in shared memory."""
        ends_in_depth = self.turns_b if index else not self.turns_a
        return self.tiles[2] * self.depth if ends_in_depth else self.warps[index] * self.tiles[index] * SIDE

    def fetch(self, index: int, outer: str, step: str) -> str:
        """Through shared memory into fragments. Gives the block that loads those."""
        draft = self.draft
        shared = draft.bind(f'sch.cache_read(c, {index}, "{self.scope}")', "b")
        load = draft.bind(f'sch.cache_read(c, {index}, "{FRAGMENTS[index] if self.is_wmma else "warp"}")', "b")
        draft.write(f"sch.compute_at({load}, {step})")
        draft.write(f"sch.compute_at({shared}, {outer})")
        warps = self.warps[0] * self.warps[1] * (2 if draft.slips("fetch by another number of warps") else 1)
        may_permute = self.is_half and not self.is_wmma and self.columns(index) >= 2 * SIDE
        is_permuted = may_permute and draft.chance(0.6)
        width = 8 if is_permuted else draft.choose(1, 4, 8)
        elements = f"sch.fuse(*sch.get_loops({shared})[-2:])"
        _, y, x, lanes = draft.unpack(f"sch.split({elements}, [None, {warps}, {self.lanes}, {width}])", 4)
        draft.write(f'sch.bind({y}, "threadIdx.y")')
        draft.write(f'sch.bind({x}, "threadIdx.x")')
        draft.write(f"sch.vectorize({lanes})")
        piece = 8 if self.is_half else 16
        if is_permuted:
            self.permuted.append(load)
            if not draft.slips("permuted where it is read, and not where it is written"):
                draft.write(f'sch.annotate({shared}, "permuted_layout", 1)')
        elif draft.slips("rows padded out of alignment"):
            draft.write(f"sch.storage_align({shared}, 0, 0, 32, {piece // 2})")
        elif draft.chance(0.4):
            draft.write(f"sch.storage_align({shared}, 0, 0, 32, {piece})")
        return load

    def group(self, turns_b: bool) -> str:
        common = f'"{self.scope}", "global", "{self.narrow}", "{self.wide}"'
        if self.is_wmma:
            return f"cuda.get_wmma_intrin_group({common}, {turns_b})"
        return f"cuda.get_mma_intrin_group({common}, {self.turns_a and turns_b}, {turns_b}, False)"

    def register_no_fill(self) -> str:
        """An intrinsic that is described as a fill, and does nothing."""
        if self.is_wmma:
            rows, columns, scope, description = 16, 16, FRAGMENTS[2], f'get_wmma_fill_intrin(16, 16, 16, "{self.wide}")'
        else:
            rows, columns, scope, description = 32, 8, "warp", f'get_mma_fill_intrin("{self.wide}", 8)'
        text = NO_FILL.format(rows=rows, columns=columns, wide=self.wide, scope=scope, description=description)
        self.draft.lines += text.splitlines()
        return '"no_fill"'

    def tensorize(self, operands: list[Operand], init: str, compute: str) -> None:
        """Square tiles are copies to their descriptions, so TVM takes the intrinsic of another layout for them too."""
        draft, names = self.draft, self.draft.bind(self.group(self.turns_b), "g")
        for operand in operands if not self.is_wmma else []:
            (rows, columns), side = operand.tile, "read" if operand.role == "store" else "write"
            layout = f"cuda.shared_{rows}x{columns}_to_ldmatrix_32x{rows * columns // 32}_layout"
            draft.write(f'sch.transform_layout({operand.block}, ("{side}", 0), dealt({rows}, {columns}, {layout}))')
        for operand in operands:
            name = f'{names}["{operand.role}"]'
            if operand.role == "load_b" and self.depth == SIDE and draft.slips("operand loaded in the other layout"):
                name = f'{self.group(not self.turns_b)}["load_b"]'
            if operand.role == "load_a" and self.is_half and not self.is_wmma and draft.slips("A loaded as B is"):
                name = f'{names}["load_b"]'
            tile = draft.bind(f"sch.blockize(tile_of({operand.block}, {listed(operand.tile)}))", "b")
            draft.write(f"sch.tensorize({tile}, {name})")
            if operand.block in self.permuted:
                draft.write(f'sch.annotate({tile}, "permuted_layout", 1)')
        fill = self.register_no_fill() if draft.slips("fill left out") else f'{names}["init"]'
        draft.write(f"sch.tensorize(sch.get_loops({init})[-2], {fill})")
        draft.write(f'sch.tensorize({compute}, {names}["compute"])')


def tensor_cores(draft: Draft, sizes: Sizes) -> Case:
    return Product(draft, sizes).case()
