#include "analysis/script/python/operations.h"

#include "analysis/base/text.h"
#include "analysis/script/python/class.h"
#include "analysis/script/python/containers.h"
#include "analysis/script/python/format.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/number.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

Value attribute_of_unknown(Interpreter& vm, Unknown& owner, std::string_view name) {
  if (const std::optional<Value> known = glimpsed_attribute(vm, &owner, name)) return *known;
  vm.hazard();
  Unknown* result = vm.derive(owner, {&owner});
  if (!owner.path.empty()) result->path = concat(owner.path, '.', name);
  vm.count_size(0, result->path.size());
  result->only_reads = owner.only_reads && name != "shuffle";
  return result;
}

/// Keeps each store into a large table that is lost from going through all its entries again. Notes this store.
bool has_escaped_by_store(Interpreter& vm, const Unknown* target) {
  if (target == nullptr || target->aliases.empty()) return false;
  const auto [known, is_new] = vm.runtime().stored_into.try_emplace(target);
  if (!is_new && vm.runtime().timeline.is_open(known->second)) return true;
  known->second = vm.guess().id;
  return false;
}

/// Accounts for a store that is not followed.
void store_unseen(Interpreter& vm, Value target, Value item) {
  vm.hazard();
  Unknown* cause = target.unknown();
  if (cause == nullptr) cause = not_modelled(vm, concat("this store into a ", type_name(target)));
  if (!has_escaped_by_store(vm, target.unknown())) vm.escape(target, *cause);
  vm.escape(item, *cause);
}

Value text_or_unknown(Interpreter& vm, Value value, std::optional<std::string> text) {
  if (text) return vm.string(std::move(*text));
  const Unknown* cause = find_unknown(value);
  return cause != nullptr ? vm.derive(*cause) : not_modelled(vm, concat("the text of this ", type_name(value)));
}

}  // namespace

std::string type_name(Value value) {
  if (const Object* object = value.object()) return object->type_name();
  if (value.is_none()) return "NoneType";
  return value.is_bool() ? "bool" : value.is_int() ? "int" : "float";
}

bool is_plain(Value value) {
  return value.object() == nullptr || value.as<Str>() != nullptr || value.as<Sequence>() != nullptr ||
         value.as<Keyed>() != nullptr;
}

std::optional<std::string> key_of(Interpreter& vm, Value value) {
  const Nest nest(vm);
  if (value.unknown() != nullptr) return {};
  if (Object* object = value.object()) {
    std::optional<std::string> key = object->key(vm);
    if (key) vm.count_size(key->size(), key->size() / 4);
    return key;
  }
  if (value.is_none()) return "n";
  if (!value.is_float()) return concat('i', *value.as_int());
  const double real = *value.as_number();
  const std::optional<int64_t> whole = truncate(vm, real).as_int();
  return whole && static_cast<double>(*whole) == real ? concat('i', *whole) : concat('f', float_repr(real));
}

Truth truth(Interpreter& vm, Value value) {
  if (Unknown* unknown = value.unknown()) {
    if (const std::optional<bool> holds = glimpsed_truth(vm, value)) return *holds;
    vm.hazard();
    return without_glimpse(vm, unknown);
  }
  if (value.object() == nullptr) return value.as_number().value_or(0) != 0;
  const Nest nest(vm);
  return value.object()->truth(vm);
}

Truth is_instance(Interpreter& vm, Value value, Value type) {
  if (Unknown* unknown = value.unknown()) return without_glimpse(vm, unknown);
  if (const Values* options = type.as_sequence()) {
    const Nest nest(vm);
    Truth result = false;
    for (const Value option : *options) {
      const Truth found = is_instance(vm, value, option);
      if (found.yes()) return true;
      if (!found.no()) result = found;
    }
    return result;
  }
  if (Unknown* unknown = type.unknown()) return unknown;
  const std::optional<bool> answer = type.object() != nullptr ? type.object()->has_instance(vm, value) : std::nullopt;
  return answer ? Truth(*answer) : Truth(not_modelled(vm, concat("the class of this ", type_name(value))));
}

Value get_attribute(Interpreter& vm, Value value, std::string_view name) {
  if (Unknown* unknown = value.unknown()) return attribute_of_unknown(vm, *unknown, name);
  if (value.is_none() && !name.starts_with("__")) {
    vm.raise("AttributeError", concat("'NoneType' object has no attribute '", name, "'"));
  }
  const std::optional<Value> result =
      value.object() != nullptr ? value.object()->get_attribute(vm, name) : find_number_method(vm, value, name);
  if (result && value.object() != nullptr && value.identical(vm.runtime().options) && says_not_given(*result))
    ++vm.runtime().absences;
  if (result) return *result;
  vm.hazard();
  return not_modelled(vm, concat("the attribute ", quote(name), " of a ", type_name(value)), {value});
}

std::optional<Value> find_attribute(Interpreter& vm, Value value, std::string_view name) {
  const Counted open(vm.runtime().open_tries);
  try {
    return get_attribute(vm, value, name);
  } catch (const Exception& exception) {
    if (exception.type != "AttributeError") throw;
    return {};
  }
}

void set_attribute(Interpreter& vm, Value value, std::string_view name, Value item) {
  if (is_plain(value) && class_of_text(value) == nullptr)
    vm.raise("AttributeError", concat("'", type_name(value), "' object cannot set '", name, "'"));
  glimpsed_store(vm, value, /*is_attribute=*/true);
  if (!value.object()->set_attribute(vm, name, item)) store_unseen(vm, value, item);
}

Value get_item(Interpreter& vm, Value value, Value index) {
  if (value.object() == nullptr) vm.raise("TypeError", concat("'", type_name(value), "' object is not subscriptable"));
  if (const std::optional<Value> result = value.object()->get_item(vm, index)) return *result;
  if (const std::optional<Value> known = glimpsed_item(vm, value, index)) return *known;
  vm.hazard();
  const Unknown* cause = value.unknown() != nullptr ? value.unknown() : find_unknown(index);
  if (cause == nullptr) return not_modelled(vm, concat("this subscript of a ", type_name(value)), parts_of({value}));
  Unknown* result = vm.derive(*cause, parts_of({value}));
  result->only_reads = value.unknown() != nullptr && cause->only_reads;
  return result;
}

void set_item(Interpreter& vm, Value value, Value index, Value item) {
  if (value.object() == nullptr || value.as<Str>() != nullptr || value.as<Tuple>() != nullptr) {
    vm.raise("TypeError", concat("'", type_name(value), "' object does not support item assignment"));
  }
  glimpsed_store(vm, value, /*is_attribute=*/false);
  if (!value.object()->set_item(vm, index, item)) store_unseen(vm, value, item);
}

Value length(Interpreter& vm, Value value) {
  if (const std::optional<Value> known = glimpsed_length(vm, value)) return *known;
  if (const Unknown* unknown = value.unknown()) return vm.derive(*unknown);
  if (value.object() == nullptr) vm.raise("TypeError", concat("object of type '", type_name(value), "' has no len()"));
  const std::optional<Value> result = value.object()->length(vm);
  return result ? *result : not_modelled(vm, concat("the length of this ", type_name(value)));
}

std::optional<int64_t> to_index(Interpreter& vm, Value value) {
  return value.object() != nullptr ? value.object()->index(vm) : value.as_int();
}

Value to_str(Interpreter& vm, Value value) {
  if (value.as_string() != nullptr && class_of_text(value) == nullptr) return value;
  if (value.object() == nullptr) return to_repr(vm, value);
  const Nest nest(vm);
  return text_or_unknown(vm, value, value.object()->str(vm));
}

Value to_repr(Interpreter& vm, Value value) {
  if (value.is_none()) return vm.string("None");
  if (value.is_bool()) return vm.string(value.as_int() != 0 ? "True" : "False");
  if (value.is_int()) return vm.string(concat(*value.as_int()));
  if (value.is_float()) return vm.string(float_repr(*value.as_number()));
  const Nest nest(vm);
  return text_or_unknown(vm, value, value.object()->repr(vm));
}

std::string describe(Interpreter& vm, Value value) {
  const std::string* text = to_repr(vm, value).as_string();
  return text != nullptr ? *text : concat('<', type_name(value), '>');
}

Unknown* find_unknown(Value value) {
  std::unordered_set<const Object*> seen;
  Values pending{value};
  for (size_t next = 0; next < pending.size(); ++next) {
    const Value item = pending[next];
    if (item.unknown() != nullptr) return item.unknown();
    if (const auto* slice = item.as<Slice>()) pending.insert(pending.end(), {slice->lower, slice->upper, slice->step});
    if (item.object() != nullptr && is_plain(item) && seen.insert(item.object()).second)
      item.object()->references(pending);
  }
  return nullptr;
}

}  // namespace heddle::python
