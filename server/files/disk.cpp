#include "server/files/disk.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <list>
#include <memory>

#include <fcntl.h>
#include <unistd.h>

#include "analysis/base/text.h"
#include "server/failure.h"
#include "server/system/streams.h"

namespace heddle::server {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(std::string_view verb, std::string_view path, int error) {
  throw Failure(concat("cannot ", verb, " ", path, ": ", std::strerror(error)));
}

/// Returns 0, or the first `errno`. Some file systems report a full disk only on closing.
int write_and_close(int descriptor, std::string_view bytes) {
  const int error = write_all(descriptor, bytes);
  return close(descriptor) != 0 && error == 0 ? errno : error;
}

/// A file's new contents, beside it under a temporary name until they are committed.
class StagedFile {
 public:
  explicit StagedFile(const OutputFile& file) : file_(file) {
    std::error_code error;
    const fs::file_status status = fs::status(file.path, error);
    if (fs::is_directory(status)) fail("write", file.path, EISDIR);
    if (fs::is_other(status)) return;
    target_ = fs::exists(status) ? fs::canonical(file.path, error) : fs::path(file.path);  // A link stays a link.
    const int descriptor = create_temporary();
    if (const int problem = write_and_close(descriptor, file.bytes)) {
      unlink(temporary_.c_str());
      fail("write", file.path, problem);
    }
  }
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile() {
    if (!temporary_.empty()) unlink(temporary_.c_str());
  }

  void commit() {
    if (temporary_.empty()) {
      const int descriptor = open(file_.path.c_str(), O_WRONLY | O_CLOEXEC);
      const int error = descriptor < 0 ? errno : write_and_close(descriptor, file_.bytes);
      if (error != 0) fail("write", file_.path, error);
    } else if (std::rename(temporary_.c_str(), target_.c_str()) != 0) {
      fail("write", file_.path, errno);
    }
    temporary_.clear();
  }

 private:
  int create_temporary() {
    for (int attempt = 0;; ++attempt) {
      temporary_ = target_.parent_path() / concat(".heddle-", getpid(), "-", attempt, ".tmp");
      const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (descriptor >= 0) return descriptor;
      if (errno != EEXIST) fail("write", file_.path, errno);
    }
  }

  const OutputFile& file_;
  fs::path target_;
  fs::path temporary_;  ///< Empty for a device or a pipe.
};

}  // namespace

std::string read_file(const std::string& path, size_t limit) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) fail("read", path, errno);
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  while (bytes.size() <= limit && std::feof(file.get()) == 0) {
    const size_t count = std::fread(chunk.data(), 1, std::min(chunk.size(), limit + 1 - bytes.size()), file.get());
    if (std::ferror(file.get()) != 0) fail("read", path, errno);
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

void replace_files(std::span<const OutputFile> files, std::span<const std::string> obsolete) {
  std::list<StagedFile> staged;
  for (const OutputFile& file : files) staged.emplace_back(file);
  for (const std::string& path : obsolete) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) fail("remove", path, errno);
  }
  for (StagedFile& file : staged) file.commit();
}

}  // namespace heddle::server
