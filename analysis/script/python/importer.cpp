#include "analysis/script/python/importer.h"

#include <set>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include "analysis/base/limit.h"
#include "analysis/base/text.h"
#include "analysis/script/python/runtime.h"
#include "analysis/script/syntax/import_lines.h"

namespace heddle::python {
namespace {

constexpr size_t kMaxFolders = 64;
constexpr size_t kMaxLevelsUp = 8;
constexpr size_t kMaxSkimmed = 16;

std::string folder_of(const std::string& path) { return path.substr(0, std::max<size_t>(path.rfind('/'), 1)); }
std::string inside(const std::string& folder, std::string_view name) {
  return concat(folder, folder.ends_with('/') ? "" : "/", name);
}

/// What a module that did not run to its end has made may be half done.
void forget(Interpreter& vm, Scope& scope, Unknown* cause) {
  scope.edit(vm).table = {};
  scope.opened_by = cause;
}

}  // namespace

Importer::Importer(ImportOptions options, std::string modelled)
    : options_(std::move(options)), modelled_(std::move(modelled)) {}

std::string Importer::absolute(std::string_view path) const {
  llvm::SmallString<128> result(path.starts_with('/') ? std::string(path) : inside(folder_of(options_.path), path));
  llvm::sys::path::remove_dots(result, /*remove_dot_dot=*/true);
  return result.str().str();
}

void Importer::add_folder(std::string_view folder, bool first) {
  const std::string path = absolute(folder);
  // The script may be meant to run in a folder further up.
  if (!folder.starts_with('/') && !folder.starts_with("..")) {
    add_folder(path, first);
    for (const char* up : {"../", "../../", "../../../"}) add_folder(concat(up, folder), /*first=*/false);
    return;
  }
  if (first) std::erase(folders_, path);
  if (folders_.size() >= kMaxFolders || llvm::is_contained(folders_, path)) return;
  folders_.insert(first ? folders_.begin() : folders_.end(), path);
}

void Importer::add_unknown_folder(Interpreter& vm, size_t before) {
  if (before >= folders_.size() || llvm::find(folders_, "") < folders_.begin() + static_cast<ptrdiff_t>(before)) return;
  std::erase(folders_, "");
  folders_.insert(folders_.begin() + static_cast<ptrdiff_t>(before), "");
  unknown_folder_ = vm.origin();
}

/// Python imports a module once, and a script means the package that it is a part of.
bool Importer::may_be_shadowed(const Part& top) const {
  const auto unknown = llvm::find(folders_, "");
  if (guesses_ || unknown == folders_.end() || modules_.contains(top.file.empty() ? top.folder : top.file))
    return false;
  if (!top.folder.empty() && options_.path.starts_with(top.folder + '/')) return false;
  return std::find(folders_.begin(), unknown, folder_of(top.folder.empty() ? top.file : top.folder)) == unknown;
}

Unknown* Importer::shadowed(Interpreter& vm, const Part& top, const std::string& name) {
  auto* module = vm.make<Unknown>(concat(quote(top.name), kMayBeHidden,
                                         "; give that folder a default, or a value "
                                         "with # heddle: assume"),
                                  unknown_folder_);
  module->path = name;
  if (!shadowed_.insert(top.name).second) return module;
  if (is_running()) {
    gaps_.push_back(module);
  } else {
    vm.host().import_not_followed(vm, *module);
  }
  return module;
}

bool Importer::is_unfinished(const Scope& module) const { return llvm::is_contained(running_, &module); }

bool Importer::knows_all_names(const Scope& module) const {
  return module.opened_by == nullptr && !is_unfinished(module) && module.find("__file__") &&
         !module.find("__getattr__") && !module.find("__path__") &&
         llvm::is_contained(llvm::make_second_range(modules_), &module);
}

std::string Importer::top_package_of(const std::string& file) {
  std::string top;
  for (std::string next = folder_of(file); next != "/" && !package_at(next).file.empty(); next = folder_of(next)) {
    top = next;
  }
  return top;
}

/// Python searches a script's own folder; pytest and `python -m` search the one above its outermost package.
void Importer::reset_folders() {
  folders_ = {folder_of(options_.path)};
  if (const std::string top = top_package_of(options_.path); !top.empty()) add_folder(folder_of(top), /*first=*/false);
  for (const std::string& folder : options_.roots) add_folder(folder, /*first=*/false);
}

void Importer::attach(Interpreter& vm, Scope& main) {
  vm.runtime().importer = this;
  main.set(vm, "__file__", vm.string(options_.path));
  modules_ = {{options_.path, &main}};
  running_ = {&main};
  gaps_.clear();
  shadowed_.clear();
  exhausted_ = false;
  reset_folders();
}

const ImportedFile* Importer::find(const std::string& path) {
  const auto [found, is_new] = record_.lookups.try_emplace(path);
  if (is_new) found->second = options_.read(path);
  return found->second ? &*found->second : nullptr;
}

Importer::Part Importer::package_at(const std::string& folder) {
  const std::string file = inside(folder, "__init__.py");
  const bool exists = file == options_.path || find(file) != nullptr;
  return {llvm::sys::path::filename(folder).str(), folder, exists ? file : ""};
}

std::vector<Importer::Part> Importer::parts_below(std::string folder, std::string_view name) {
  std::vector<Part> parts;
  for (const llvm::StringRef word : llvm::split(name, '.')) {
    if (word.empty() || folder.empty()) break;
    Part part = package_at(inside(folder, word));
    const std::string file = part.folder + ".py";
    if (part.file.empty() && (file == options_.path || find(file) != nullptr)) part = {word.str(), "", file};
    folder = part.folder;
    parts.push_back(std::move(part));
  }
  while (!parts.empty() && parts.back().file.empty()) parts.pop_back();
  return parts;
}

std::vector<Importer::Part> Importer::locate(std::string_view name, const std::string& importing_file) {
  if (const size_t dots = std::min(name.find_first_not_of('.'), name.size()); dots > 0) {
    if (top_package_of(importing_file).ends_with("/" + modelled_)) return {};
    std::string folder = importing_file;
    for (size_t i = 0; i < dots; ++i) folder = folder_of(folder);
    std::vector<Part> parts = parts_below(folder, name.substr(dots));
    parts.insert(parts.begin(), package_at(folder));
    return parts;
  }
  // A folder without `__init__.py` counts only if no other folder has a module or a package of its name.
  std::vector<Part> fallback;
  for (const std::string& folder : folders_) {
    std::vector<Part> parts = parts_below(folder, name);  // None in the unknown folder.
    if (!parts.empty() && !parts.front().file.empty()) return parts;
    if (fallback.empty()) fallback = std::move(parts);
  }
  return fallback;
}

/// Python finds it after `pip install -e .`, or with `python -m` in the project's root.
std::vector<Importer::Part> Importer::locate_above(std::string_view name) {
  const std::string_view top = name.substr(0, name.find('.'));
  std::string folder = folder_of(options_.path);
  for (size_t level = 0; level < kMaxLevelsUp && folder != "/"; ++level) {
    const bool is_inside = folder.ends_with(concat('/', top));
    folder = folder_of(folder);
    for (const std::string& root : {folder, inside(folder, "src"), inside(folder, "python")}) {
      if (!(is_inside && root == folder) && package_at(inside(root, top)).file.empty()) continue;
      if (std::vector<Part> parts = parts_below(root, name); !parts.empty()) return parts;
    }
  }
  return {};
}

std::vector<Importer::Part> Importer::locate_anywhere(const std::string& name, const std::string& importing_file) {
  std::vector<Part> parts = locate(name, importing_file);
  return parts.empty() && !name.starts_with('.') ? locate_above(name) : parts;
}

bool Importer::may_import_word(const Source& source, std::string_view word) {
  const auto has = [](const Source& file, std::string_view part) {
    return file.text().find(part) != std::string::npos;
  };
  if (has(source, "sys.path") || has(source, "addsitedir")) return true;
  reset_folders();
  std::vector<std::pair<std::string, const Source*>> files = {{options_.path, &source}};
  std::set<std::string> seen = {options_.path};  // Files, and absolute names.
  for (size_t next = 0; next < std::min(files.size(), kMaxSkimmed); ++next) {
    for (const std::string& name : syntax::imported_names(files[next].second->text())) {
      if (!name.starts_with('.') && !seen.insert(name).second) continue;
      for (const Part& part : next == 0 ? locate_anywhere(name, options_.path) : locate(name, files[next].first)) {
        if (part.file.empty() || !seen.insert(part.file).second) continue;
        const Source& file = *find(part.file)->source;
        if (has(file, word) || (next == 0 && has(file, "sys.path"))) return true;
        files.emplace_back(part.file, &file);
      }
    }
  }
  return false;
}

std::optional<Value> Importer::import(Interpreter& vm, const std::string& name) {
  const Source* importing = record_.source_of(vm.origin());
  const std::vector<Part> parts = locate_anywhere(name, importing != nullptr ? paths_.at(importing) : options_.path);
  const bool is_relative = name.starts_with('.');
  if (!is_relative && !parts.empty() && may_be_shadowed(parts.front())) return shadowed(vm, parts.front(), name);
  Scope* module = nullptr;
  std::string reached;
  for (const Part& part : parts) {
    reached += concat(reached.empty() ? "" : ".", part.name);
    const bool is_new = !modules_.contains(part.file.empty() ? part.folder : part.file);
    Scope& next = load(vm, part, reached);
    // Once a package has bound the name to something else, that stays.
    if (module != nullptr && (is_new || !module->find(part.name))) module->set(vm, part.name, &next);
    if (!is_relative) vm.runtime().modules.set(reached, &next);
    module = &next;
  }
  const llvm::StringRef below = llvm::StringRef(name).ltrim('.');
  const size_t wanted = (is_relative ? 1 : 0) + (below.empty() ? 0 : below.count('.') + 1);
  return parts.size() == wanted ? std::optional<Value>(module) : std::nullopt;
}

Scope& Importer::load(Interpreter& vm, const Part& part, const std::string& name) {
  Scope*& known = modules_[part.file.empty() ? part.folder : part.file];
  if (known != nullptr) return *known;
  Scope& scope = *(known = &vm.make_module(name));
  if (part.file.empty()) return scope;
  scope.set(vm, "__file__", vm.string(part.file));
  try {
    run(vm, part.file, scope);
  } catch (const Exception&) {
    forget(vm, scope, vm.unknown(concat("importing ", quote(name), " raises an exception")));
    throw;
  } catch (const LimitExceeded& limit) {
    exhausted_ = true;
    vm.reset_counts();
    forget(vm, scope, vm.unknown(concat("importing ", quote(name), " passes a limit")));
    if (depth_ > 0) throw;
    give_up(vm, scope, concat("importing ", quote(name), " passes a limit: ", limit.what()));
  }
  if (depth_ == 0) {
    for (Unknown* gap : std::exchange(gaps_, {})) vm.host().import_not_followed(vm, *gap);
  }
  return scope;
}

std::string Importer::obstacle(const std::string& path) const {
  const ImportedFile& file = *record_.lookups.at(path);
  if (!file.problem.empty()) return file.problem;
  if (exhausted_) return "an earlier import took too much work";
  if (depth_ >= kMaxDepth) return concat("imports nest more than ", kMaxDepth, " deep");
  if (trees_.contains(path)) return "";
  if (trees_.size() >= kMaxFiles) return concat("more than ", kMaxFiles, " files are imported");
  const bool is_too_large = bytes_ + file.source->text().size() > kMaxBytes;
  return is_too_large ? concat("the imported files have more than ", kMaxBytes >> 20, " MiB") : "";
}

void Importer::run(Interpreter& vm, const std::string& path, Scope& scope) {
  const std::shared_ptr<const Source>& source = find(path)->source;
  if (const std::string why = obstacle(path); !why.empty()) {
    return give_up(vm, scope, concat(quote(source->path()), " is not read: ", why));
  }
  const auto [tree, is_new] = trees_.try_emplace(path);
  if (is_new) {
    tree->second = syntax::parse(*source, record_.number(source, record_.site_of(vm.origin())));
    paths_.emplace(source.get(), path);
    bytes_ += source->text().size();
  }
  if (const Diagnostics& errors = tree->second.diagnostics; !errors.empty()) {
    gaps_.push_back(vm.make<Unknown>(concat(quote(source->path()), " has a syntax error: ", errors.front().message),
                                     errors.front().origin));
  }
  if (source->text().find("sys.modules") != std::string_view::npos) {
    scope.opened_by = not_modelled(vm, "what is put into sys.modules");
  }
  if (depth_ == 0) steps_at_import_ = vm.runtime().steps;
  const Counted deeper(depth_);
  running_.push_back(&scope);
  const auto leave = llvm::make_scope_exit([&] { running_.pop_back(); });
  const syntax::Body& body = tree->second.module.body;
  vm.host().run_imported(vm, [&] { vm.execute(body, scope); });
}

void Importer::give_up(Interpreter& vm, Scope& scope, std::string reason) {
  scope.opened_by = vm.unknown(std::move(reason));
  // Like any module that is not modelled, it may have registered something.
  vm.runtime().modules.set("(an import that is not followed)", scope.opened_by);
  if (gaps_.empty()) gaps_.push_back(scope.opened_by);
}

}  // namespace heddle::python
