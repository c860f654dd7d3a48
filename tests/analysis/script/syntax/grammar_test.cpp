// The grammar by itself, through the runtime that Heddle links.

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <memory>
#include <random>
#include <sstream>

#include <gmock/gmock.h>
#include <tree_sitter/api.h>

#include "analysis/script/syntax/tree.h"
#include "tests/analysis/script/syntax/support.h"

namespace heddle::syntax {
namespace {

using TreePointer = std::unique_ptr<TSTree, decltype(&ts_tree_delete)>;

std::filesystem::path grammar_folder() { return std::filesystem::path(HEDDLE_SOURCE_DIR) / "grammar"; }

std::string read(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

TreePointer tree_of(const std::string& text, const TSTree* old = nullptr) {
  const std::unique_ptr<TSParser, decltype(&ts_parser_delete)> parser(ts_parser_new(), ts_parser_delete);
  ts_parser_set_language(parser.get(), tree_sitter_heddle());
  return {ts_parser_parse_string(parser.get(), old, text.data(), static_cast<uint32_t>(text.size())), ts_tree_delete};
}

std::string shape_of(const TreePointer& tree) {
  const std::unique_ptr<char, decltype(&std::free)> shape(ts_node_string(ts_tree_root_node(tree.get())), std::free);
  return shape.get();
}

struct CorpusCase {
  std::string name;
  std::string text;
  std::string shape;
};

std::vector<CorpusCase> read_corpus(const std::string& topic) {
  std::vector<CorpusCase> cases;
  std::istringstream lines(read(grammar_folder() / "test" / "corpus" / (topic + ".txt")));
  bool in_shape = false;
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("=====")) {
      std::getline(lines, cases.emplace_back().name);
      std::getline(lines, line);
      in_shape = false;
    } else if (line.starts_with("-----")) {
      in_shape = true;
    } else if (!in_shape) {
      cases.back().text += line + "\n";
    } else if (const size_t start = line.find_first_not_of(' '); start != std::string::npos) {
      cases.back().shape += (cases.back().shape.empty() ? "" : " ") + line.substr(start);
    }
  }
  return cases;
}

TEST(Grammar, ParsesTheCorpus) {
  size_t count = 0;
  for (const auto& file : std::filesystem::directory_iterator(grammar_folder() / "test" / "corpus")) {
    for (const CorpusCase& example : read_corpus(file.path().stem())) {
      EXPECT_EQ(shape_of(tree_of(example.text)), example.shape) << example.name;
      ++count;
    }
  }
  EXPECT_GE(count, 30U);
}

TSPoint point_at(const std::string& text, uint32_t offset) {
  const Position position = Source("", text).position(offset);
  return {position.line - 1, position.column - 1};
}

TEST(Grammar, ParsesAnEditAsItParsesTheWholeText) {
  const std::string text = join(read_corpus("statements"), "", [](const CorpusCase& c) { return c.text; }) +
                           "def f():\n    \"\"\"Doc:\n    \"\"\"\n    # why\n    x = g(f'{a:>{b}}',\n  2)\ny\n";
  const std::string expected = shape_of(tree_of(text));
  std::mt19937 random(7);
  for (int round = 0; round < 200; ++round) {
    // Parses the text with a piece cut out, and then types that piece.
    const auto begin = static_cast<uint32_t>(random() % (text.size() - 8));
    const auto end = static_cast<uint32_t>(begin + 1 + random() % 8);
    const TreePointer old = tree_of(text.substr(0, begin) + text.substr(end));
    const TSInputEdit edit{begin, begin, end, point_at(text, begin), point_at(text, begin), point_at(text, end)};
    ts_tree_edit(old.get(), &edit);
    ASSERT_EQ(shape_of(tree_of(text, old.get())), expected) << "bytes " << begin << " to " << end;
  }
}

/// "text:capture" for each capture of the highlight query. Patterns with predicates, which the runtime leaves to its
/// caller, are left out.
std::vector<std::string> highlights(const std::string& text) {
  const std::string source = read(grammar_folder() / "queries" / "highlights.scm");
  uint32_t size = 0;
  TSQueryError error = TSQueryErrorNone;
  const std::unique_ptr<TSQuery, decltype(&ts_query_delete)> query(
      ts_query_new(tree_sitter_heddle(), source.data(), static_cast<uint32_t>(source.size()), &size, &error),
      ts_query_delete);
  if (query == nullptr) return {"the query is wrong at: " + source.substr(size, 40)};
  const TreePointer tree = tree_of(text);
  const std::unique_ptr<TSQueryCursor, decltype(&ts_query_cursor_delete)> cursor(ts_query_cursor_new(),
                                                                                 ts_query_cursor_delete);
  ts_query_cursor_exec(cursor.get(), query.get(), ts_tree_root_node(tree.get()));
  std::vector<std::string> result;
  for (TSQueryMatch match; ts_query_cursor_next_match(cursor.get(), &match);) {
    ts_query_predicates_for_pattern(query.get(), match.pattern_index, &size);
    if (size > 0) continue;
    const TSQueryCapture& capture = match.captures[0];
    const char* name = ts_query_capture_name_for_id(query.get(), capture.index, &size);
    const uint32_t begin = ts_node_start_byte(capture.node);
    result.push_back(concat(text.substr(begin, ts_node_end_byte(capture.node) - begin), ":", std::string(name, size)));
  }
  return result;
}

TEST(Grammar, Highlights) {
  const std::vector<std::string> found = highlights(
      "import tvm\n@T.prim_func\ndef scale(size):\n  match = type(1.5)  # why\n"
      "  match size:\n    case 0: return sch.split(f'i{size!r}', factors=None)\n");
  EXPECT_THAT(found, testing::IsSupersetOf({"tvm:module", "prim_func:attribute", "def:keyword.function",
                                            "scale:function", "size:variable.parameter", "match:variable",
                                            "type:function.call", "1.5:number.float", "# why:comment",
                                            "match:keyword.conditional", "split:function.method.call", "i:string",
                                            "{:punctuation.special", "None:constant.builtin"}));
  EXPECT_THAT(found, testing::Not(testing::Contains("type:keyword")));
}

}  // namespace
}  // namespace heddle::syntax
