"""How quickly the language server answers an edit and a hover, and how its memory grows."""

import itertools
import json
import math
import re
import subprocess
import textwrap
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.report import BenchError, judge, print_table, run, say
from bench.suite import ROOT

TIMES_FASTER_THAN_TVM = 5
TIMES_THE_EXAMPLE = 3
LONG_FILE_LINES = 2500
MOST_GROWTH = 1.1
SAMPLES = 200

EXAMPLE = ROOT / "examples" / "matmul.py"
SIZES = "M, N, K = "
LAST_STEP = "sch.decompose_reduction(product, k_tile)"


def with_rows(line: str, number: int) -> str:
    """A line of sizes that no other number gives, so that no edit finds its answer kept."""
    return re.sub(f"{SIZES}\\d+", f"{SIZES}{64 * (4 + number)}", line)


def long_files() -> dict[str, str]:
    """The example many times over, each time with other sizes."""
    head, mark, rest = EXAMPLE.read_text(encoding="utf-8").partition(SIZES)
    count = math.ceil(LONG_FILE_LINES / rest.count("\n"))
    kernels = [with_rows(mark + rest, number) for number in range(count)]
    functions = [f"def kernel_{number}():\n{textwrap.indent(body, '    ')}" for number, body in enumerate(kernels)]
    return {"module code": head + "".join(kernels), "functions": head + "".join(functions)}


@dataclass(frozen=True)
class Time:
    """Seconds by the clock, and of the processor, which a busy machine disturbs less."""

    wall: float
    processor: float


def percentile(times: Sequence[Time], percent: int) -> Time:
    rank = math.ceil(len(times) * percent / 100) - 1
    return Time(sorted(each.wall for each in times)[rank], sorted(each.processor for each in times)[rank])


class Editor:
    """A client of `heddle lsp`, with one document open."""

    def __init__(self, process: subprocess.Popen[bytes], path: Path) -> None:
        if process.stdin is None or process.stdout is None:
            raise BenchError("the server has no pipes")
        self.input, self.output, self.folder = process.stdin, process.stdout, Path(f"/proc/{process.pid}")
        self.uri = path.as_uri()
        self.lines = path.read_text(encoding="utf-8").split("\n")
        self.numbers = itertools.count(100)
        self.request("initialize", {"capabilities": {}})
        self.send(method="initialized", params={})
        document = {"uri": self.uri, "languageId": "python", "version": 1, "text": "\n".join(self.lines)}
        self.opening = self.timed(lambda: self.await_status("didOpen", {"textDocument": document}, "proved"))

    def send(self, **message: Any) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.input.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.input.flush()

    def receive(self) -> Any:
        if not (header := self.output.readline()):
            raise BenchError("the server has ended")
        self.output.readline()
        return json.loads(self.output.read(int(header.split(b":")[1])))

    def request(self, method: str, params: Any) -> Any:
        number = next(self.numbers)
        self.send(id=number, method=method, params=params)
        while "method" in (message := self.receive()) or message["id"] != number:
            pass
        return message.get("result")

    def await_status(self, method: str, params: Any, state: str | None) -> None:
        """Returns once the diagnostics and the status of that version have come."""
        self.send(method=f"textDocument/{method}", params=params)
        awaited = {"textDocument/publishDiagnostics", "heddle/status"}
        while awaited:
            message = self.receive()
            if message.get("method") in awaited and message["params"]["version"] == params["textDocument"]["version"]:
                awaited.remove(message["method"])
                if state and message["params"].get("state", state) != state:
                    raise BenchError(f"the script is not {state}: {message['params']}")

    def processor_seconds(self) -> float:
        return sum(int(each.read_text().split()[0]) for each in self.folder.glob("task/*/schedstat")) / 1e9

    def megabytes(self) -> float:
        return int((self.folder / "status").read_text().split("VmRSS:")[1].split()[0]) / 1024

    def timed(self, action: Callable[[], None]) -> Time:
        used, start = self.processor_seconds(), time.perf_counter()
        action()
        return Time(time.perf_counter() - start, self.processor_seconds() - used)

    def line_with(self, text: str, turn: int) -> int:
        """Each turn takes another kernel's."""
        found = [number for number, line in enumerate(self.lines) if text in line]
        return found[turn * 7 % len(found)]

    def replace(self, line: int, text: str, state: str | None) -> Time:
        span = {"start": {"line": line, "character": 0}, "end": {"line": line, "character": len(self.lines[line])}}
        self.lines[line] = text
        document = {"uri": self.uri, "version": next(self.numbers)}
        change = {"textDocument": document, "contentChanges": [{"range": span, "text": text}]}
        return self.timed(lambda: self.await_status("didChange", change, state))

    def resize(self, turn: int) -> Time:
        line = self.line_with(SIZES, turn)
        return self.replace(line, with_rows(self.lines[line], next(self.numbers)), "proved")

    def half_type(self, turn: int) -> Time:
        """Cuts a call off at its bracket, and mends it again, which is not timed."""
        line = self.line_with(LAST_STEP, turn)
        whole = self.lines[line]
        taken = self.replace(line, f"{whole[: whole.index('(')]}({next(self.numbers)}, ", None)
        self.replace(line, whole, "proved")
        return taken

    def hover(self, turn: int) -> Time:
        line = self.line_with("sch.reorder(", turn)
        position = {"line": line, "character": self.lines[line].index("i_block")}

        def ask() -> None:
            if not self.request("textDocument/hover", {"textDocument": {"uri": self.uri}, "position": position}):
                raise BenchError("the hover over a loop is empty")

        return self.timed(ask)


@contextmanager
def editing(heddle: Path, path: Path, text: str) -> Iterator[Editor]:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    pipe = subprocess.PIPE
    with subprocess.Popen([heddle, "lsp"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process:
        try:
            yield Editor(process, path)
        finally:
            process.kill()


def time_tvm(python: Path, folder: Path) -> list[Time]:
    scripts = [folder / f"matmul_{number}.py" for number in range(SAMPLES // 4)]
    for number, script in enumerate(scripts):
        script.write_text(with_rows(EXAMPLE.read_text(encoding="utf-8"), number), encoding="utf-8")
    return [Time(*each) for each in json.loads(run([python, "-m", "bench.tvm_side", "lower", *scripts]))]


def measure_memory(editor: Editor, edits: int) -> tuple[float, float]:
    """After a tenth of the edits, and after all. A third of them leave a line half typed."""
    sizes = []
    for turn in range(max(edits // 3, 1)):
        editor.resize(turn)
        editor.half_type(turn)
        sizes.append(editor.megabytes())
    return sizes[len(sizes) // 10], sizes[-1]


def judge_times(times: dict[str, list[Time]], long_edits: Sequence[str], wall: bool) -> bool:
    def at(name: str, percent: int) -> float:
        found = percentile(times[name], percent)
        return found.wall if wall else found.processor

    example = at("Edit the example", 95)
    faster = at("TVM parses, schedules and lowers it", 50) / example
    ratios = {name: at(name, 95) / example for name in long_edits}
    verdicts = [
        judge(
            f"An edit takes under a fifth of TVM's median (1/{faster:.1f})",
            [] if faster > TIMES_FASTER_THAN_TVM else ["the example"],
        ),
        judge(
            f"In a long file, at most {TIMES_THE_EXAMPLE} times as long ({max(ratios.values()):.1f})",
            [name for name, ratio in ratios.items() if ratio > TIMES_THE_EXAMPLE],
        ),
    ]
    return all(verdicts)


def compare(heddle: Path, python: Path, folder: Path, edits: int, wall: bool) -> bool:
    times: dict[str, list[Time]] = {}
    with editing(heddle, folder / "matmul.py", EXAMPLE.read_text(encoding="utf-8")) as editor:
        times["TVM parses, schedules and lowers it"] = time_tvm(python, folder)
        times["Edit the example"] = [editor.resize(turn) for turn in range(SAMPLES)]
        times["Hover in the example"] = [editor.hover(turn) for turn in range(SAMPLES)]
    long_edits = []
    for layout, text in long_files().items():
        say(f"editing a long file of {layout}")
        with editing(heddle, folder / "long.py", text) as editor:
            name = f"{len(editor.lines):,} lines of {layout}"
            long_edits.append(f"Edit {name}")
            times[f"Open {name}"] = [editor.opening]
            actions = {"Edit": editor.resize, "Half type in": editor.half_type, "Hover in": editor.hover}
            for verb, action in actions.items():
                times[f"{verb} {name}"] = [action(turn) for turn in range(SAMPLES)]
    say(f"making {edits:,} edits")
    with editing(heddle, folder / "long.py", long_files()["module code"]) as editor:
        early, late = measure_memory(editor, edits)

    rows = []
    for name, samples in times.items():
        median, high = percentile(samples, 50), percentile(samples, 95)
        seconds = [median.wall, high.wall, median.processor, high.processor]
        rows.append([name, *(f"{1e3 * each:.2f}" for each in seconds)])
    print(f"Milliseconds; the targets are judged by {'the clock' if wall else 'processor time'}:\n")
    print_table(["What", "Clock, median", "95th percentile", "Processor, median", "95th percentile"], rows)
    is_quick = judge_times(times, long_edits, wall)
    target = f"Memory is flat over {edits:,} edits ({early:.0f} MB after a tenth, {late:.0f} MB after all)"
    return judge(target, ["the long file"] if late > MOST_GROWTH * early else []) and is_quick
