#include "analysis/script/tvm/arguments.h"

#include <array>
#include <set>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "analysis/script/python/class.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/syntax/names.h"
#include "analysis/script/tvm/assumptions.h"
#include "analysis/script/tvm/followed.h"
#include "analysis/script/tvm/mentions.h"
#include "analysis/script/tvm/testing.h"
#include "analysis/script/tvm/wants.h"

namespace heddle::tvm {
namespace {

using ParameterKind = syntax::Parameter::Kind;

constexpr size_t kMaxSets = 256;
constexpr size_t kMaxFixtures = 64;

/// Parameters that take their values together, by column.
struct Axis {
  const Rows* rows = nullptr;
  std::vector<std::pair<std::string, size_t>> columns;
};

python::Function* find_fixture(const python::Function& user, const std::string& name) {
  auto* function = user.scope().find(name).value_or(Value()).as<python::Function>();
  return function != nullptr && function != &user && has_mark(function->decorators, Mark::Kind::Fixture) ? function
                                                                                                         : nullptr;
}

/// Adds the `tvm.testing.parameter`s that the function takes, itself or through fixtures.
void add_shared_axes(const python::Function& function, std::set<std::string>& seen, std::vector<Axis>& axes) {
  for (const syntax::Parameter& declared : function.parameters()) {
    const std::string& name = declared.name.text;
    if (seen.size() > kMaxFixtures || !seen.insert(name).second) continue;
    if (const python::Function* fixture = find_fixture(function, name)) add_shared_axes(*fixture, seen, axes);
    const auto* parameter = function.scope().find(name).value_or(Value()).as<Parameter>();
    if (parameter == nullptr) continue;
    auto axis =
        std::find_if(axes.begin(), axes.end(), [&](const Axis& old) { return old.rows == parameter->rows.get(); });
    if (axis == axes.end()) axis = axes.insert(axis, {.rows = parameter->rows.get()});
    axis->columns.emplace_back(name, parameter->column);
  }
}

std::vector<Axis> axes_of(const python::Function& function) {
  std::vector<Axis> marked;
  std::set<std::string> seen;
  for (auto decorator = function.decorators.rbegin(); decorator != function.decorators.rend(); ++decorator) {
    const auto* mark = decorator->as<Mark>();
    if (mark == nullptr || mark->kind != Mark::Kind::Parametrize) continue;
    Axis& axis = marked.emplace_back(Axis{.rows = &mark->rows});
    for (const std::string& name : mark->names) axis.columns.emplace_back(name, axis.columns.size());
    seen.insert(mark->names.begin(), mark->names.end());
  }
  std::vector<Axis> axes;
  add_shared_axes(function, seen, axes);
  axes.insert(axes.end(), marked.begin(), marked.end());
  return axes;
}

/// As pytest names it: by its text if it is a plain value, else by its parameter and position.
std::string id_of(Interpreter& vm, Value value, const std::string& name, size_t position) {
  if (const auto* function = value.as<python::Function>()) return function->name();
  const bool is_plain = value.is_none() || value.as_number() || value.as_string() != nullptr;
  const std::string* text = is_plain ? python::to_str(vm, value).as_string() : nullptr;
  if (text == nullptr) return concat(name, position);
  const std::string escaped = quote(*text);
  return escaped.substr(1, escaped.size() - 2);
}

ParameterSet extended(Interpreter& vm, ParameterSet set, const Axis& axis, size_t position) {
  const Row& row = (*axis.rows)[position];
  std::vector<std::string> ids;
  for (const auto& [name, column] : axis.columns) {
    set.values[name] = row.values[column];
    ids.push_back(id_of(vm, row.values[column], name, position));
  }
  set.id += concat(set.id.empty() ? "" : "-", row.id.empty() ? join(ids, "-") : row.id);
  set.skipped |= row.skipped;
  return set;
}

/// Whether a default only says that no value was given: None, or something empty.
bool is_placeholder(Interpreter& vm, Value value) {
  return !value.as_number() && python::is_plain(value) && python::truth(vm, value).no();
}

/// Runs the class's `__init__` on the instance, for its attributes alone: it is an entry of its own.
bool initialize(Run& run, python::Instance& instance, python::Function& constructor) {
  const auto called = std::pair(run.called, run.called_with_values);
  const python::Counted catching(run.vm.runtime().open_tries);
  ParameterSet set{.values = {{"self", &instance}}};
  bool has_ended = true;
  try {
    run.run_imported(run.vm, [&] { call_with(run, constructor, set); });
  } catch (const python::Exception&) {
    has_ended = false;
  }
  std::tie(run.called, run.called_with_values) = called;
  return has_ended && instance.lost() == nullptr;
}

/// What the methods of a class do with an attribute of `self`.
struct AttributeUse {
  bool is_stored = false;
  bool is_changed_later = false;  ///< Outside the constructor.
};

std::map<std::string, AttributeUse> attribute_uses(Run& run, const python::Class& type) {
  constexpr std::array<std::string_view, 6> kMutators = {"append", "extend", "insert", "add", "update", "setdefault"};
  std::map<std::string, AttributeUse> uses;
  for (const python::Class* each : type.lineage()) {
    for (const syntax::Stmt* stmt : each->definition != nullptr ? each->definition->body : syntax::Body()) {
      const auto* method = stmt->as<syntax::FunctionDef>();
      if (method == nullptr) continue;
      const std::string text = syntax::normal_names(run.text(method->origin));
      for (const Mention& mention : mentions_in(text)) {
        run.vm.count_steps();
        if (!mention.name.starts_with("self.")) continue;
        const std::string_view path = mention.name.substr(mention.root().size() + 1);
        AttributeUse& use = uses[std::string(path.substr(0, path.find('.')))];
        const bool changes =
            mention.is_stored || is_one_of(mention.name.substr(mention.name.rfind('.') + 1), kMutators);
        use.is_stored |= mention.is_stored;
        use.is_changed_later |= changes && method->name.text != "__init__";
      }
    }
  }
  return uses;
}

/// The `self` of a method that nothing calls: an instance as its constructor leaves it. What other methods may have
/// changed since, in whatever order they are called, is unknown.
Value receiver(Run& run, python::Function& method, const syntax::Parameter& declared, python::Class& type) {
  auto* constructor = type.find("__init__").value_or(Value()).as<python::Function>();
  auto* instance = run.vm.make<python::Instance>(type);
  const bool is_own = constructor != nullptr && constructor != &method && constructor->definition() != nullptr &&
                      constructor->origin().file == 0;
  if (is_own && !initialize(run, *instance, *constructor)) instance = run.vm.make<python::Instance>(type);
  for (const auto& [name, use] : attribute_uses(run, type)) {
    const Value* held = instance->attributes().find(name);
    const bool is_known = held != nullptr ? !use.is_changed_later && held->as<Followed>() == nullptr
                                          : !use.is_stored && type.find(name).has_value();
    if (is_known) continue;
    instance->edit(run.vm).table.set(name, run.wants->unknown(method, "self." + name, declared.name.origin));
  }
  run.wants->guessed(method, declared);
  return instance;
}

/// The value of a parameter for which the set has none.
Value missing_argument(Run& run, python::Function& function, size_t position, bool has_attributes) {
  const syntax::Parameter& declared = function.parameters()[position];
  const std::string& name = declared.name.text;
  const std::optional<Value>& fallback = function.defaults()[position];
  const bool is_test = function.name().starts_with("test_") || has_mark(function.decorators, Mark::Kind::Fixture);
  if (fallback && !(has_attributes && fallback->is_none())) {
    if (!is_test && is_placeholder(run.vm, *fallback)) run.wants->guessed(function, declared);
    return *fallback;
  }
  const bool is_receiver = function.scope().kind() == python::Scope::Kind::Class && (name == "self" || name == "cls");
  auto* type =
      is_receiver && !is_test ? function.scope().find("__class__").value_or(Value()).as<python::Class>() : nullptr;
  if (type != nullptr && name == "self") return receiver(run, function, declared, *type);
  if (!is_receiver && !has_attributes) return run.wants->stand_in(function, declared);
  const Value unknown = run.wants->unknown(function, name, declared.name.origin);
  if (type != nullptr || has_attributes) run.wants->guessed(function, declared);
  return type != nullptr ? type : unknown;
}

}  // namespace

ParameterSets parameter_sets(Run& run, const python::Function& function) {
  ParameterSets result{.sets = {{.skipped = has_mark(function.decorators, Mark::Kind::Skip)}}};
  for (const Axis& axis : axes_of(function)) {
    std::vector<ParameterSet> sets;
    for (const ParameterSet& set : result.sets) {
      for (size_t i = 0; i < axis.rows->size() && sets.size() < kMaxSets; ++i) {
        sets.push_back(extended(run.vm, set, axis, i));
      }
    }
    result.truncated |= sets.size() < result.sets.size() * axis.rows->size();
    result.sets = std::move(sets);
  }
  return result;
}

Value call_with(Run& run, python::Function& function, ParameterSet& set) {
  const std::vector<Assumed> assumed = run.assumptions->for_parameters(function);
  for (const Assumed& each : assumed) {
    if (each.attributes.empty()) set.values.emplace(each.name, each.value);
  }
  Values positional;
  python::Arguments keywords;
  for (size_t i = 0; i < function.parameters().size(); ++i) {
    const syntax::Parameter& declared = function.parameters()[i];
    const std::string& name = declared.name.text;
    if (declared.kind == ParameterKind::VarPositional || declared.kind == ParameterKind::VarKeyword) continue;
    python::Function* fixture = function.defaults()[i] ? nullptr : find_fixture(function, name);
    if (fixture != nullptr && !set.values.contains(name) && set.values.size() < kMaxFixtures) {
      set.values[name] = run.vm.unknown("a fixture depends on itself");
      const Value result = call_with(run, *fixture, set);
      const bool yields = python::type_name(result) == "generator";
      set.values[name] = yields ? run.vm.unknown("a fixture that yields is not modelled") : result;
    }
    const auto given = set.values.find(name);
    const auto is_attribute = [&](const Assumed& each) { return each.name == name && !each.attributes.empty(); };
    Value value = given != set.values.end() ? given->second
                                            : missing_argument(run, function, i, llvm::any_of(assumed, is_attribute));
    for (const Assumed& each : llvm::make_filter_range(assumed, is_attribute)) {
      value = with_attributes(run.vm, value, each.attributes, each.value);
    }
    if (declared.kind == ParameterKind::KeywordOnly) {
      keywords.push_back({value, declared.name.origin, name});
    } else {
      positional.push_back(value);
    }
  }
  return run.vm.call(&function, positional, std::move(keywords));
}

}  // namespace heddle::tvm
