#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "analysis/base/origin.h"
#include "analysis/script/python/value.h"
#include "analysis/script/syntax/ast.h"

namespace heddle::python {

class Interpreter;
struct Call;
struct Exception;

using syntax::BinaryOp;
using syntax::BooleanOp;
using syntax::CompareOp;
using syntax::UnaryOp;

/// Whatever a script can hold besides None and numbers. A host's native objects derive from it, are made with
/// `Interpreter::make`, and override what they support. An empty result means "not modelled", which the script sees as
/// unknown; where Python would surely raise, call `Interpreter::raise`. `Interpreter::origin` is the expression at
/// hand.
///
/// The operand of `binary`, `compare` and `contains` is never unknown itself. Any other value may be.
class Object {
 public:
  Object() = default;
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  virtual ~Object() = default;

  virtual std::string type_name() const = 0;

  virtual std::optional<Value> get_attribute(Interpreter&, std::string_view /*name*/) { return {}; }
  /// Whether the store was modelled. If not, this object and the value escape. The same goes for `set_item`.
  virtual bool set_attribute(Interpreter&, std::string_view /*name*/, Value) { return false; }
  /// If it is not modelled, this object and the arguments escape.
  virtual std::optional<Value> call(Call&) { return {}; }
  /// `index` may be a `Slice`, or a tuple that holds some.
  virtual std::optional<Value> get_item(Interpreter&, Value /*index*/) { return {}; }
  virtual bool set_item(Interpreter&, Value /*index*/, Value) { return false; }

  /// `this op other`, or `other op this` if `reflected`.
  virtual std::optional<Value> binary(Interpreter&, BinaryOp, Value /*other*/, bool /*reflected*/) { return {}; }
  /// `Not` comes here only if the object is `symbolic`.
  virtual std::optional<Value> unary(Interpreter&, UnaryOp) { return {}; }
  /// `this op other`, for `Eq` to `GtE`; `1 < x` arrives as `x > 1`. If neither side answers, an object equals itself,
  /// does not equal None, and the rest is unknown.
  virtual std::optional<Value> compare(Interpreter&, CompareOp, Value /*other*/) { return {}; }
  /// `left op this`, for an object that must know on which side it stood. Asked before the mirrored `compare`.
  virtual std::optional<Value> compare_reflected(Interpreter&, CompareOp, Value /*left*/) { return {}; }
  virtual std::optional<Truth> contains(Interpreter&, Value /*item*/) { return {}; }
  virtual Truth truth(Interpreter&) { return true; }
  /// The integer that it stands for in `int(x)`, `range(x)` or `items[x]`.
  virtual std::optional<int64_t> index(Interpreter&) { return {}; }

  /// `this is other`, for what is made anew each time that the script names it.
  virtual std::optional<Truth> is(Interpreter&, Object& /*other*/) { return {}; }

  /// Whether `and`, `or`, `not`, `if`-`else` expressions and chained comparisons on it build values, by the next two
  /// methods and `unary`, instead of asking for its truth.
  virtual bool symbolic(Interpreter&) { return false; }
  virtual std::optional<Value> logical(Interpreter&, BooleanOp, Value /*right*/) { return {}; }
  virtual std::optional<Value> select(Interpreter&, Value /*if_true*/, Value /*if_false*/) { return {}; }

  /// What iterating over it yields.
  virtual std::optional<Values> elements(Interpreter&) { return {}; }
  /// By default, the number of its `elements`.
  virtual std::optional<Value> length(Interpreter& vm);

  /// A context manager's two halves. `exit` says whether it swallows `raised`, which is null if the body ended well.
  virtual std::optional<Value> enter(Interpreter&) { return {}; }
  virtual Truth exit(Interpreter&, const Exception* /*raised*/) { return false; }

  virtual std::optional<std::string> repr(Interpreter&) { return {}; }
  virtual std::optional<std::string> str(Interpreter& vm) { return repr(vm); }
  /// Equal keys of dicts and sets have equal texts. By default an object equals only itself.
  virtual std::optional<std::string> key(Interpreter& vm);

  /// `isinstance(value, this)`, for a value that is not unknown.
  virtual std::optional<bool> has_instance(Interpreter&, Value) { return {}; }

  /// Appends the values that can be reached from it, so that they escape when it does.
  virtual void references(Values&) const {}
  /// Code that is not followed may change this object, now or later, because of `cause`.
  virtual void escaped(Interpreter&, Unknown& /*cause*/) {}

  /// Objects are numbered as they are made.
  uint64_t serial() const { return serial_; }
  /// The unknown that this object is, or has turned into.
  Unknown* lost() const { return lost_; }

 protected:
  Unknown* lost_ = nullptr;

 private:
  friend class Interpreter;

  uint64_t serial_ = 0;
};

/// A value of which nothing is known, but why that is so.
class Unknown final : public Object {
 public:
  Unknown(std::string why, Origin where) : reason(std::move(why)), origin(where) { lost_ = this; }

  std::string type_name() const override { return "unknown"; }
  void references(Values& out) const override { out.insert(out.end(), aliases.begin(), aliases.end()); }

  /// A clause such as `"numpy" is not modelled`. What is computed from an unknown keeps its reason and origin.
  std::string reason;
  Origin origin;
  /// The dotted name by which it was reached from a module that is not modelled, as in "numpy.random.rand". Else empty.
  std::string path;
  /// Whether calling it, or anything got from it, leaves the arguments as they were.
  bool only_reads = false;
  /// Known values that it may be, or hold. They escape when it is called or stored into.
  Values aliases;
};

}  // namespace heddle::python
