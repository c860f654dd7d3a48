"""ldmatrix and mma.sync with permuted rows, and from intrinsics that the script writes itself."""

import pytest
import tvm
from tvm.script import tir as T
from tvm.tir.tensor_intrin import cuda

SUMS = cuda.shared_16x16_to_ldmatrix_32x8_layout


def staged(narrow, wide, depth, scope="shared"):
    """A @ B.T by two warps, from slices of that depth. Gives the copies, and the block for each intrinsic."""
    step = 32 if narrow == "int8" else 16

    @T.prim_func
    def product(A: T.Buffer((32, 192), narrow), B: T.Buffer((32, 192), narrow), C: T.Buffer((32, 32), wide)):
        for i, j, k in T.grid(32, 32, 192):
            with T.block("C"):
                m, n, d = T.axis.remap("SSR", [i, j, k])
                with T.init():
                    C[m, n] = T.cast(0, wide)
                C[m, n] = C[m, n] + T.cast(A[m, d], wide) * T.cast(B[n, d], wide)

    sch = tvm.tir.Schedule(product)
    i, j, k = sch.get_loops("C")
    (warp, y), (j, x), (outer, k, z) = sch.split(i, [2, 16]), sch.split(j, [2, 16]), sch.split(k, [None, depth // step, step])
    sch.reorder(warp, outer, k, j, y, x, z)
    sch.bind(sch.add_unit_loop(warp), "blockIdx.x")
    sch.bind(warp, "threadIdx.y")
    copies, parts = [], {}
    for index, role in enumerate(["load_a", "load_b"]):
        copies.append(sch.cache_read("C", index, scope))
        parts[role] = sch.cache_read("C", index, "warp")
        sch.compute_at(parts[role], k)
        sch.compute_at(copies[-1], outer)
        _, row, lane, vector = sch.split(sch.fuse(*sch.get_loops(copies[-1])[-2:]), [None, 2, 32, step // 2])
        sch.bind(row, "threadIdx.y")
        sch.bind(lane, "threadIdx.x")
        sch.vectorize(vector)
    out = sch.cache_write("C", 0, scope)
    parts["store"] = sch.cache_write("C", 0, "warp")
    sch.reverse_compute_at(parts["store"], warp)
    sch.reverse_compute_at(out, warp)
    sch.bind(sch.get_loops(out)[-1], "threadIdx.x")
    parts["init"] = sch.decompose_reduction("C", outer)

    factors = SUMS if step == 16 else cuda.shared_16x32_to_ldmatrix_32x16_layout
    for role in ["load_a", "load_b"]:
        sch.transform_layout(parts[role], ("write", 0), lambda r, c: (r // 16, c // step, *factors(r % 16, c % step)))
    sch.transform_layout(parts["store"], ("read", 0), lambda r, c: (r // 16, c // 16, *SUMS(r % 16, c % 16)))
    for role, block in parts.items():
        r, c = sch.get_loops(block)[-2:]
        (r0, r1), (c0, c1) = sch.split(r, [None, 16]), sch.split(c, [None, step if "load" in role else 16])
        sch.reorder(r0, c0, r1, c1)
        parts[role] = sch.blockize(r1)
    parts["compute"] = sch.blockize(y)
    return sch, [*copies, out], parts


def built_in(narrow, wide, scope="shared"):
    step = 32 if narrow == "int8" else 16
    return {
        "load_a": cuda.get_ldmatrix_intrin(step, narrow, "A", False, scope),
        "load_b": cuda.get_ldmatrix_intrin(step, narrow, "B", True, scope),
        "init": cuda.get_mma_fill_intrin(wide, 8),
        "compute": cuda.get_mma_intrin(step, wide, False, True),
        "store": cuda.get_mma_store_intrin(wide, 8, scope, use_mma_store_intrinic=False),
    }


def finish(sch, parts, intrinsics):
    for role, block in parts.items():
        tvm.tir.TensorIntrin.register(role, *intrinsics[role], override=True)
        sch.tensorize(block, role)
    tvm.build(sch.mod, target="cuda -arch=sm_80")


@pytest.mark.parametrize("depth,scope", [(32, "shared"), (64, "shared.dyn"), (96, "shared")])
def test_permuted(depth, scope):
    sch, copies, parts = staged("float16", "float32", depth, scope)
    for block in [*copies, parts["load_a"], parts["load_b"], parts["store"]]:
        sch.annotate(block, "permuted_layout", 1)
    finish(sch, parts, built_in("float16", "float32", scope))


def test_padded_bytes():
    sch, copies, parts = staged("int8", "int32", 64)
    for block in copies[:2]:
        sch.storage_align(block, 0, axis=-2, factor=32, offset=16)
    finish(sch, parts, built_in("int8", "int32"))


def own_load(dtype, count, row_of):
    """`count` matrices at a time. `row_of` gives the row and column that a lane names for each matrix."""

    @T.prim_func
    def description(to: T.handle, source: T.handle):
        Held = T.match_buffer(to, (32, 8), dtype, scope="warp", offset_factor=1)
        Tile = T.match_buffer(source, (16, 16), dtype, scope="shared", offset_factor=1)
        with T.block("root"):
            T.reads(Tile[0:16, 0:16])
            T.writes(Held[0:32, 0:8])
            for i, j in T.grid(16, 16):
                with T.block("load"):
                    r, c = T.axis.remap("SS", [i, j])
                    lane, slot = T.meta_var(SUMS(r, c))
                    Held[lane, slot] = Tile[r, c]

    @T.prim_func
    def implementation(to: T.handle, source: T.handle):
        Held = T.match_buffer(to, (32, 8), dtype, scope="warp", offset_factor=1)
        Tile = T.match_buffer(source, (16, 16), dtype, scope="shared", offset_factor=1, strides=[T.int32(), 1])
        with T.block("root"):
            T.reads(Tile[0:16, 0:16])
            T.writes(Held[0:32, 0:8])
            for lane in T.thread_binding(32, "threadIdx.x"):
                for part in T.unroll(4 // count):
                    r, c = T.meta_var(row_of(part * count + lane // 8 % count, lane % 8))
                    first = T.meta_var(Held.elem_offset + lane * 8 + part * count * 2)
                    T.ptx_ldmatrix(dtype, False, count, ".b16", Held.data, first, T.address_of(Tile[r, c]), 0)

    return description, implementation


def own_product(dtype, depth):
    """Of 16 x 16 x 16, by calls that are that deep."""

    @T.prim_func
    def description(a: T.handle, b: T.handle, c: T.handle):
        A = T.match_buffer(a, (32, 8), dtype, scope="warp", offset_factor=1)
        B = T.match_buffer(b, (32, 8), dtype, scope="warp", offset_factor=1)
        C = T.match_buffer(c, (32, 8), "float32", scope="warp", offset_factor=1)
        with T.block("root"):
            T.reads(C[0:32, 0:8], A[0:32, 0:8], B[0:32, 0:8])
            T.writes(C[0:32, 0:8])
            for i, j, k in T.grid(16, 16, 16):
                with T.block("product"):
                    m, n, d = T.axis.remap("SSR", [i, j, k])
                    C[SUMS(m, n)] = C[SUMS(m, n)] + T.cast(A[SUMS(m, d)], "float32") * T.cast(B[SUMS(n, d)], "float32")

    @T.prim_func
    def implementation(a: T.handle, b: T.handle, c: T.handle):
        A = T.match_buffer(a, (32, 8), dtype, scope="warp", offset_factor=1)
        B = T.match_buffer(b, (32, 8), dtype, scope="warp", offset_factor=1)
        C = T.match_buffer(c, (32, 8), "float32", scope="warp", offset_factor=1)
        with T.block("root"):
            T.reads(C[0:32, 0:8], A[0:32, 0:8], B[0:32, 0:8])
            T.writes(C[0:32, 0:8])
            lane = T.launch_thread("threadIdx.x", 32)
            for half, step in T.grid(2, 16 // depth):
                left = T.meta_var((A.data, A.elem_offset + lane * 8 + step * 4))
                right = T.meta_var((B.data, B.elem_offset + lane * 8 + half * 4 + step * 2))
                sums = T.meta_var((C.data, C.elem_offset + lane * 8 + half * 4))
                T.ptx_mma("float32", f"m16n8k{depth}", "row", "col", dtype, dtype, "fp32", *left, *right, *sums, False)

    return description, implementation


@pytest.mark.parametrize("dtype,count,depth", [("bfloat16", 4, 16), ("float16", 2, 8), ("bfloat16", 1, 8)])
def test_own_intrinsics(dtype, count, depth):
    sch, _, parts = staged(dtype, "float32", 32)
    own = {
        "load_a": own_load(dtype, count, lambda matrix, row: (matrix % 2 * 8 + row, matrix // 2 * 8)),
        "load_b": own_load(dtype, count, lambda matrix, row: (matrix // 2 * 8 + row, matrix % 2 * 8)),
        "compute": own_product(dtype, depth),
    }
    finish(sch, parts, built_in("float16", "float32") | own)


def test_depths_in_another_order():
    """The factors need only agree with each other."""
    sch, _, parts = staged("float16", "float32", 32)
    own = {
        "load_a": own_load("float16", 4, lambda matrix, row: (matrix % 2 * 8 + row, 8 - matrix // 2 * 8)),
        "load_b": own_load("float16", 4, lambda matrix, row: (matrix // 2 * 8 + row, 8 - matrix % 2 * 8)),
    }
    finish(sch, parts, built_in("float16", "float32") | own)
