"""The sampling calls, with and without decisions."""

import tvm
from tvm.script import tirx as T


@T.prim_func(private=True, s_tir=True)
def chain(X: T.Buffer((24, 10)), Z: T.Buffer((24, 10))):
    Y = T.sblock_alloc_buffer((24, 10))
    for r, c in T.grid(24, 10):
        with T.sblock("double"):
            u, v = T.axis.remap("SS", [r, c])
            Y[u, v] = X[u, v] * 2.0
    for r, c in T.grid(24, 10):
        with T.sblock("shift"):
            u, v = T.axis.remap("SS", [r, c])
            Z[u, v] = Y[u, v] + 1.0


def start():
    sch = tvm.s_tir.Schedule(chain)
    return sch, *sch.get_loops("shift")


def values(sch, sampled):
    return [sch.get(value) for value in sampled]


def test_decisions_are_fitted():
    sch, r, _ = start()
    assert values(sch, sch.sample_perfect_tile(r, 3, decision=[2, 3, 4])) == [2, 3, 4]
    assert values(sch, sch.sample_perfect_tile(r, 3, decision=[9, 5, 2])) == [1, 12, 2]
    assert values(sch, sch.sample_partitioned_tile(r, 3, 1, 4, decision=[3, 2, 4])) == [3, 2, 4]
    assert values(sch, sch.sample_partitioned_tile(r, 3, 1, 4, decision=[4, 2, 3])) == [6, 4, 1]
    assert values(sch, sch.sample_partitioned_tile(r, 2, 1, 5, decision=[4, 6])) == [-1, 1]
    assert sch.get(sch.sample_categorical([16, 64], [0.5, 0.5], decision=1) * 2) == 128


def test_locations():
    sch, _, c = start()
    assert sch.get(sch.sample_compute_location("double", decision=7)).same_as(sch.get(c))
    root = sch.get_sblock("root")
    sch.compute_at("double", sch.sample_compute_location("double", decision=-1))
    assert len(sch.get_child_blocks(root)) == 2
    sch.compute_at("double", sch.sample_compute_location("double", decision=-2))
    assert len(sch.get_child_blocks(root)) == 1


def test_own_choice_tiles_perfectly():
    sch, r, _ = start()
    a, b, c = values(sch, sch.sample_perfect_tile(r, 3, max_innermost_factor=2))  # expect: hint[one-configuration]
    assert a * b * c == 24
    assert c <= 2


def test_refusal_after_own_choice():
    sch, _, c = start()
    factor = sch.sample_categorical([2, 5], [0.9, 0.1])  # expect: hint[one-configuration]
    sch.split(c, [2, factor])  # expect: warning[split-factors] hint[not-analyzed]


def test_refusal_after_a_decision():
    sch, _, c = start()
    factor = sch.sample_categorical([2, 5], [0.9, 0.1], decision=0)
    sch.split(c, [2, factor])  # expect: error[split-factors]


def test_limit_after_own_choice():
    sch = tvm.s_tir.Schedule(chain)
    sch.compute_inline("double")
    lanes = sch.sample_categorical([2048, 32], [0.9, 0.1])  # expect: hint[one-configuration]
    _, thread = sch.split(sch.fuse(*sch.get_loops("shift")), [None, lanes])
    sch.bind(thread, "threadIdx.x")  # expect: warning[launch-limit]
    tvm.compile(sch.mod, target="cuda")


def test_decision_out_of_range():
    sch, _, _ = start()
    sch.sample_categorical([2, 5], [0.5, 0.5], decision=2)  # expect: error[invalid-sample]


def test_probabilities_missing():
    sch, _, _ = start()
    sch.sample_categorical([2, 5], [1.0])  # expect: error[invalid-sample]


def test_one_tile():
    sch, r, _ = start()
    sch.sample_perfect_tile(r, 1)  # expect: error[invalid-sample]
