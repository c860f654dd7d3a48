// What a subclass of `argparse.ArgumentParser` derives from: a class whose instances hold a parser, and pass calls on.

#include <algorithm>

#include "analysis/script/python/class.h"
#include "analysis/script/python/function.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

constexpr const char* kHeldParser = "__parser__";
constexpr std::array kPassedOn = {"add_argument",
                                  "add_subparsers",
                                  "set_defaults",
                                  "add_argument_group",
                                  "add_mutually_exclusive_group",
                                  "parse_args",
                                  "parse_known_args",
                                  "error",
                                  "exit"};
/// The parser calls these on itself, and the one that is held would not reach a subclass's.
constexpr std::array kCalledByParser = {"parse_known_args", "_parse_known_args", "_add_action",       "_get_value",
                                        "_get_values",      "_parse_optional",   "_get_option_tuples"};

Call without_receiver(const Call& call) {
  Call rest = call;
  if (!rest.positional.empty()) rest.positional.erase(rest.positional.begin());
  return rest;
}

Value hold_parser(Call& call, Value make_parser) {
  auto* self = first_argument(call).as<Instance>();
  if (self == nullptr) return {};
  const auto is_overridden = [&](const char* name) {
    return self->type().find(name).value_or(Value()).as<Function>() != nullptr;
  };
  Call rest = without_receiver(call);
  const Value parser = std::any_of(kCalledByParser.begin(), kCalledByParser.end(), is_overridden)
                           ? not_modelled(call.vm, "a parser that parses in its own way")
                           : call.vm.call(make_parser, rest);
  self->edit(call.vm).table.set(kHeldParser, parser);
  return {};
}

Class* make_parser_class(Interpreter& vm, Value make_parser) {
  auto* type = vm.make<Class>(vm, "ArgumentParser", Values{not_modelled(vm, "this part of ArgumentParser")});
  add_method(vm, *type, "__init__", [make_parser](Call& call) { return hold_parser(call, make_parser); });
  for (const char* name : kPassedOn) {
    add_method(vm, *type, name, [name](Call& call) {
      const Value parser = get_attribute(call.vm, first_argument(call), kHeldParser);
      Call rest = without_receiver(call);
      return call.vm.call(get_attribute(call.vm, parser, name), rest);
    });
  }
  for (const char* name : {"print_help", "print_usage"}) type->set_attribute(vm, name, *find_builtin(vm, "print"));
  return type;
}

}  // namespace

Value class_to_derive_from(Interpreter& vm, Value base) {
  const auto* function = base.as<NativeFunction>();
  return function != nullptr && function->name() == "ArgumentParser" ? make_parser_class(vm, base) : base;
}

}  // namespace heddle::python
