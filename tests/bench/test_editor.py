"""That the editor's benchmark drives the real server, and reports what misses its target."""

import contextlib
import io
import os
import tempfile
import unittest
from pathlib import Path

from bench import editor
from bench.report import BenchError


class Verdicts(unittest.TestCase):
    def is_met(self, tvm: float, example: list[int], long: float) -> bool:
        seconds = {"TVM parses, schedules and lowers it": [tvm], "long": [long]}
        seconds["Edit the example"] = [*example]
        times = {name: [editor.Time(each, 0) for each in samples] for name, samples in seconds.items()}
        with contextlib.redirect_stdout(io.StringIO()):
            return editor.judge_times(times, ["long"], wall=True)

    def test_the_95th_percentile_counts(self) -> None:
        self.assertTrue(self.is_met(6, [1] * 95 + [9] * 5, 3))
        self.assertFalse(self.is_met(6, [1] * 94 + [9] * 6, 3))

    def test_a_long_file_is_held_against_the_example(self) -> None:
        self.assertFalse(self.is_met(6, [1], 3.1))

    def test_the_long_files_are_long(self) -> None:
        for text in editor.long_files().values():
            self.assertGreaterEqual(text.count("\n"), editor.LONG_FILE_LINES)


@unittest.skipUnless("HEDDLE" in os.environ, "it needs the program, which ctest names")
class Server(unittest.TestCase):
    def test_only_an_edit_that_is_proved_is_timed(self) -> None:
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "matmul.py"
        with editor.editing(Path(os.environ["HEDDLE"]), path, editor.EXAMPLE.read_text(encoding="utf-8")) as client:
            client.resize(0)
            client.half_type(0)
            client.hover(0)
            with self.assertRaisesRegex(BenchError, "not proved"):
                client.replace(client.line_with(editor.LAST_STEP, 0), "sch.get_sblock('D')", "proved")
