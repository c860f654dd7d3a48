#include "codegen/toolkit.h"

#include <array>
#include <cstdlib>
#include <filesystem>

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Program.h>

#include "codegen/nvrtc.h"

namespace heddle::codegen {
namespace {

namespace fs = std::filesystem;

/// What in `folder` has a name that starts with `prefix`, the greatest version first. Nothing, if it cannot be read.
std::vector<std::string> entries(const fs::path& folder, std::string_view prefix = "") {
  std::vector<std::string> found;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); entry != fs::directory_iterator(); entry.increment(error)) {
    if (entry->path().filename().string().starts_with(prefix)) found.push_back(entry->path());
  }
  llvm::sort(found, [](llvm::StringRef a, llvm::StringRef b) { return a.compare_numeric(b) > 0; });
  return found;
}

/// The folders that may have a `lib` and an `include`: a toolkit, its targets, and NVIDIA's Python packages.
std::vector<std::string> prefixes(const fs::path& root) {
  std::vector<std::string> found = {root};
  llvm::append_range(found, entries(root / "targets"));
  llvm::append_range(found, entries(root / "nvidia", "cu"));
  return found;
}

std::string variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets the environment
  return value == nullptr ? "" : value;
}

}  // namespace

CudaSearch CudaSearch::from_environment() {
  if (const std::string home = variable("HEDDLE_CUDA_HOME"); !home.empty()) return {{home}, false};
  CudaSearch search;
  const auto add = [&](const std::string& root) {
    if (!root.empty() && !llvm::is_contained(search.roots, root)) search.roots.push_back(root);
  };
  add(variable("CUDA_HOME"));
  add(variable("CUDA_PATH"));
  std::error_code error;
  if (const auto nvcc = llvm::sys::findProgramByName("nvcc"))
    add(fs::canonical(*nvcc, error).parent_path().parent_path());
  add("/usr/local/cuda");
  for (fs::path folder = llvm::sys::fs::getMainExecutable("", nullptr); folder.has_relative_path();) {
    folder = folder.parent_path();
    if (fs::is_directory(folder / ".tools/cuda", error)) add(folder / ".tools/cuda");
  }
  add(fs::path(HEDDLE_SOURCE_TREE) / ".tools/cuda");
  return search;
}

std::vector<std::string> nvrtc_files(const std::string& root) {
  constexpr std::array kFolders = {"lib64", "lib", "lib/x86_64-linux-gnu", "lib/aarch64-linux-gnu"};
  std::vector<std::string> found;
  for (const fs::path prefix : prefixes(root)) {
    for (const char* folder : kFolders) llvm::append_range(found, entries(prefix / folder, "libnvrtc.so"));
  }
  return found;
}

std::vector<std::string> builtins_files(const std::string& nvrtc_file) {
  return entries(fs::path(nvrtc_file).parent_path(), "libnvrtc-builtins.so.");
}

std::vector<std::string> header_folders(const std::string& root) {
  std::vector<std::string> found;
  std::error_code error;
  for (const fs::path prefix : prefixes(root)) {
    for (const char* folder : {"include", "include/cccl"}) {
      if (fs::is_directory(prefix / folder, error)) found.push_back(prefix / folder);
    }
  }
  return found;
}

}  // namespace heddle::codegen
