"""Building and running what the editor has."""

from typing import Any

from client import KERNEL, MISSPELT, PROGRAM, SCHEDULE, Editor


class Commands(Editor):
    def setUp(self) -> None:
        super().setUp()
        self.start(options={"arch": "sm_90"})

    def command(self, verb: str, **argument: Any) -> Any:
        return {"command": f"heddle.server.{verb}", "arguments": [{"uri": self.uri, **argument}], "workDoneToken": "t"}

    def execute(self, verb: str, **argument: Any) -> Any:
        return self.request("workspace/executeCommand", self.command(verb, **argument))

    def progress(self) -> list[str]:
        return [message["params"]["value"]["kind"] for message in self.unread if message["method"] == "$/progress"]

    def test_builds_unsaved_text_with_its_unsaved_imports(self) -> None:
        (self.folder / "heddle.toml").write_text('tvm-version = "0.19"\n')
        self.open(PROGRAM.replace("T.float32(2)", "T.float32(37)"), self.uri_of("programs.py"))
        self.open("import tvm\nfrom programs import scale\n" + SCHEDULE)
        result = self.execute("build", outputDir="out", kernel="scale")
        self.assertTrue(result["ok"], result["output"])
        self.assertIn(f"({self.folder}/a.py:3): proved", result["output"])
        self.assertIn("37", (self.folder / "out/scale.cu").read_text())
        # It is compiled for the editor's architecture, or else the output says what is missing for that.
        self.assertNotEqual("sm_90" in (self.folder / "out/scale.json").read_text(), "NVRTC" in result["output"])
        self.assertFalse((self.folder / "a.py").exists())
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_builds_nothing_of_a_faulty_script(self) -> None:
        self.open(MISSPELT)
        result = self.execute("build")
        self.assertFalse(result["ok"])
        self.assertIn("error[unknown-block]", result["output"])
        self.assertFalse((self.folder / "heddle-build").exists())

    def test_runs_a_script_that_has_no_file(self) -> None:
        self.uri = "untitled:1"
        self.open(KERNEL)
        result = self.execute("run")
        self.assertTrue(result["ok"], result["output"])
        self.assertNotIn("progress", result["output"])
        self.assertEqual((self.progress()[0], self.progress()[-1]), ("begin", "end"))
        refusal = self.response(self.begin("workspace/executeCommand", self.command("build")))
        self.assertIn("save the script", refusal["error"]["message"])

    def test_runs_at_given_sizes(self) -> None:
        self.open(
            'import tvm\nfrom tvm import te\nX = te.placeholder((te.var("n"),))\n'
            "Y = te.compute(X.shape, lambda i: X[i] * 2)\nsch = tvm.tir.Schedule(te.create_prim_func([X, Y]))\n"
        )
        self.assertFalse(self.execute("run")["ok"])
        result = self.execute("run", set=["n=70"])
        self.assertTrue(result["ok"], result["output"])
        self.assertIn("n = 70", result["output"])

    def test_a_run_leaves_the_server_free_and_can_be_cancelled(self) -> None:
        endless = PROGRAM.replace("for i in range(1024)", "for i, k in T.grid(1024, 1000000)").replace(
            "            Y[v] = X[v]",
            "            r = T.axis.reduce(1000000, k)\n            with T.init():\n"
            "                Y[v] = T.float32(0)\n            Y[v] = Y[v] + X[(v + r) % 1024]",
        )
        self.open(endless)
        run = self.begin("workspace/executeCommand", self.command("run"))
        self.take(lambda message: "%" in message.get("params", {}).get("value", {}).get("message", ""))
        self.change({"text": MISSPELT})
        self.assertEqual(len(self.diagnostics()), 1)
        self.notify("$/cancelRequest", {"id": run})
        self.assertEqual(self.error_code(run), -32800)
        self.assertEqual(self.progress()[-1], "end")
        self.request("shutdown")
        self.notify("exit")
        self.assertEqual(self.server.wait(), 0)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])
