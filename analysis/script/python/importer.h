#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/imports.h"
#include "analysis/script/python/scope.h"
#include "analysis/script/syntax/parse.h"

namespace heddle::python {

/// Finds and runs the modules of the user's own project. A module is known by its file, so it runs once under whatever
/// names it is imported. It keeps their syntax trees, and must outlive the interpreters that it serves.
class Importer {
 public:
  static constexpr std::string_view kMayBeHidden = " may come from an unknown folder of sys.path";
  static constexpr size_t kMaxDepth = 32;
  static constexpr size_t kMaxFiles = 256;
  static constexpr uint64_t kPatientSteps = 1'200'000;
  static constexpr size_t kMaxBytes = size_t{8} << 20;

  /// The files of `modelled`, a package that the host has, are not run even for a relative import from among them.
  Importer(ImportOptions options, std::string modelled);

  /// Takes the project's module even where an unknown folder may hide it.
  void allow_guesses() { guesses_ = true; }

  Imports& record() { return record_; }

  /// Serves a new interpreter, in which `main` is the checked file.
  void attach(Interpreter& vm, Scope& main);
  /// The module of that dotted name, if the project has it. A relative name counts from the file of `vm.origin()`.
  std::optional<Value> import(Interpreter& vm, const std::string& name);
  /// Whether a file that the checked one imports may have `word` in its text. Nothing is run, and only the imports of
  /// the nearest files are followed.
  bool may_import_word(const Source& source, std::string_view word);

  /// The checked file, as an absolute path.
  const std::string& script() const { return options_.path; }
  /// Whether the module has begun to run and not ended, as in a circular import.
  bool is_unfinished(const Scope& module) const;
  /// Whether it is a module of the project that has no other names than those seen.
  bool knows_all_names(const Scope& module) const;
  bool is_running() const { return depth_ > 0; }
  /// Whether the import that is running has taken so much work that its idle loops should be cut short.
  bool is_costly(uint64_t steps) const { return depth_ > 0 && steps - steps_at_import_ > kPatientSteps; }

  /// The path without `.` and `..`. A script is taken to run in its own folder.
  std::string absolute(std::string_view path) const;
  /// An edit of `sys.path`.
  void add_folder(std::string_view folder, bool first);
  /// The same with a folder that is not known, which has `before` entries in front of it.
  void add_unknown_folder(Interpreter& vm, size_t before);

 private:
  /// One part of a dotted name.
  struct Part {
    std::string name;
    std::string folder;  ///< Where its submodules are. Empty if it is no package.
    std::string file;    ///< Empty for a folder without `__init__.py`.
  };

  const ImportedFile* find(const std::string& path);
  Part package_at(const std::string& folder);
  std::vector<Part> parts_below(std::string folder, std::string_view name);
  /// As many of the name's parts as lead to a file. Those of a relative name follow the package that its dots mean.
  std::vector<Part> locate(std::string_view name, const std::string& importing_file);
  /// The same for a package that is not on the path, and lies around or beside one of the checked file's folders.
  std::vector<Part> locate_above(std::string_view name);
  std::vector<Part> locate_anywhere(const std::string& name, const std::string& importing_file);
  /// The folder of the outermost package that the file is in. Empty if it is in none.
  std::string top_package_of(const std::string& file);
  void reset_folders();
  /// Whether a folder that is not known may have another module of the name than this top-level one.
  bool may_be_shadowed(const Part& top) const;
  Unknown* shadowed(Interpreter& vm, const Part& top, const std::string& name);

  Scope& load(Interpreter& vm, const Part& part, const std::string& name);
  void run(Interpreter& vm, const std::string& path, Scope& scope);
  std::string obstacle(const std::string& path) const;
  void give_up(Interpreter& vm, Scope& scope, std::string reason);

  ImportOptions options_;
  std::string modelled_;
  Imports record_;
  std::map<std::string, syntax::Parsed> trees_;
  std::map<const Source*, std::string> paths_;
  size_t bytes_ = 0;
  bool guesses_ = false;

  // Of the interpreter at hand.
  std::vector<std::string> folders_;       ///< An empty one stands for the first that is not known.
  Origin unknown_folder_;                  ///< Where that was added.
  std::set<std::string> shadowed_;         ///< The names that it has been said to hide.
  std::map<std::string, Scope*> modules_;  ///< By file, else by folder.
  std::vector<const Scope*> running_;
  std::vector<Unknown*> gaps_;  ///< What the host is told when the outermost import ends.
  uint32_t depth_ = 0;
  uint64_t steps_at_import_ = 0;
  bool exhausted_ = false;
};

}  // namespace heddle::python
