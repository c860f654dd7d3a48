// The standard modules that are modelled, and the small ones among them.

#include <algorithm>
#include <limits>
#include <numbers>

#include "analysis/base/text.h"
#include "analysis/script/python/descriptor.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/number.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

using Finder = std::optional<Value> (*)(Interpreter&, std::string_view);

/// Makes its members on first use. The others are unknown.
class StandardModule final : public Object {
 public:
  StandardModule(std::string name, Finder finder) : name_(std::move(name)), finder_(finder) {}

  std::string type_name() const override { return "module"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view attribute) override {
    const std::string name(attribute);
    if (const Value* known = members_.find(name)) return *known;
    const std::optional<Value> member = finder_(vm, name);
    if (!member) return unknown_module(vm, concat(name_, '.', name));
    members_.set(name, *member);
    return member;
  }
  /// Only `sys.argv` is followed.
  bool set_attribute(Interpreter& vm, std::string_view attribute, Value value) override {
    if (name_ != "sys" || attribute != "argv") return false;
    const Unknown* doubt = vm.guess().cause;
    members_.set("argv", doubt != nullptr ? vm.derive(*doubt) : value);
    return true;
  }

 private:
  std::string name_;
  Finder finder_;
  Table members_;
};

Value identity(Interpreter& vm) {
  return vm.function("decorator", [](Call& call) { return call.bind("decorator(function)")["function"]; });
}

// functools

Value reduce(Args& a) {
  std::optional<Value> total = a.has(2) ? std::optional(a[2]) : std::nullopt;
  for (const Value item : a.items(a[1])) total = total ? a.vm.call(a[0], {*total, item}) : item;
  if (!total) a.vm.raise("TypeError", "reduce() of empty iterable with no initial value");
  return *total;
}

Value partial(Args& a) {
  const auto body = [fixed = a.call.positional, keywords = a.extra()](Call& call) {
    Call full = call;
    full.positional.insert(full.positional.begin(), fixed.begin() + 1, fixed.end());
    for (const Argument& keyword : keywords) {
      const auto overrides = [&](const Argument& given) { return given.name == keyword.name; };
      if (std::none_of(call.keywords.begin(), call.keywords.end(), overrides)) full.keywords.push_back(keyword);
    }
    return call.vm.call(fixed.front().value, full);
  };
  if (a.rest().empty()) a.give_up();
  return a.vm.function("partial", body, a.vm.tuple(a.call.values()));
}

Value memoize(Interpreter& vm, Value function) {
  Dict* cache = vm.dict();
  const auto body = [function, cache](Call& call) {
    Values parts = call.values();
    for (const Argument& keyword : call.keywords) parts.push_back(call.vm.string(keyword.name));
    const Value key = call.vm.tuple(std::move(parts));
    const bool cached = cache->lost() == nullptr && key_of(call.vm, key);
    if (const std::optional<Value> known = cached ? cache->find(call.vm, key) : std::nullopt) return *known;
    const Value result = call.vm.call(function, call);
    if (cached) cache->insert(call.vm, key, result);
    return result;
  };
  return vm.make<NativeMethod>("cached function", body, function);
}

Value lru_cache(Args& a) {
  if (!is_plain(a[0])) return memoize(a.vm, a[0]);
  return a.vm.function("lru_cache",
                       [](Call& call) { return memoize(call.vm, call.bind("lru_cache(function)")["function"]); });
}

Value wraps(Args& a) {
  return a.vm.function("wraps", [wrapped = a[0]](Call& call) {
    const Value wrapper = call.bind("wraps(wrapper)")["wrapper"];
    if (auto* function = wrapper.as<Function>()) {
      function->set_attribute(call.vm, "__name__", get_attribute(call.vm, wrapped, "__name__"));
    }
    return wrapper;
  });
}

constexpr auto kFunctools = std::to_array<Builtin>({
    {"reduce(function, iterable, initial=)", reduce},
    {"partial(*args, **keywords)", partial},
    {"lru_cache(maxsize=, typed=)", lru_cache},
    {"cache(function)", lru_cache},
    {"wraps(wrapped)", wraps},
    {"cached_property(function)",
     [](Args& a) -> Value { return a.vm.make<Descriptor>(Descriptor::Kind::CachedProperty, a[0]); }},
});

// operator

/// `itemgetter` and `attrgetter`.
template <bool Items>
Value getter(Args& a) {
  for (const Value key : a.rest()) {
    if (!Items && a.text(key).find('.') != std::string::npos) a.give_up();
  }
  return a.vm.function("getter", [keys = a.rest()](Call& call) {
    const Value object = call.bind("getter(object)")["object"];
    Values parts;
    for (const Value key : keys) {
      parts.push_back(Items ? get_item(call.vm, object, key) : get_attribute(call.vm, object, *key.as_string()));
    }
    return parts.size() == 1 ? parts.front() : call.vm.tuple(std::move(parts));
  });
}

constexpr auto kOperator = std::to_array<Builtin>({
    {"neg(a)", [](Args& a) { return unary(a.vm, UnaryOp::Minus, a[0]); }},
    {"not_(a)", [](Args& a) { return truth(a.vm, a[0]).negated().value(); }},
    {"index(a)", [](Args& a) { return Value::integer(a.integer(a[0])); }},
    {"getitem(a, b)", [](Args& a) { return get_item(a.vm, a[0], a[1]); }},
    {"itemgetter(*items)", getter<true>},
    {"attrgetter(*names)", getter<false>},
});

/// The function of `operator` for one of the operators up to `last`.
template <class Op>
std::optional<Value> operator_function(Interpreter& vm, std::string_view name, Op last,
                                       Value (*apply)(Interpreter&, Op, Value, Value)) {
  if (name == "and_" || name == "or_") name.remove_suffix(1);
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    const auto op = static_cast<Op>(i);
    if (spelling(op).method != name) continue;
    return vm.function(std::string(name), [op, apply](Call& call) {
      const Bound args = call.bind("operator(a, b)");
      return apply(call.vm, op, args["a"], args["b"]);
    });
  }
  return {};
}

std::optional<Value> find_in_operator(Interpreter& vm, std::string_view name) {
  if (const auto function = operator_function(vm, name, BinaryOp::BitAnd, binary)) return function;
  if (const auto function = operator_function(vm, name, CompareOp::GtE, compare)) return function;
  return find_in(vm, kOperator, name);
}

// copy

using Copies = std::unordered_map<const Object*, Value>;

/// An empty object of the same class, if it is one of those that `copy` knows.
Mutable* blank_like(Interpreter& vm, Value value) {
  if (const auto* instance = value.as<Instance>()) {
    for (const char* hook :
         {"__copy__", "__deepcopy__", "__getstate__", "__setstate__", "__reduce__", "__reduce_ex__"}) {
      if (instance->type().find(hook)) return nullptr;
    }
    return vm.make<Instance>(instance->type());
  }
  if (const auto* dict = value.as<Dict>()) {
    Dict* blank = vm.dict();
    blank->factory = dict->factory;
    return blank;
  }
  const std::string type = type_name(value);
  if (type == "list" || type == "tuple") return (type == "list" ? vm.list({}) : vm.tuple({})).as<Mutable>();
  return value.as<Set>() != nullptr ? vm.make<Set>(type == "frozenset") : nullptr;
}

/// A deep copy if there are `copies` to note.
Value copy(Interpreter& vm, Value value, Copies* copies) {
  const Nest nest(vm);
  const auto* instance = value.as<Instance>();
  if (value.object() == nullptr || value.as<Str>() != nullptr || value.as<Function>() != nullptr ||
      value.as<Class>() != nullptr || value.unknown() != nullptr || (instance != nullptr && instance->constant)) {
    return value;
  }
  if (copies != nullptr && copies->contains(value.object())) return copies->at(value.object());
  Mutable* result = blank_like(vm, value);
  if (result == nullptr) return not_modelled(vm, concat("a copy of a ", type_name(value)), parts_of({value}));
  Mutable::State state = value.as<Mutable>()->state();
  vm.count_size(0, state.items.size() * sizeof(Value) + state.table.size() * sizeof(Table::Entry));
  if (copies != nullptr) {
    copies->emplace(value.object(), result);
    for (Value& item : state.items) item = copy(vm, item, copies);
    for (const Table::Entry& entry : state.table) state.table.set(entry.name, copy(vm, entry.value, copies));
  }
  result->edit(vm) = std::move(state);
  return result;
}

constexpr auto kCopy = std::to_array<Builtin>({
    {"copy(x)", [](Args& a) { return copy(a.vm, a[0], nullptr); }},
    {"deepcopy(x)",
     [](Args& a) {
       Copies copies;
       return copy(a.vm, a[0], &copies);
     }},
});

// The rest.

constexpr auto kCollections = std::to_array<Builtin>({
    {"namedtuple(typename, field_names, *, defaults=)", make_named_tuple_class},
    {"deque(iterable=, maxlen=)", make_deque},
    {"OrderedDict(*sources, **entries)",
     [](Args& a) { return a.vm.call(*find_builtin(a.vm, "dict"), a.rest(), a.extra()); }},
    {"defaultdict(factory=)",
     [](Args& a) -> Value {
       Dict* dict = a.vm.dict();
       dict->factory = a[0];
       return dict;
     }},
});

/// `itertools.chain`, a function with an attribute.
class Chain final : public NativeFunction {
 public:
  Chain()
      : NativeFunction("chain", [](Call& call) { return invoke(*find_row(itertools_functions(), "chain"), call); }) {}

  std::optional<Value> get_attribute(Interpreter& vm, std::string_view name) override {
    return name == "from_iterable" ? find_in(vm, itertools_functions(), name) : std::nullopt;
  }
};

std::optional<Value> find_in_math(Interpreter& vm, std::string_view name) {
  if (name == "pi") return Value::real(std::numbers::pi);
  if (name == "e") return Value::real(std::numbers::e);
  if (name == "inf") return Value::real(std::numeric_limits<double>::infinity());
  if (name == "nan") return Value::real(std::numeric_limits<double>::quiet_NaN());
  return find_in(vm, math_functions(), name);
}

std::optional<Value> find_in_typing(Interpreter& vm, std::string_view name) {
  if (name == "TYPE_CHECKING") return Value::boolean(false);
  if (name == "NamedTuple") return make_named_tuple_base(vm);
  if (name == "final" || name == "overload" || name == "override" || name == "no_type_check") return identity(vm);
  if (name == "cast") return vm.function("cast", [](Call& call) { return call.bind("cast(typ, val)")["val"]; });
  return {};
}

std::optional<Value> find_in_abc(Interpreter& vm, std::string_view name) {
  if (name == "ABC") return vm.make<Class>(vm, "ABC", Values{});
  if (name == "abstractmethod") return identity(vm);
  return {};
}

/// `sys.modules`, in which only the running module is found.
class ModuleTable final : public Object {
 public:
  std::string type_name() const override { return "table of modules"; }
  std::optional<Value> get_attribute(Interpreter& vm, std::string_view) override {
    return unknown_module(vm, "sys.modules");
  }
  std::optional<Value> get_item(Interpreter& vm, Value name) override {
    Scope* scope = vm.runtime().frame->scope;
    const bool is_own = scope != nullptr && equal(vm, scope->module().find("__name__").value_or(Value()), name).yes();
    return is_own ? Value(&scope->module()) : unknown_module(vm, "sys.modules");
  }
  std::optional<Truth> contains(Interpreter& vm, Value) override { return unknown_module(vm, "sys.modules"); }
};

std::optional<Value> find_in_sys(Interpreter& vm, std::string_view name) {
  if (name == "exit") return find_builtin(vm, "exit");
  if (name == "modules") return vm.make<ModuleTable>();
  if (name == "argv") return make_command_line(vm);
  if (name == "path") return make_search_path(vm);
  if (name == "maxsize") return Value::integer(std::numeric_limits<int64_t>::max());
  return {};
}

std::optional<Value> find_in_types(Interpreter& vm, std::string_view name) {
  return name == "SimpleNamespace" ? std::optional(make_namespace_class(vm, "SimpleNamespace")) : std::nullopt;
}

struct Listed {
  std::string_view name;
  Finder finder;
};

constexpr auto kModules = std::to_array<Listed>({
    {"abc", find_in_abc},
    {"absl", find_in_absl},
    {"absl.app", find_in_absl_app},
    {"absl.flags", find_in_absl_flags},
    {"argparse", find_in_argparse},
    {"builtins", [](Interpreter& vm, std::string_view name) { return find_builtin(vm, std::string(name)); }},
    {"click", find_in_click},
    {"collections", [](Interpreter& vm, std::string_view name) { return find_in(vm, kCollections, name); }},
    {"copy", [](Interpreter& vm, std::string_view name) { return find_in(vm, kCopy, name); }},
    {"dataclasses", find_in_dataclasses},
    {"enum", find_in_enum},
    {"functools", [](Interpreter& vm, std::string_view name) { return find_in(vm, kFunctools, name); }},
    {"importlib", find_in_importlib},
    {"itertools",
     [](Interpreter& vm, std::string_view name) {
       return name == "chain" ? std::optional<Value>(vm.make<Chain>()) : find_in(vm, itertools_functions(), name);
     }},
    {"json", find_in_json},
    {"math", find_in_math},
    {"numpy", find_in_numpy},
    {"numpy.random", find_in_numpy_random},
    {"operator", find_in_operator},
    {"optparse", find_in_optparse},
    {"os", find_in_os},
    {"os.path", find_in_os_path},
    {"pathlib", find_in_pathlib},
    {"site", find_in_site},
    {"sys", find_in_sys},
    {"tqdm", find_in_tqdm},
    {"tqdm.auto", find_in_tqdm},
    {"tqdm.notebook", find_in_tqdm},
    {"types", find_in_types},
    {"typing", find_in_typing},
    {"unittest", find_in_unittest},
});

}  // namespace

std::optional<Value> find_or_unknown(Interpreter& vm, Builtins table, std::string_view module, std::string_view name) {
  const Builtin* row = find_row(table, name);
  if (row == nullptr) return {};
  return vm.function(std::string(name), [row, path = concat(module, '.', name)](Call& call) {
    const std::optional<Value> result = try_invoke(*row, call);
    return result ? *result : call.vm.call(unknown_module(call.vm, path), call);
  });
}

std::optional<Value> find_standard_module(Interpreter& vm, const std::string& name) {
  for (const Listed& module : kModules) {
    if (module.name != name) continue;
    auto* made = vm.make<StandardModule>(name, module.finder);
    // If it were made within a guess, what the guess does to it would count as sure.
    if (name == "os") made->get_attribute(vm, "environ");
    if (name == "absl.flags") made->get_attribute(vm, "FLAGS");
    return made;
  }
  return {};
}

}  // namespace heddle::python
