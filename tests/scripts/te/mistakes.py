from tvm import te

X = te.placeholder((6, 9), name="X")
col = te.reduce_axis((0, 9), "col")


def test_reduction_inside_an_expression():
    te.compute((6,), lambda row: te.sum(X[row, col], axis=col) / 9)  # expect: error[invalid-argument]


def test_rank():
    te.compute((6,), lambda row: X[row] + 1)  # expect: error[type-mismatch]
    te.compute((6,), lambda row: X[row, 0, 0])  # expect: error[type-mismatch]
    te.compute((6,), lambda row, col: X[row, col])  # expect: error[invalid-argument]


def test_spatial_axis_in_a_reduction():
    Y = te.compute((9,), lambda at: X[0, at])
    te.sum(Y[Y.op.axis[0]], axis=Y.op.axis[0])  # expect: error[invalid-argument]


def test_placeholder_left_out():
    te.create_prim_func([te.compute((6,), lambda row: X[row, 0])])  # expect: error[invalid-argument]


def test_shapes_do_not_broadcast():
    X + te.placeholder((6,))  # expect: error[type-mismatch]


def test_clauses_that_tvm_drops():
    Y = te.compute((6,), lambda row: te.sum(X[row, col], axis=col, where=col < row))  # expect: warning[ignored-argument]
    Z = te.compute((6,), lambda row: te.sum(X[row, col], axis=col, init=Y[row]))  # expect: warning[ignored-argument]
    te.create_prim_func([X, Z])


def test_overrun():
    te.create_prim_func([X, te.compute((6,), lambda row: X[row + 1, 0])])  # expect: error[out-of-bounds]
