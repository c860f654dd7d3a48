#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

namespace heddle::server {

/// `Y = 2 X` over a symbolic size, and a schedule of it in `sch`, created on line 16.
extern const std::string kScale;
/// Lines 17 to 20: look-up, split and two binds that make `sch` a CUDA kernel.
extern const std::string kBind;

struct Outcome {
  int status = -1;
  std::string out;
  std::string err;
};

/// A test in an empty folder of its own, which is the current one while it runs.
class InFolder : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// Makes the folders above `path` too.
  static void write(const std::filesystem::path& path, std::string_view bytes);
  static std::string read(const std::filesystem::path& path);
  /// The names in a folder, sorted. None if it is missing.
  static std::vector<std::string> list(const std::filesystem::path& folder);

  /// Runs a line of shell, in which `heddle` is the program that was built.
  Outcome shell(const std::string& line) const;
  Outcome heddle(const std::string& arguments) const { return shell("heddle " + arguments); }

 private:
  std::filesystem::path before_;
  std::filesystem::path root_;
};

}  // namespace heddle::server
