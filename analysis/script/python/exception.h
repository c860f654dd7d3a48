#pragma once

#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/script/python/value.h"

namespace heddle::python {

class Function;

/// A call of a script's function that has not returned yet.
struct CallSite {
  Function* function = nullptr;
  Origin origin;  ///< Of the call.
};

/// A Python exception on its way up. `sys.exit()` is one too, of type "SystemExit".
struct Exception : std::exception {
  const char* what() const noexcept override { return message.c_str(); }

  Value value;  ///< What `except ... as` binds.
  std::string type;
  std::string message;
  Origin origin;
  std::vector<CallSite> stack;           ///< Outermost first.
  std::optional<Diagnostic> diagnostic;  ///< A native's own account of it.
  /// Not null if the script raises it only as far as a guess about this unknown goes. It is then not to be reported.
  Unknown* guessed = nullptr;
  bool deliberate = false;  ///< Whether it comes from `raise`, `assert False` or `sys.exit`.
};

}  // namespace heddle::python
