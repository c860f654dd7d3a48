#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/base/cancel.h"
#include "analysis/script/python/call.h"
#include "analysis/script/python/exception.h"
#include "analysis/script/python/host.h"

namespace heddle::python {

class Dict;
class Scope;
struct Runtime;

/// Passing any of these but `idle_loop_steps` throws LimitExceeded.
struct Limits {
  uint64_t steps = 10'000'000;
  uint64_t idle_loop_steps = 200'000;  ///< After so many without a `touch`, the rest of a loop is taken as unknown.
  uint32_t depth = 1500;               ///< Of statements, expressions and values within each other, across calls.
  uint64_t length = 1 << 20;           ///< Of one string or container.
  uint64_t bytes = 256 << 20;          ///< Of all objects together, roughly.
  Cancellation cancellation;           ///< Checked at each step.
};

/// A stretch of evaluation that happens only if an unknown turns out one way.
struct Guess {
  uint64_t id = 0;           ///< 0 outside any guess. An object was made within it if its `serial` is greater.
  Unknown* cause = nullptr;  ///< Null outside any guess.
};

/// Evaluates Python with concrete values and unknowns. It owns every object, and frees them all at its end; the syntax
/// trees must outlive it. Whatever evaluates may throw `Exception` or `LimitExceeded`, and the interpreter stays
/// usable. Python's operations on values are in operations.h.
class Interpreter {
 public:
  explicit Interpreter(Host& host, Limits limits = {});
  Interpreter(const Interpreter&) = delete;
  Interpreter& operator=(const Interpreter&) = delete;
  ~Interpreter();

  Host& host() const { return host_; }
  const Limits& limits() const { return limits_; }

  // Evaluation.

  /// An empty module with that `__name__`.
  Scope& make_module(std::string name);
  void execute(const syntax::Body& body, Scope& scope);
  /// If the value is to be assigned, pass the `target`, so that a callee can learn its names.
  Value evaluate(const syntax::Expr& expr, Scope& scope, const syntax::Expr* target = nullptr);
  void assign(const syntax::Expr& target, Value value, Scope& scope);
  Value call(Value callee, Call& call);
  Value call(Value callee, const Values& arguments = {}, Arguments keywords = {});
  Value import_module(const std::string& name);

  /// The innermost expression or statement being evaluated.
  Origin origin() const;
  /// Outermost first.
  const std::vector<CallSite>& stack() const;

  // Making values.

  template <class T, class... Parameters>
  T* make(Parameters&&... parameters) {
    T* object = new T(std::forward<Parameters>(parameters)...);
    adopt(object, sizeof(T));
    return object;
  }
  Value string(std::string text);
  Value tuple(Values items);
  Value list(Values items);
  Dict* dict();
  Value function(std::string name, NativeFunction::Body body, Value owner = {});
  /// A new unknown that arises at `origin()`.
  Unknown* unknown(std::string reason);
  /// An unknown for the same reason as `cause`, which may be or hold any of `aliases`.
  Unknown* derive(const Unknown& cause, const Values& aliases = {});

  // Exceptions.

  /// Raises an exception of a built-in class, or of one from `define_exception`, at `origin()`.
  [[noreturn]] void raise(std::string_view type, std::string message);
  /// The same, with the diagnostic's message and origin, and the diagnostic as its payload.
  [[noreturn]] void raise(std::string_view type, Diagnostic diagnostic);
  /// The class of that name, made on first use as a subclass of `base`.
  Class& define_exception(std::string_view name, std::string_view base = "Exception");
  /// Whether a `try` with handlers is open, or a question such as `hasattr` is being asked.
  bool in_try() const;

  // Unknowns.

  /// The innermost guess. What follows a guard, such as `if unknown: return` or `if unknown: raise`, is no guess.
  Guess guess() const;
  /// A native calls this before it changes `object`. The result is null if the change is sure to happen to it, as it is
  /// outside any guess and for an object made within the present one; else it is the unknown that decides. A change
  /// after an `if unknown: return` is sure, but the object escapes when that function ends, if the caller can see it.
  Unknown* touch(Object& object);
  /// Hands a value to code that is not followed: see `Object::escaped`.
  void escape(Value value, Unknown& cause);
  /// Counts the places passed at which the script might have raised unseen: calls of unknowns, undecided assertions and
  /// dropped exceptions. If it is the same after some code as before, that code surely raised nothing.
  uint64_t hazards() const;
  /// Adds one to `hazards`.
  void hazard();

  // Limits.

  void count_steps(uint64_t steps = 1);
  /// Counts a string or container that is about to have `length` elements, `bytes` of which are new.
  void count_size(uint64_t length, uint64_t bytes);
  /// Gives the next entry a full allowance of steps and memory.
  void reset_counts();

  /// What the evaluator's own files share.
  Runtime& runtime() const { return *runtime_; }

 private:
  void adopt(Object* object, size_t bytes);

  Host& host_;
  Limits limits_;
  std::vector<std::unique_ptr<Object>> objects_;
  std::unique_ptr<Runtime> runtime_;
};

}  // namespace heddle::python
