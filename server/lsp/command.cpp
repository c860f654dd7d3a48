#include "server/lsp/command.h"

#include <array>
#include <filesystem>

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>

#include "analysis/base/text.h"
#include "server/failure.h"
#include "server/files/disk.h"
#include "server/system/process.h"

namespace heddle::server::lsp {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDefaultOutputFolder = "heddle-build";
constexpr std::string_view kProgressPrefix = "progress: ";

std::string script_path_of(const Analyzed& analyzed) {
  if (!analyzed.document->is_on_disk()) return "/untitled.py";
  return analyzed.options.imports.path + (analyzed.document->is_notebook() ? ".py" : "");
}

std::string output_folder_of(const Command::Order& order, const Document& document) {
  const fs::path folder = order.output_folder.value_or(std::string(kDefaultOutputFolder));
  if (folder.is_relative() && !document.is_on_disk()) {
    throw Failure("save the script first, so that what is built has a folder to go to");
  }
  return fs::path(document.path()).parent_path() / folder;
}

std::string make_temporary_folder() {
  llvm::SmallString<0> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("heddle", folder)) {
    throw Failure("cannot make a temporary folder: " + error.message());
  }
  return fs::canonical(folder.c_str());
}

void write_below(const std::string& root, const std::string& path, const std::string& bytes) {
  std::error_code reported_by_writing;
  fs::create_directories(fs::path(root + path).parent_path(), reported_by_writing);
  replace_files(std::array{OutputFile{root + path, bytes}});
}

std::string without(std::string text, const std::string& part) {
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at)) text.erase(at, part.size());
  return text;
}

}  // namespace

Command::Command(const Order& order, const Analyzed& analyzed, const Snapshot& snapshot)
    : arguments_{order.builds ? "build" : "run"},
      script_path_(script_path_of(analyzed)),
      config_path_(analyzed.config.file) {
  if (!analyzed.config_error.empty()) throw Failure(analyzed.config_error);
  if (order.builds) arguments_.push_back("--output-dir=" + output_folder_of(order, *analyzed.document));
  for (const std::string& value : order.values) arguments_.push_back("--set=" + value);
  if (order.kernel) arguments_.push_back("--kernel=" + *order.kernel);
  if (snapshot.options.arch) arguments_.push_back("--arch=" + *snapshot.options.arch);
  if (snapshot.options.release) arguments_.push_back(concat("--tvm-version=", *snapshot.options.release));

  if (!config_path_.empty()) files_[config_path_] = read_file(config_path_, kMaxScriptBytes);
  for (const Part& part : analyzed.kept.parts()) {
    for (const auto& [path, file] : part.file().analysis.imports.lookups) {
      if (file) files_[path] = file->source->text();
    }
  }
  files_[script_path_] = analyzed.document->script();
}

Command::Outcome Command::execute(Cancellation cancellation,
                                  const std::function<void(std::string_view)>& progress) const {
  const std::string root = make_temporary_folder();
  const auto remove_root = llvm::make_scope_exit([&] {
    std::error_code ignored;
    fs::remove_all(root, ignored);
  });
  fs::permissions(root, fs::perms::owner_all);
  for (const auto& [path, bytes] : files_) write_below(root, path, bytes);

  Invocation invocation{arguments_, {"HEDDLE_PROGRESS=1"}};
  if (!config_path_.empty()) invocation.arguments.push_back(concat("--config=", root, config_path_));
  invocation.arguments.push_back(root + script_path_);
  Outcome outcome;
  const std::optional<int> status = run_self(invocation, cancellation, [&](std::string_view line) {
    if (line.starts_with(kProgressPrefix)) {
      progress(line.substr(kProgressPrefix.size()));
    } else {
      outcome.output += without(std::string(line), root) + "\n";
    }
  });
  if (!status) outcome.output += "heddle: error: the command was ended by a signal\n";
  outcome.ok = status == 0;
  return outcome;
}

}  // namespace heddle::server::lsp
