// click's `command`, `option` and `argument`, for a run with no arguments. Groups and contexts are unknown.

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "analysis/base/text.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::python {

namespace {

/// An attribute of the function: a dict of what each parameter gets.
constexpr const char* kClickDefaults = "__click_defaults__";
/// The settings of a parameter that have no bearing on its default.
constexpr std::string_view kIdleSettings = "help metavar hidden show_default show_choices";

Dict* click_defaults(Function& function) {
  const Value* defaults = function.state().table.find(kClickDefaults);
  return defaults != nullptr ? defaults->as<Dict>() : nullptr;
}

/// The name of the parameter, for "-t", "--tile" or "--fast/--slow" and the like.
std::string parameter_name(Args& a, bool& is_switch) {
  std::vector<std::string> flags;
  std::string given;
  for (const Value each : a.rest()) {
    const llvm::StringRef text = a.kept_text(each);
    is_switch |= text.contains('/');
    (text.take_front() == "-" ? flags.emplace_back() : given) = text.split('/').first.trim().str();
  }
  if (given.empty() && flags.empty()) a.give_up();
  const bool is_argument = flags.empty();
  return given.empty() || is_argument ? llvm::StringRef(name_after(is_argument ? std::vector{given} : flags)).lower()
                                      : given;
}

Value add_parameter(Args& a) {
  bool is_switch = a.flag(3);
  const std::string name = parameter_name(a, is_switch);
  const auto is_idle = [](const Argument& each) { return syntax::is_one_of(each.name, kIdleSettings); };
  // An empty text stands for a value that has to be given, and a function is called for one.
  const bool is_fixed = a[1].object() == nullptr || (a[1].as_string() != nullptr && !says_not_given(a[1]));
  Value value;
  if (!is_fixed || !llvm::all_of(a.extra(), is_idle) ||
      (a[1].is_none() && (a.flag(4) || !a.text(a.rest()[0]).starts_with('-')))) {
    value = a.vm.unknown(concat("the option ", quote(name), " has no plain default; write one"));
  } else if (is_switch) {
    value = truth(a.vm, a[1]).value();
    if (a.has(1) && !a[1].is_bool()) value = not_modelled(a.vm, concat("the default of ", quote(name)));
  } else {
    const bool reads_text = a[1].as_string() != nullptr && a[2].identical(*find_builtin(a.vm, "bool"));
    value = reads_text ? not_modelled(a.vm, "a truth in a text") : default_of_option(a.vm, name, a[1], a[2]);
  }
  return a.vm.function("option", [name, value](Call& call) -> Value {
    const Value decorated = first_argument(call);
    auto* function = decorated.as<Function>();
    if (function == nullptr) return not_modelled(call.vm, "this option of click", {decorated});
    if (click_defaults(*function) == nullptr) function->set_attribute(call.vm, kClickDefaults, call.vm.dict());
    click_defaults(*function)->insert(call.vm, call.vm.string(name), value);
    return decorated;
  });
}

Value run_command(Call& call, Value callback) {
  Interpreter& vm = call.vm;
  auto* function = callback.as<Function>();
  Dict* defaults = function != nullptr ? click_defaults(*function) : nullptr;
  Arguments keywords;
  for (const auto& parameter : defaults != nullptr ? function->parameters() : std::vector<syntax::Parameter>()) {
    const std::optional<Value> value = defaults->find(vm, vm.string(parameter.name.text));
    if (value) keywords.push_back({*value, call.origin, parameter.name.text});
  }
  if (function == nullptr || keywords.size() != function->parameters().size() || !call.values().empty() ||
      !has_no_arguments(vm)) {
    return vm.call(not_modelled(vm, "this command of click", {callback}), call);
  }
  vm.call(callback, {}, std::move(keywords));
  return vm.call(*find_builtin(vm, "exit"));
}

Value command_of(Interpreter& vm, Value callback) {
  return vm.function(
      "command", [callback](Call& call) { return run_command(call, callback); }, callback);
}

constexpr auto kClickFunctions = std::to_array<Builtin>({
    {"option(*names, default=, type=, is_flag=, required=, **settings)", add_parameter},
    {"argument(*names, default=, type=, is_flag=, required=, **settings)", add_parameter},
    {"command(name=, *, help=, short_help=, epilog=)",
     [](Args& a) {
       if (!is_plain(a[0])) return command_of(a.vm, a[0]);
       return a.vm.function("command", [](Call& call) { return command_of(call.vm, first_argument(call)); });
     }},
    {"Choice(choices)",
     [](Args& a) {
       for (const Value choice : a.items(a[0])) a.text(choice);
       return *find_builtin(a.vm, "str");
     }},
    {"IntRange(min=, max=)", [](Args& a) { return *find_builtin(a.vm, "int"); }},
});

}  // namespace

std::optional<Value> find_in_click(Interpreter& vm, std::string_view name) {
  if (name == "INT" || name == "FLOAT") return find_builtin(vm, name == "INT" ? "int" : "float");
  if (name == "STRING") return find_builtin(vm, "str");
  if (name == "echo" || name == "secho") return find_builtin(vm, "print");
  return find_or_unknown(vm, kClickFunctions, "click", name);
}

}  // namespace heddle::python
