import tvm
from tvm.script import tir as T


@T.prim_func
def double(A: T.Buffer((70000, 2048), "float32"), B: T.Buffer((70000, 2048), "float32")):
    for i, j in T.grid(70000, 2048):
        with T.block("double"):
            vi, vj = T.axis.remap("SS", [i, j])
            B[vi, vj] = A[vi, vj] * T.float32(2)


def start():
    sch = tvm.tir.Schedule(double)
    return sch, *sch.get_loops("double")


def test_too_many_threads():
    sch, i, j = start()
    y, x = sch.split(j, [32, 64])
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")  # expect: error[launch-limit]
    sch.bind(i, "blockIdx.x")
    tvm.build(sch.mod, target="cuda")


def test_as_many_threads_as_fit():
    sch, i, j = start()
    _, y, x = sch.split(j, [2, 32, 32])
    sch.bind(y, "threadIdx.y")
    sch.bind(x, "threadIdx.x")
    sch.bind(i, "blockIdx.x")
    tvm.build(sch.mod, target="cuda")


def test_too_tall_a_grid_that_is_not_built():
    sch, i, _ = start()
    sch.bind(i, "blockIdx.y")  # expect: warning[launch-limit]


def test_a_cpu_has_no_such_limits():
    sch, i, _ = start()
    sch.parallel(i)
    sch.cache_read("double", 0, "shared")
    tvm.build(sch.mod, target="llvm")


def stage_rows(rows, scope):
    sch, i, j = start()
    tile, _ = sch.split(i, [None, rows])
    sch.bind(tile, "blockIdx.x")
    cache = sch.cache_read("double", 0, scope)
    sch.compute_at(cache, tile)  # expect: error[shared-limit]
    return sch


def test_too_much_static_shared_memory():
    tvm.build(stage_rows(7, "shared").mod, target="cuda")


def test_dynamic_shared_memory_goes_further():
    sch, i, _ = start()
    tile, _ = sch.split(i, [None, 20])
    sch.bind(tile, "blockIdx.x")
    sch.compute_at(sch.cache_read("double", 0, "shared.dyn"), tile)
    tvm.build(sch.mod, target="cuda -arch=sm_80")


def test_but_not_on_every_gpu():
    sch, i, _ = start()
    tile, _ = sch.split(i, [None, 20])
    sch.bind(tile, "blockIdx.x")
    sch.compute_at(sch.cache_read("double", 0, "shared.dyn"), tile)  # expect: error[shared-limit]
    tvm.build(sch.mod, target="cuda -arch=sm_86")


def test_a_stage_left_on_the_host():
    sch, i, _ = start()
    sch.bind(i, "blockIdx.x")
    sch.cache_write("double", 0, "global")  # expect: error[unbound-kernel]
    tvm.build(sch.mod, target="cuda")
