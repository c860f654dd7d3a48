#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "analysis/script/syntax/ast.h"

namespace heddle::driver {

/// A name of the module, by its hash.
using Symbol = uint64_t;
using Symbols = std::vector<Symbol>;

Symbol symbol_for(std::string_view name);

/// What top-level statements may do with the module's names, as far as can be told without running them. The lists are
/// sorted, and err towards more, but for `rebinds`.
struct Usage {
  enum class Kind : uint8_t {
    Import,    ///< Or a change to the search path. It holds for the whole file.
    Constant,  ///< Binds values that nothing can change.
    Helper,    ///< A plain `def`.
    Program,   ///< A TVMScript function.
    Other,
  };

  Kind kind = Kind::Other;
  Symbols reads;
  Symbols deferred;  ///< What the functions that they make will read when they are called.
  Symbols binds;
  Symbols rebinds;  ///< Those of `binds` that are sure to lose their earlier values.
  Symbols changes;  ///< The names whose attributes or items they assign to.
  Symbols garbled;  ///< The names in what did not parse.
  bool has_function = false;
  bool reaches_all = false;  ///< Whether they use `global`, `exec` or the like.
  bool registers = false;    ///< Whether they may add a tensor intrinsic, perhaps by an import.
  bool tensorizes = false;   ///< Whether they may look one up.
};

/// `text` is that of the statements.
Usage usage_of(std::span<const syntax::Stmt* const> statements, std::string_view text);

}  // namespace heddle::driver
