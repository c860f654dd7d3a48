#include "analysis/base/text.h"
#include "analysis/script/python/evaluator.h"
#include "analysis/script/python/importer.h"
#include "analysis/script/python/library/library.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/syntax/tokens.h"

namespace heddle::python {

namespace {

/// Packages whose functions do not change the lists, dicts or schedules that they are given (but see `shuffle`).
constexpr std::string_view kReaders =
    "argparse csv ctypes cupy datetime glob hashlib inspect io IPython json logging loguru math matplotlib ml_dtypes "
    "numpy os pandas pathlib pickle pprint random re scipy seaborn shutil site statistics subprocess sys tabulate "
    "tempfile textwrap time timeit torch tqdm traceback typing warnings yaml";

std::string package_of(const std::string& name) { return name.substr(0, name.find('.')); }

/// A name that a module surely lacks is an ImportError here, not an AttributeError.
std::optional<Value> member_to_import(Interpreter& vm, Value module, const std::string& name) {
  try {
    return module.object() != nullptr ? module.object()->get_attribute(vm, name) : std::nullopt;
  } catch (const Exception& lack) {
    if (lack.type != "AttributeError" || !lack.diagnostic) throw;
    vm.raise("ImportError", *lack.diagnostic);
  }
}

/// The module that the host or the interpreter has under that name, else an unknown.
Value modelled_module(Interpreter& vm, const std::string& name) {
  Table& modules = vm.runtime().modules;
  if (const Value* known = modules.find(name)) return *known;
  const Nest nest(vm);
  modules.set(name, unknown_module(vm, name));  // What a circular import sees.
  std::optional<Value> module = vm.host().import_module(vm, name);
  if (!module) module = find_standard_module(vm, name);
  if (module) modules.set(name, *module);
  return *modules.find(name);
}

/// A file of the project never replaces a package of which something is known.
bool may_be_own(Interpreter& vm, const std::string& name) {
  if (vm.runtime().importer == nullptr) return false;
  if (name.starts_with('.')) return true;
  const Value package = modelled_module(vm, package_of(name));
  return package.unknown() != nullptr ? !package.unknown()->only_reads : package.as<Scope>() != nullptr;
}

/// It is never an error: a build may add a submodule, and code that is not followed may add any name.
Unknown* missing_member(Interpreter& vm, const Scope& module, const std::string& path, const std::string& name) {
  const Importer* importer = vm.runtime().importer;
  if (importer == nullptr || !importer->knows_all_names(module) || vm.in_try() || vm.guess().cause != nullptr) {
    return vm.unknown(concat(quote(path), " was not seen to define ", quote(name)));
  }
  Unknown* cause = vm.unknown(concat(quote(path), " does not define ", quote(name),
                                     ", so Python would probably stop at the import with an ImportError"));
  vm.host().import_not_followed(vm, *cause);
  return cause;
}

}  // namespace

Unknown* unknown_module(Interpreter& vm, const std::string& name) {
  Unknown* module = not_modelled(vm, quote(name));
  module->path = name;
  module->only_reads = syntax::is_one_of(package_of(name), kReaders) && !name.ends_with(".shuffle");
  return module;
}

Value Interpreter::import_module(const std::string& name) {
  const Value* known = runtime_->modules.find(name);
  if (known != nullptr && known->unknown() == nullptr) return *known;
  // What was not found before may be there since `sys.path` has changed.
  const std::optional<Value> own = may_be_own(*this, name) ? runtime_->importer->import(*this, name) : std::nullopt;
  return own ? *own : modelled_module(*this, name);
}

void Evaluator::bind_import(const std::string& name, Value value) {
  if (value.object() != nullptr) vm_.runtime().imported.insert(value.object());
  scope_.set(vm_, name, value);
}

void Evaluator::run_import(const syntax::Import& node) {
  for (const syntax::Alias& alias : node.names) {
    const Nest nest(vm_, alias.name.origin);
    const std::string top = package_of(alias.name.text);
    vm_.import_module(top);
    const Value module = vm_.import_module(alias.name.text);
    // A folder without `__init__.py` is known only now, by the module in it.
    const bool renamed = !alias.alias.text.empty();
    bind_import(renamed ? alias.alias.text : top, renamed ? module : vm_.import_module(top));
  }
}

void Evaluator::run_import_from(const syntax::ImportFrom& node) {
  const std::string path = std::string(node.level, '.') + node.module.text;
  const Value module = vm_.import_module(path);
  for (const syntax::Alias& alias : node.names) {
    const Nest nest(vm_, alias.name.origin);
    const std::string& name = alias.name.text;
    if (name == "*") return import_all(module);
    std::optional<Value> member = member_to_import(vm_, module, name);
    if (!member) {
      member = vm_.import_module(concat(path, node.module.text.empty() ? "" : ".", name));
      const auto* own = member->unknown() != nullptr ? module.as<Scope>() : nullptr;
      if (own != nullptr && own->opened_by == nullptr) member = missing_member(vm_, *own, path, name);
    }
    bind_import(alias.alias.text.empty() ? name : alias.alias.text, *member);
  }
}

void Evaluator::import_all(Value module) {
  const Value all = get_attribute(vm_, module, "__all__");
  if (const Values* names = all.as_sequence()) {
    for (const Value name : Values(*names)) {
      if (const std::string* text = name.as_string()) bind_import(*text, get_attribute(vm_, module, *text));
    }
  } else if (const auto* source = module.as<Scope>()) {
    for (const Table::Entry& entry : Table(source->variables())) {
      if (!entry.name.starts_with('_')) bind_import(entry.name, entry.value);
    }
    // Python may well enter the circle elsewhere, and then finds more.
    const bool is_unfinished = vm_.runtime().importer != nullptr && vm_.runtime().importer->is_unfinished(*source);
    if (source->opened_by == nullptr && !is_unfinished) return;
  }
  if (module.as<Scope>() != nullptr && all.as_sequence() != nullptr) return;
  // A native module may have more names than it lists.
  Unknown* opener = module.unknown() != nullptr ? vm_.derive(*module.unknown()) : not_modelled(vm_, "a star import");
  opener->only_reads = all.unknown() != nullptr && all.unknown()->only_reads &&
                       (scope_.opened_by == nullptr || scope_.opened_by->only_reads);
  scope_.opened_by = opener;
  // An import that may be missing is there to override the settings before it.
  if (module.unknown() != nullptr && !opener->only_reads && vm_.in_try()) forget_settings(vm_, scope_, *opener);
}

}  // namespace heddle::python
