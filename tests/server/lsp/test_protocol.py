"""The life of a session, and what happens to requests on the way."""

import signal
import subprocess

from client import INDENTED_SCHEDULE, KERNEL, MISSPELT, PATIENCE_SECONDS, PROGRAM, PUBLISH, Editor, codes, framed

# So many schedules that a message which follows the start of their analysis arrives long before its end.
LONG = PROGRAM + "for n in range(1, 1000):\n" + INDENTED_SCHEDULE.replace("64", "n")
CANCELLED = -32800
MODIFIED = -32801


class Session(Editor):
    def test_leaves_python_to_its_own_server(self) -> None:
        capabilities = self.start()["capabilities"]
        self.assertEqual(capabilities["positionEncoding"], "utf-16")
        for feature in ("semanticTokens", "rename", "documentFormatting"):
            self.assertNotIn(feature + "Provider", capabilities)

    def test_publishes_before_it_shuts_down(self) -> None:
        self.start()
        self.open(MISSPELT)
        self.assertIsNone(self.request("shutdown"))
        self.assertIn(PUBLISH, [message["method"] for message in self.unread])
        self.assertEqual(self.error_code(self.begin("shutdown")), -32600)
        self.notify("exit")
        self.assertEqual(self.server.wait(), 0)

    def test_fails_if_it_exits_without_shutdown(self) -> None:
        self.start()
        self.open(LONG)
        self.notify("exit")
        self.assertEqual(self.server.wait(), 1)

    def test_fails_if_the_client_goes_away(self) -> None:
        self.start()
        assert self.server.stdin
        self.server.stdin.close()
        self.assertEqual(self.server.wait(), 1)

    def test_ends_with_the_process_that_the_client_names(self) -> None:
        self.launch()
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as editor:
            self.request("initialize", {"processId": editor.pid})
            self.assertIsNone(self.server.poll())
        self.assertEqual(self.server.wait(PATIENCE_SECONDS), -signal.SIGTERM)

    def test_leaves_stale_requests_to_a_client_that_cancels_them(self) -> None:
        self.start({"general": {"staleRequestSupport": {"cancel": True, "retryOnContentModified": []}}})
        self.open(LONG)
        view = self.begin("heddle/view", self.at(LONG, "inner", stage="nest"))
        hover = self.begin("textDocument/hover", self.at(LONG, "inner"))
        self.change({"text": KERNEL})
        self.assertEqual(self.error_code(view), MODIFIED)
        self.notify("$/cancelRequest", {"id": hover})
        self.assertEqual(self.error_code(hover), CANCELLED)

    def test_opens_no_document_whose_version_is_no_integer(self) -> None:
        self.start()
        document = {"uri": "file:///a.py", "version": 1e308, "text": MISSPELT}
        self.notify("textDocument/didOpen", {"textDocument": document})
        self.assertIsNone(self.request("shutdown"))
        self.assertNotIn(PUBLISH, [message["method"] for message in self.unread])

    def test_answers_malformed_messages_and_lives_on(self) -> None:
        self.launch()
        self.assertEqual(self.error_code(self.begin("shutdown")), -32002)
        self.request("initialize", {})
        for data, code in [
            (framed(b"{"), -32700),
            (framed(b"[]"), -32600),
            (framed(b"[" * 100000), -32700),
            (framed(b'{"id": {}, "method": "shutdown"}'), -32600),
            (b"Content-Length: x\r\n\r\n", -32700),
            (b"Content-Type: application/vscode-jsonrpc; charset=utf-16\r\n" + framed(b"[]"), -32700),
            (b"Content-Type: application/vscode-jsonrpc; charset=UTF8\r\n" + framed(b"[]"), -32600),
        ]:
            self.write(data)
            self.assertEqual(self.error_code(None), code)
        self.notify("$/nothing")
        self.notify("$/cancelRequest", {"id": 12345})
        self.notify("textDocument/didOpen")
        self.send(id=0, result=[{"arch": "sm_1"}])
        self.open(MISSPELT)
        self.notify("textDocument/didChange", self.about(contentChanges=[{"text": ""}]))
        for method, params, code in [
            ("textDocument/nothing", {}, -32601),
            ("textDocument/didOpen", {}, -32601),
            ("initialize", {}, -32600),
            ("textDocument/hover", None, -32602),
            ("textDocument/hover", self.about(position="here"), -32602),
            ("textDocument/hover", self.at(KERNEL, "sch", uri=self.uri_of("closed.py")), -32602),
            ("heddle/view", self.at(KERNEL, "sch", stage="ptx"), -32602),
            ("workspace/executeCommand", {"command": "heddle.server.nothing"}, -32602),
            ("workspace/executeCommand", {"command": "heddle.server.run", "arguments": []}, -32602),
        ]:
            with self.subTest(method=method, params=params):
                self.assertEqual(self.error_code(self.begin(method, params)), code)
        self.assertEqual(codes(self.diagnostics()), ["unknown-block"])
        self.assertEqual([message["method"] for message in self.unread if message["method"] != "heddle/status"], [])


class Cancellation(Editor):
    def setUp(self) -> None:
        super().setUp()
        self.start()
        self.open(LONG)
        self.await_log("analyzing")

    def test_an_edit_stops_the_analysis(self) -> None:
        self.change({"text": MISSPELT})
        self.assertEqual(codes(self.diagnostics()), ["unknown-block"])
        self.await_log("cancelled an analysis")
        self.assertEqual(self.unread, [])

    def test_a_request_that_waits_can_be_cancelled(self) -> None:
        hover = self.begin("textDocument/hover", self.at(LONG, "inner"))
        self.notify("$/cancelRequest", {"id": hover})
        self.assertEqual(self.error_code(hover), CANCELLED)
        self.change({"text": KERNEL})
        self.request("shutdown")
        self.assertEqual([message for message in self.unread if "id" in message], [])

    def test_a_request_is_answered_for_its_own_version(self) -> None:
        stale = self.begin("textDocument/hover", self.at(LONG, "inner"))
        self.change({"text": KERNEL})
        self.assertIn("64", self.request("textDocument/hover", self.at(KERNEL, "inner"))["contents"]["value"])
        self.assertEqual(self.error_code(stale), MODIFIED)

    def test_closing_leaves_no_diagnostics(self) -> None:
        self.notify("textDocument/didClose", self.about())
        self.request("shutdown")
        self.assertEqual([message["params"] for message in self.unread], [{"uri": self.uri, "diagnostics": []}])
