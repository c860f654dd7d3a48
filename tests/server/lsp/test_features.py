"""Each request, from the editor's position to the editor's ranges. The features' own tests say what they must find."""

from typing import Any

from client import KERNEL, MISSPELT, PROGRAM, Editor, codes, edited, position, span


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

    def test_completion_of_a_half_typed_line_survives_the_next_key(self) -> None:
        text = TEXT + "'😀'; sch.get_block(\"do"
        self.change({"text": text})
        asked = self.begin("textDocument/completion", self.about(position=position(text, len(text))))
        self.change({"text": text + "u"})
        (item,) = [it for it in self.response(asked)["result"] if "double" in it["label"]]
        self.assertIn("'😀'; sch.get_block(\"double", edited(text, [item["textEdit"]]).removeprefix(TEXT))

    def test_signature_help(self) -> None:
        found = self.request("textDocument/signatureHelp", self.at(TEXT, "[None"))
        self.assertIn("factors", found["signatures"][0]["parameters"][found["activeParameter"]]["label"])

    def test_no_parameter_is_marked_for_an_unknown_argument(self) -> None:
        text = TEXT + "sch.split(i, colour=7"
        self.change({"text": text})
        (signature,) = self.request("textDocument/signatureHelp", self.at(text, "7"))["signatures"]
        self.assertEqual(signature["parameters"], [])

    def test_no_symbol_has_a_blank_name(self) -> None:
        self.change({"text": TEXT.replace("double", " ")})
        self.assertIn('" "', [symbol["name"] for symbol in self.request("textDocument/documentSymbol", self.about())])

    def test_definition_and_references(self) -> None:
        (definition,) = self.request("textDocument/definition", self.at(TEXT, "double"))
        self.assertEqual((definition["uri"], definition["range"]["start"]["line"]), (self.uri, 7))
        found = self.request("textDocument/references", self.at(TEXT, "inner", context={"includeDeclaration": False}))
        self.assertIn({"uri": self.uri, "range": span(TEXT, "inner")}, found)

    def test_symbols_are_flat_for_a_client_that_cannot_nest_them(self) -> None:
        symbols = self.request("textDocument/documentSymbol", self.about())
        lines = {symbol["name"]: symbol["location"]["range"]["start"]["line"] for symbol in symbols}
        self.assertEqual(lines["double"], 7)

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


class Capabilities(Editor):
    def test_answers_in_the_forms_that_the_client_knows(self) -> None:
        supported = {
            "hover": {"contentFormat": ["plaintext", "markdown"]},
            "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
            "signatureHelp": {"signatureInformation": {"parameterInformation": {"labelOffsetSupport": True}}},
        }
        self.start({"textDocument": supported})
        self.open(TEXT)
        for part, start in (("inner", "loop i_1 "), ("split", "split ")):
            contents = self.request("textDocument/hover", self.at(TEXT, part))["contents"]
            self.assertEqual(contents["kind"], "plaintext")
            self.assertRegex(contents["value"], f"^{start}[^`]*$")
        program = self.request("textDocument/documentSymbol", self.about())[0]
        self.assertEqual((program["name"], program["children"][0]["name"]), ("scale", "double"))
        (signature,) = self.request("textDocument/signatureHelp", self.at(TEXT, "[None"))["signatures"]
        self.assertIn("factors", signature["label"][slice(*signature["parameters"][1]["label"])])

    def test_names_kinds_of_actions_only_to_a_client_that_knows_them(self) -> None:
        self.assertIs(self.start()["capabilities"]["codeActionProvider"], True)

    def test_a_lens_is_on_one_line(self) -> None:
        self.start()
        self.open(KERNEL + 'tvm.build(\n    sch.mod,\n    target="cuda",\n)\n')
        ranges = [lens["range"] for lens in self.request("textDocument/codeLens", self.about())]
        self.assertEqual({each["end"]["line"] - each["start"]["line"] for each in ranges}, {0})

    def test_sends_nothing_that_a_described_feature_lacks(self) -> None:
        bare = {name: {} for name in ("hover", "completion", "signatureHelp", "codeAction", "publishDiagnostics")}
        self.assertIs(self.start({"textDocument": bare})["capabilities"]["codeActionProvider"], False)
        text = KERNEL + "sch.unroll(i)\n"
        self.open(text)
        (stale,) = self.diagnostics()
        self.assertNotIn("relatedInformation", stale)
        self.assertRegex(stale["message"], r"\nnote: .* \(line 15\)")
        self.assertIsNone(self.request("textDocument/codeAction", self.about(range=stale["range"])))
        self.assertIsInstance(self.request("textDocument/hover", self.at(text, "inner"))["contents"], str)
        method = self.request("textDocument/completion", self.at(text, "unroll"))[0]
        (signature,) = self.request("textDocument/signatureHelp", self.at(text, "[None"))["signatures"]
        self.assertEqual((type(method["documentation"]), type(signature["documentation"])), (str, str))

    def test_prefers_no_action_for_a_client_that_cannot(self) -> None:
        literals = {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix"]}}}
        self.start({"textDocument": {"codeAction": literals}})
        self.open(MISSPELT)
        fix = self.request("textDocument/codeAction", self.about(range=self.diagnostics()[0]["range"]))[0]
        self.assertEqual((fix["title"], fix.get("isPreferred")), ('Write "double"', None))


class Actions(Editor):
    def actions(self, where: Any, **context: Any) -> Any:
        return self.request("textDocument/codeAction", self.about(range=where, context={"diagnostics": [], **context}))

    def test_each_quick_fix_clears_its_diagnostic(self) -> None:
        self.start({"workspace": {"workspaceEdit": {"documentChanges": True}}})
        text = awkward(MISSPELT)
        self.open(text)
        (found,) = self.diagnostics()
        fix, suppression = self.actions(found["range"], only=["quickfix"])
        self.assertEqual((fix["title"], fix["isPreferred"]), ('Write "double"', True))
        for action, expected in ((fix, TEXT), (suppression, "# heddle: ignore[unknown-block]\r\n")):
            self.assertEqual(action["diagnostics"], [found])
            (change,) = action["edit"]["documentChanges"]
            self.assertEqual(change["textDocument"], {"uri": self.uri, "version": 1})
            self.assertIn(expected, edited(text, change["edits"]))
            self.change({"text": edited(text, change["edits"])})
            self.assertEqual(self.diagnostics(), [])

    def test_offers_only_what_is_asked_for(self) -> None:
        self.start()
        self.open(MISSPELT)
        self.assertEqual(self.actions(whole(MISSPELT), only=["refactor", "quick"]), [])
        self.assertEqual(self.actions(span(MISSPELT, "import"), triggerKind=2), [])

    def test_fixes_all_functions_at_once(self) -> None:
        guarded = PROGRAM.replace("            Y[v] = X", "            if v < 2048:\n                Y[v] = X")
        text = guarded + guarded.replace("scale", "other")
        self.start()
        self.open(text)
        self.assertEqual(codes(self.diagnostics()), ["redundant-guard"] * 2)
        (action,) = self.actions(span(text, "import"), only=["source.fixAll"])
        self.change({"text": edited(text, action["edit"]["changes"][self.uri])})
        self.assertEqual(self.diagnostics(), [])
