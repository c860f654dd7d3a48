"""What lies around a document: settings, configuration, imports and the other cells of a notebook."""

from typing import Any

from client import KERNEL, MISSPELT, PROGRAM, PUBLISH, SCHEDULE, Editor, codes, span

NEWER_SPELLING = KERNEL.replace("get_block", "get_sblock")
IMPORTER = "import tvm\nfrom programs import scale\n\n" + SCHEDULE


class Settings(Editor):
    def configure(self, settings: Any) -> None:
        self.notify("workspace/didChangeConfiguration", {"settings": settings})

    def accepts_the_newer_spelling(self) -> bool:
        return not any("get_sblock" in it["message"] and "0.19" in it["message"] for it in self.diagnostics())

    def test_the_client_outranks_the_flags(self) -> None:
        self.start(options={"tvm-version": "0.26", "arch": None}, flags=("--tvm-version", "0.19"))
        self.open(NEWER_SPELLING)
        self.assertTrue(self.accepts_the_newer_spelling())
        self.configure({"heddle": {"tvm-version": None, "path": "of the extension"}})
        self.assertFalse(self.accepts_the_newer_spelling())
        self.assertNotIn("window/showMessage", [message["method"] for message in self.unread])

    def answer(self, section: Any) -> None:
        self.send(id=self.sent("workspace/configuration", items=[{"section": "heddle"}])["id"], result=[section])

    def test_asks_at_the_start_and_when_they_have_changed(self) -> None:
        self.start({"workspace": {"configuration": True}})
        self.answer({"tvm-version": "0.19", "arch": ""})
        self.open(NEWER_SPELLING)
        self.assertFalse(self.accepts_the_newer_spelling())
        self.configure(None)
        self.answer({})
        self.change({"text": NEWER_SPELLING})
        self.assertTrue(self.accepts_the_newer_spelling())
        self.assertNotIn("window/showMessage", [message["method"] for message in self.unread])

    def test_asks_to_hear_of_changes_and_takes_the_spelling_of_vs_code(self) -> None:
        self.start({"workspace": {"configuration": True, "didChangeConfiguration": {"dynamicRegistration": True}}})
        (registration,) = self.sent("client/registerCapability")["params"]["registrations"]
        self.assertEqual(registration["method"], "workspace/didChangeConfiguration")
        self.answer({"tvmVersion": "0.19"})
        self.open(NEWER_SPELLING)
        self.assertFalse(self.accepts_the_newer_spelling())

    def test_an_answer_does_not_undo_later_settings(self) -> None:
        self.start({"workspace": {"configuration": True}})
        self.configure({"heddle": {"tvm-version": "0.19"}})
        self.answer({})
        self.open(NEWER_SPELLING)
        self.assertFalse(self.accepts_the_newer_spelling())

    def test_says_what_it_ignores(self) -> None:
        self.start(options={"arch": "sm_1", "tvm-version": 0.2, "colour": "red"})
        for cause in ("unknown architecture", "unknown setting", "must be a string"):
            self.assertIn(cause, self.sent("window/showMessage")["params"]["message"])

    def test_reloads_the_configuration(self) -> None:
        self.start({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}})
        (watching,) = self.sent("client/registerCapability")["params"]["registrations"]
        self.assertIn({"globPattern": "**/heddle.toml"}, watching["registerOptions"]["watchers"])
        self.open(MISSPELT)
        self.assertEqual(codes(self.diagnostics()), ["unknown-block"])

        (self.folder / "heddle.toml").write_text('ignore = ["unknown-block"]\n')
        self.notify(watching["method"], {"changes": [{"uri": self.uri_of("heddle.toml"), "type": 1}]})
        self.assertEqual(self.diagnostics(), [])

        (self.folder / "heddle.toml").write_text("ignore = [\n")
        self.notify("textDocument/didSave", self.about())
        self.assertEqual(codes(self.diagnostics()), ["unknown-block"])
        self.assertIn("heddle.toml", self.sent("window/showMessage")["params"]["message"])

    def test_is_silent_on_an_excluded_file(self) -> None:
        (self.folder / "other.toml").write_text('exclude = ["a.py"]\n')
        self.start(flags=("--config", str(self.folder / "other.toml")))
        self.open(MISSPELT)
        self.assertEqual(self.diagnostics(), [])


class Imports(Editor):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "programs.py").write_text(PROGRAM)
        self.programs = self.uri_of("programs.py")
        self.start({"workspace": {"inlayHint": {"refreshSupport": True}}})
        self.open(IMPORTER)
        self.assertEqual(self.status()["state"], "proved")
        self.assertEqual(self.diagnostics(), [])

    def test_sees_an_unsaved_buffer_until_it_is_closed(self) -> None:
        self.open(PROGRAM, self.programs)
        self.change({"text": PROGRAM.replace("double", "twice")}, uri=self.programs)
        self.assertEqual(codes(self.diagnostics()), ["unknown-block"])
        self.sent("workspace/inlayHint/refresh")
        self.notify("textDocument/didClose", self.about(self.programs))
        self.assertEqual(self.diagnostics(), [])

    def test_points_into_the_imported_file(self) -> None:
        faulty = "# 😀\n" + PROGRAM.replace("Y[v] = X[v]", "Y[v] = X[v + 1]")
        (self.folder / "programs.py").write_text(faulty)
        self.notify("workspace/didChangeWatchedFiles", {"changes": [{"uri": self.programs, "type": 2}]})
        (found,) = self.diagnostics()
        places = [note["location"] for note in found["relatedInformation"]]
        self.assertIn({"uri": self.programs, "range": span(faulty, "X[v + 1]")}, places)

    def test_points_into_an_open_file_as_the_editor_spells_and_counts_it(self) -> None:
        faulty = "\ufeff" + PROGRAM.replace("Y[v] = X[v]", "Y[v] = X[v + 1]")
        respelt = self.programs.replace("programs.py", "%70rograms.py")
        self.open(faulty, respelt)
        (found,) = self.diagnostics()
        places = [note["location"] for note in found["relatedInformation"]]
        self.assertIn({"uri": respelt, "range": span(faulty, "X[v + 1]")}, places)

    def test_leaves_a_file_alone_that_does_not_import_the_edited_one(self) -> None:
        self.open(KERNEL, self.uri_of("other.py"))
        self.request("shutdown")
        self.assertEqual({message["params"]["uri"] for message in self.unread}, {self.uri_of("other.py")})


class Notebooks(Editor):
    MAGICS = "%matplotlib inline\nif True:\n    !echo it's\nfiles = !ls\nlen?\nx = (7\n  % 4)\nassert x == 3\n"

    def setUp(self) -> None:
        super().setUp()
        self.notebook = {"uri": self.uri_of("a.ipynb"), "version": 1}
        self.timed = "%%time\n'😀'; " + SCHEDULE.replace("double", "duoble").rstrip()
        cells = {"cell:magics": self.MAGICS, "cell:shell": "%%bash\necho (", "cell:program": PROGRAM}
        listed, opened = self.cells(cells | {"cell:schedule": self.timed})
        self.start()
        notebook = self.notebook | {"notebookType": "jupyter-notebook", "cells": listed}
        self.notify("notebookDocument/didOpen", {"notebookDocument": notebook, "cellTextDocuments": opened})

    def cells(self, texts: dict[str, str]) -> tuple[Any, Any]:
        self.versions |= dict.fromkeys(texts, 1)
        opened = [{"uri": uri, "languageId": "python", "version": 1, "text": text} for uri, text in texts.items()]
        return [{"kind": 2, "document": uri} for uri in texts], opened

    def change_cells(self, **cells: Any) -> None:
        self.notify("notebookDocument/didChange", {"notebookDocument": self.notebook, "change": {"cells": cells}})

    def test_reports_by_cell(self) -> None:
        for uri in ("cell:magics", "cell:shell", "cell:program"):
            self.assertEqual(self.diagnostics(uri), [])
        (found,) = self.diagnostics("cell:schedule")
        self.assertEqual(found["range"], span(self.timed, 'sch.get_block("duoble")'))

    def test_a_cell_may_become_markup(self) -> None:
        self.assertEqual(codes(self.diagnostics("cell:schedule")), ["unknown-block"])
        self.change_cells(data=[{"kind": 1, "document": "cell:schedule"}])
        self.assertEqual(self.diagnostics("cell:schedule"), [])

    def test_keeps_a_timed_cell_to_itself(self) -> None:
        cells, opened = self.cells(
            {"cell:before": "n = 8", "cell:timed": "%%time\nm = 1\nn = 3", "cell:after": "assert n == 8"}
        )
        self.change_cells(structure={"array": {"start": 0, "deleteCount": 0, "cells": cells}, "didOpen": opened})
        self.assertEqual([each["code"] for each in self.diagnostics("cell:after")], ["assertion-failed"])
        self.versions["cell:timed"] = 2
        change = {"range": span("%%time", "time"), "text": "timeit"}
        self.change_cells(textContent=[{"document": {"uri": "cell:timed", "version": 2}, "changes": [change]}])
        self.assertEqual(self.diagnostics("cell:timed"), [])
        self.assertEqual(self.diagnostics("cell:after"), [])

    def test_follows_edits(self) -> None:
        self.versions["cell:schedule"] = 2
        change = {"range": span(self.timed, "duoble"), "text": "double"}
        self.change_cells(textContent=[{"document": {"uri": "cell:schedule", "version": 2}, "changes": [change]}])
        self.assertEqual(self.diagnostics("cell:schedule"), [])
        self.assertEqual(self.sent("heddle/status", version=2)["params"]["state"], "proved")
        hover = self.request("textDocument/hover", self.at(self.timed, "inner", "cell:schedule"))
        self.assertEqual(hover["range"], span(self.timed, "inner"))

    def test_follows_cells_that_come_move_and_go(self) -> None:
        self.diagnostics("cell:schedule")
        listed, opened = self.cells({"cell:new": SCHEDULE + "sch.unroll(i)"})
        array = {"start": 3, "deleteCount": 1, "cells": listed}
        self.change_cells(structure={"array": array, "didOpen": opened, "didClose": [{"uri": "cell:schedule"}]})
        self.assertEqual(self.sent(PUBLISH, uri="cell:schedule")["params"]["diagnostics"], [])
        self.assertEqual(codes(self.diagnostics("cell:new")), ["stale-handle"])

        self.change_cells(structure={"array": {"start": 9, "deleteCount": 1}})
        moved = [{"kind": 2, "document": uri} for uri in ("cell:program", "cell:shell")]
        self.change_cells(structure={"array": {"start": 1, "deleteCount": 2, "cells": moved}})
        self.assertEqual(codes(self.diagnostics("cell:new")), ["stale-handle"])

        self.notify("notebookDocument/didClose", {"notebookDocument": self.notebook, "cellTextDocuments": []})
        self.assertEqual(self.sent(PUBLISH, uri="cell:new")["params"]["diagnostics"], [])
