"""merge and loop_partition."""

import tvm
from tvm.script import tirx as T


@T.prim_func(private=True, s_tir=True)
def three(X: T.Buffer((6, 8)), P: T.Buffer((6, 8)), Q: T.Buffer((6,)), R: T.Buffer((6, 8))):
    for r, c in T.grid(6, 8):
        with T.sblock("first"):
            u, v = T.axis.remap("SS", [r, c])
            P[u, v] = X[u, v] + 1.0
    for r, k in T.grid(6, 4):
        with T.sblock("sum"):
            u, w = T.axis.remap("SR", [r, k])
            with T.init():
                Q[u] = 0.0
            Q[u] = Q[u] + X[u, w]
    for r, c in T.grid(6, 8):
        with T.sblock("last"):
            u, v = T.axis.remap("SS", [r, c])
            R[u, v] = X[u, v] - 1.0


def start():
    sch = tvm.s_tir.Schedule(three)
    return sch, sch.get_loops("first"), sch.get_loops("sum"), sch.get_loops("last")


def names(sch, parent):
    return [sch.get(block).name_hint for block in sch.get_child_blocks(parent)]


def test_merged_loop_stands_at_the_last_argument():
    sch, first, _, last = start()
    inner = sch.merge(last[1], first[1])
    assert names(sch, inner) == ["last", "first"]
    assert names(sch, sch.get_sblock("root")) == ["last", "first", "sum"]
    assert [sch.get(loop).loop_var.name for loop in sch.get_loops("first")] == ["r_m", "c_m"]


def test_merge_of_everything():
    sch, first, total, last = start()
    sch.merge(first[0], total[0], last[0])  # expect: warning[tvm-refuses]


def test_merge_one():
    sch, first, _, _ = start()
    sch.merge(first[0])  # expect: error[not-mergeable]


def test_merge_nested():
    sch, first, _, _ = start()
    sch.merge(first[0], first[1])  # expect: error[not-mergeable]


def test_merge_depths():
    sch, first, _, last = start()
    sch.merge(first[0], last[1])  # expect: error[not-mergeable]


def test_merge_extents():
    sch, first, total, _ = start()
    sch.merge(first[1], total[1])  # expect: error[not-mergeable]


def test_merge_under_a_thread():
    sch, first, _, last = start()
    sch.bind(last[0], "blockIdx.x")
    sch.merge(first[1], last[1])  # expect: error[bound-loop]


def test_merge_beside_a_block():
    sch, first, _, last = start()
    sch.reverse_compute_at(sch.cache_write("last", 0, "global"), last[0])
    sch.merge(first[1], last[1])  # expect: error[not-nested]


def test_parts():
    sch, first, _, _ = start()
    parts = sch.loop_partition(first[1], [2, None, 1])
    assert [(int(sch.get(part).min), int(sch.get(part).extent)) for part in parts] == [(0, 2), (2, 5), (7, 1)]
    assert names(sch, first[0]) == ["first_c_common"]
    middle = sch.get(sch.get_sblock("first_c1"))
    assert middle.iter_vars[1].dom.min == 2
    assert [int(side.extent) for side in middle.writes[0].region] == [6, 5]


def test_partition_consumes_the_block():
    sch, first, _, _ = start()
    block = sch.get_sblock("first")
    sch.loop_partition(first[0], [2])
    sch.get_loops(block)  # expect: error[stale-handle]


def test_partition_after_blockize():
    sch, first, _, _ = start()
    sch.blockize(first[1])
    sch.loop_partition(first[0], [2])  # expect: warning[tvm-refuses]


def test_nothing_remains():
    sch, first, _, _ = start()
    sch.loop_partition(first[1], [4, 4])  # expect: error[partition-factors]


def test_two_unknown_parts():
    sch, first, _, _ = start()
    sch.loop_partition(first[1], [None, 4, None])  # expect: error[partition-factors]


def test_empty_part():
    sch, first, _, _ = start()
    sch.loop_partition(first[1], [0, None])  # expect: error[partition-factors]


def test_partition_of_a_later_part():
    sch, first, _, _ = start()
    sch.loop_partition(sch.loop_partition(first[1], [2])[1], [3])  # expect: error[loop-start]


def test_partition_of_a_reduction():
    sch, _, total, _ = start()
    sch.loop_partition(total[1], [1])  # expect: error[changes-result]
