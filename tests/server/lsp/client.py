"""An editor for tests: it runs `heddle lsp`, which $HEDDLE names, in a folder of its own."""

import json
import os
import queue
import subprocess
import tempfile
import textwrap
import threading
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

HEDDLE = os.path.abspath(os.environ["HEDDLE"])
PATIENCE_SECONDS = 300  # Only so that a server that hangs fails the test.
PUBLISH = "textDocument/publishDiagnostics"

# `Y = 2 X`, and a schedule that makes it a CUDA kernel.
PROGRAM = """\
import tvm
from tvm.script import tir as T


@T.prim_func
def scale(X: T.Buffer((1024,), "float32"), Y: T.Buffer((1024,), "float32")):
    for i in range(1024):
        with T.block("double"):
            v = T.axis.spatial(1024, i)
            Y[v] = X[v] * T.float32(2)


"""
SCHEDULE = """\
sch = tvm.tir.Schedule(scale)
(i,) = sch.get_loops(sch.get_block("double"))
outer, inner = sch.split(i, [None, 64])
sch.bind(outer, "blockIdx.x")
sch.bind(inner, "threadIdx.x")
"""
INDENTED_SCHEDULE = textwrap.indent(SCHEDULE, "    ")
KERNEL = PROGRAM + SCHEDULE
MISSPELT = KERNEL.replace('get_block("double")', 'get_block("duoble")')


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def position(text: str, index: int) -> dict[str, int]:
    before = text[:index]
    return {"line": before.count("\n"), "character": units(before.rpartition("\n")[2])}


def span(text: str, part: str) -> dict[str, Any]:
    """The range of the last `part` in `text`."""
    start = text.rindex(part)
    return {"start": position(text, start), "end": position(text, start + len(part))}


def edited(text: str, edits: list[Any]) -> str:
    def index(at: Any) -> int:
        return next(i for i in range(len(text) + 1) if position(text, i) == at)

    places = [(index(edit["range"]["start"]), index(edit["range"]["end"]), edit["newText"]) for edit in edits]
    for start, end, new in sorted(places, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def framed(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def codes(diagnostics: list[Any]) -> list[str]:
    return [diagnostic["code"] for diagnostic in diagnostics]


class Editor(unittest.TestCase):
    maxDiff = None

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="heddle é "))).resolve()
        (self.folder / "tmp").mkdir()
        self.uri = self.uri_of("a.py")
        self.unread: list[Any] = []
        self.versions: dict[str, int] = {}
        self.last_id = 0

    def uri_of(self, name: str) -> str:
        return (self.folder / name).as_uri()

    def launch(self, *flags: str) -> None:
        self.server = subprocess.Popen(
            [HEDDLE, "lsp", "--verbose", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=os.environ | {"XDG_CACHE_HOME": str(self.folder / "cache"), "TMPDIR": str(self.folder / "tmp")},
        )
        self.messages: queue.Queue[Any] = queue.Queue()
        self.log: queue.Queue[str] = queue.Queue()
        self.enterContext(self.server)
        for read in (self._read_messages, self._read_log):
            reader = threading.Thread(target=read)
            reader.start()
            self.addCleanup(reader.join)
        self.addCleanup(self.server.kill)

    def _read_messages(self) -> None:
        output = self.server.stdout
        assert output
        try:
            while header := output.readline():
                length = int(header.removeprefix(b"Content-Length: "))
                assert output.readline() == b"\r\n"
                self.messages.put(json.loads(output.read(length)))
        finally:
            self.messages.put(None)

    def _read_log(self) -> None:
        for line in self.server.stderr or []:
            self.log.put(line.decode())
        self.log.put("")

    def start(self, capabilities: Any = None, options: Any = None, flags: tuple[str, ...] = ()) -> Any:
        self.launch(*flags)
        result = self.request("initialize", {"capabilities": capabilities or {}, "initializationOptions": options})
        self.notify("initialized", {})
        return result

    def write(self, data: bytes) -> None:
        assert self.server.stdin
        self.server.stdin.write(data)
        self.server.stdin.flush()

    def send(self, **message: Any) -> None:
        self.write(framed(json.dumps({"jsonrpc": "2.0", **message}).encode()))

    def notify(self, method: str, params: Any = None) -> None:
        self.send(method=method, params=params)

    def begin(self, method: str, params: Any = None) -> int:
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        return self.last_id

    def take(self, wanted: Callable[[Any], bool]) -> Any:
        """The first such message that has not been taken yet."""
        for message in self.unread:
            if wanted(message):
                self.unread.remove(message)
                return message
        while (message := self.messages.get(timeout=PATIENCE_SECONDS)) is not None:
            if wanted(message):
                return message
            self.unread.append(message)
        raise AssertionError("the server's output ended, or had something other than a message")

    def response(self, request_id: Any) -> Any:
        return self.take(lambda message: "method" not in message and message["id"] == request_id)

    def error_code(self, request_id: Any) -> int:
        return int(self.response(request_id)["error"]["code"])

    def request(self, method: str, params: Any = None) -> Any:
        response = self.response(self.begin(method, params))
        self.assertNotIn("error", response)
        return response["result"]

    def sent(self, method: str, **fields: Any) -> Any:
        """The next message of that method from the server whose parameters have those fields."""
        return self.take(lambda it: it.get("method") == method and fields.items() <= it.get("params", {}).items())

    def await_log(self, part: str) -> None:
        while part not in self.log.get(timeout=PATIENCE_SECONDS):
            pass

    def open(self, text: str, uri: str = "") -> None:
        uri = uri or self.uri
        self.versions[uri] = 1
        item = {"uri": uri, "languageId": "python", "version": 1, "text": text}
        self.notify("textDocument/didOpen", {"textDocument": item})

    def change(self, *changes: Any, uri: str = "") -> None:
        uri = uri or self.uri
        self.versions[uri] += 1
        document = {"uri": uri, "version": self.versions[uri]}
        self.notify("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def diagnostics(self, uri: str = "") -> Any:
        """The next ones for the document's current version."""
        uri = uri or self.uri
        return self.sent(PUBLISH, uri=uri, version=self.versions[uri])["params"]["diagnostics"]

    def status(self) -> Any:
        return self.sent("heddle/status", uri=self.uri, version=self.versions[self.uri])["params"]

    def about(self, uri: str = "", **params: Any) -> Any:
        return {"textDocument": {"uri": uri or self.uri}, **params}

    def at(self, text: str, part: str, uri: str = "", **params: Any) -> Any:
        """The parameters of a request at the start of the last `part`."""
        return self.about(uri, position=span(text, part)["start"], **params)
