#pragma once

#include <string>
#include <vector>

#include "tests/codegen/programs.h"

namespace heddle::codegen::test {

/// Whether arguments start at multiples of 256 bytes, or have no more alignment than the manifest asks for.
enum class Pointers : uint8_t { WellAligned, BarelyAligned };

/// Runs emitted CUDA on the host, under AddressSanitizer, as its manifest says. All programs share one compilation.
class Host {
 public:
  /// `edit` may change each program's CUDA first.
  explicit Host(std::vector<const lower::Program*> programs, const std::function<void(std::string&)>& edit = {});

  /// For the program at that position. A kernel that fails there fails the test.
  Launcher launcher(size_t position, Pointers pointers = Pointers::WellAligned) const;

 private:
  std::vector<const lower::Program*> programs_;
  std::vector<std::string> manifests_;
  Folder folder_;
};

/// Expects each of `options.outputs` to come out as in the simulator; floats may differ in the last places.
void expect_as_simulated(const Pair& pair, RunOptions options, Launcher launcher);

}  // namespace heddle::codegen::test
