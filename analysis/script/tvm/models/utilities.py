"""topi.utils, topi.nn.utils and topi.tag."""

from .native import get_const_int, get_const_tuple, is_number, is_sequence, require, same, simplify, te, tir

ELEMWISE = "elemwise"
BROADCAST = "broadcast"
INJECTIVE = "injective"
COMM_REDUCE = "comm_reduce"
COMM_REDUCE_IDX = "comm_reduce_idx"


def is_broadcast(tag):
    return tag.startswith((ELEMWISE, BROADCAST))


def is_injective(tag):
    return is_broadcast(tag) or tag.startswith(INJECTIVE)


def traverse_inline(s, final_op, callback):
    """Inlines back from the output for as long as stages are injective. The callback sees producers first."""
    _inline_from(s, final_op, callback, [])


def _inline_from(s, op, callback, seen):
    seen.append(op)
    if is_injective(op.tag):
        if op not in s.outputs:
            s[op].compute_inline()
        for source in op.input_tensors:
            if isinstance(source.op, te.ComputeOp) and source.op not in seen:
                _inline_from(s, source.op, callback, seen)
    callback(op)


def equal_const_int(expr, value):
    return is_number(expr) and same(expr, value)


def prod(x):
    return _product(x) if x else tir.const(1, "int32")


def ceil_div(a, b):
    return tir.indexdiv(a + b - 1, b)


def get_max_power2_factor(n, max_value=None):
    power = n & -n
    while max_value is not None and power > max(max_value, 1):
        power //= 2
    return power


def ravel_index(indices, shape):
    flat = 0
    for index, size in zip(indices, shape):
        flat = flat * size + index
    return flat


def _divisor(size):
    """An empty tensor has no element to find, so any divisor serves."""
    return 1 if same(size, 0) else size


def unravel_index(idx, shape):
    inner = [idx // _divisor(_product(shape[d + 1 :])) for d in range(len(shape))]
    return inner[:1] + [index % _divisor(size) for index, size in zip(inner[1:], shape[1:])]


def get_pad_tuple_generic(padding, kernel):
    """The padding before and after each dimension of the kernel."""
    rank = len(kernel)
    if is_sequence(padding):
        require(len(padding) in (rank, 2 * rank), f"the padding needs {rank} or {2 * rank} sizes, not {len(padding)}")
        return [list(padding[:rank]), list(padding[-rank:])]
    if not isinstance(padding, str):
        return [[padding] * rank, [padding] * rank]
    require(padding in ("SAME", "VALID"), f'the padding is "SAME" or "VALID", not "{padding}"')
    if padding == "VALID":
        return [[0] * rank, [0] * rank]
    return [[size // 2 for size in kernel], [(size - 1) // 2 for size in kernel]]


def _flat_padding(rank):
    def flat(padding, kernel):
        before, after = get_pad_tuple_generic(padding, kernel if isinstance(padding, str) else [1] * rank)
        return tuple(before + after)

    return flat


get_pad_tuple1d = _flat_padding(1)
get_pad_tuple = _flat_padding(2)
get_pad_tuple3d = _flat_padding(3)


def infer_pad(data, data_pad):
    padded = data if data_pad is None else data_pad
    return tuple(get_const_int((padded.shape[d] - data.shape[d]) // 2) for d in (2, 3))


# What the operators share.


def _product(sizes):
    total = 1
    for size in sizes:
        total = total * size
    return total


def _tabulate(shape, element, name, tag, axes="ax", attrs=None):
    """A computation whose rule takes a list of indices. `axes` has their names, or the stem of those."""
    names = axes if is_sequence(axes) else [f"{axes}{d}" for d in range(len(shape))]
    sizes = [simplify(size) for size in shape]
    return te.compute(sizes, lambda *at: element(list(at)), name=name, tag=tag, attrs=attrs, varargs_names=names)


def _dimension(axis, rank):
    require(-rank <= axis < rank, f"a tensor of {rank} dimension{'' if rank == 1 else 's'} has no axis {axis}")
    return axis % rank


def _listed(value, count=1):
    return list(value) if is_sequence(value) else [value] * count


def _replaced(items, place, *others):
    return [*items[:place], *others, *items[place + 1 :]]


def _require_agreement(a, b, message, rule="invalid-argument"):
    """Only numbers can be seen to differ. `message` has a place for each."""
    if is_number(a) and is_number(b):
        require(same(a, b), message.format(*get_const_tuple([a, b])), rule)
