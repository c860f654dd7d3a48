"""The built-in wmma and mma intrinsics, on whole products."""

import pytest
import tvm
from tvm.script import tir as T
from tvm.tir.tensor_intrin import cuda


def product(in_dtype, out_dtype, transposed, depth, size=64):
    shape = (size, size)

    @T.prim_func
    def function(A: T.Buffer(shape, in_dtype), B: T.Buffer(shape, in_dtype), C: T.Buffer(shape, out_dtype)):
        for i, j, k in T.grid(size, size, size):
            with T.block("C"):
                m, n, d = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    C[m, n] = T.cast(0, out_dtype)
                b = T.meta_var(B[n, d] if transposed else B[d, n])
                C[m, n] = C[m, n] + T.cast(A[m, d], out_dtype) * T.cast(b, out_dtype)

    sch = tvm.tir.Schedule(function)
    (i, y), (j, x), (k, z) = [sch.split(loop, [None, f]) for loop, f in zip(sch.get_loops("C"), [16, 16, depth])]
    column, j = sch.split(j, [None, 4])
    sch.reorder(i, column, j, k, y, x, z)
    sch.bind(column, "blockIdx.y")
    sch.bind(i, "blockIdx.x")
    sch.bind(j, "threadIdx.y")
    return sch, j, k, y


def stage(sch, j, k, scopes):
    blocks = {}
    for index, role in enumerate(["load_a", "load_b"]):
        shared = sch.cache_read("C", index, "shared")
        blocks[role] = sch.cache_read("C", index, scopes[index])
        sch.compute_at(blocks[role], k)
        sch.compute_at(shared, k)
        sch.bind(sch.split(sch.fuse(*sch.get_loops(shared)[-2:]), [None, 32])[1], "threadIdx.x")
    blocks["store"] = sch.cache_write("C", 0, scopes[2])
    sch.reverse_compute_at(blocks["store"], j)
    blocks["init"] = sch.decompose_reduction("C", k)
    return blocks


FRAGMENTS = ["wmma.matrix_a", "wmma.matrix_b", "wmma.accumulator"]


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("types", [("float16", "float32"), ("float16", "float16"), ("int8", "int32")])
def test_wmma(types, transposed):
    sch, j, k, y = product(*types, transposed, 16)
    names = cuda.get_wmma_intrin_group("shared", "global", *types, trans_b=transposed)
    for role, block in stage(sch, j, k, FRAGMENTS).items():
        sch.tensorize(sch.get_loops(block)[-2], names[role])
    sch.tensorize(y, names["compute"])
    assert sch.get_child_blocks(sch.get_block("C_update_o")) == []


def dealt(rows, columns):
    layout = {
        (16, 16): cuda.shared_16x16_to_ldmatrix_32x8_layout,
        (16, 32): cuda.shared_16x32_to_ldmatrix_32x16_layout,
        (32, 16): cuda.shared_32x16_to_ldmatrix_32x16_layout,
    }[rows, columns]
    return lambda r, c: (r // rows, c // columns, *layout(r % rows, c % columns))


def by_mma(types, depth, transposed, size=64, **other):
    """Tensorizes all but the product. `other` has the intrinsics to take in place of the usual ones."""
    sch, j, k, y = product(*types, transposed, depth, size)
    names = cuda.get_mma_intrin_group("shared", "global", *types, False, transposed, False) | other
    blocks = stage(sch, j, k, ["warp"] * 3)
    sch.transform_layout(blocks["load_a"], ("write", 0), dealt(16, depth))
    sch.transform_layout(blocks["load_b"], ("write", 0), dealt(16, depth) if transposed else dealt(depth, 16))
    sch.transform_layout(blocks["store"], ("read", 0), dealt(16, 16))
    for role, block in blocks.items():
        sch.tensorize(sch.get_loops(block)[-2], names[role])  # expect: error[changes-result]
    return sch, y, names["compute"]


@pytest.mark.parametrize("size", [64, 4096])
@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("types,depth", [(("float16", "float32"), 16), (("int8", "int32"), 32)])
def test_mma(types, depth, transposed, size):
    sch, y, name = by_mma(types, depth, transposed, size)
    sch.tensorize(y, name)


@pytest.mark.parametrize("other", [{"load_b": "mma_ldmatrix_f16_b_trans"}, {"load_a": "mma_ldmatrix_f16_b"}])
def test_ldmatrix_that_fits_its_block_but_not_the_product(other):
    """The error is at the load, from which on the result stays wrong."""
    sch, y, name = by_mma(("float16", "float32"), 16, False, **other)
    sch.tensorize(y, name)
    tvm.build(sch.mod, target="cuda")


def test_layouts():
    assert cuda.shared_16x16_to_ldmatrix_32x8_layout(9, 3) == (5, 3)
    assert cuda.ldmatrix_32x8_to_shared_16x16_layout(5, 3) == (9, 3)
    assert cuda.shared_16x32_to_ldmatrix_32x16_layout(9, 21) == (5, 13)
    assert cuda.shared_32x16_to_ldmatrix_32x16_layout(21, 2) == (9, 5)


def test_wrong_transposition():
    sch, j, k, y = product("float16", "float32", False, 16)
    stage(sch, j, k, FRAGMENTS)
    sch.tensorize(y, cuda.WMMA_SYNC_16x16x16_f16f16f32_TRANS_INTRIN)  # expect: error[tensorize-mismatch]


def test_load_that_fits_its_block_but_not_the_product():
    sch, j, k, y = product("float16", "float32", False, 16)
    names = cuda.get_wmma_intrin_group("shared", "global", "float16", "float32", trans_b=False)
    names["load_b"] = cuda.WMMA_LOAD_16x16x16_F16_B_TRANS_INTRIN
    for role, block in stage(sch, j, k, FRAGMENTS).items():
        sch.tensorize(sch.get_loops(block)[-2], names[role])
    sch.tensorize(y, names["compute"])  # expect: error[changes-result]
    tvm.build(sch.mod, target="cuda")


def test_misspelt_constant():
    return cuda.WMMA_FILL_16x16x16_F23_INTRIN  # expect: error[unknown-intrinsic]
