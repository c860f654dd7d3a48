// A kept analysis must equal a fresh one, and an edit must cost only its own kernel.

#include "server/lsp/kept.h"

#include <random>

#include <gmock/gmock.h>

#include "analysis/base/text.h"

namespace heddle::server::lsp {
namespace {

const std::string kImports = "import pytest\nimport tvm\nfrom tvm.script import tirx as T\n\n";

const std::string kProgram = R"(
@T.prim_func(s_tir=True)
def scale(X: T.Buffer((N,), "float32"), Y: T.Buffer((N,), "float32")):
    for i in range(N):
        with T.sblock("Y"):
            v = T.axis.spatial(N, i)
            Y[v] = X[v] * 2.0

)";

const std::string kHelper = R"(
def spread(sch, loop, width):
    """A thread for each element."""
    outer, inner = sch.split(loop, factors=[None, width])
    sch.bind(outer, "blockIdx.x")
    sch.bind(inner, "threadIdx.x")

)";

/// `$` stands for the kernel's number.
const std::string kSteps = R"(sch = tvm.s_tir.Schedule(scale)  # Kernel $.
(i,) = sch.get_loops(sch.get_sblock("Y"))
spread(sch, i, 32 * $)
kernel = tvm.compile(sch.mod, target="cuda")
)";

std::string replaced(std::string text, std::string_view old, std::string_view replacement) {
  EXPECT_THAT(text, testing::HasSubstr(old));
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += replacement.size()) {
    text.replace(at, old.size(), replacement);
  }
  return text;
}

std::string indented(const std::string& lines) { return "    " + replaced(lines, "\n", "\n    ") + "\n"; }

std::string repeated(const std::string& pattern, int count) {
  std::string text;
  for (int number = 1; number <= count; ++number) text += replaced(pattern, "$", concat(number));
  return text;
}

/// Files of `count` kernels, in the ways that people write them.
std::vector<std::string> layouts(int count) {
  const std::string shared = kImports + "N = 1000\n" + kProgram + kHelper;
  const std::string functions = repeated("def kernel_$():\n" + indented("N = 1000\n" + kProgram + kSteps), count);
  return {kImports + repeated("N = 1000 * $\n" + kProgram + kHelper + kSteps, count), shared + repeated(kSteps, count),
          kImports + kHelper + functions,
          kImports + kHelper + functions + "if __name__ == \"__main__\":\n" + repeated("    kernel_$()\n", count),
          shared + repeated("def test_$():\n" + indented(kSteps), count)};
}

std::vector<std::string> described(const Diagnostics& diagnostics) {
  std::vector<std::string> lines;
  for (const Diagnostic& each : diagnostics) {
    lines.push_back(concat(each.origin.begin, "-", each.origin.end, " ", each.rule, ": ", each.message));
  }
  return lines;
}

/// Without the fixes that are tried on a part, and with the paths of imported files in place of their numbers.
Diagnostics comparable(Diagnostics diagnostics, const Imports& imports) {
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.rule == "partial-warp") diagnostic.fixes.clear();
    for (Note& note : diagnostic.notes) {
      if (const Source* file = imports.source_of(note.origin)) note.message += file->path();
      note.origin.file = 0;
    }
  }
  return diagnostics;
}

void expect_as_fresh(Kept& kept, const std::string& text, const driver::Options& options = {}) {
  SCOPED_TRACE(text);
  kept.update(text, options);
  const driver::Analysis fresh = driver::analyze(Source("a.py", text), options);
  ASSERT_EQ(described(kept.diagnostics()), described(fresh.diagnostics));
  EXPECT_TRUE(comparable(kept.diagnostics(), kept.imports()) == comparable(fresh.diagnostics, fresh.imports));
  Tally tally;
  for (const driver::Entry& entry : fresh.entries) tally.add(entry);
  EXPECT_TRUE(kept.tally() == tally);
  EXPECT_EQ(kept.is_tvm(), !fresh.entries.empty());
}

TEST(Kept, AnEditCostsOneKernel) {
  for (const std::string& text : layouts(20)) {
    Kept kept("a.py");
    expect_as_fresh(kept, text);
    EXPECT_EQ(kept.tally().proved, 20);
    for (const std::string_view typed : {"32 * 70)", "32 * ", "32 * 7) +", "32 * 7)\n\n# A comment."}) {
      expect_as_fresh(kept, replaced(text, "32 * 7)", typed));
      EXPECT_LT(kept.bytes_analyzed(), 1000) << typed;
    }
    kept.update(text, {});
    EXPECT_EQ(kept.bytes_analyzed(), 0);
  }
}

TEST(Kept, AProgramStaysSharedWhereOneOnlyMentionsIt) {
  Kept kept("a.py");
  expect_as_fresh(kept, layouts(6)[1] + "programs = [scale]\n");
  EXPECT_EQ(kept.parts().size(), 1 + 6);
}

TEST(Kept, WhatPrecedesAnUndefinedNameIsKept) {
  const std::string text = layouts(20)[0];
  Kept kept("a.py");
  kept.update(text, {});
  expect_as_fresh(kept, replaced(text, "32 * 19)", "wid)"));
  EXPECT_LT(kept.bytes_analyzed(), text.size() / 5);
}

TEST(Kept, OnlyWhatChangedIsParsed) {
  const std::string text = layouts(20)[0];
  driver::Outline outline;
  outline.update(text);
  const size_t count = outline.pieces().size();
  for (const std::string_view typed : {"32 * 70)", "32 * (", "32 * 7)"}) {
    outline.update(replaced(text, "32 * 7)", typed));
    EXPECT_LT(outline.bytes_parsed(), 400) << typed;
    EXPECT_EQ(outline.pieces().size(), count);
    EXPECT_EQ(outline.errors().size(), typed.ends_with('(') ? 1 : 0);
  }
  outline.update(replaced(text, "32 * 7)", "32 * 7)\\"));
  EXPECT_EQ(outline.errors().size(), 1);
}

TEST(Kept, PlacesLeadToTheSameText) {
  const std::string text = layouts(4)[1];
  Kept kept("a.py");
  kept.update(text, {});
  const auto helper = static_cast<uint32_t>(text.find("outer, inner"));
  EXPECT_EQ(kept.places(helper).size(), 4);
  EXPECT_EQ(kept.places(static_cast<uint32_t>(text.find("32 * 3"))).size(), 1);
  EXPECT_EQ(kept.places(static_cast<uint32_t>(text.size())).size(), 1);
  for (uint32_t offset = 0; offset < text.size(); ++offset) {
    ASSERT_FALSE(kept.places(offset).empty());
    for (const Place& place : kept.places(offset)) {
      ASSERT_EQ(place.part->file().source.text()[place.offset], text[offset]);
      ASSERT_EQ(place.part->to_file(place.offset), offset);
    }
  }
}

TEST(Kept, FollowsTheOptions) {
  Kept kept("a.py");
  const std::string text = layouts(4)[1];
  for (const std::optional<Release> release : {std::optional<Release>(), {26}, {19}, {}}) {
    expect_as_fresh(kept, text, {.release = release});
  }
}

TEST(Kept, FollowsAnImportedFile) {
  std::optional<std::string> library;
  const FileReader read = [&](const std::string& path) -> std::optional<ImportedFile> {
    if (path != "/project/library.py" || !library) return std::nullopt;
    return ImportedFile{std::make_shared<Source>("library.py", *library)};
  };
  const driver::Options options{.imports = {.path = "/project/a.py", .read = read}};
  const std::string text = kImports + "from library import spread\nN = 1000\n" + kProgram + repeated(kSteps, 8);
  Kept kept("a.py");
  expect_as_fresh(kept, text, options);
  EXPECT_EQ(kept.tally().proved, 0);
  library = kHelper;
  expect_as_fresh(kept, text, options);
  EXPECT_EQ(kept.tally().proved, 8);
  expect_as_fresh(kept, replaced(text, "32 * 7)", "32 * 70)"), options);
  EXPECT_LT(kept.bytes_analyzed(), 600);
  library =
      "calls = []\n" +
      replaced(kHelper, "    outer, inner =", "    calls.append(1)\n    assert len(calls) < 8\n    outer, inner =");
  expect_as_fresh(kept, text, options);
  EXPECT_TRUE(has_error(kept.diagnostics()));
}

TEST(Kept, OutlivesACancellation) {
  Kept kept("a.py");
  const std::string text = layouts(4)[0];
  const std::string edited = replaced(text, "32 * 2)", "32 * 200)");
  kept.update(text, {});
  const std::atomic<bool> raised = true;
  EXPECT_THROW(kept.update(edited, {.cancellation = Cancellation(raised)}), Cancelled);
  EXPECT_EQ(kept.source().text(), text);
  EXPECT_EQ(kept.tally().faulty, 0);
  expect_as_fresh(kept, edited);
  EXPECT_EQ(kept.tally().faulty, 1);
}

/// Each pair bears on each other, or on the kernels between and after them, by more than a name that both mention.
TEST(Kept, StatementsThatMeet) {
  const std::string schedule = "tvm.s_tir.Schedule(scale)";
  const std::vector<std::pair<std::string, std::string>> pairs = {
      {"raise ValueError()", ""},
      {"def late():\n    return " + schedule + ", absent", "undefined"},
      {"s = " + schedule + "\ns.get_sblock('Y')\ns.fuse(*s.get_loops('Y'))", "[0] * 10**9"},
      {"import sys\nsys.exit()", ""},
      {"def grow():\n    global N\n    N = 0\ngrow()", "assert N"},
      {"exec('N = 0')", "assert N == 0"},
      {"def late():\n    assert W == 1\n    return " + schedule + "\nW = 1", "W = 2"},
      {"def wide():\n    return W\nW = 1\nheld = [wide]", "W = 2\nassert held[0]() == 1"},
      {"sizes = [1]\nsame = sizes", "same.append(2)\nassert len(sizes) == 1"},
      {"W = 1\nif input():\n    W = 2", "assert W == 3"},
      {"W = 1\nwith pytest.raises(ValueError):\n    raise ValueError()\n    W = 2", "assert W == 2"},
      {"W = 1\nW + +", "assert W == 2"},
      {"spread.calls = 1", "assert spread.calls == 2"},
      {"def make():\n    return " + schedule + ".get_sblock('Z')\nmake()", "print(make)"},
      {"", "alone = [scale]"},
      {"tvm.relay.build(1)", "tvm.relay.build(2)"},
      {"tvm.tir.Schedule(scale)", "tvm.tir.Schedule(scale)"},
      {"@pytest.fixture\ndef name():\n    return 'Z'", "def test_it(name):\n    " + schedule + ".get_sblock(name)"},
      {"def unused():\n    import mine\nunused()", "s = " + schedule + "\ns.tensorize(s.get_sblock('Y'), 'its')"},
      {"import mine\nwith mine.guard():\n    raise ValueError()", "print(undefined)"},
      {"def one():\n    def inner():\n        return " + schedule + "\none()", "def other(x):\n    tvm.relay.inner()"},
      {"s = " + schedule + "\ns.sample_perfect_tile(s.get_loops(s.get_sblock('Y'))[0], 2)",
       "t = " + schedule + "\nt.split(1, 2)"},
      {"text = '''", "def documented():\n    '''Yes.'''"},
      {"x = (1,", "2)"},
      {"import os; seen = []\nseen.append(1)", "assert len(seen) == 0"},
  };
  const std::string head = kImports + "N = 1000\n" + kProgram + kHelper;
  const std::string kernels = repeated(kSteps, 4);
  Kept kept("a.py");
  for (const auto& [first, second] : pairs) {
    expect_as_fresh(kept, concat(head, kernels, first, "\n", kernels, second, "\n", kernels));
  }
}

TEST(Kept, TheWholeFileGetsOneCommandLine) {
  const std::string head = kImports + "N = 1000\n" + kProgram + kHelper +
                           "import argparse\np = argparse.ArgumentParser()\n"
                           "p.add_argument('--go', action='store_true')\nargs = p.parse_args()\n";
  const std::string asked = "if args.go:\n" + indented(repeated(kSteps, 1));
  Kept kept("a.py");
  for (const std::string& rest : {repeated(kSteps, 4), std::string("assert not args.go or N == 1\n"), asked}) {
    expect_as_fresh(kept, concat(head, asked, rest));
  }
}

/// `HEDDLE_FUZZ=20` makes twenty times the edits.
int fuzz_scale() {
  const char* scale = std::getenv("HEDDLE_FUZZ");
  return scale != nullptr ? std::max(std::atoi(scale), 1) : 1;
}

class Typist {
 public:
  explicit Typist(unsigned seed) : random_(seed) {}

  size_t below(size_t limit) { return random_() % limit; }

  std::string edit(std::string text) {
    static constexpr std::array kKeys = {"(", ")", "\"",   "\"\"\"", ":",  ".", ",",    " ", "\n", "\r\n",  "\\",
                                         "#", "@", "    ", "sch",    "N ", "0", "else", "=", "[",  "\n    "};
    const size_t at = below(text.size());
    const size_t line = text.rfind('\n', at) + 1;
    const size_t length = text.find('\n', line) + 1 - line;
    switch (below(6)) {
      case 0:
        return text.insert(at, kKeys[below(kKeys.size())]);
      case 1:
        return text.erase(at, 1 + below(4));
      case 2:
        return text.erase(line, length);
      case 3:
        return text.insert(text.rfind('\n', below(text.size())) + 1, text.substr(line, length));
      case 4:
        return text.erase(at, text.find('\n', at) - at);
      default:
        return text.insert(std::min(text.find_first_of("0123456789", at), text.size()), concat(1 + below(9)));
    }
  }

 private:
  std::mt19937 random_;
};

TEST(Kept, TheOutlineDoesNotDependOnTheEdits) {
  const auto cuts = [](const driver::Outline& outline) {
    std::vector<uint32_t> ends;
    for (const driver::Piece& piece : outline.pieces()) ends.push_back(piece.lines.end);
    return ends;
  };
  Typist typist(2);
  for (const std::string& original : layouts(5)) {
    driver::Outline kept;
    std::string text = original;
    for (int count = 0; count < 200 * fuzz_scale(); ++count) {
      text = typist.edit(typist.below(3) == 0 ? original : text);
      kept.update(text);
      driver::Outline fresh;
      fresh.update(text);
      ASSERT_TRUE(kept.errors() == fresh.errors()) << text;
      ASSERT_EQ(cuts(kept), cuts(fresh)) << text;
    }
  }
}

TEST(Kept, EqualsAFreshCheckAfterRandomEdits) {
  const int edits = 40 * fuzz_scale();
  Typist typist(1);
  for (const std::string& original : layouts(5)) {
    Kept kept("a.py");
    std::string text = original;
    int sliced = 0;
    for (int count = 0; count < edits && !HasFailure(); ++count) {
      text = typist.edit(typist.below(3) == 0 ? original : text);
      expect_as_fresh(kept, text);
      sliced += kept.parts().size() > 1 ? 1 : 0;
    }
    EXPECT_GT(sliced, edits / 5);
  }
}

}  // namespace
}  // namespace heddle::server::lsp
