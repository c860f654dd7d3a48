#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analysis/script/python/object.h"

namespace heddle::python {

struct Argument {
  Value value;
  Origin origin;
  std::string name;  ///< Empty for a positional one.
};

using Arguments = std::vector<Argument>;

Values values_of(const Arguments& arguments);

/// A call's arguments, by the names of the parameters.
struct Bound {
  /// The argument, or null if it was left out.
  const Argument* find(std::string_view name) const;
  /// Its value, or None if it was left out.
  Value operator[](std::string_view name) const { return get(name, {}); }
  Value get(std::string_view name, Value fallback) const;
  /// Where it was written, or the whole call if it was left out.
  Origin origin(std::string_view name) const;

  Arguments named;
  Arguments rest;   ///< What `*name` took.
  Arguments extra;  ///< What `**name` took.
  Origin call;
};

/// A call in progress, with its stars expanded. (If one cannot be, no call is made, and everything in it escapes.)
struct Call {
  /// Matches the arguments to a signature such as "split(loop, factors, preserve=, *rest, key=, **extra)", in which `=`
  /// marks an optional parameter and a lone `*` starts the keyword-only ones. Raises Python's TypeError if they do not
  /// fit.
  Bound bind(std::string_view signature) const;
  /// The first argument that is unknown, or that is a list or tuple with an unknown in it. Else null.
  Unknown* unknown() const;
  /// The values of all arguments, positional ones first.
  Values values() const;

  Interpreter& vm;
  Arguments positional;
  Arguments keywords;
  Origin origin;
  const syntax::Call* node = nullptr;  ///< Null where the script has no call expression, as for a decorator.
  /// What the result is assigned to: one name for `a = f()`, two for `a, b = f()`, none for `g(f())`. In `x.a = f()`
  /// the name is "a". It is empty for a starred, nested or subscripted target.
  std::vector<syntax::Identifier> targets;
};

/// A function written in C++. For a method, `owner` is its object, which escapes when the method does.
class NativeFunction : public Object {
 public:
  using Body = std::function<Value(Call&)>;

  NativeFunction(std::string name, Body body, Value owner = {})
      : name_(std::move(name)), body_(std::move(body)), owner_(owner) {}

  const std::string& name() const { return name_; }
  std::string type_name() const override { return "builtin_function_or_method"; }
  std::optional<Value> call(Call& call) override { return body_(call); }
  void references(Values& out) const override { out.push_back(owner_); }

 private:
  std::string name_;
  Body body_;
  Value owner_;
};

}  // namespace heddle::python
