#include "analysis/script/tvm/index_map.h"

#include "analysis/base/text.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/operations.h"
#include "analysis/script/tvm/expression.h"

namespace heddle::tvm {
namespace {

using Kind = syntax::Parameter::Kind;
using schedule::IndexMap;

/// What `IndexMap.AXIS_SEPARATOR` is.
constexpr std::string_view kSeparator = "axis_separator";

/// The parameters that a call of the function or bound method has to fill.
std::vector<syntax::Parameter> parameters_of(const Invocation& in, std::string_view parameter) {
  const Value callee = in[parameter];
  const auto* method = callee.as<python::Method>();
  const auto* function = (method != nullptr ? method->function : callee).as<python::Function>();
  if (function == nullptr) {
    if (python::is_plain(callee) || callee.as_sequence() != nullptr || callee.as<Operand>() != nullptr) {
      in.wrong(parameter, callee, "a function or an IndexMap");
    }
    unmodelled(in.vm, concat("a ", python::type_name(callee), " as an index map"));
  }
  std::vector<syntax::Parameter> parameters = function->parameters();
  if (method != nullptr && !parameters.empty() && parameters.front().kind != Kind::VarPositional) {
    parameters.erase(parameters.begin());
  }
  return parameters;
}

/// Calls the function with new variables, which become the map's inputs.
Value call_with_inputs(const Invocation& in, std::string_view parameter, const MapReading& reading, IndexMap& map) {
  const std::vector<syntax::Parameter> parameters = parameters_of(in, parameter);
  const auto misfit = [&](std::string_view exception, std::string message) {
    raise(in.vm, exception,
          {.rule = "invalid-argument",
           .message = std::move(message),
           .origin = in.args.origin(parameter),
           .help = "give the function one parameter for each index"});
  };
  const auto input = [&](std::string name, Origin origin) {
    return wrap(in.vm, map.inputs.emplace_back(std::move(name), reading.type, origin));
  };
  Values positional;
  python::Arguments keywords;
  for (const syntax::Parameter& own : parameters) {
    const std::string name(own.name.text);
    if (own.kind == Kind::VarKeyword) misfit("ValueError", concat("an index map cannot take **", name));
    if (own.kind == Kind::KeywordOnly) {
      keywords.push_back({input(name, own.name.origin), own.name.origin, name});
    } else if (own.kind != Kind::VarPositional) {
      positional.push_back(input(name, own.name.origin));
    } else if (!reading.rank) {
      misfit("AssertionError", concat(in.name, " does not know how many indices *", name, " stands for"));
    } else {
      in.vm.count_size(*reading.rank, *reading.rank * sizeof(ir::ExprNode));
      for (size_t i = 0; i + parameters.size() <= *reading.rank; ++i) {
        positional.push_back(input(concat(name, "_", i), own.name.origin));
      }
    }
  }
  return known(in.vm.call(in[parameter], positional, std::move(keywords)));
}

}  // namespace

IndexMap index_map_argument(const Invocation& in, std::string_view parameter, const MapReading& reading) {
  if (const auto* given = in[parameter].as<IndexMapValue>()) return given->map;
  IndexMap map;
  const Value result = call_with_inputs(in, parameter, reading, map);
  if (result.as<Operand>() != nullptr || result.as_number()) {
    map.outputs.push_back(to_expr(in.vm, result));
    return map;
  }
  for (const Value item : items_of(in.vm, result)) {
    const bool separates = known(item).as_string() != nullptr && *item.as_string() == kSeparator;
    if (separates && reading.separators) {
      map.separators.push_back(std::ssize(map.outputs));
    } else if (item.as<Operand>() != nullptr) {
      map.outputs.push_back(to_expr(in.vm, item));
    } else {
      const std::string what = separates ? "AXIS_SEPARATOR" : python::describe(in.vm, item);
      mistake(in.vm, "invalid-argument", concat("this index map returns ", what, " where ", in.name, " needs an index"),
              in.args.origin(parameter),
              item.is_int() ? concat("write T.", reading.type, "(", what, ")") : "return a list of expressions");
    }
  }
  return map;
}

std::optional<Value> IndexMapValue::get_attribute(Interpreter& vm, std::string_view name) {
  if (name == "initial_indices") return wrap_all(vm, map.inputs);
  if (name == "final_indices") return wrap_all(vm, map.outputs);
  return opaque_attribute(vm, *this, name);
}

}  // namespace heddle::tvm
