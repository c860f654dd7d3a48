"""What is published, and that it is what `heddle check` reports."""

import json
import random
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from client import HEDDLE, INDENTED_SCHEDULE, KERNEL, MISSPELT, PROGRAM, Editor, codes, position, span, units

SEVERITIES = {"error": 1, "warning": 2, "hint": 4}


def as_published(text: str, diagnostic: Any) -> Any:
    def converted(at: Any) -> Any:
        line = text.split("\n")[at["line"] - 1]
        return {"line": at["line"] - 1, "character": units(line[: at["column"] - 1])}

    def range_of(item: Any) -> Any:
        return {"start": converted(item["start"]), "end": converted(item["end"])}

    notes = [(note["message"], range_of(note)) for note in diagnostic["notes"] if "start" in note]
    return diagnostic["rule"], SEVERITIES[diagnostic["severity"]], diagnostic["message"], range_of(diagnostic), notes


def gist(diagnostic: Any) -> Any:
    notes = [(note["message"], note["location"]["range"]) for note in diagnostic["relatedInformation"]]
    return diagnostic["code"], diagnostic["severity"], diagnostic["message"].split("\n")[0], diagnostic["range"], notes


class Diagnostics(Editor):
    def test_counts_utf16_units_in_lines_that_end_in_crlf(self) -> None:
        self.start()
        text = (KERNEL + "x = '😀'; sch.unroll(outer)\n").replace("\n", "\r\n")
        self.open(text)
        self.change({"range": span(text, "outer"), "text": "i"})
        text = text.replace("unroll(outer)", "unroll(i)")
        (stale,) = self.diagnostics()
        self.assertEqual((stale["code"], stale["severity"], stale["source"]), ("stale-handle", 1, "heddle"))
        self.assertEqual(stale["range"], span(text, "sch.unroll(i)"))
        places = [note["location"] for note in stale["relatedInformation"]]
        self.assertIn({"uri": self.uri, "range": span(text, "sch.split(i, [None, 64])")}, places)

    def test_counts_a_byte_order_mark_as_the_editor_does(self) -> None:
        self.start()
        text = "\ufeffimport tvm; assert tvm.tir.const(1).value == 2\n"
        self.open(text)
        self.assertEqual(self.diagnostics()[0]["range"]["end"], position(text, len(text) - 1))

    def test_has_the_witness(self) -> None:
        self.start()
        self.open(KERNEL.replace("X[v]", "X[v + 1]"))
        self.assertRegex(self.diagnostics()[0]["message"], r"\nwitness: \w+ = \d+")

    def test_links_to_a_page_that_explains_the_rule(self) -> None:
        self.start({"textDocument": {"publishDiagnostics": {"codeDescriptionSupport": True}}})
        self.open(MISSPELT)
        page = Path(unquote(urlparse(self.diagnostics()[0]["codeDescription"]["href"]).path))
        self.assertTrue(page.is_relative_to(self.folder / "cache"))
        self.assertIn("unknown-block", page.read_text())

    def test_has_no_link_if_the_page_cannot_be_written(self) -> None:
        (self.folder / "cache").write_text("")
        self.start({"textDocument": {"publishDiagnostics": {"codeDescriptionSupport": True}}})
        self.open(MISSPELT)
        self.assertNotIn("codeDescription", self.diagnostics()[0])

    def test_follows_suppression_comments(self) -> None:
        self.start({"textDocument": {"publishDiagnostics": {"tagSupport": {"valueSet": [1, 2]}}}})
        comment = "  # heddle: ignore[unknown-block]"
        self.open(MISSPELT.replace('"duoble"))', '"duoble"))' + comment))
        self.assertEqual(self.diagnostics(), [])
        self.change({"text": KERNEL.replace('"double"))', '"double"))' + comment)})
        self.assertEqual([(it["code"], it["tags"]) for it in self.diagnostics()], [("unused-suppression", [1])])

    def test_is_silent_on_what_is_not_tvms(self) -> None:
        self.start()
        self.open("")
        for text in ("import os\nprint(undefined)\nassert 1 == 2\n", "f(\n", "x = '\0'\n"):
            self.change({"text": text})
            self.assertEqual(self.diagnostics(), [])
            self.assertEqual(self.status()["state"], "none")
            self.assertIsNone(self.request("textDocument/hover", self.about(position=position(text, 0))))

    def test_checks_what_precedes_a_half_typed_line(self) -> None:
        self.start()
        self.open(MISSPELT + "sch.unroll(\n")
        self.assertEqual(codes(self.diagnostics()), ["unknown-block", "not-analyzed"])

    def test_status_tells_proved_from_partial_and_faulty(self) -> None:
        self.start()
        self.open("")
        for text, state, message in [
            (KERNEL, "proved", "1 schedule proved"),
            (MISSPELT, "faulty", "1 faulty"),
            (KERNEL.replace("64", "int(input())"), "partial", "1 only partly checked"),
            (KERNEL + "sch.unroll(\n", "partial", "syntax error on line 18"),
        ]:
            self.change({"text": text})
            status = self.status()
            self.assertEqual(status["state"], state)
            self.assertIn(message, status["message"])


def random_edit(chance: random.Random, text: str) -> tuple[int, int, str]:
    """A part of the text and its replacement, as typing, deleting and pasting make them."""
    starts = [0] + [i + 1 for i, character in enumerate(text) if character == "\n"]
    line = chance.randrange(len(starts) - 1)
    kind = chance.randrange(5)
    if kind == 0:
        return starts[line], starts[line + 1], ""
    if kind == 1:
        other = chance.randrange(len(starts) - 1)
        return starts[line], starts[line], text[starts[other] : starts[other + 1]]
    if kind == 2:
        digit = chance.choice([i for i, character in enumerate(text) if character.isdigit()])
        return digit, digit + 1, str(chance.randrange(1, 10))
    end = starts[line] + len(text[starts[line] : starts[line + 1]].rstrip("\r\n"))
    start = chance.randint(starts[line], end)
    typed = chance.choice(["", "x", " ", "(", ")", '"', "#", "\n", "\r\n", "é", "😀", "sch.", " + 1", "  # 😀"])
    return start, min(end, start + chance.randrange(3)), typed


class RandomEdits(Editor):
    def test_the_diagnostics_equal_a_fresh_checks(self) -> None:
        tests = [f"def test_{n}():\r\n    '😀'\n{INDENTED_SCHEDULE.replace('64', n)}\n" for n in ("48", "2048")]
        text = PROGRAM + "".join(tests)
        chance = random.Random(7)
        undos: list[tuple[int, int, str]] = []
        texts, published = [], []
        self.start()
        self.open(text)
        for number in range(1000):
            undoes = chance.random() < len(undos) / 4
            start, end, new = undos.pop() if undoes else random_edit(chance, text)
            if not undoes:
                undos.append((start, start + len(new), text[start:end]))
            self.change({"range": {"start": position(text, start), "end": position(text, end)}, "text": new})
            text = text[:start] + new + text[end:]
            if number % 4 == 0:  # The next edit overtakes its analysis.
                continue
            (self.folder / f"{number:04}.py").write_bytes(text.encode())
            texts.append(text)
            published.append([gist(diagnostic) for diagnostic in self.diagnostics()])
            self.unread.clear()

        check = subprocess.run([HEDDLE, "check", "--output-format=json", self.folder], capture_output=True)
        for text, found, file in zip(texts, published, json.loads(check.stdout)["files"], strict=True):
            expected = [as_published(text, it) for it in file["diagnostics"] if it["rule"] != "syntax-error"]
            self.assertEqual(found, expected, text)
        self.assertGreater(len({diagnostic[0] for found in published for diagnostic in found}), 8)
