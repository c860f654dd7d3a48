#pragma once

#include <cstdint>
#include <string>

#include "analysis/script/python/class.h"

/// How a member of a class becomes an attribute.
namespace heddle::python {

/// A native function that takes `self` when it is a member of a class, as a script's function does.
class NativeMethod final : public NativeFunction {
 public:
  using NativeFunction::NativeFunction;
};

/// What `property`, `functools.cached_property`, `staticmethod` and `classmethod` make.
class Descriptor final : public Object {
 public:
  enum class Kind : uint8_t { Property, CachedProperty, StaticMethod, ClassMethod };

  Descriptor(Kind which, Value callee, Value writer = {}) : kind(which), function(callee), setter(writer) {}

  std::string type_name() const override { return "descriptor"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override;
  std::optional<Value> call(Call& call) override;
  void references(Values& out) const override { out.insert(out.end(), {function, setter}); }

  const Kind kind;
  const Value function, setter;
};

/// What `self.name` is, if `type` has that `member`. For `type.name`, there is no `self`.
Value bind_member(Interpreter& vm, Value member, std::optional<Value> self, Class& type);

}  // namespace heddle::python
