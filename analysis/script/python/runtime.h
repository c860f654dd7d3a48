#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "analysis/script/python/flow.h"
#include "analysis/script/python/glimpse.h"
#include "analysis/script/python/summary.h"

/// What the evaluator's own files share. Hosts have no need of it.
namespace heddle::python {

class Importer;
class Yields;

/// A running module, function or generator. It is the innermost frame while it lives.
class Frame {
 public:
  explicit Frame(Interpreter& vm, CallSite site = {}, Scope* locals = nullptr);
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame();

  Frame* const caller;
  Function* const function;  ///< Null outside any function, as is `scope`.
  Scope* const scope;
  const uint64_t start;  ///< Older objects belong to its callers.
  std::vector<Exit> exits;
  Yields* yields = nullptr;
  Unknown* unparsed = nullptr;  ///< Set by a statement that did not parse, which may have been a `return`.
  bool branched = false;        ///< Whether it has met a branch on an unknown.

 private:
  Runtime& runtime_;
};

struct Runtime {
  explicit Runtime(Interpreter& vm) : timeline(vm) {}

  Timeline timeline;
  Frame* frame = nullptr;
  std::unique_ptr<Frame> outermost;
  std::vector<CallSite> stack;
  std::vector<const Exception*> handling;  ///< By the `except` clauses that are running.
  Origin origin;

  uint64_t steps = 0;
  uint64_t steps_at_reset = 0;
  uint64_t steps_at_touch = 0;
  uint64_t bytes = 0;
  uint64_t hazards = 0;
  std::optional<uint64_t> hazards_at_catch;  ///< When the outermost open `try` began.
  uint32_t depth = 0;
  uint32_t open_tries = 0;
  uint32_t abandoned_loops = 0;  ///< Those whose rest is being guessed at now.

  std::unordered_map<const Unknown*, Glimpse> glimpses;
  Value options;          ///< What `parse_args` last returned.
  uint64_t absences = 0;  ///< Counts the answers that rest on an input's not being given.

  Table builtins;  ///< Those made so far.
  Table exceptions;
  Table modules;
  Importer* importer = nullptr;  ///< Null where imports are not followed.
  std::unordered_set<const Object*> imported;
  std::unordered_map<const Unknown*, uint64_t> stored_into;  ///< With the guess in which what they hold has escaped.
  std::unordered_map<const syntax::Node*, Summary> summaries;
  std::unordered_map<const syntax::Constant*, Value> literals;
};

/// One step and one level of recursion, both counted. With an origin, it is the interpreter's while this lives.
class Nest {
 public:
  explicit Nest(Interpreter& vm, Origin origin = {});
  Nest(const Nest&) = delete;
  Nest& operator=(const Nest&) = delete;
  ~Nest();

 private:
  Runtime& runtime_;
  Origin outer_;
};

/// Keeps a counter one higher while it lives.
class Counted {
 public:
  explicit Counted(uint32_t& counter) : counter_(++counter) {}
  Counted(const Counted&) = delete;
  Counted& operator=(const Counted&) = delete;
  ~Counted() { --counter_; }

 private:
  uint32_t& counter_;
};

/// An unknown whose reason is that `what` is not modelled.
Unknown* not_modelled(Interpreter& vm, std::string_view what, const Values& aliases = {});
/// What an operation on `values` may pass on: the contents of containers, and other values themselves.
Values parts_of(const Values& values);
/// Tells the host how an assertion has come out. The caller raises if it is false.
void note_assertion(Interpreter& vm, const syntax::Assert& node, Truth holds, bool deliberate);
/// The result of calling something that is not followed.
Value call_unknown(Interpreter& vm, Unknown& callee, const Values& arguments);

}  // namespace heddle::python
