"""Products of 32 x 32 x 32 on the tensor cores, by two warps."""

import pytest
import tvm
from tvm.script import tir as T
from tvm.tir.tensor_intrin import cuda


def tiled(types, transposed, shape, scopes):
    """The schedule, and the block or loop for each intrinsic."""
    narrow, wide = types

    @T.prim_func
    def product(A: T.Buffer((32, 32), narrow), B: T.Buffer((32, 32), narrow), C: T.Buffer((32, 32), wide)):
        for i, j, k in T.grid(32, 32, 32):
            with T.block("C"):
                m, n, d = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    C[m, n] = T.cast(0, wide)
                a = T.meta_var(A[d, m] if "a" in transposed else A[m, d])
                b = T.meta_var(B[n, d] if "b" in transposed else B[d, n])
                C[m, n] = C[m, n] + T.cast(a, wide) * T.cast(b, wide)

    sch = tvm.tir.Schedule(product)
    i, j, k = sch.get_loops("C")
    i, y = sch.split(i, [None, shape[0]])
    warp, j, x = sch.split(j, [2, None, shape[1]])
    k, z = sch.split(k, [None, shape[2]])
    sch.reorder(warp, k, i, j, y, x, z)
    sch.bind(sch.add_unit_loop(warp), "blockIdx.x")
    sch.bind(warp, "threadIdx.y")
    parts = {}
    for index, role in enumerate(["load_a", "load_b"]):
        shared = sch.cache_read("C", index, "shared")
        parts[role] = sch.cache_read("C", index, scopes[index])
        sch.compute_at(parts[role], k)
        sch.compute_at(shared, k)
        _, row, lane = sch.split(sch.fuse(*sch.get_loops(shared)[-2:]), [None, 2, 32])
        sch.bind(row, "threadIdx.y")
        sch.bind(lane, "threadIdx.x")
    parts["store"] = sch.cache_write("C", 0, scopes[2])
    sch.reverse_compute_at(parts["store"], warp)
    parts["init"] = sch.decompose_reduction("C", k)
    return sch, parts, y


def tile_of(sch, block, rows, columns):
    """The outer one of the two loops over a tile of the block."""
    *_, r, c = sch.get_loops(block)
    (r0, r1), (c0, c1) = sch.split(r, [None, rows]), sch.split(c, [None, columns])
    sch.reorder(r0, c0, r1, c1)
    return r1


def tile_shapes(transposed, m, n, k):
    return {
        "load_a": (k, m) if "a" in transposed else (m, k),
        "load_b": (n, k) if "b" in transposed else (k, n),
        "store": (m, n),
    }


FRAGMENTS = ["wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator"]


def finish(sch, parts, compute, names, shapes):
    for role, block in parts.items():
        loop = sch.get_loops(block)[-2] if role == "init" else tile_of(sch, block, *shapes[role])
        sch.tensorize(loop, names[role])
    sch.tensorize(compute, names["compute"])
    tvm.build(sch.mod, target="cuda -arch=sm_80")


@pytest.mark.parametrize("types,transposed", [(("float16", "float16"), ""), (("int8", "int32"), "b")])
def test_wmma(types, transposed):
    names = cuda.get_wmma_intrin_group("shared", "global", *types, trans_b=transposed == "b")
    finish(*tiled(types, transposed, (16, 16, 16), FRAGMENTS), names, tile_shapes(transposed, 16, 16, 16))


@pytest.mark.parametrize("dtype,shape", [("float16", (32, 8, 16)), ("bfloat16", (16, 16, 16))])
def test_wmma_of_another_kind(dtype, shape):
    made = {
        "load_a": cuda.get_wmma_load_intrin(*shape, dtype, "shared", False, False),
        "load_b": cuda.get_wmma_load_intrin(*shape, dtype, "shared", True, True),
        "init": cuda.get_wmma_fill_intrin(*shape, "float32"),
        "compute": cuda.get_wmma_sync_intrin(*shape, dtype, "float32", True),
        "store": cuda.get_wmma_store_intrin(*shape, "float32", "global"),
    }
    for role, functions in made.items():
        tvm.tir.TensorIntrin.register("made_" + role, *functions, override=True)
    names = {role: "made_" + role for role in made}
    finish(*tiled((dtype, "float32"), "b", shape, FRAGMENTS), names, tile_shapes("b", *shape))


def dealt(rows, columns):
    layout = {
        (16, 16): cuda.shared_16x16_to_ldmatrix_32x8_layout,
        (16, 32): cuda.shared_16x32_to_ldmatrix_32x16_layout,
        (32, 16): cuda.shared_32x16_to_ldmatrix_32x16_layout,
    }[rows, columns]
    return lambda r, c: (r // rows, c // columns, *layout(r % rows, c % columns))


@pytest.mark.parametrize(
    "types,transposed",
    [
        (("float16", "float32"), ""),
        (("float16", "float16"), "ab"),
        (("int8", "int32"), ""),
        (("int8", "int32"), "b"),
    ],
)
def test_mma(types, transposed):
    shape = (16, 16, 32 if types[0] == "int8" else 16)
    names = cuda.get_mma_intrin_group("shared", "global", *types, "a" in transposed, "b" in transposed, False)
    sch, parts, compute = tiled(types, transposed, shape, ["warp"] * 3)
    shapes = tile_shapes(transposed, *shape)
    for role, tile in shapes.items():
        sch.transform_layout(parts[role], ("read" if role == "store" else "write", 0), dealt(*tile))
    finish(sch, parts, compute, names, shapes)
