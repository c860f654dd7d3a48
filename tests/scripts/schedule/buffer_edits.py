"""rolling_buffer, unsafe_set_dtype, annotate_buffer_access and unsafe_hide_buffer_access."""

import tvm
from tvm.script import tirx as T


@T.prim_func(private=True, s_tir=True)
def smooth(X: T.Buffer((19,)), Z: T.Buffer((16,))):
    Y = T.sblock_alloc_buffer((19,))
    for i in range(19):
        with T.sblock("square"):
            v = T.axis.remap("S", [i])
            Y[v] = X[v] * X[v]
    for i, k in T.grid(16, 4):
        with T.sblock("window"):
            v, w = T.axis.remap("SR", [i, k])
            with T.init():
                Z[v] = 0.0
            Z[v] = Z[v] + Y[v + w]


@T.prim_func(private=True, s_tir=True)
def chain(X: T.Buffer((8,)), Z: T.Buffer((8,))):
    Y = T.sblock_alloc_buffer((8,))
    for i in range(8):
        with T.sblock("double"):
            v = T.axis.remap("S", [i])
            Y[v] = X[v] * 2.0
    for i in range(8):
        with T.sblock("add"):
            v = T.axis.remap("S", [i])
            Z[v] = Y[v] + X[v]


def attached(func, producer, consumer, *factors):
    sch = tvm.s_tir.Schedule(func)
    tile = sch.split(sch.get_loops(consumer)[0], [None, *factors])[-2]
    sch.compute_at(producer, tile)
    return sch, tile


def test_roll_computes_each_element_once():
    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((19,)), Z: T.Buffer((16,))):
        Y = T.sblock_alloc_buffer((5,))
        for tile in range(8):
            for a in range(5):
                with T.sblock("square"):
                    v = T.axis.opaque(19, tile * 2 + a)
                    T.where(tile < 1 or T.int32(3) <= a)
                    Y[v % 5] = X[v] * X[v]
            for i, k in T.grid(2, 4):
                with T.sblock("window"):
                    v = T.axis.opaque(16, tile * 2 + i)
                    w = T.axis.reduce(4, k)
                    with T.init():
                        Z[v] = 0.0
                    Z[v] = Z[v] + Y[(v + w) % 5]

    sch, _ = attached(smooth, "square", "window", 2)
    sch.rolling_buffer("square", 0)
    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_roll_needs_a_common_loop():
    tvm.s_tir.Schedule(smooth).rolling_buffer("square", 0)  # expect: error[not-rollable]


def test_roll_needs_an_overlap():
    sch, _ = attached(chain, "double", "add", 2)
    sch.rolling_buffer("double", 0)  # expect: error[not-rollable]


def test_roll_needs_one_loop_to_move_the_window():
    sch, _ = attached(smooth, "square", "window", 2, 2)
    sch.rolling_buffer("square", 0)  # expect: error[not-rollable]


def test_roll_an_output():
    sch, _ = attached(smooth, "square", "window", 2)
    sch.rolling_buffer("window", 0)  # expect: error[output-block]


def test_cache_of_a_rolled_buffer():
    sch, _ = attached(smooth, "square", "window", 2)
    sch.rolling_buffer("square", 0)
    sch.cache_read("window", 0, "local")  # expect: error[region-not-covered]


def test_rolled_windows_are_ordered():
    sch, tile = attached(smooth, "square", "window", 2)
    sch.rolling_buffer("square", 0)
    sch.parallel(tile)  # expect: error[incomplete-block]


def test_roll_along_a_parallel_loop():
    sch, tile = attached(smooth, "square", "window", 2)
    sch.parallel(tile)
    sch.rolling_buffer("square", 0)  # expect: error[data-race]


def test_dtype_converts_stores_and_loads():
    @T.prim_func(private=True, s_tir=True)
    def expected(X: T.Buffer((8,)), Z: T.Buffer((8,))):
        Y = T.sblock_alloc_buffer((8,), "float16")
        for i in range(8):
            with T.sblock("double"):
                v = T.axis.remap("S", [i])
                Y[v] = T.Cast("float16", X[v] * 2.0)
        for i in range(8):
            with T.sblock("add"):
                v = T.axis.remap("S", [i])
                Z[v] = T.Cast("float32", Y[v]) + X[v]

    sch = tvm.s_tir.Schedule(chain)
    sch.unsafe_set_dtype("add", 0, "float32")
    sch.unsafe_set_dtype("double", 0, "float16")
    tvm.ir.assert_structural_equal(sch.mod["main"], expected)


def test_dtype_of_a_parameter():
    tvm.s_tir.Schedule(chain).unsafe_set_dtype("add", 0, "float16")  # expect: error[not-allocated]


def test_dtype_with_other_lanes():
    tvm.s_tir.Schedule(chain).unsafe_set_dtype("double", 0, "float16x2")  # expect: error[type-mismatch]


def start(func, name):
    sch = tvm.s_tir.Schedule(func)
    return sch, sch.get_sblock(name)


def test_annotated_region_decides_what_is_attached():
    sch, add = start(chain, "add")
    sch.annotate_buffer_access(add, 0, "read", lambda v: [(v // 4 * 4, v // 4 * 4 + 4)])
    sch.compute_at("double", sch.get_loops(add)[0])
    assert sch.get(sch.get_loops("double")[-1]).extent == 4


def test_annotate_with_a_range_too_few():
    sch, window = start(smooth, "window")
    sch.annotate_buffer_access(window, 0, "read", lambda v, w: [v + w])  # expect: error[invalid-argument]


def test_annotate_with_a_range_too_many():
    sch, window = start(smooth, "window")
    sch.annotate_buffer_access(window, 0, "read", lambda v, w: [v, w])  # expect: error[invalid-argument]


def test_annotate_with_a_number():
    sch, add = start(chain, "add")
    sch.annotate_buffer_access(add, 0, "read", lambda v: [0])  # expect: error[invalid-argument]


def test_hide_keeps_the_other_regions():
    sch, add = start(chain, "add")
    sch.unsafe_hide_buffer_access(add, "read", [0, 0])
    assert [region.buffer.name for region in sch.get(add).reads] == ["X"]


def test_hide_a_missing_region():
    sch, add = start(chain, "add")
    sch.unsafe_hide_buffer_access(add, "write", [1])  # expect: error[unknown-buffer]


def test_hide_on_no_side():
    sch, add = start(chain, "add")
    sch.unsafe_hide_buffer_access(add, "reads", [0])  # expect: error[invalid-argument]
