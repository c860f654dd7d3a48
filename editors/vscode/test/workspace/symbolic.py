import tvm
from tvm import te

n = te.var("n")
X = te.placeholder((n,), name="X")
Y = te.compute((n,), lambda i: X[i] + 1.0, name="Y")

s = te.create_schedule(Y.op)
block, thread = s[Y].split(Y.op.axis[0], factor=64)
s[Y].bind(block, te.thread_axis("blockIdx.x"))
s[Y].bind(thread, te.thread_axis("threadIdx.x"))
kernel = tvm.build(s, [X, Y], target="cuda", name="increment")
