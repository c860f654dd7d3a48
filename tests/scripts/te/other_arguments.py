"""The defaults make no schedule, so a command line that does is checked, and its faults are warnings."""

import argparse

import tvm
from tvm import te

parser = argparse.ArgumentParser()
parser.add_argument("--backend", default="numpy")
parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
args = parser.parse_args()

if args.backend in ("tvm", "both"):
    if args.device != "gpu":
        raise RuntimeError("only for a GPU")
    X = te.placeholder((4096,), name="X")
    Y = te.compute((4096,), lambda i: X[i] + 1, name="Y")
    s = te.create_schedule(Y.op)
    s[Y].bind(Y.op.axis[0], te.thread_axis("threadIdx.x"))  # expect: warning[launch-limit]
    tvm.build(s, [X, Y], "cuda")
