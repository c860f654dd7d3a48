"""The defaults make no schedule, but their program has an error, which other arguments must not turn into a warning."""

import argparse

import tvm
from tvm import te

parser = argparse.ArgumentParser()
parser.add_argument("--tiled", action="store_true")

X = te.placeholder((16,), name="X")
Y = te.compute((16,), lambda i: X[i + 1], name="Y")  # expect: error[out-of-bounds]
function = te.create_prim_func([X, Y])
if parser.parse_args().tiled:
    sch = tvm.tir.Schedule(function)
    sch.split(sch.get_loops("Y")[0], [4, 4])
