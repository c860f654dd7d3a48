import tvm
from tvm import te

n = te.var("n")
A = te.placeholder((n, 100), name="A")
k = te.reduce_axis((0, 100), name="k")
B = te.compute((n,), lambda i: te.sum(A[i, k], axis=k), name="B")
s = te.create_schedule(B.op)
outer, inner = s[B].split(B.op.axis[0], factor=48)
s[B].bind(outer, te.thread_axis("blockIdx.x"))
s[B].bind(inner, te.thread_axis("threadIdx.x"))
kernel = tvm.build(s, [A, B], "cuda", name="rows")
