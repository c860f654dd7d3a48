"""topi.nn. Stages, axes and tags have TVM's names, since schedules go by those."""

from .native import require, same, te, tir
from .operators import _mapped, add, cast
from .utilities import (
    _dimension,
    _listed,
    _product,
    _replaced,
    _require_agreement,
    _tabulate,
    get_pad_tuple_generic,
    unravel_index,
)

# Functions of each element, and moves.


def relu(x):
    return _mapped(x, lambda value: te.max(value, tir.const(0, x.dtype)))


def leaky_relu(x, alpha):
    return _mapped(x, lambda value: tir.Select(value > 0, value, value * tir.const(alpha, x.dtype)))


def prelu(x, slope, axis=1):
    return _tabulate(
        x.shape, lambda at: tir.Select(x(*at) > 0, x(*at), x(*at) * slope[at[axis]]), "compute", "broadcast", "i"
    )


def _scale_shift(axes):
    def operator(Input, Scale, Shift):
        d = axes.index("c")
        return _tabulate(
            Input.shape, lambda at: Input(*at) * Scale[at[d]] + Shift[at[d]], "ScaleShift", "broadcast", axes
        )

    return operator


scale_shift_nchw = _scale_shift(["b", "c", "i", "j"])
scale_shift_nhwc = _scale_shift(["b", "i", "j", "c"])


def flatten(data):
    shape = [data.shape[0], _product(data.shape[1:])]
    return _tabulate(
        shape, lambda at: data(at[0], *unravel_index(at[1], data.shape[1:])), "compute", "injective", ["i", "j"]
    )


def _padded(data, before, after, filler, name, tag, axes):
    def element(at):
        sides = [
            (i, low, size)
            for i, low, high, size in zip(at, before, after, data.shape)
            if not (same(low, 0) and same(high, 0))
        ]
        inside = [tir.all(i >= low, i < low + size) for i, low, size in sides]
        value = data(*[i - low for i, low in zip(at, before)])
        return tir.if_then_else(tir.all(*inside), value, tir.Cast(data.dtype, filler)) if inside else value

    return _tabulate(
        [size + (low + high) for size, low, high in zip(data.shape, before, after)], element, name, tag, axes
    )


def pad(data, pad_before, pad_after=None, pad_value=0, name="PadInput", attrs=None):
    after = pad_after or pad_before
    require(
        len(pad_before) == len(after) == data.ndim,
        f'"{data.name}" has {data.ndim} dimensions, and each needs its padding',
    )
    return _padded(data, pad_before, after, pad_value, name, "injective,pad", "i")


def dilate(data, strides, dilation_value=0, name="DilatedInput"):
    require(len(strides) == data.ndim, f'"{data.name}" has {data.ndim} dimensions, and each needs its stride')

    def element(at):
        on_grid = [tir.EQ(i % step, 0) for i, step in zip(at, strides) if not same(step, 1)]
        value = data(*[i // step for i, step in zip(at, strides)])
        return tir.if_then_else(tir.all(*on_grid), value, tir.const(dilation_value, data.dtype)) if on_grid else value

    return _tabulate(
        [(size - 1) * step + 1 for size, step in zip(data.shape, strides)], element, name, "injective,dilate", "i"
    )


# Products.


def _product_of(a, b, turn_a, turn_b, dtype, name, tag, axes):
    """Multiplies the last two dimensions, and broadcasts those before them."""
    rows, depth = a.shape[-2:][::-1] if turn_a else a.shape[-2:]
    other_depth, columns = b.shape[-2:][::-1] if turn_b else b.shape[-2:]
    _require_agreement(depth, other_depth, "the two factors are summed over {} and {} elements")
    if a.ndim != b.ndim:
        raise NotImplementedError("a product of tensors of different ranks")
    batch = [y if same(x, 1) else x for x, y in zip(a.shape[:-2], b.shape[:-2])]
    k = te.reduce_axis((0, depth), name="k")

    def element(at):
        def factor(tensor, pair, is_turned):
            outer = [0 if same(size, 1) else i for i, size in zip(at[:-2], tensor.shape)]
            return tensor(*outer, *(pair[::-1] if is_turned else pair)).astype(dtype or a.dtype)

        return te.sum(factor(a, [at[-2], k], turn_a) * factor(b, [k, at[-1]], turn_b), axis=k)

    name += "_" + "NT"[bool(turn_a)] + "NT"[bool(turn_b)]
    return _tabulate([*batch, rows, columns], element, name, tag, axes, {"layout_free_placeholders": [b]})


def matmul(tensor_a, tensor_b, bias=None, out_dtype=None, transpose_a=False, transpose_b=False):
    tag = "dense" if transpose_b and not transpose_a else "matmul"
    result = _product_of(tensor_a, tensor_b, transpose_a, transpose_b, out_dtype, "T_matmul", tag, "i")
    return result if bias is None else add(result, cast(bias, result.dtype))


def dense(data, weight, bias=None, out_dtype=None):
    return matmul(data, weight, bias, out_dtype, False, True)


def batch_matmul(tensor_a, tensor_b, oshape=None, out_dtype=None, transpose_a=False, transpose_b=True):
    if oshape is not None:
        raise NotImplementedError("batch_matmul with a shape for its result")
    return _product_of(
        tensor_a, tensor_b, transpose_a, transpose_b, out_dtype, "T_batch_matmul", "batch_matmul", ["b", "i", "j"]
    )


# Windows. A layout is a string with a letter for each dimension.


class _Window:
    """A kernel that slides over the dimensions of `layout` other than N and C."""

    def __init__(self, layout, kernel, stride, dilation, padding):
        if not layout.isalpha() or not layout.isupper():
            raise NotImplementedError("a packed layout")
        self.layout = layout
        self.dimensions = [d for d, letter in enumerate(layout) if letter not in "NC"]
        self.kernel = kernel
        self.strides = _listed(stride, len(kernel))
        self.dilations = _listed(dilation, len(kernel))
        self.spans = [(size - 1) * step + 1 for size, step in zip(kernel, self.dilations)]
        self.before, self.after = get_pad_tuple_generic(padding, self.spans)

    def placed(self, values, others):
        """`others`, with `values` in the dimensions that it slides over."""
        return [values[self.dimensions.index(d)] if d in self.dimensions else other for d, other in enumerate(others)]

    def margins(self):
        none = [0] * len(self.layout)
        return self.placed(self.before, none), self.placed(self.after, none)

    def shape(self, padded):
        counts = [
            (padded.shape[d] - span) // step + 1 for d, span, step in zip(self.dimensions, self.spans, self.strides)
        ]
        return self.placed(counts, padded.shape)

    def axes(self, names):
        return [te.reduce_axis((0, size), name=name) for size, name in zip(self.kernel, names)]

    def read(self, at, offsets):
        parts = zip(self.dimensions, self.strides, offsets, self.dilations)
        return self.placed([at[d] * step + offset * gap for d, step, offset, gap in parts], at)


def _convolution(data, weight, stride, padding, dilation, groups, layout, kernel_layout, dtype):
    channel = layout.index("C")
    spatial = "".join(letter for letter in layout if letter not in "NC")
    kernel_layout = kernel_layout or ("OI" + spatial if channel < layout.index(spatial[0]) else spatial + "IO")
    require(
        data.ndim == len(layout), f'"{data.name}" has {data.ndim} dimensions, and the layout {layout} has {len(layout)}'
    )
    sizes = dict(zip(kernel_layout, weight.shape))
    window = _Window(layout, [sizes[letter] for letter in spatial], stride, dilation, padding)
    padded = pad(data, *window.margins(), name="pad_temp")
    depth = data.shape[channel] // groups
    summed = dict(zip(spatial, window.axes(["ry", "rx", "rz"])), C=te.reduce_axis((0, depth), name="rc"))

    def element(at):
        first = 0 if same(groups, 1) else at[channel] // (sizes["O"] // groups) * depth
        value = padded(
            *_replaced(window.read(at, [summed[letter] for letter in spatial]), channel, first + summed["C"])
        )
        factor = weight(*[dict(summed, O=at[channel], I=summed["C"])[letter] for letter in kernel_layout])
        term = value.astype(dtype or data.dtype) * factor.astype(dtype or data.dtype)
        return te.sum(term, axis=[summed[letter] for letter in layout if letter != "N"])

    names = dict(zip("NC" + spatial, ["nn", "ff", "yy", "xx", "zz"]))
    name = f"{'' if same(groups, 1) else 'group_'}conv{len(spatial)}d_{layout.lower()}"
    shape = _replaced(window.shape(padded), channel, sizes["O"])
    return _tabulate(shape, element, name, name, [names[letter] for letter in layout])


def _convolution_in(layout, kernel_layout, default_type=None):
    def operator(Input, Filter, stride, padding, dilation, out_dtype=default_type):
        return _convolution(Input, Filter, stride, padding, dilation, 1, layout, kernel_layout, out_dtype)

    return operator


conv2d_nchw = _convolution_in("NCHW", "OIHW")
conv2d_nhwc = _convolution_in("NHWC", "HWIO", "float32")
conv2d_hwcn = _convolution_in("HWCN", "HWIO")


def group_conv2d_nchw(Input, Filter, stride, padding, dilation, groups, out_dtype=None):
    return _convolution(Input, Filter, stride, padding, dilation, groups, "NCHW", "OIHW", out_dtype)


def conv1d_ncw(data, kernel, strides=1, padding="VALID", dilation=1, out_dtype=None):
    return _convolution(data, kernel, strides, padding, dilation, 1, "NCW", "OIW", out_dtype)


def conv1d_nwc(data, kernel, strides=1, padding="VALID", dilation=1, out_dtype=None):
    return _convolution(data, kernel, strides, padding, dilation, 1, "NWC", "WIO", out_dtype)


def conv2d(
    input, filter, strides, padding, dilation, data_layout="NCHW", kernel_layout="", out_dtype=None, layout=None
):
    if not kernel_layout.isupper():  # Older releases have the type here.
        kernel_layout, out_dtype = "", kernel_layout or out_dtype
    return _convolution(input, filter, strides, padding, dilation, 1, layout or data_layout, kernel_layout, out_dtype)


def _depthwise(layout, kernel_layout, axes):
    def operator(Input, Filter, stride, padding, dilation, out_dtype=None):
        sizes = dict(zip(kernel_layout, Filter.shape))
        channel, copies, dtype = layout.index("C"), sizes["M"], out_dtype or Input.dtype
        window = _Window(layout, [sizes["H"], sizes["W"]], stride, dilation, padding)
        padded = pad(Input, *window.margins(), name="PaddedInput")
        offsets = window.axes(["di", "dj"])

        def element(at):
            place = dict(zip("HWCM", [*offsets, at[channel] // copies, at[channel] % copies]))
            value = padded(*_replaced(window.read(at, offsets), channel, place["C"]))
            return te.sum(
                value.astype(dtype) * Filter(*[place[letter] for letter in kernel_layout]).astype(dtype), axis=offsets
            )

        shape = _replaced(window.shape(padded), channel, Input.shape[channel] * copies)
        return _tabulate(shape, element, "DepthwiseConv2d", "depthwise_conv2d_" + layout.lower(), axes)

    return operator


depthwise_conv2d_nchw = _depthwise("NCHW", "CMHW", ["b", "c", "i", "j"])
depthwise_conv2d_nhwc = _depthwise("NHWC", "HWCM", ["b", "i", "j", "c"])


def _pooled(data, window, pool_type, stem, count):
    """`count` gives the number of elements that a mean is taken over."""
    require(pool_type in ("max", "avg"), f'a pool is "max" or "avg", not "{pool_type}"')
    offsets = window.axes(["rv0", "rv1", "rv2"])
    fold, name = (te.max, stem + "_max") if pool_type == "max" else (te.sum, stem + "_sum")
    folded = _tabulate(window.shape(data), lambda at: fold(data(*window.read(at, offsets)), axis=offsets), name, name)
    if pool_type == "max":
        return folded
    if data.dtype in ("int8", "uint8", "int16", "uint16"):
        raise NotImplementedError("a mean of narrow integers, whose type differs between releases")
    return _tabulate(
        folded.shape, lambda at: tir.div(folded(*at), tir.Cast(data.dtype, count(at))), stem + "_avg", "elemwise"
    )


def pool2d(data, kernel, stride, dilation, padding, pool_type, ceil_mode=False, layout="NCHW", count_include_pad=True):
    window = _Window(layout, kernel, stride, dilation, padding)
    is_dilated = not all(same(gap, 1) for gap in window.dilations)
    if ceil_mode or (is_dilated and not count_include_pad):
        raise NotImplementedError("a pool that rounds its size up, or leaves padding out of a dilated mean")
    padded = data
    if not all(same(margin, 0) for margin in window.before + window.after):
        filler = tir.min_value(data.dtype) if pool_type == "max" else 0
        padded = _padded(data, *window.margins(), filler, "pad_temp", "elemwise", "ax")

    def count(at):
        if count_include_pad:
            return _product(kernel)
        starts = [at[d] * step - low for d, step, low in zip(window.dimensions, window.strides, window.before)]
        ends = [te.min(start + size, data.shape[d]) for start, size, d in zip(starts, kernel, window.dimensions)]
        return te.max(_product([end - te.max(start, 0) for start, end in zip(starts, ends)]), 1)

    return _pooled(padded, window, pool_type, "pool", count)


def pool(data, kernel, stride, padding, pool_type, ceil_mode=False, layout="NCHW", count_include_pad=True):
    return pool2d(data, kernel, stride, 1, padding, pool_type, ceil_mode, layout, count_include_pad)


def global_pool(data, pool_type, layout="NCHW"):
    sizes = [size for size, letter in zip(data.shape, layout) if letter not in "NC"]
    return _pooled(data, _Window(layout, sizes, 1, 1, 0), pool_type, "adaptive_pool", lambda at: _product(sizes))


# Normalizing.


def _fold_along(x, d, fold, term, name, tag):
    k = te.reduce_axis((0, x.shape[d]), name="k")
    return _tabulate(_replaced(x.shape, d), lambda at: fold(term([*at[:d], k, *at[d:]]), axis=k), name, tag, "i")


def _less_maximum(x, d, tag):
    greatest = _fold_along(x, d, te.max, lambda at: x(*at), "T_softmax_maxelem", tag)
    return lambda at: x(*at) - greatest(*_replaced(at, d))


def softmax(x, axis=-1):
    d, tag = _dimension(axis, x.ndim), "softmax_output"
    shifted = _less_maximum(x, d, tag)
    powers = _tabulate(x.shape, lambda at: tir.exp(shifted(at)), "T_softmax_exp", tag, "i")
    total = _fold_along(x, d, te.sum, lambda at: powers(*at), "T_softmax_expsum", tag)
    return _tabulate(
        x.shape, lambda at: powers(*at) / total(*_replaced(at, d)), "T_softmax_norm", tag, "i", {"axis": d}
    )


def log_softmax(x, axis=-1):
    d, tag = _dimension(axis, x.ndim), "log_softmax_output"
    shifted = _less_maximum(x, d, tag)
    total = _fold_along(x, d, te.sum, lambda at: tir.exp(shifted(at)), "compute", tag)
    return _tabulate(
        x.shape, lambda at: shifted(at) - tir.log(total(*_replaced(at, d))), "compute", tag, "i", {"axis": d}
    )
