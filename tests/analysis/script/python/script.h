#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/base/source.h"
#include "analysis/script/python/interpreter.h"
#include "analysis/script/python/scope.h"
#include "analysis/script/syntax/parse.h"

namespace heddle::python {

/// Runs a script in which `u` is unknown, `Native()` makes an object that counts the calls of its `change()` as a
/// schedule would, and `Symbol("a")` makes a symbolic value that prints how it was built.
class Script : Host {
 public:
  explicit Script(const std::string& text, Limits limits = {});

  /// The `repr` of a variable, with "?" for an unknown.
  std::string operator[](const std::string& name);
  std::string_view text(Origin origin) const { return source_.text(origin); }

  std::optional<Exception> raised;
  std::string limit;
  std::vector<std::pair<uint32_t, Outcome>> assertions;  ///< With their lines.
  std::vector<std::string> called;
  int errors_passed = 0;

 private:
  void asserted(Interpreter&, const syntax::Assert& node, Outcome outcome) override;
  void function_called(Interpreter&, Function& function, const Call&) override;
  void passed_error(Interpreter&, const syntax::ErrorStmt&, Unknown&) override { ++errors_passed; }

  Source source_;
  syntax::Parsed parsed_;
  Interpreter vm_;
  Scope& scope_;
};

}  // namespace heddle::python
