#include <gtest/gtest.h>

#include "tests/analysis/script/syntax/support.h"

namespace heddle::syntax {
namespace {

/// Each text has just the expected error, and the statement after it is kept.
void expect_errors(const std::vector<Example>& examples) {
  for (const Example& example : examples) {
    const std::string text = example.text + "\nafter = 1\n";
    EXPECT_EQ(errors_in(text), example.expected) << text;
    EXPECT_TRUE(dump_text(text).ends_with(") (= [after] 1)")) << text;
  }
}

TEST(Errors, BracketsAndStrings) {
  expect_errors({
      {"x = f(a, g[1]", R"(1:6 unclosed "(")"},
      {"x = [\n    1,\n    2,", R"(1:5 unclosed "[")"},
      {"def f(a,\n      b:\n    return a", R"(1:6 unclosed "(")"},
      {"x = f(a]", R"(1:8 unmatched "]")"},
      {"x = f(\n    a),\n)", R"m(3:1 unmatched ")")m"},
      {"x = f(r'a)", "1:7 unterminated string"},
      {"x = f'{a}", "1:5 unterminated string"},
      {"x = f'{a'", R"(1:7 unclosed "{")"},
      {"x = f'a}'", R"(1:8 single "}" in an f-string)"},
      {"x = '''a", "1:5 unterminated triple-quoted string"},
      {"def f():\n  '''One thing.\n\n  And some more.\ndef g():\n  '''\n  Two.\n  '''",
       "2:3 unterminated triple-quoted string"},
  });
}

TEST(Errors, Blocks) {
  expect_errors({
      {"if a\n  b\nelse:\n  c", R"(1:4 expected ":" at the end of the "if" line)"},
      {"try:\n  a\nexcept E\n  b", R"(3:8 expected ":" at the end of the "except" line)"},
      {"match a\n  case 1: b", R"(1:7 expected ":" at the end of the "match" line)"},
      {"match a:\n  case 1\n    b\n  case 2: c", R"(2:8 expected ":" at the end of the "case" line)"},
      {"a\n  b", "2:3 unexpected indent"},
      {" a", "1:2 unexpected indent"},
      {"if a:\n    b\n  c", "3:3 inconsistent dedent: this line matches no outer level of indentation"},
      {"if a:\n\tb\n        c", "3:1 the indentation mixes tabs and spaces inconsistently"},
      {"async def f():", R"(1:1 expected an indented block after "def")"},
      {"a\nelse:\n  b", R"(2:1 "else" has no "if" to belong to)"},
      {"try:\n  a", R"(1:1 expected "except" or "finally" after the block of this "try")"},
      {"try: a\nexcept: b\nexcept E: c", R"(3:1 an "except" with no type must be the last)"},
      {"@a", "1:1 expected a function or a class after the decorator"},
      {"@a\ndef f(\n  pass", R"(2:6 unclosed "(")"},
      {"@a(\ndef f(): pass", R"(1:3 unclosed "(")"},
  });
}

TEST(Errors, HalfTypedLines) {
  expect_errors({
      {"sch.", R"(1:4 expected a name after ".")"},
      {"x =", R"(1:3 expected an expression after "=")"},
      {"f(a, k=g(b, c=h(d, e=i(j, l + ))))", R"(1:29 expected an expression after "+")"},
      {"f(a,, b)", R"(1:5 expected an expression before ",")"},
      {"f(a\n  b)", R"(2:3 expected "," or an operator before "b")"},
      {"a = 1 b = 2", R"(1:7 expected an operator or a new line before "b")"},
      {"x = a if b", R"(1:10 expected "else" after the condition)"},
      {"def f:\n  pass", R"(1:6 expected "(" after the function's name)"},
      {"for i range(3): pass", R"(1:7 expected an operator or a new line before "range")"},
      {"from a", R"(1:6 expected "import" after the module's name)"},
      {"x = f'{a +}'", "1:5 invalid field in f-string"},
  });
}

TEST(Errors, OtherLanguages) {
  expect_errors({
      {"print 'a'", R"(1:1 "print" without parentheses is Python 2)"},
      {"try: a\nexcept E, e: b", "2:9 several exception types need parentheses"},
      {"x = 017", "1:5 a decimal integer cannot start with 0"},
      {"x = 1.0f", R"(1:5 invalid number "1.0f")"},
      {"x = a && b", R"(1:7 "&&" is not an operator in Python)"},
      {"if a = 1: b", R"(1:6 a condition cannot assign with "=")"},
      {"if a: b\nelse if c: d", R"(2:1 "else if" is not Python)"},
      {"$x = 1", R"(1:1 invalid character "$")"},
      {"x = “a”", R"(1:5 invalid character "“" (U+201C))"},
      {"x = 1 \\ + 2", "1:7 a backslash outside a string must end its line"},
  });
}

TEST(Errors, WhatOnlyTheGrammarAccepts) {
  expect_errors({
      {"a, f() = 1", "1:4 cannot assign to a function call"},
      {"None = 1", "1:1 cannot assign to a literal"},
      {"for a + b in c: pass", "1:5 cannot assign to an expression"},
      {"*a, *b = c", R"(1:5 cannot assign to a second "*" target)"},
      {"a, b += 1", R"(1:1 cannot use "+=" on several targets at once)"},
      {"del f()", "1:5 cannot delete a function call"},
      {"x = *a", R"(1:5 cannot unpack with "*" here)"},
      {"x = a.class", R"(1:7 the keyword "class" cannot be used as a name)"},
      {"x = a or lambda: b", "1:10 this expression needs parentheses here"},
      {"f(k=1, a)", "1:8 a positional argument follows a keyword argument"},
      {"f(k=1, k=2)", R"(1:8 the keyword argument "k" is repeated)"},
      {"def f(a, a): pass", R"(1:10 the parameter "a" is repeated)"},
      {"def f(a=1, b): pass", R"(1:12 the parameter "b" has no default, but follows one that has)"},
      {"def f(*): pass", R"(1:7 a named parameter must follow a bare "*")"},
      {"def f(**a, b): pass", R"(1:12 no parameter can follow the "**" parameter)"},
      {"return 1", R"(1:1 "return" outside a function)"},
      {"for i in a:\n  def f(): break", R"(2:12 "break" outside a loop)"},
      {R"(x = "C:\Users")", R"(1:8 the escape \U needs 8 hexadecimal digits)"},
      {"x = b'é'", "1:7 bytes can only contain ASCII characters"},
      {"x = 'a' b'b'", "1:9 cannot join bytes and a string"},
      {"x = f'{a!z}'", R"(1:9 invalid conversion "!z")"},
  });
}

TEST(Errors, AnErrorStatementListsItsNames) {
  EXPECT_EQ(dump_text("def f():\n  i, j = sch.split(f'a{n}', 'b',  # c\n  k"),
            "(def [] f [] [] - [(error [i j sch split n]) (do k)])");
  EXPECT_EQ(dump_text("if a\n  b = 1\nelse:\n  c = 2"), "(error [a b c])");
}

std::string nested_blocks(size_t levels) {
  std::string text;
  for (size_t level = 0; level < levels; ++level) text += repeated(" ", level * 200) + "if a:\n";
  return text + repeated(" ", levels * 200);
}

TEST(Limits, AreThoseOfPython) {
  const auto brackets = [](size_t count) { return repeated("[", count) + repeated("]", count); };
  const auto strings = [](size_t count) { return repeated("f'{", count) + "a" + repeated("}'", count); };
  EXPECT_EQ(errors_in(nested_blocks(99) + brackets(200)), "");
  EXPECT_EQ(errors_in(nested_blocks(99) + strings(149)), "");
  expect_errors({
      {brackets(100'000), "1:201 more than 200 brackets or 150 f-strings are nested"},
      {strings(10'000), "1:451 more than 200 brackets or 150 f-strings are nested"},
      {nested_blocks(100) + "b", "101:20001 too many levels of indentation"},
  });
}

TEST(Limits, ADeepStatementIsNotAnalyzed) {
  for (const std::string& text : {"x = 1" + repeated("+1", 100'000), "x = " + repeated("-", 9000) + "1",
                                  "a" + repeated(".b()", 2000), "if a: b" + repeated("\nelif a: b", 2000)}) {
    const Parsed parsed = parse_text(text + "\nafter");
    ASSERT_EQ(parsed.diagnostics.size(), 1U);
    EXPECT_EQ(parsed.diagnostics[0].rule, "not-analyzed");
    EXPECT_EQ(parsed.diagnostics[0].severity, Severity::Hint);
    ASSERT_EQ(parsed.module.body.size(), 2U);
    EXPECT_EQ(parsed.module.body[0]->kind, StmtKind::Error);
  }
}

TEST(Limits, ADeepStatementThatIsBrokenIsAnError) {
  EXPECT_TRUE(has_error(parse_text(repeated("lambda:", 40'000) + "lambda\nx\n").diagnostics));
}

TEST(Limits, LengthIsNotDepth) {
  EXPECT_EQ(errors_in("x = 1" + repeated("+1", 900)), "");
  EXPECT_EQ(errors_in("a" + repeated(" or a", 5000)), "");
  const std::string comments = repeated("# a\n\n # b\n", 35'000);
  EXPECT_EQ(parse_text(concat("if a:\n b\n", comments, "f(", comments, ")")).module.comments.size(), 140'000U);
  EXPECT_EQ(parse_text(repeated("x = (\n", 1000)).diagnostics.size(), 1000U);
}

}  // namespace
}  // namespace heddle::syntax
