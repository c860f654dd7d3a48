"""TOPI's operators have TVM's stages and axes, which schedules unpack. The values are those of TVM 0.26."""

import tvm
from tvm import te, topi
from tvm.topi import tag
from tvm.topi.nn.pad import pad
from tvm.topi.nn.utils import get_pad_tuple
from tvm.topi.transform import reshape
from tvm.topi.utils import equal_const_int, get_const_tuple, prod

n = te.size_var("n")
A = te.placeholder((5, 6), name="A")
Row = te.placeholder((6,), name="Row")
Image = te.placeholder((2, 4, 9, 7), name="Image")
Last = te.placeholder((2, 9, 7, 4), name="Last")


def weights(*shape):
    return te.placeholder(shape, name="W")


def head(tensor):
    op = tensor.op
    axes = " ".join(axis.var.name for axis in op.axis) + "|" + " ".join(axis.var.name for axis in op.reduce_axis)
    return op.name, op.tag, get_const_tuple(tensor.shape), axes


def producer(tensor, place=0):
    return tensor.op.input_tensors[place]


def test_elements():
    assert head(topi.maximum(A, Row)) == ("T_maximum", "broadcast", (5, 6), "ax0 ax1|")
    assert head(2.0 * A) == ("T_multiply", "elemwise", (5, 6), "ax0 ax1|")
    assert head(topi.clip(A, 0, 6)) == ("compute", "elemwise", (5, 6), "i0 i1|")
    assert topi.less(A, Row).dtype == "bool" and topi.cast(A, "int8").dtype == "int8"
    assert head(topi.sum(Image, (1, -1), keepdims=True)) == ("Image_red", "comm_reduce", (2, 1, 9, 1), "ax0 ax1 ax2 ax3|k1 k3")
    assert head(producer(topi.argmax(A, 0))) == ("A_red_temp", "comm_reduce_idx", (6,), "ax0|k0")


def test_moves():
    assert head(topi.transpose(Image, (0, 2, 3, 1)))[:3] == ("T_transpose", "injective", (2, 9, 7, 4))
    assert head(reshape(A, (3, 10)))[:3] == ("T_reshape", "injective", (3, 10))
    assert head(topi.squeeze(topi.expand_dims(A, -1, 2), 2))[:3] == ("T_squeeze", "injective", (5, 6, 1))
    assert head(topi.concatenate([A, A, A], 1))[:3] == ("T_concat", "injective", (5, 18))
    assert [head(part)[2] for part in topi.split(A, [1, 3])] == [(1, 6), (2, 6), (2, 6)]
    assert head(pad(A, (1, 0), (2, 0), name="P"))[:3] == ("P", "injective,pad", (8, 6))
    assert head(topi.nn.dilate(A, (2, 3)))[:3] == ("DilatedInput", "injective,dilate", (9, 16))
    assert head(topi.nn.flatten(Image)) == ("compute", "injective", (2, 252), "i j|")


def test_layers():
    first = topi.nn.conv2d_nchw(Image, weights(8, 4, 3, 2), (2, 1), "SAME", 1)
    assert head(first) == ("conv2d_nchw", "conv2d_nchw", (2, 8, 5, 7), "nn ff yy xx|rc ry rx")
    assert head(producer(first))[:3] == ("pad_temp", "injective,pad", (2, 4, 11, 8))
    assert head(topi.nn.conv2d_nhwc(Last, weights(3, 3, 4, 8), 1, 0, 2))[2:] == ((2, 5, 3, 8), "nn yy xx ff|ry rx rc")
    assert head(topi.nn.depthwise_conv2d_nchw(Image, weights(4, 2, 3, 3), 1, 1, 1))[2:] == ((2, 8, 9, 7), "b c i j|di dj")
    assert head(producer(topi.nn.dense(A, weights(3, 6), weights(3)))) == ("T_matmul_NT", "dense", (5, 3), "i0 i1|k")
    assert head(topi.nn.batch_matmul(weights(1, 3, 4), weights(2, 5, 4)))[2:] == ((2, 3, 5), "b i j|k")
    assert [source.op.name for source in topi.nn.softmax(A).op.input_tensors] == ["T_softmax_exp", "T_softmax_expsum"]
    mean = topi.nn.pool2d(Image, (3, 3), (2, 2), (1, 1), (1, 1, 1, 1), "avg")
    assert head(producer(mean)) == ("pool_sum", "pool_sum", (2, 4, 5, 4), "ax0 ax1 ax2 ax3|rv0 rv1")


def test_utilities():
    assert get_pad_tuple("SAME", (4, 3)) == (2, 1, 1, 1) and get_pad_tuple((1, 2), (3, 3)) == (1, 2, 1, 2)
    assert equal_const_int(A.shape[0], 5) and not equal_const_int(n, 5) and int(prod(A.shape)) == 30
    assert tag.is_injective("injective,pad") and tag.is_broadcast(tag.ELEMWISE) and not tag.is_injective(tag.COMM_REDUCE)


def test_only_elementwise_stages_are_inlined():
    turned = topi.transpose(topi.exp(A))
    s = te.create_schedule(topi.sum(turned).op)
    te.schedule.AutoInlineElemWise(s)
    assert [stage.attach_type for stage in s.stages] == [1, 2, 1, 1]


def test_a_fault_is_at_the_call():
    topi.add(A, weights(4))  # expect: error[type-mismatch]
    topi.sum(A, axis=2)  # expect: error[invalid-argument]
    topi.nn.dense(A, weights(3, 7))  # expect: error[invalid-argument]
    narrow = topi.nn.conv2d_nchw(Image, weights(8, 3, 1, 1), 1, 0, 1)  # expect: error[out-of-bounds]
    te.create_schedule(narrow.op)


def test_what_the_model_lacks_is_no_error():
    rounded = topi.nn.pool2d(Image, (2, 2), (2, 2), (1, 1), (0, 0, 0, 0), "max", True)
    te.create_schedule(rounded.op)  # expect: hint[not-analyzed]
    later = topi.nn.dense(A, weights(3, 6), None, None, "", None)
    te.create_schedule(later.op)  # expect: hint[not-analyzed]


def test_empty_tensors():
    Empty = te.placeholder((4, 0), name="Empty")
    assert get_const_tuple(reshape(Empty, (2, 0, 2)).shape) == (2, 0, 2)
    assert get_const_tuple(topi.tile(Empty, (2, 3)).shape) == (8, 0)
