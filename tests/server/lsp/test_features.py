"""Each request, from the editor's position to the editor's ranges. The features' own tests say what they must find."""

from typing import Any

from client import KERNEL, Editor, position, span


def awkward(text: str) -> str:
    """The same script, with lines and columns that differ in bytes, code points and UTF-16."""
    lines = [f"'😀'; {line}" if "sch." in line and not line.startswith(" ") else line for line in text.split("\n")]
    return "\r\n".join(lines)


TEXT = awkward(KERNEL)


def whole(text: str) -> Any:
    return {"start": position(text, 0), "end": position(text, len(text))}


class Features(Editor):
    def setUp(self) -> None:
        super().setUp()
        self.start()
        self.open(TEXT)

    def test_hover(self) -> None:
        hover = self.request("textDocument/hover", self.at(TEXT, "inner"))
        self.assertEqual((hover["range"], hover["contents"]["kind"]), (span(TEXT, "inner"), "markdown"))
        self.assertIn("64", hover["contents"]["value"])
        self.assertIsNone(self.request("textDocument/hover", self.at(TEXT, "import")))
        self.request("shutdown")
        self.server.kill()
        self.assertEqual(sum("analyzing" in line for line in iter(self.log.get, "")), 1)

    def test_inlay_hints(self) -> None:
        hints = self.request("textDocument/inlayHint", self.about(range=whole(TEXT)))
        self.assertRegex(str([it["label"] for it in hints if it["position"] == span(TEXT, "None")["end"]]), "16")
        self.assertEqual(self.request("textDocument/inlayHint", self.about(range=span(TEXT, "import"))), [])

    def test_lenses_lead_to_views(self) -> None:
        commands = {it["command"]["title"]: it["command"] for it in self.request("textDocument/codeLens", self.about())}
        self.assertEqual(commands["Build"]["arguments"], [{"uri": self.uri, "kernel": "scale"}])
        (shown,) = commands["CUDA"]["arguments"]
        views = self.request("heddle/view", self.about(shown["uri"], position=shown["position"], stage=shown["stage"]))
        self.assertIn("__global__", views["views"][0]["text"])

    def test_views(self) -> None:
        def view(part: str, stage: str) -> Any:
            (only,) = self.request("heddle/view", self.at(TEXT, part, stage=stage))["views"]
            return only

        for stage in ("nest", "schedule"):
            bound = view("threadIdx", stage)
            self.assertIn("threadIdx.x", bound["text"].split("\n")[bound["changed"][0]])
            self.assertNotIn("threadIdx.x", view("blockIdx", stage)["text"])
        self.assertIn("4096", view("threadIdx", "bounds")["text"])
        self.assertIn("threadIdx.x", view("threadIdx", "lowered")["text"])
        self.assertEqual(view("threadIdx", "cuda")["language"], "cuda")
        self.assertIn("no CUDA form", view("split", "cuda")["text"])

    def test_access_map(self) -> None:
        (access,) = self.request("heddle/accessMap", self.at(TEXT, "X[v]"))["accesses"]
        self.assertEqual((access["buffer"], access["kind"], access["elementBytes"]), ("X", "read", 4))
        lane = {"lane": 9, "thread": [9, 0, 0], "active": True, "elements": [9], "byte": 36, "sector": 1}
        self.assertEqual(access["lanes"][9], lane)
