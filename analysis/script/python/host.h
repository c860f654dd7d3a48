#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "analysis/script/python/value.h"
#include "analysis/script/syntax/ast.h"

namespace heddle::python {

class Class;
class Function;
class Interpreter;
struct Call;
struct Exception;

enum class Outcome : uint8_t { Held, Failed, Undecided };

/// One that the script's command line may have.
struct CommandOption {
  std::string flag;  ///< Empty for a positional argument or a subcommand.
  std::string name;
  bool is_switch = false;
  bool stands_alone = false;  ///< Whether it may exclude other options.
  std::vector<std::string> choices;
  std::string fallback;  ///< Its default, if that is a text.
};

/// What the interpreter asks of, and tells, the program that embeds it. The defaults know and do nothing.
class Host {
 public:
  virtual ~Host() = default;

  /// The module of that full dotted name; a relative one starts with its dots. If the host has none, it is one of the
  /// standard modules that the interpreter models, one that an Importer finds, or else unknown. Each name is asked for
  /// once. `import a.b` asks for "a" and "a.b"; `from a import b` asks for "a", and then for "a.b" unless "a" has that
  /// attribute. A star import takes the names in the attribute `__all__`.
  virtual std::optional<Value> import_module(Interpreter&, const std::string& /*name*/) { return {}; }
  /// Calls `body`, which runs a module of the user's project.
  virtual void run_imported(Interpreter&, const std::function<void()>& body) { body(); }
  /// Such a module, or one that it imports, could not be read or run whole.
  virtual void import_not_followed(Interpreter&, Unknown& /*cause*/) {}

  /// The words that `argparse` finds after the script's name. It has these options.
  virtual std::vector<std::string> command_line(Interpreter&, const std::vector<CommandOption>&) { return {}; }

  /// A `def` has been run, but its decorators have not been applied yet.
  virtual void function_defined(Interpreter&, Function&) {}
  /// The same for a `class`.
  virtual void class_defined(Interpreter&, Class&) {}
  /// A function or lambda is about to run.
  virtual void function_called(Interpreter&, Function&, const Call&) {}
  /// An unknown is about to be called.
  virtual void unknown_called(Interpreter&, Unknown& /*callee*/, const Call&) {}

  /// A name, attribute, subscript or call has been evaluated.
  virtual void evaluated(Interpreter&, const syntax::Expr&, Value) {}
  /// A name has been assigned to.
  virtual void assigned(Interpreter&, const syntax::Name&, Value) {}

  /// An `assert` has been evaluated. One that fails under a guess is undecided. One that is false goes on to raise.
  virtual void asserted(Interpreter&, const syntax::Assert&, Outcome) {}
  /// Follows `asserted` for an undecided one, to say why.
  virtual void undecided(Interpreter&, const syntax::Assert&, Unknown& /*cause*/) {}
  /// A statement that did not parse has been passed. The values that it names have escaped, and its variables are
  /// `cause`.
  virtual void passed_error(Interpreter&, const syntax::ErrorStmt&, Unknown& /*cause*/) {}
  /// An exception ended one side of a branch on an unknown, and evaluation goes on with the other.
  virtual void dropped(Interpreter&, const Exception&) {}
};

}  // namespace heddle::python
