#include "server/files/discover.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <set>
#include <string_view>
#include <utility>

#include "analysis/base/text.h"

namespace heddle::server {
namespace {

namespace fs = std::filesystem;

constexpr std::array<std::string_view, 4> kSkippedFolders = {"__pycache__", "node_modules", "site-packages", "venv"};

/// Whether a folder holds other people's code.
bool is_skipped(const fs::path& folder) {
  std::error_code ignored;
  return std::count(kSkippedFolders.begin(), kSkippedFolders.end(), folder.filename().native()) != 0 ||
         fs::exists(folder / "pyvenv.cfg", ignored) || fs::exists(folder / "conda-meta", ignored);
}

class Walk {
 public:
  explicit Walk(const PathTest& is_excluded) : is_excluded_(is_excluded) {}

  void add(const fs::path& path) {
    std::error_code ignored;
    fs::is_directory(path, ignored) ? add_folder(path) : add_file(path);
  }

  Discovered take() { return std::move(found_); }

 private:
  bool is_wanted(const fs::path& path) const { return !is_excluded_ || !is_excluded_(path); }

  void add_file(const fs::path& path) {
    std::error_code error;
    const fs::path real = fs::canonical(path, error);
    if (seen_.insert(error ? path : real).second) found_.files.push_back(path);
  }

  void add_folder(const fs::path& folder) {
    std::error_code error;
    std::set<fs::directory_entry> entries;
    for (fs::directory_iterator next(folder, error), end; !error && next != end; next.increment(error)) {
      entries.insert(*next);
    }
    if (error) found_.failures.push_back(concat("cannot read ", folder.native(), ": ", error.message()));
    for (const fs::directory_entry& entry : entries) {
      const fs::path name = entry.path().filename();
      if (name.native().starts_with('.')) continue;
      const fs::path path = folder == "." ? name : entry.path();
      if (entry.is_directory(error)) {
        if (!entry.is_symlink(error) && !is_skipped(path) && is_wanted(path)) add_folder(path);
      } else if (name.extension() == ".py" && !entry.is_other(error) &&
                 is_wanted(path)) {  // Opening a pipe could wait for ever.
        add_file(path);
      }
    }
  }

  const PathTest& is_excluded_;
  Discovered found_;
  std::set<fs::path> seen_;
};

}  // namespace

Discovered discover(std::span<const std::string> paths, const PathTest& is_excluded) {
  Walk walk(is_excluded);
  for (const std::string& path : paths) walk.add(path);
  return walk.take();
}

}  // namespace heddle::server
