"""What a script can read of a TE schedule, and ask of its bounds."""

import tvm
import tvm.testing
from tvm import te
from tvm.topi.utils import get_const_tuple

n = te.size_var("n")
X = te.placeholder((n, 12), name="X")
k = te.reduce_axis((0, 12), name="k")
with te.tag_scope("square"):
    Square = te.compute((n, 12), lambda i, j: X[i, j] * X[i, j], name="Square")
Norm = te.compute((n,), lambda i: te.sum(Square[i, k], axis=k), name="Norm")


def test_operations():
    assert [Square.op.tag, Norm.op.tag] == ["square", ""]
    assert isinstance(X.op, te.tensor.PlaceholderOp) and not isinstance(X.op, te.ComputeOp)
    assert not hasattr(X.op, "axis")
    assert Norm.op.body[0].axis[0].same_as(k)
    assert get_const_tuple(X.shape) == (n, 12)
    assert X.shape[0] == n and X.shape[0] != te.var("n")


def test_stages():
    s = te.create_schedule([Norm.op])
    Copy = s.cache_read(X, "local", readers=Square)
    assert [stage.op.name for stage in s.stages] == ["X", "X.local", "Square", "Norm"]
    assert s.outputs == [Norm.op] and Copy.op in s.stage_map
    outer, inner = s[Norm].split(k, factor=4)
    s[Norm].unroll(inner)
    s[Square].compute_at(s[Norm], outer)
    assert list(s[Norm].leaf_iter_vars) == [Norm.op.axis[0], outer, inner]
    assert isinstance(s[Norm].relations[0], te.schedule.Split) and s[Norm].relations[0].factor == 4
    assert s[Norm].iter_var_attrs[inner].iter_type == tvm.tir.IterVar.Unrolled
    assert inner.iter_type == tvm.tir.IterVar.CommReduce and inner.dom is None
    assert s[Square].attach_stage == s[Norm] and s[Square].attach_ivar == outer
    assert s[Copy].scope == "local" and s[Copy].group is None


def test_members_of_groups():
    s = te.create_schedule(Norm.op)
    inner = s.create_group(Square, Square, include_inputs=True)
    outer = s.create_group(Norm, Square, include_inputs=True)
    assert s[Square].group == inner and inner.group == outer
    assert [each.num_child_stages for each in (inner, outer, s[Norm])] == [1, 2, 0]


def test_questions_about_bounds():
    s = te.create_schedule(Norm.op)
    outer, _ = s[Norm].split(Norm.op.axis[0], factor=8)
    blocks = te.schedule.InferBound(s)[outer].extent
    tvm.testing.assert_prim_expr_equal(blocks, (n - 1) // 8 + 1)
    analyzer = tvm.arith.Analyzer()
    assert analyzer.simplify(tvm.tir.stmt_functor.substitute(blocks, {n: 17})).value == 3
    analyzer.bind(n, tvm.ir.Range(1, 9))
    assert analyzer.can_prove_equal(blocks, 1)
    tvm.testing.assert_prim_expr_equal(blocks, (n + 15) // 8)  # expect: error[assertion-failed]


def test_inlining_all_that_can_be():
    s = te.create_schedule(Norm.op)
    te.schedule.AutoInlineInjective(s)
    assert [stage.attach_type for stage in s.stages] == [1, 2, 1]


def test_classes_of_values():
    scale = te.placeholder((), name="scale")
    assert isinstance(n * scale, te.Tensor) and isinstance(n * 2, tvm.tir.PrimExpr)
    assert isinstance(X.shape[1], tvm.tir.IntImm) and not isinstance(X.shape[0], tvm.tir.IntImm)
    assert tvm.topi.cast(n, "int64").dtype == "int64" and "gpu" in tvm.target.Target("cuda").keys
    assert not isinstance(12, tvm.tir.PrimExpr)
    assert te.compute((4,), lambda i: scale * X[0, i]).op.input_tensors == [scale, X]
    tvm.arith.Analyzer().simplify(Norm.op.body[0])


def test_a_member_that_may_be_missing():
    try:
        _ = n.no_such_member
        raise AssertionError
    except AttributeError:
        pass
