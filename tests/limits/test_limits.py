"""Scripts that ask for too much: each ends within 1 GiB, with a diagnostic that names the limit."""

import json
import os
import resource
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

PRELUDE = """
import tvm
from tvm import te
from tvm.script import tir as T

def chain(count, step=lambda X, i, j: X[i, j] + 1):
    tensors = [te.placeholder((256, 256))]
    for number in range(count):
        tensors.append(te.compute((256, 256), lambda i, j: step(tensors[-1], i, j), name=f"s{number}"))
    return tensors

def tensorir(tensors):
    sch = tvm.tir.Schedule(te.create_prim_func([tensors[0], tensors[-1]]))
    return sch, *sch.get_loops(f"s{len(tensors) - 2}")
"""

TENSORIR = "sch, i, j = tensorir(chain(1))\n"
TE = "A, B = chain(1)\ns = te.create_schedule(B.op)\ni, j = B.op.axis\n"
DOUBLING = "tensors = chain(60, lambda X, i, j: X[i, j] * X[j, i])\n"
OFTEN = "for _ in range(10**7):\n    "
STEPS = "evaluation takes more than 10000000 steps"


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    # Only so that a hang fails, and does not wait.
    resource.setrlimit(resource.RLIMIT_CPU, (300, 300))


class Limits(unittest.TestCase):
    def check(self, text):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.folder / "script.py").write_text(PRELUDE + textwrap.dedent(text))
        done = subprocess.run(
            [os.environ["HEDDLE"], "check", "--output-format", "json", "script.py"],
            cwd=self.folder,
            capture_output=True,
            text=True,
            # The sanitizers reserve terabytes of addresses.
            preexec_fn=None if os.environ.get("HEDDLE_SANITIZED") else cap,
            check=False,
        )
        self.assertIn(done.returncode, (0, 1), done.stderr)
        return json.loads(done.stdout)["files"][0]

    def stops(self, text, limit, rule="not-analyzed"):
        report = self.check(text)
        self.assertIn(limit, " ".join(each["message"] for each in report["diagnostics"] if each["rule"] == rule))
        self.assertNotEqual(report["entries"][0]["proof"], "proved")
        errors = {each["rule"] for each in report["diagnostics"] if each["severity"] == "error"}
        self.assertLessEqual(errors, {rule})

    def test_endless_loops(self):
        self.stops("while True:\n    pass\n" + TENSORIR, "a loop never ends")
        self.stops(TENSORIR + "while True:\n    sch.reorder(j, i)\n", STEPS)

    def test_endless_recursion(self):
        self.stops("def f():\n    return f()\nf()\n" + TENSORIR, "more than 1500 levels deep")

    def test_large_values(self):
        self.stops("x = [1] * 10**11\n" + TENSORIR, "more than 1048576 elements")
        self.stops(TENSORIR + "sch.split(j, [None, 9**9**9**9])\n", "more than 64 bits")
        self.stops(TENSORIR + "x = []\n" + OFTEN + "x.append([0] * 10**6); sch.reorder(i)\n", "values take more than")

    def test_deep_brackets(self):
        self.stops("x = " + "(" * 100_000 + "1" + ")" * 100_000, "more than 200 brackets", "syntax-error")

    def test_deep_operators(self):
        for operator in ("-", "not ", "lambda a, b: ", "1 if 1 else ", "2**"):
            self.stops('f"{(' + operator * 65_540 + '())$}";', "more than 10000 operators", "syntax-error")

    def test_ten_million_splits(self):
        self.stops(TENSORIR + OFTEN + "j, _ = sch.split(j, [None, 1])\n", "over 500 levels deep")
        self.stops(TENSORIR + OFTEN + "j = sch.fuse(*sch.split(j, [None, 4]))\n", STEPS)
        self.stops(TE + OFTEN + "j, _ = s[B].split(j, 1)\n", "more than 256 axes")
        self.stops(TE + OFTEN + "j = s[B].fuse(*s[B].split(j, 4))\n", "more than 256 axes")

    def test_ten_million_stages(self):
        self.stops(TENSORIR + OFTEN + "sch.cache_read('s0', 0, 'local')\n", STEPS)
        self.stops(TE + OFTEN + "A = s.cache_read(A, 'local', [B])\n", STEPS)

    def test_inlines_that_double_an_expression(self):
        inline = "sch, *_ = tensorir(tensors)\nfor number in range(59):\n    sch.compute_inline(f's{number}')\n"
        self.stops(DOUBLING + inline, "over 50000 operations")
        inline = "s = te.create_schedule(tensors[-1].op)\nfor each in tensors[1:-1]:\n    s[each].compute_inline()\n"
        self.stops(DOUBLING + inline + "tvm.build(s, [tensors[0], tensors[-1]])\n", "over 50000 operations")

    def test_a_long_function(self):
        stores = "".join(f"    A[{i}] = 0\n" for i in range(10_001))
        self.stops("@T.prim_func\ndef f(A: T.Buffer(10001, 'int32')):\n" + stores, "over 10000 statements")

    def test_a_script_reaches_nothing_outside(self):
        report = self.check(
            """
            import os, pathlib, shutil, subprocess
            import numpy as np
            os.system("touch made")
            subprocess.run(["touch", "made"])
            open("made", "w").write("x")
            pathlib.Path("made").write_text("x")
            os.makedirs("made")
            np.save("made", np.zeros(1))
            shutil.copy(__file__, "made")
            os.remove(__file__)
            sch, i, j = tensorir(chain(1))
            sch.reorder(j, i)
            tvm.build(sch.mod, target="llvm").export_library("made.so")
            """
        )
        self.assertEqual(report["entries"][0]["steps"], 1)
        self.assertEqual([path.name for path in self.folder.iterdir()], ["script.py"])
