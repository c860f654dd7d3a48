// Scripts as people save them: in notebooks, and with any line ends, indents and encoding.

#include <gmock/gmock.h>
#include <llvm/ADT/StringExtras.h>

#include "analysis/base/text.h"
#include "server/files/notebook.h"
#include "tests/server/support.h"

namespace heddle::server {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::StartsWith;

const std::string kMisspelled = "sch.get_block(\"duoble\")";

std::string replaced(llvm::StringRef text, llvm::StringRef from, llvm::StringRef to) {
  llvm::SmallVector<llvm::StringRef> parts;
  text.split(parts, from);
  return llvm::join(parts, to);
}

std::string json_of(const std::string& text) {
  return concat("\"", replaced(replaced(replaced(text, "\\", "\\\\"), "\"", "\\\""), "\r", "\\r"), "\"");
}

std::string cell(const std::string& text, const std::string& more = "", const std::string& type = "code") {
  return concat(R"({"cell_type": ")", type, "\", ", more, "\"source\": [\n",
                replaced(json_of(text), "\n", "\\n\",\n\""), "\n]}");
}

std::string notebook(const std::vector<std::string>& cells, const std::string& metadata = "{}") {
  return concat("{\"cells\": [\n", join(cells, ",\n"), "], \"metadata\": ", metadata, ", \"nbformat\": 4}\n");
}

class Notebooks : public InFolder {
 protected:
  std::string check(const std::vector<std::string>& cells, const std::string& format = "concise") const {
    write("n.ipynb", notebook(cells));
    return heddle("check --output-format " + format).out;
  }
};

TEST_F(Notebooks, AreReportedByCell) {
  const std::vector cells = {cell("# Title", "", "markdown"),
                             cell("%load_ext x\n!ls 'a\npip install -U tvm\n" + kScale), cell("%%bash\nls ("),
                             cell("x = !ls\n'é'; " + kMisspelled)};
  EXPECT_THAT(check(cells), AllOf(StartsWith("n.ipynb:cell 4:2:"), HasSubstr("1 error,")));
  EXPECT_THAT(check(cells, "full"), HasSubstr("\n2 | 'é'; sch.get_block"));
  EXPECT_THAT(check(cells, "json"), HasSubstr(R"("cell":4,"start":{"line":2,)"));
  const std::string stale = "(i,) = sch.get_loops(sch.get_block('double'))\nsch.split(i, [None, 2])";
  EXPECT_THAT(check({cell(kScale), cell(stale), cell("sch.unroll(i)")}, "full"), HasSubstr("(n.ipynb:cell 2:2)"));
}

TEST_F(Notebooks, KnowTheLineOfTheirJson) {
  const std::string bytes = notebook({cell("a\nb"), R"({"source": "c\nd", "cell_type": "code"})"});
  const Notebook read = read_notebook(bytes);
  const Source script("", read.script.text);
  ASSERT_EQ(script.text(), "a\nb\nc\nd\n");
  const Imports none;
  const Places places(script, none, read.cells);
  EXPECT_EQ(Source("", bytes).line(places.locate({2, 3}).file_line), "\"b\"");
  EXPECT_THAT(std::string(Source("", bytes).line(places.locate({6, 7}).file_line)), HasSubstr("c\\nd"));
  EXPECT_EQ(Source("", bytes).text(read.cells[1].stored), R"("c\nd")");
}

TEST_F(Notebooks, RunWhatIPythonWould) {
  for (const std::string& text : {"%time " + kMisspelled, "%%time\n" + kMisspelled, "  if True:\n    " + kMisspelled,
                                  "await f()\r\n" + kMisspelled, "r = %time " + kMisspelled, "time " + kMisspelled,
                                  ">>> if True:\n...   " + kMisspelled, "  # why\n  " + kMisspelled,
                                  "%env A=1\nimport os\nif os.getenv('A') == '1': " + kMisspelled}) {
    EXPECT_THAT(check({cell(kScale), cell(text)}), AllOf(HasSubstr("[unknown-block]"), HasSubstr("1 error,"))) << text;
  }
  for (const std::string& each :
       {cell(kMisspelled + "  # heddle: ignore[unknown-block]"), cell(kMisspelled, "", "raw"),
        cell("%time for i in x: f(i)"), cell("%run helpers.py\nhelper(_, Out[1])"), cell("print(_, Out[1])"),
        cell("%%capture log\nlog.show()"), cell("pwd"), cell("ls *.py $HOME"), cell("history -n"), cell("sch[0]?\n_1"),
        cell("x: list = !ls"), cell("%%timeit n = 2\nassert n == 2"), cell("%%time\n%%bash\nls -l a b"),
        cell("n = 0\n%run config.py\nassert n"), cell("n = 0\n%time for n in [1]: pass\nassert n"),
        cell(";print a b\nd = {}\nd['a'] = !ls\n'a=%d' % 1\nd['a=%d'] = 1\nassert d['a=%d'] == 1"),
        cell("SELECT a b", R"("metadata": {"vscode": {"languageId": "sql"}}, )")}) {
    EXPECT_THAT(check({cell(kScale), each}), StartsWith("0 errors, 0 warnings")) << each;
  }
  EXPECT_THAT(read_notebook(notebook({cell("x <- 1")}, R"({"kernelspec": {"language": "R"}})")).cells, IsEmpty());
  EXPECT_THAT(read_notebook(notebook({cell("x")}, R"({"language_info": {"name": "julia"}})")).cells, IsEmpty());
}

TEST_F(Notebooks, KeepWhatIsTimedToItsCell) {
  for (const char* timed :
       {"%%timeit\nn = 3", "%%timeit n = 3\nassert n == 3\n", "%%timeit -n 5 -r2 -q n = 3  # why\nassert n == 3",
        "%%timeit import math as n\nn.pi", "%%capture\n%%timeit\nfor n in [3]:\n  pass  # last", "  %%timeit\n  n = 3",
        "%%timeit\nn = 3\nf = lambda: n\nassert f() == 3", "%%timeit\ndef n(): pass", "%timeit n = 3", "%%timeit"}) {
    EXPECT_THAT(check({cell(kScale), cell("n = 8"), cell(timed), cell("m = n"), cell("assert m == 8")}, "json"),
                AllOf(Not(HasSubstr(R"("severity":"error")")), Not(HasSubstr(R"("held":0)"))))
        << timed;
  }
  EXPECT_THAT(check({cell(kScale), cell("n = 8"), cell("%%time\nn = 3"), cell("assert n == 3")}),
              StartsWith("0 errors"));
  EXPECT_THAT(check({cell(kScale), cell("a = []"), cell("%%timeit\na.append(1)"), cell("a[1]")}),
              StartsWith("0 errors"));
  EXPECT_THAT(check({cell(kScale), cell("%%timeit\nn = 3"), cell("n")}), HasSubstr("NameError"));
  EXPECT_THAT(check({cell(kScale), cell("%%timeit\nn = 3\n" + kMisspelled)}), StartsWith("n.ipynb:cell 2:3:"));
  EXPECT_THAT(check({cell(kScale), cell("%%timeit -n 1 missing")}), StartsWith("n.ipynb:cell 2:1:15:"));
}

TEST_F(Notebooks, ShowAnIndentedCellAsItIs) {
  EXPECT_THAT(check({cell(kScale), cell("  " + kMisspelled)}, "full"), HasSubstr("1 |   " + kMisspelled));
}

TEST_F(Notebooks, KeepASyntaxErrorInItsCell) {
  for (const std::string broken : {"x = '''a", "f(1,", "x = 1 + \\", "if x:", "@wraps", "x = [f'{(", "x = = 1"}) {
    EXPECT_THAT(check({cell(broken), cell(kScale), cell("'''b'''\n" + kMisspelled)}),
                AllOf(StartsWith("n.ipynb:cell 1:1:"), HasSubstr("[syntax-error]"), Not(HasSubstr("$")),
                      HasSubstr("n.ipynb:cell 3:2:"), HasSubstr("2 errors,")))
        << broken;
  }
}

TEST_F(Notebooks, AreShownBuiltAndRun) {
  write("n.ipynb", notebook({cell(kScale), cell("text", "", "markdown"), cell(kBind)}));
  EXPECT_THAT(heddle("show n.ipynb:3:2").out, HasSubstr("step 1 of 3, split (n.ipynb:cell 3:2)"));
  EXPECT_EQ(heddle("show 'n.ipynb:cell 3:2'").out, heddle("show n.ipynb:3:2").out);
  EXPECT_THAT(heddle("show n.ipynb:2:1").err, HasSubstr("no Python in cell 2"));
  EXPECT_THAT(heddle("show n.ipynb:1:18").err, HasSubstr("no line 18 in cell 1"));
  EXPECT_THAT(heddle("show n.ipynb:2").err, HasSubstr("name the cell"));
  EXPECT_THAT(heddle("run n.ipynb --set n=70").out, HasSubstr("70 elements"));
  EXPECT_EQ(heddle("build n.ipynb -o out").status, 0);
  EXPECT_THAT(read("out/scale.cu"), HasSubstr("__global__"));
}

TEST_F(Notebooks, MayHaveAnyOutputs) {
  const std::string deep = std::string(1'000'000, '[') + std::string(1'000'000, ']');
  const std::string outputs =
      concat(R"("outputs": [NaN, -1e+9, "\ud800\\", "\"]", ")", std::string(kMaxScriptBytes, 'A'), "\", ", deep, "], ");
  EXPECT_EQ(read_notebook("\xEF\xBB\xBF" + notebook({cell("x", outputs)}, deep)).script.text, "x\n");
}

TEST_F(Notebooks, SayWhyTheyCannotBeRead) {
  const std::string good = notebook({cell("x")});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "1:1: error[syntax-error]: the notebook is not valid: expected {, but the file ends"},
      {"{}", "it has no \"cells\""},
      {R"({"nbformat": 3, "worksheets": []})", "1:14: error[syntax-error]: Heddle reads only notebooks of nbformat 4"},
      {replaced(good, "\"x\"", "<<<<<<< HEAD"),
       "3:1: error[syntax-error]: the notebook is not valid: expected a string"},
      {replaced(good, "x", "\xFF"), "a byte that is not UTF-8"},
      {replaced(good, "x", "\\q"), "bad escape"},
      {replaced(good, "x", "\\u0000"), "cell 1:1:1: error[syntax-error]: this is a NUL"},
      {good + "}", "expected the end of the file"},
  };
  for (const auto& [bytes, message] : cases) {
    write("n.ipynb", bytes);
    EXPECT_THAT(heddle("check n.ipynb --output-format concise").out, HasSubstr(message));
  }
  for (size_t size = 0; size < good.size() - 1; ++size) EXPECT_TRUE(read_notebook(good.substr(0, size)).script.problem);
}

using Saved = InFolder;

TEST_F(Saved, FilesAndTheirImportsGiveWhatCleanOnesDo) {
  const std::string helper = concat("#\n", replaced(kScale, "X", "输入"), "def 找(s):\n    '块'; s.get_block('双')\n");
  const std::string script = "#\nfrom helper import 找 as 查, sch\nif True:\n    '块'; 查(sch)\n";
  const auto report = [&](const std::vector<std::pair<std::string, std::string>>& changes) {
    for (auto [path, text] : {std::pair{"helper.py", helper}, std::pair{"a.py", script}}) {
      for (const auto& [from, to] : changes) text = replaced(text, from, to);
      write(path, text);
    }
    return heddle("check a.py --output-format json").out;
  };
  const std::string clean = report({});
  EXPECT_THAT(clean, AllOf(HasSubstr(R"("start":{"line":4,"column":10})"), HasSubstr(R"("path":"helper.py")")));
  EXPECT_EQ(report({{"#", "\xEF\xBB\xBF#"}, {"\n", "\r\n"}}), clean);
  EXPECT_EQ(report({{"\n", "\r"}}), clean);
  EXPECT_EQ(report({{"\n\n", "\n\f\n"}, {"\nif ", "\n\fif "}}), clean);
  EXPECT_EQ(report({{"查(sch)\n", "查(sch)"}, {"'双')\n", "'双')"}}), clean);
  EXPECT_EQ(report({{"#", "# -*- coding: gbk -*-"},
                    {"输入", "\xCA\xE4\xC8\xEB"},
                    {"找", "\xD5\xD2"},
                    {"块", "\xBF\xE9"},
                    {"双", "\xCB\xAB"},
                    {"查", "\xB2\xE9"}}),
            clean);
  EXPECT_THAT(
      report({{"import tvm\n", "import tvm.tir as t\n"}, {"tvm.tir.S", "t.S"}, {"as T", "as 张"}, {"T.", "张."}}),
      HasSubstr("unknown-block"));
  EXPECT_THAT(report({{"    ", "\t"}}),
              AllOf(HasSubstr("unknown-block"), HasSubstr(R"("start":{"line":4,"column":7})")));
}

TEST_F(Saved, ACommentMayHaveOtherBytesThanTheDeclaredUtf8) {
  write("a.py", "# coding: utf-8\n# caf\xE9\n" + kScale + kMisspelled);
  EXPECT_THAT(heddle("check").out, AllOf(HasSubstr("[unknown-block]"), HasSubstr("1 error,")));
  write("a.py", "# coding: utf-8\nx = 'caf\xE9'\n" + kScale);
  EXPECT_THAT(heddle("check").out, HasSubstr("[syntax-error]"));
}

TEST_F(Saved, NoEncodingLeadsBeyondUnicode) {
  write("a.py", "# coding: u8\nx = '\xF8\x9D\x90\x9B\x9E'\n" + kScale);
  EXPECT_THAT(heddle("check").out, HasSubstr("[syntax-error]: the byte 0xF8 is not valid"));
}

TEST_F(Saved, WhatPythonRefusesIsNamed) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"x\u200B = 1", "(U+200B)"},
      {"x = 1\n\uFEFFy = 2", "(U+FEFF)"},
      {"f\uFF081\uFF09", "(U+FF08)"},
      {"<<<<<<< HEAD\nx = 1\n", "a marker of a merge conflict"},
      {"if x:\n\ty = 1\n        z = 2", "mixes tabs and spaces"},
      {"\uFEFF# coding: utf8\n", "byte order mark, but declares utf8"},
      {"# coding: 936\nx = '\xBF\xE9\xFF'", "a.py:2:7: error[syntax-error]: the byte 0xFF is not valid 936"},
  };
  for (const auto& [text, message] : cases) {
    write("a.py", text);
    EXPECT_THAT(heddle("check a.py --output-format concise").out, HasSubstr(message));
  }
}

}  // namespace
}  // namespace heddle::server
