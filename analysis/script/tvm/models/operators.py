"""The operators at the top of topi. Stages, axes and tags have TVM's names, since schedules go by those."""

from .native import get_const_int, is_number, is_sequence, is_tensor, require, same, te, tir
from .utilities import (
    _dimension,
    _divisor,
    _listed,
    _product,
    _replaced,
    _require_agreement,
    _tabulate,
    ravel_index,
    unravel_index,
)

# Broadcasting.


def _common_shape(*operands):
    shape = []
    for tensor in filter(is_tensor, operands):
        shape = list(tensor.shape[: max(tensor.ndim - len(shape), 0)]) + shape
        for d in range(-tensor.ndim, 0):
            known, size = shape[d], tensor.shape[d]
            if same(known, 1):
                shape[d] = size
            elif not same(size, 1) and not same(known, size):
                _require_agreement(known, size, "sizes {} and {} cannot be broadcast together", "type-mismatch")
                raise NotImplementedError("broadcasting over different symbolic sizes")
    return shape


def _spread(operand, at, shape):
    """Its element at the last of the indices, and at 0 in a dimension that is broadcast."""
    if not is_tensor(operand):
        return operand
    return operand(*[at[d] if same(operand.shape[d], shape[d]) else 0 for d in range(-operand.ndim, 0)])


def _binary(name, combine):
    def operator(lhs, rhs):
        if not is_tensor(lhs) and not is_tensor(rhs):
            return combine(tir.const(lhs) if isinstance(lhs, (int, float)) else lhs, rhs)
        shape = _common_shape(lhs, rhs)
        tag = "broadcast" if is_tensor(lhs) and is_tensor(rhs) else "elemwise"
        return _tabulate(shape, lambda at: combine(_spread(lhs, at, shape), _spread(rhs, at, shape)), "T_" + name, tag)

    return operator


add = _binary("add", lambda a, b: a + b)
subtract = _binary("subtract", lambda a, b: a - b)
multiply = _binary("multiply", lambda a, b: a * b)
divide = _binary("divide", tir.div)
floor_divide = _binary("floor_divide", tir.floordiv)
mod = _binary("mod", tir.truncmod)
floor_mod = _binary("floor_mod", tir.floormod)
maximum = _binary("maximum", te.max)
minimum = _binary("minimum", te.min)
power = _binary("power", tir.power)
left_shift = _binary("left_shift", tir.shift_left)
right_shift = _binary("right_shift", tir.shift_right)
bitwise_and = _binary("bitwise_and", tir.bitwise_and)
bitwise_or = _binary("bitwise_or", tir.bitwise_or)
bitwise_xor = _binary("bitwise_xor", tir.bitwise_xor)
logical_and = _binary("logical_and", tir.all)
logical_or = _binary("logical_or", tir.any)
greater = _binary("greater", tir.GT)
greater_equal = _binary("greater_equal", tir.GE)
less = _binary("less", tir.LT)
less_equal = _binary("less_equal", tir.LE)
equal = _binary("equal", tir.EQ)
not_equal = _binary("not_equal", tir.NE)


def broadcast_to(data, shape):
    pairs = [(own, size) for own, size in zip(data.shape[::-1], shape[::-1]) if not same(own, 1)]
    for own, size in pairs:
        _require_agreement(own, size, "a size of {} cannot be broadcast to {}")
    if not all(same(own, size) for own, size in pairs):
        raise NotImplementedError("broadcasting over different symbolic sizes")
    return _tabulate(shape, lambda at: _spread(data, at, shape), "T_broadcast_to", "broadcast")


def where(condition, x, y):
    shape = _common_shape(condition, x, y)

    def element(at):
        holds = tir.NE(_spread(condition, at, shape).astype("int32"), 0)
        return tir.Select(holds, _spread(x, at, shape), _spread(y, at, shape))

    return _tabulate(shape, element, "T_where", "broadcast")


# Functions of each element.


def _mapped(x, function):
    return _tabulate(x.shape, lambda at: function(x(*at)), "compute", "elemwise", "i")


def _unary(function):
    return lambda x: _mapped(x, function)


identity = _unary(lambda value: value)
negative = _unary(lambda value: -value)
logical_not = _unary(tir.Not)
abs = _unary(tir.abs)
ceil = _unary(tir.ceil)
cos = _unary(tir.cos)
erf = _unary(tir.erf)
exp = _unary(tir.exp)
floor = _unary(tir.floor)
log = _unary(tir.log)
log2 = _unary(tir.log2)
log10 = _unary(tir.log10)
rsqrt = _unary(tir.rsqrt)
sigmoid = _unary(tir.sigmoid)
sin = _unary(tir.sin)
sqrt = _unary(tir.sqrt)
tan = _unary(tir.tan)
tanh = _unary(tir.tanh)
trunc = _unary(tir.trunc)


def cast(x, dtype, span=None):
    return _mapped(x, lambda value: value.astype(dtype)) if is_tensor(x) else tir.Cast(dtype, x)


def clip(x, a_min, a_max):
    return _mapped(x, lambda value: te.max(te.min(value, tir.Cast(x.dtype, a_max)), tir.Cast(x.dtype, a_min)))


def full(shape, dtype, fill_value):
    return _tabulate(shape, lambda at: tir.Cast(dtype, fill_value), "T_full", "elemwise")


def full_like(x, fill_value):
    return _tabulate(x.shape, lambda at: tir.Cast(x.dtype, fill_value), "T_full_like", "elemwise")


def elemwise_sum(xs):
    return _tabulate(xs[0].shape, lambda at: sum([x(*at) for x in xs[1:]], xs[0](*at)), "T_elemwise_sum", "elemwise")


# Moving elements.


def transpose(a, axes=None):
    order = [_dimension(axis, a.ndim) for axis in axes] if axes else list(range(a.ndim))[::-1]
    require(sorted(order) == list(range(a.ndim)), f'the axes must name each dimension of "{a.name}" once')
    shape = [a.shape[d] for d in order]
    return _tabulate(shape, lambda at: a(*[at[order.index(d)] for d in range(a.ndim)]), "T_transpose", "injective")


def reshape(a, newshape):
    shape = _listed(newshape)
    if not same(_product(shape), _product(a.shape)):
        raise NotImplementedError("a reshape that may change the number of elements")
    return _tabulate(shape, lambda at: a(*unravel_index(ravel_index(at, shape), a.shape)), "T_reshape", "injective")


def expand_dims(a, axis, num_newaxis=1):
    d = _dimension(axis, a.ndim + 1)
    shape = [*a.shape[:d], *[1] * num_newaxis, *a.shape[d:]]
    return _tabulate(shape, lambda at: a(*at[:d], *at[d + num_newaxis :]), "T_expand_dims", "broadcast")


def squeeze(a, axis=None):
    units = [d for d in range(a.ndim) if same(a.shape[d], 1)]
    dropped = units if axis is None else [_dimension(d, a.ndim) for d in _listed(axis)]
    if any(d not in units for d in dropped):
        raise NotImplementedError("a squeeze of a dimension whose size is not 1")
    kept = [d for d in range(a.ndim) if d not in dropped]

    def element(at):
        return a(*[at[kept.index(d)] if d in kept else 0 for d in range(a.ndim)])

    return _tabulate([a.shape[d] for d in kept], element, "T_squeeze", "injective")


def concatenate(a_tuple, axis=0):
    first = a_tuple[0]
    d = _dimension(axis, first.ndim)

    def element(at):
        value, start = first(*at), first.shape[d]
        for part in a_tuple[1:]:
            value = tir.if_then_else(at[d] >= start, part(*_replaced(at, d, at[d] - start)), value)
            start = start + part.shape[d]
        return value

    return _tabulate(
        _replaced(first.shape, d, sum(part.shape[d] for part in a_tuple)), element, "T_concat", "injective"
    )


def stack(a, axis=0):
    d = _dimension(axis, a[0].ndim + 1)

    def element(at):
        value = a[0](*_replaced(at, d))
        for place in range(1, len(a)):
            value = tir.if_then_else(tir.EQ(at[d], place), a[place](*_replaced(at, d)), value)
        return value

    return _tabulate([*a[0].shape[:d], len(a), *a[0].shape[d:]], element, "T_stack", "injective")


def _along(a, axis, size, source, name, tag="injective"):
    """Gives one dimension another size, and reads it at `source(index)`."""
    d = _dimension(axis, a.ndim)
    return _tabulate(_replaced(a.shape, d, size), lambda at: a(*_replaced(at, d, source(at[d]))), name, tag)


def split(ary, indices_or_sections, axis=0):
    size = ary.shape[_dimension(axis, ary.ndim)]
    if is_sequence(indices_or_sections):
        name, cuts = "T_split", [0, *indices_or_sections, size]
    elif is_number(size) and get_const_int(size) % indices_or_sections == 0:
        name, cuts = "T_split_sections", [size // indices_or_sections * n for n in range(indices_or_sections + 1)]
    else:
        raise NotImplementedError("a split into sections that may be unequal")

    def section(begin, end):
        return _along(ary, axis, end - begin, lambda index: index + begin, name)

    return [section(begin, end) for begin, end in zip(cuts, cuts[1:])]


def flip(a, axis=0):
    size = a.shape[_dimension(axis, a.ndim)]
    return _along(a, axis, size, lambda index: size - 1 - index, "T_reverse_sequence")


def repeat(a, repeats, axis):
    size = a.shape[_dimension(axis, a.ndim)]
    return _along(a, axis, size * repeats, lambda index: index // repeats, "T_repeat", "broadcast")


def tile(a, reps):
    counts = [1] * (a.ndim - len(reps)) + list(reps)
    shape = [size * count for size, count in zip([1] * (len(counts) - a.ndim) + list(a.shape), counts)]
    periods = [_divisor(size) for size in a.shape]
    return _tabulate(shape, lambda at: a(*[at[d] % periods[d] for d in range(-a.ndim, 0)]), "T_tile", "broadcast")


# Products.


def matmul(a, b, transp_a=False, transp_b=False):
    rows, depth = a.shape[::-1] if transp_a else a.shape
    _, columns = b.shape[::-1] if transp_b else b.shape
    k = te.reduce_axis((0, depth), name="k")

    def element(at):
        i, j = at
        return te.sum((a[k, i] if transp_a else a[i, k]) * (b[j, k] if transp_b else b[k, j]), axis=k)

    return _tabulate([rows, columns], element, "T_matmul", "matmul")


def tensordot(a, b, axes):
    if is_sequence(axes):
        left, right = _listed(axes[0]), _listed(axes[1])
    else:
        left, right = list(range(a.ndim - axes, a.ndim)), list(range(axes))
    ks = [te.reduce_axis((0, b.shape[d]), name=f"k{n}") for n, d in enumerate(right)]
    free = [a.shape[d] for d in range(a.ndim) if d not in left] + [b.shape[d] for d in range(b.ndim) if d not in right]

    def element(at):
        def factor(tensor, summed):
            return tensor(*[ks[summed.index(d)] if d in summed else at.pop(0) for d in range(tensor.ndim)])

        return te.sum(factor(a, left) * factor(b, right), axis=ks)

    return _tabulate(free, element, "T_tensordot", "matmul")
