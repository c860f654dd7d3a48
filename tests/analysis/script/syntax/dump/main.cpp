// Reads Python from standard input. Prints a line for each diagnostic, and then one for each top-level statement.

#include <iostream>
#include <sstream>

#include "analysis/script/syntax/parse.h"
#include "analysis/script/syntax/tree.h"
#include "tests/analysis/script/syntax/dump.h"

int main() {
  std::ios::sync_with_stdio(false);
  std::ostringstream text;
  text << std::cin.rdbuf();
  const heddle::Source source("", text.str());
  const heddle::syntax::Parsed parsed = heddle::syntax::parse(source);
  for (const heddle::Diagnostic& diagnostic : parsed.diagnostics) {
    const heddle::Position start = source.position(diagnostic.origin.begin);
    std::cout << diagnostic.rule << ' ' << start.line << ':' << start.column << ' ' << diagnostic.message << '\n';
  }
  if (parsed.diagnostics.empty() && heddle::syntax::Tree(source.text(), 0).root().has_error) {
    std::cout << "the tree has an error node that was not reported\n";
  }
  for (const heddle::syntax::Stmt* statement : parsed.module.body) {
    std::cout << heddle::syntax::dump(*statement, /*origins=*/true) << '\n';
  }
}
