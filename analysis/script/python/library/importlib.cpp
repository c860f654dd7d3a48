// `importlib.import_module` of a known name.

#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"

namespace heddle::python {

namespace {

Value import_by_name(Args& a) {
  std::string name = a.kept_text(a[0]);
  if (name.starts_with('.')) name.insert(0, a.kept_text(a[1]));
  if (name.empty() || name.starts_with('.') || name.ends_with('.') || name.find("..") != std::string::npos ||
      name.find_first_of(std::string_view("/\0", 2)) != std::string::npos) {
    a.give_up();
  }
  a.vm.import_module(name.substr(0, name.find('.')));
  const Value module = a.vm.import_module(name);
  if (module.unknown() != nullptr) a.vm.hazard();  // It may be missing.
  return module;
}

constexpr auto kImportlibFunctions = std::to_array<Builtin>({{"import_module(name, package=)", import_by_name}});

}  // namespace

std::optional<Value> find_in_importlib(Interpreter& vm, std::string_view name) {
  // Like a module that is not modelled, one that is loaded in a way that is not followed may register something.
  vm.runtime().modules.set("importlib.util", unknown_module(vm, "importlib.util"));
  return find_or_unknown(vm, kImportlibFunctions, "importlib", name);
}

}  // namespace heddle::python
