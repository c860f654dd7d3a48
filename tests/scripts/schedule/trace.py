"""A trace in the form that MetaSchedule prints, with its decisions."""

from tvm import s_tir
from tvm.script import tirx as T


@T.prim_func(s_tir=True)
def product(A: T.Buffer((12, 20)), B: T.Buffer((20, 8)), C: T.Buffer((12, 8))):
    for i, j, k in T.grid(12, 8, 20):
        with T.sblock("C"):
            u, v, w = T.axis.remap("SSR", [i, j, k])
            with T.init():
                C[u, v] = 0.0
            C[u, v] = C[u, v] + A[u, w] * B[w, v]


def apply_trace(sch: s_tir.Schedule) -> None:
    b0 = sch.get_sblock(name="C", func_name="main")
    b1 = sch.get_sblock(name="root", func_name="main")
    sch.annotate(block_or_loop=b0, ann_key="meta_schedule.tiling_structure", ann_val="SRS")
    l2, _l3, l4 = sch.get_loops(block=b0)
    v5, v6 = sch.sample_perfect_tile(loop=l2, n=2, max_innermost_factor=64, decision=[4, 3])
    l7, _l8 = sch.split(loop=l2, factors=[v5, v6], preserve_unit_iters=True, disable_predication=False)
    v9 = sch.sample_categorical(candidates=[0, 16, 64], probs=[0.25, 0.25, 0.5], decision=1)
    sch.annotate(block_or_loop=b1, ann_key="meta_schedule.unroll_explicit", ann_val=v9)
    sch.enter_postproc()
    sch.unannotate(block_or_loop=b1, ann_key="meta_schedule.unroll_explicit")
    sch.parallel(loop=l7)
    sch.annotate(block_or_loop=l7, ann_key="pragma_auto_unroll_max_step", ann_val=v9)
    sch.decompose_reduction(block=b0, loop=l4)


def uncalled_trace(sch: s_tir.Schedule) -> None:
    sch.get_sblock(name="C", func_name="main")  # expect: hint[not-analyzed]


tuned = s_tir.Schedule(product)
apply_trace(tuned)
outer = tuned.get(tuned.get_loops("C_update")[0])
assert outer.extent == 4
assert outer.annotations["pragma_auto_unroll_max_step"] == 16
