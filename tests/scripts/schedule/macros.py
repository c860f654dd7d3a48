"""T.macro and T.inline."""

import tvm
from tvm.script import tirx as T

shift = 2


@T.macro
def fixed(source, target, at, scale=1):
    target[at] = source[shift] * scale


@T.macro(hygienic=False)
def floating(source, target):
    target[shift] = source[shift]


@T.macro
def clear(target):
    for step in range(4):
        with T.sblock("clear"):
            at = T.axis.spatial(4, step)
            target[at] = 0


shift = 3


def test_names_are_those_of_the_definition_or_of_the_call():
    @T.prim_func(private=True, s_tir=True)
    def expanded(X: T.Buffer((4,), "int32"), Y: T.Buffer((4,), "int32")):
        for shift in range(4):
            floating(X, Y)
            fixed(X, Y, shift, scale=5)

    @T.prim_func(private=True, s_tir=True)
    def written(X: T.Buffer((4,), "int32"), Y: T.Buffer((4,), "int32")):
        for at in range(4):
            Y[at] = X[at]
            Y[at] = X[2] * 5

    tvm.ir.assert_structural_equal(expanded, written)


def test_inline_inside_a_function():
    @T.prim_func(private=True, s_tir=True)
    def expanded(Y: T.Buffer((4,), "int32")):
        @T.inline
        def mark(at):
            Y[at] = at

        mark(1)
        mark(3)

    @T.prim_func(private=True, s_tir=True)
    def written(Y: T.Buffer((4,), "int32")):
        Y[1] = 1
        Y[3] = 3

    tvm.ir.assert_structural_equal(expanded, written)


def test_blocks_are_numbered():
    @T.prim_func(s_tir=True)
    def twice(X: T.Buffer((4,), "int32"), Y: T.Buffer((4,), "int32")):
        clear(X)
        clear(Y)

    sch = tvm.s_tir.Schedule(twice)
    assert sch.get(sch.get_sblock("clear")).writes[0].buffer.name == "X"
    assert sch.get(sch.get_sblock("clear_1")).writes[0].buffer.name == "Y"
