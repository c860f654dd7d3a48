#include "analysis/script/tvm/arguments.h"

#include <set>

#include "analysis/base/text.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/syntax/parse.h"
#include "analysis/script/tvm/expression.h"
#include "analysis/script/tvm/testing.h"

namespace heddle::tvm {
namespace {

using ParameterKind = syntax::Parameter::Kind;

constexpr size_t kMaxSets = 256;
constexpr size_t kMaxFixtures = 64;
constexpr std::string_view kAssume = "heddle: assume";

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

/// The text after "heddle: assume" in each of the comments above a definition and among its decorators.
std::vector<Origin> assumptions_above(const Source& source, const syntax::FunctionDef& definition) {
  const uint32_t last = source.position(definition.origin.begin).line;
  const uint32_t first =
      definition.decorators.empty() ? last : source.position(definition.decorators[0]->origin.begin).line;
  std::vector<Origin> found;
  for (uint32_t number = last - 1; number > 0; --number) {
    const std::string_view line = source.line(number);
    const size_t hash = line.find_first_not_of(" \t");
    if (hash == std::string_view::npos || line[hash] != '#') {
      if (number < first) break;
      continue;
    }
    const size_t words = line.find_first_not_of("# \t", hash);
    if (words == std::string_view::npos || !line.substr(words).starts_with(kAssume)) continue;
    const uint32_t start = source.offset({number, 1});
    found.insert(found.begin(),
                 {static_cast<uint32_t>(start + words + kAssume.size()), static_cast<uint32_t>(start + line.size())});
  }
  return found;
}

/// Reads `a=1, b=2` as the keywords of a call, with the origins that they have in the file. Null if it is not that.
const syntax::Call* parse_assumption(const Source& source, Origin text, std::deque<syntax::Module>& trees) {
  syntax::Parsed parsed =
      syntax::parse(Source("", concat("f(", std::string(text.begin - 2, ' '), source.text(text), "\n)\n")));
  const syntax::Body& body = trees.emplace_back(std::move(parsed.module)).body;
  const auto* stmt = parsed.diagnostics.empty() && body.size() == 1 ? body[0]->as<syntax::ExpressionStmt>() : nullptr;
  const auto* call = stmt != nullptr ? stmt->value->as<syntax::Call>() : nullptr;
  return call != nullptr && call->arguments.empty() && !call->keywords.empty() ? call : nullptr;
}

void warn_of_assumption(Run& run, std::string message, Origin origin, std::string help) {
  run.report({.rule = "invalid-assumption",
              .severity = Severity::Warning,
              .message = std::move(message),
              .origin = origin,
              .help = std::move(help)});
}

Value missing_argument(Run& run, const python::Function& function, const syntax::Parameter& declared) {
  const syntax::Identifier& name = declared.name;
  const auto* type = declared.annotation != nullptr ? declared.annotation->as<syntax::Name>() : nullptr;
  const bool is_receiver =
      function.scope().kind() == python::Scope::Kind::Class && (name.text == "self" || name.text == "cls");
  if (is_receiver || (declared.annotation != nullptr && (type == nullptr || type->id != "int"))) {
    return run.vm.make<Unknown>(concat("the parameter ", quote(name.text), " has no value"), name.origin);
  }
  return wrap(run.vm, run.assumed_sizes.emplace_back(name.text, ir::kInt32, name.origin));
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

void add_assumptions(Run& run, const python::Function& function, std::deque<syntax::Module>& trees, ParameterSet& set) {
  std::vector<std::string> names;
  for (const syntax::Parameter& declared : function.parameters()) names.push_back(declared.name.text);
  for (const Origin text : assumptions_above(run.source, *function.definition())) {
    const syntax::Call* call = parse_assumption(run.source, text, trees);
    if (call == nullptr) {
      warn_of_assumption(run, "this assumption cannot be read",
                         {text.begin - static_cast<uint32_t>(kAssume.size()), text.end},
                         "write it as # heddle: assume M=1024, dtype=\"float16\"");
      continue;
    }
    for (const syntax::Keyword& keyword : call->keywords) {
      if (std::find(names.begin(), names.end(), keyword.name.text) != names.end()) {
        set.values.emplace(keyword.name.text, run.vm.evaluate(*keyword.value, function.scope()));
        continue;
      }
      warn_of_assumption(run, concat(quote(function.name()), " has no parameter ", quote(keyword.name.text)),
                         keyword.name.origin.or_else(text), names.empty() ? "" : "it has " + join(names, ", "));
    }
  }
}

Value call_with(Run& run, python::Function& function, ParameterSet& set) {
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
    const Value value = given != set.values.end() ? given->second
                        : function.defaults()[i]  ? *function.defaults()[i]
                                                  : missing_argument(run, function, declared);
    if (declared.kind == ParameterKind::KeywordOnly) {
      keywords.push_back({value, declared.name.origin, name});
    } else {
      positional.push_back(value);
    }
  }
  return run.vm.call(&function, positional, std::move(keywords));
}

}  // namespace heddle::tvm
