// Classes that are made from a list of names: dataclasses, named tuples and namespaces.

#include <algorithm>

#include "analysis/base/text.h"
#include "analysis/script/python/descriptor.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/number.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

/// A field of a record, and what `dataclasses.field` returns.
class Field final : public Object {
 public:
  std::string type_name() const override { return "Field"; }

  std::string name;
  std::optional<Value> fallback;
  Value factory;
  bool in_constructor = true;
  bool compared = true;
};

using Fields = std::vector<Field*>;

Fields fields_of(const Class* type) {
  Fields fields;
  const Values* listed = type != nullptr ? type->find("__fields__").value_or(Value()).as_sequence() : nullptr;
  for (const Value field : listed != nullptr ? *listed : Values{}) {
    if (field.as<Field>() != nullptr) fields.push_back(field.as<Field>());
  }
  return fields;
}

void set_fields(Interpreter& vm, Class& type, const Fields& fields) {
  Values names;
  for (const Field* field : fields) names.push_back(vm.string(field->name));
  type.set_attribute(vm, "__fields__", vm.tuple({fields.begin(), fields.end()}));
  type.set_attribute(vm, "__match_args__", vm.tuple(std::move(names)));
}

/// The name that an annotation starts with, such as "ClassVar" in `typing.ClassVar[int]`.
std::string_view head_of(const syntax::Expr* annotation) {
  if (const auto* subscript = annotation->as<syntax::Subscript>()) annotation = subscript->value;
  if (const auto* attribute = annotation->as<syntax::Attribute>()) return attribute->name.text;
  return annotation->as<syntax::Name>() != nullptr ? annotation->as<syntax::Name>()->id : std::string_view();
}

/// The inherited fields, and those that the class's body annotates. Empty if one is of a kind that is not modelled.
std::optional<Fields> declared_fields(Interpreter& vm, Class& type) {
  if (type.definition == nullptr) return {};
  Fields fields = fields_of(&type);
  for (const syntax::Stmt* stmt : type.definition->body) {
    if (stmt->kind == syntax::StmtKind::Error) return {};
    const auto* declaration = stmt->as<syntax::AnnAssign>();
    const auto* name = declaration != nullptr ? declaration->target->as<syntax::Name>() : nullptr;
    if (name == nullptr || head_of(declaration->annotation) == "ClassVar") continue;
    if (head_of(declaration->annotation) == "InitVar" || head_of(declaration->annotation) == "KW_ONLY") return {};
    const std::optional<Value> given = type.find(name->id);
    Field* field = given ? given->as<Field>() : nullptr;
    if (field == nullptr) (field = vm.make<Field>())->fallback = given;
    field->name = name->id;
    if (field->fallback) type.set_attribute(vm, field->name, *field->fallback);
    const auto old =
        std::find_if(fields.begin(), fields.end(), [&](const Field* other) { return other->name == name->id; });
    *(old != fields.end() ? old : fields.insert(old, nullptr)) = field;
  }
  return fields;
}

/// The value of each field, for a call whose first argument is the object or its class. Empty for one that has none
/// yet.
std::vector<std::optional<Value>> construct(Call& call, const std::string& name, const Fields& fields) {
  std::string signature = name + "(self";
  for (const Field* field : fields) {
    if (field->in_constructor)
      signature += concat(", ", field->name, field->fallback || !field->factory.is_none() ? "=" : "");
  }
  const Bound args = call.bind(signature + ')');
  std::vector<std::optional<Value>> values;
  for (const Field* field : fields) {
    const Argument* given = args.find(field->name);
    values.push_back(given != nullptr            ? given->value
                     : !field->factory.is_none() ? call.vm.call(field->factory)
                                                 : field->fallback);
  }
  return values;
}

Value as_dict(Args& a, Value record) {
  if (fields_of(class_of(record)).empty()) a.give_up(record);
  Dict* dict = a.vm.dict();
  for (const Field* field : fields_of(class_of(record))) {
    dict->insert(a.vm, a.vm.string(field->name), get_attribute(a.vm, record, field->name));
  }
  return dict;
}

Value replace(Args& a, Value record) {
  if (fields_of(class_of(record)).empty()) a.give_up(record);
  Arguments keywords = a.extra();
  for (const Field* field : fields_of(class_of(record))) {
    const auto named = [&](const Argument& given) { return given.name == field->name; };
    if (!field->in_constructor || std::any_of(keywords.begin(), keywords.end(), named)) continue;
    keywords.push_back({get_attribute(a.vm, record, field->name), a.call.origin, field->name});
  }
  return a.vm.call(class_of(record), {}, std::move(keywords));
}

// Dataclasses.

Value compare_records(Call& call, CompareOp op, const Fields& fields) {
  Interpreter& vm = call.vm;
  const Bound args = call.bind("compare(self, other)");
  if (class_of(args["self"]) != class_of(args["other"])) return *find_builtin(vm, "NotImplemented");
  const auto row = [&](Value record) {
    Values values;
    for (const Field* field : fields) {
      if (field->compared) values.push_back(get_attribute(vm, record, field->name));
    }
    return vm.tuple(std::move(values));
  };
  const Value left = row(args["self"]);
  return compare(vm, op, left, row(args["other"]));
}

Value make_dataclass(Interpreter& vm, Value value, const Arguments& options) {
  auto* type = value.as<Class>();
  if (type == nullptr) return value;
  const std::optional<Fields> fields = declared_fields(vm, *type);
  if (!fields) return not_modelled(vm, "this dataclass", {value});
  const auto option = [&](std::string_view name, bool fallback) {
    const auto given = std::find_if(options.begin(), options.end(), [&](const Argument& o) { return o.name == name; });
    return given != options.end() ? !truth(vm, given->value).no() : fallback;
  };
  set_fields(vm, *type, *fields);
  const auto initialize = [fields = *fields, frozen = option("frozen", false), name = type->name()](Call& call) {
    const std::vector<std::optional<Value>> values = construct(call, name + ".__init__", fields);
    const Value self = first_argument(call);
    for (size_t i = 0; i < fields.size(); ++i) {
      if (values[i]) set_attribute(call.vm, self, fields[i]->name, *values[i]);
    }
    if (auto* instance = self.as<Instance>()) instance->special(call.vm, "__post_init__");
    if (auto* instance = self.as<Instance>()) instance->constant = frozen;
    return Value();
  };
  if (option("init", true)) add_method(vm, *type, "__init__", initialize);
  for (const CompareOp op : {CompareOp::Eq, CompareOp::Lt, CompareOp::LtE, CompareOp::Gt, CompareOp::GtE}) {
    if (op == CompareOp::Eq ? !option("eq", true) : !option("order", false)) continue;
    add_method(vm, *type, concat("__", spelling(op).method, "__"),
               [op, fields = *fields](Call& call) { return compare_records(call, op, fields); });
  }
  return value;
}

constexpr auto kDataclasses = std::to_array<Builtin>({
    {"dataclass(cls=, **options)",
     [](Args& a) {
       if (a.has(0)) return make_dataclass(a.vm, a[0], a.extra());
       return a.vm.function("dataclass", [options = a.extra()](Call& call) {
         return make_dataclass(call.vm, first_argument(call), options);
       });
     }},
    {"field(*, default=, default_factory=, init=, compare=, **others)",
     [](Args& a) -> Value {
       auto* field = a.vm.make<Field>();
       if (a.has(0)) field->fallback = a[0];
       field->factory = a[1];
       field->in_constructor = !a.has(2) || a.flag(2);
       field->compared = !a.has(3) || a.flag(3);
       return field;
     }},
    {"replace(object, **changes)", [](Args& a) { return replace(a, a[0]); }},
});

// Named tuples.

constexpr auto kTupleMethods = std::to_array<Builtin>({
    {"_asdict()", [](Args& a) { return as_dict(a, a.self); }},
    {"_replace(**changes)", [](Args& a) { return replace(a, a.self); }},
});

class NamedTuple final : public Tuple {
 public:
  NamedTuple(Class& of, Values items) : Tuple(std::move(items)), type(of) {}

  std::string type_name() const override { return type.name(); }
  std::optional<std::string> repr(Interpreter&) override { return {}; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    const Fields fields = fields_of(&type);
    for (size_t i = 0; i < fields.size() && i < items().size(); ++i) {
      if (fields[i]->name == name) return items()[i];
    }
    if (const std::optional<Value> member = type.find(std::string(name))) return bind_member(vm, *member, this, type);
    const std::optional<Value> method = find_in(vm, kTupleMethods, name, this);
    return method ? method : Tuple::get_attribute(vm, name);
  }

  Class& type;
};

void make_named_tuple(Interpreter& vm, Class& type, const Fields& fields) {
  set_fields(vm, type, fields);
  type.set_attribute(vm, "_fields", *type.find("__match_args__"));
  add_method(vm, type, "__new__", [fields](Call& call) -> Value {
    auto* made = first_argument(call).as<Class>();
    if (made == nullptr) return not_modelled(call.vm, "this named tuple", call.values());
    Values items;
    for (const std::optional<Value>& item : construct(call, made->name(), fields))
      items.push_back(item.value_or(Value()));
    return call.vm.make<NamedTuple>(*made, std::move(items));
  });
}

// Namespaces.

/// What `vars` returns. Whatever may change it, other than a store, loses the instance.
class Attributes final : public Object {
 public:
  explicit Attributes(Value owner) : owner_(owner) {}

  Value entries(Interpreter& vm) const {
    if (owner_.unknown() != nullptr) return owner_;
    Dict* dict = vm.dict();
    for (const Table::Entry& entry : owner_.as<Instance>()->attributes()) {
      dict->insert(vm, vm.string(entry.name), entry.value);
    }
    return dict;
  }

  std::string type_name() const override { return "dict"; }
  void references(Values& out) const override { out.push_back(owner_); }
  std::optional<std::string> key(Interpreter&) override { return {}; }
  Truth truth(Interpreter& vm) override { return python::truth(vm, entries(vm)); }
  std::optional<Value> get_item(Interpreter& vm, Value key) override { return python::get_item(vm, entries(vm), key); }
  std::optional<Values> elements(Interpreter& vm) override { return entries(vm).object()->elements(vm); }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    const bool only_reads = name == "get" || name == "items" || name == "keys" || name == "values" || name == "copy";
    return only_reads ? std::optional(python::get_attribute(vm, entries(vm), name)) : std::nullopt;
  }
  bool set_item(Interpreter& vm, Value key, Value value) override {
    if (key.as_string() == nullptr || owner_.unknown() != nullptr) return false;
    owner_.as<Instance>()->edit(vm).table.set(*key.as_string(), value);
    return true;
  }

 private:
  Value owner_;
};

}  // namespace

void add_method(Interpreter& vm, Class& type, const std::string& name, NativeFunction::Body body) {
  if (type.members().find(name) == nullptr) type.set_attribute(vm, name, vm.make<NativeMethod>(name, std::move(body)));
}

Value first_argument(const Call& call) { return call.bind("method(self, *args, **kwargs)")["self"]; }

Class* make_base(Interpreter& vm, const std::string& name, bool (*finish)(Interpreter&, Class&)) {
  auto* base = vm.make<Class>(vm, name, Values{});
  add_method(vm, *base, "__init_subclass__", [finish, name](Call& call) {
    auto* type = first_argument(call).as<Class>();
    if (type != nullptr && !finish(call.vm, *type)) type->lose(call.vm, *not_modelled(call.vm, "this " + name));
    return Value();
  });
  return base;
}

Value attributes_of(Interpreter& vm, Value instance) { return vm.make<Attributes>(instance); }

Dict* entries_of(Interpreter& vm, Value mapping) {
  const auto* attributes = mapping.as<Attributes>();
  return (attributes != nullptr ? attributes->entries(vm) : mapping).as<Dict>();
}

Value make_namespace_class(Interpreter& vm, std::string name) {
  auto* type = vm.make<Class>(vm, std::move(name), Values{});
  add_method(vm, *type, "__init__", [](Call& call) {
    const Bound args = call.bind("__init__(self, *sources, **attributes)");
    if (!args.rest.empty()) call_unknown(call.vm, *not_modelled(call.vm, "a namespace of a mapping"), call.values());
    for (const Argument& given : args.extra) set_attribute(call.vm, args["self"], given.name, given.value);
    return Value();
  });
  add_method(vm, *type, "__eq__", [](Call& call) { return not_modelled(call.vm, "the equality of namespaces"); });
  return type;
}

Class* class_of(Value value) {
  if (const auto* instance = value.as<Instance>()) return &instance->type();
  const auto* tuple = value.as<NamedTuple>();
  return tuple != nullptr ? &tuple->type : class_of_text(value);
}

std::optional<Value> find_in_dataclasses(Interpreter& vm, std::string_view name) {
  return find_in(vm, kDataclasses, name);
}

Value make_named_tuple_class(Args& a) {
  Value names = a[1];
  if (names.as_string() != nullptr) {
    std::string words = a.text(names);
    std::replace(words.begin(), words.end(), ',', ' ');
    names = a.vm.call(get_attribute(a.vm, a.vm.string(words), "split"));
  }
  Fields fields;
  for (const Value name : a.items(names)) fields.emplace_back(a.vm.make<Field>())->name = a.kept_text(name);
  const Values defaults = a[2].is_none() ? Values{} : a.items(a[2]);
  if (defaults.size() > fields.size()) a.give_up();
  for (size_t i = 0; i < defaults.size(); ++i) fields[fields.size() - defaults.size() + i]->fallback = defaults[i];
  auto* type = a.vm.make<Class>(a.vm, a.text(a[0]), Values{});
  make_named_tuple(a.vm, *type, fields);
  return type;
}

Value make_named_tuple_base(Interpreter& vm) {
  Class* base = make_base(vm, "NamedTuple", [](Interpreter& in, Class& type) {
    if (type.find("__fields__")) return true;
    const std::optional<Fields> fields = declared_fields(in, type);
    if (fields) make_named_tuple(in, type, *fields);
    return fields.has_value();
  });
  base->set_attribute(vm, "__new__", not_modelled(vm, "a NamedTuple made by a call"));
  return base;
}

}  // namespace heddle::python
