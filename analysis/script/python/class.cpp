#include "analysis/script/python/class.h"

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/script/python/binding.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/descriptor.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

using Lineage = std::vector<Class*>;

/// Python's C3 merge of the bases' lineages. Classes that cannot be ordered are left out.
Lineage linearize(Interpreter& vm, std::vector<Lineage> lines) {
  const auto in_a_tail = [&](const Class* type) {
    return std::any_of(lines.begin(), lines.end(), [&](const Lineage& line) {
      vm.count_steps(1 + line.size() / 16);
      return !line.empty() && std::find(line.begin() + 1, line.end(), type) != line.end();
    });
  };
  for (Lineage result;;) {
    const auto ready = std::find_if(lines.begin(), lines.end(),
                                    [&](const Lineage& line) { return !line.empty() && !in_a_tail(line.front()); });
    if (ready == lines.end()) return result;
    result.push_back(ready->front());
    for (Lineage& line : lines) std::erase(line, result.back());
  }
}

}  // namespace

std::optional<Value> Descriptor::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "__func__" || name == "fget") return function;
  if (name != "setter" && name != "getter" && name != "deleter") return {};
  return vm.function(std::string(name), [this, part = std::string(name)](Call& call) -> Value {
    const Value given = call.bind(part + "(function)")["function"];
    return call.vm.make<Descriptor>(kind, part == "getter" ? given : function, part == "setter" ? given : setter);
  });
}

std::optional<Value> Descriptor::call(Call& call) {
  if (kind != Kind::StaticMethod) return {};
  return call.vm.call(function, call);
}

Value bind_member(Interpreter& vm, Value member, std::optional<Value> self, Class& type) {
  if (const auto* descriptor = member.as<Descriptor>()) {
    if (descriptor->kind == Descriptor::Kind::StaticMethod) return descriptor->function;
    if (descriptor->kind == Descriptor::Kind::ClassMethod) return vm.make<Method>(descriptor->function, &type);
    return self ? vm.call(descriptor->function, {*self}) : member;
  }
  if (const auto* custom = member.as<Instance>(); custom != nullptr && custom->type().find("__get__")) {
    return not_modelled(vm, "a descriptor", {member, self.value_or(Value())});
  }
  if (!self) return member;
  if (member.as<Function>() != nullptr || member.as<NativeMethod>() != nullptr) return vm.make<Method>(member, *self);
  const Unknown* unknown = member.unknown();
  return unknown != nullptr && !unknown->only_reads ? vm.derive(*unknown, {member, *self}) : member;
}

Class::Class(Interpreter& vm, std::string name, const Values& bases, Table members) : name_(std::move(name)) {
  state_.table = std::move(members);
  std::vector<Lineage> lines;
  Lineage direct;
  for (const Value base : bases) {
    if (auto* type = base.as<Class>()) {
      lines.push_back(type->lineage_);
      direct.push_back(type);
      if (opened_by_ == nullptr) opened_by_ = type->opened_by_;
    } else if (is_mixed_into_enum(vm, base, bases)) {
      state_.table.set(kMixedType, base);
    } else if (!base.identical(*find_builtin(vm, "object"))) {
      opened_by_ = base.unknown() != nullptr ? base.unknown() : not_modelled(vm, concat("a base class of ", name_));
    }
  }
  lines.push_back(std::move(direct));
  lineage_ = linearize(vm, std::move(lines));
  lineage_.insert(lineage_.begin(), this);
}

std::optional<Value> Class::find(const std::string& name, const Class* after) const {
  for (const Class* type : lineage_) {
    if (after != nullptr) {
      if (type == after) after = nullptr;
    } else if (const Value* member = type->members().find(name)) {
      return *member;
    }
  }
  return {};
}

bool Class::derives_from(const Class& base) const {
  return std::find(lineage_.begin(), lineage_.end(), &base) != lineage_.end();
}

std::optional<Value> Class::get_attribute(Interpreter& vm, std::string_view name) {
  if (const std::optional<Value> member = find(std::string(name))) return bind_member(vm, *member, {}, *this);
  if (name == "__name__") return vm.string(name_);
  if (opened_by_ != nullptr || name.starts_with('_') || name == "mro") return {};
  vm.raise("AttributeError", concat("type object '", name_, "' has no attribute '", name, "'"));
}

bool Class::set_attribute(Interpreter& vm, std::string_view name, Value value) {
  edit(vm).table.set(std::string(name), value);
  return true;
}

std::optional<Value> Class::call(Call& call) {
  Interpreter& vm = call.vm;
  if (const std::optional<Value> constructor = find("__new__")) {
    if (constructor->as<NativeFunction>() == nullptr) return {};
    Call full = with_receiver(call, this);
    return vm.call(*constructor, full);
  }
  auto* instance = vm.make<Instance>(*this);
  if (const std::optional<Value> initializer = find("__init__")) {
    vm.call(bind_member(vm, *initializer, instance, *this), call);
  } else if (opened_by_ != nullptr) {
    call_unknown(vm, *vm.derive(*opened_by_), call.values());
  } else if (!call.values().empty()) {
    vm.raise("TypeError", concat(name_, "() takes no arguments"));
  }
  return instance;
}

std::optional<Value> Class::compare(Interpreter&, CompareOp op, Value other) {
  if (op != CompareOp::Eq && op != CompareOp::NotEq) return {};
  return Value::boolean((other.object() == this) == (op == CompareOp::Eq));
}

std::optional<Value> Class::get_item(Interpreter& vm, Value index) {
  const std::optional<Value> members = find("__members__");
  if (!members) return {};
  return python::get_item(vm, *members, index);
}

std::optional<Values> Class::elements(Interpreter&) {
  const Values* members = find("_member_list_").value_or(Value()).as_sequence();
  return members != nullptr ? std::optional(*members) : std::nullopt;
}

std::optional<bool> Class::has_instance(Interpreter&, Value value) {
  const Class* type = class_of(value);
  if (type == nullptr) return false;
  if (type->derives_from(*this)) return true;
  return type->opened_by_ != nullptr ? std::nullopt : std::optional(false);
}

void Class::references(Values& out) const {
  Mutable::references(out);
  out.insert(out.end(), lineage_.begin() + 1, lineage_.end());
}

std::optional<Value> Class::merge_one_sided(Interpreter& vm, Value value, const Unknown& cause) {
  return vm.derive(cause, {value});
}

}  // namespace heddle::python
