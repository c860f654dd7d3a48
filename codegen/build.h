#pragma once

#include <string>
#include <vector>

#include "analysis/base/diagnostic.h"
#include "analysis/lower/program.h"
#include "codegen/nvrtc.h"
#include "codegen/resources.h"

/// From a lowered program to the files that people ship; docs/kernels.md describes them. The output depends on the
/// program and the options alone.
namespace heddle::codegen {

struct CudaSource {
  std::string text;         ///< Empty if there are diagnostics.
  Diagnostics diagnostics;  ///< Errors: `unsupported`, `unbound-kernel`.
};

/// The text of NAME.cu. Needs no CUDA.
CudaSource emit_cuda(const lower::Program& program);

/// The NAME of a program's files and of its launcher: `name` itself, if that is a safe C identifier. Two programs built
/// into one folder need names that differ here; set `Program::name` to tell them apart.
std::string artifact_name(std::string_view name);

struct File {
  std::string name;  ///< Without a folder: "sgemm.sm_80.cubin".
  std::string bytes;
};

struct BuildOptions {
  std::vector<std::string> archs;
  CudaSearch cuda = CudaSearch::from_environment();
};

struct Build {
  enum class Status : uint8_t {
    Built,        ///< NAME.cu, NAME.h, NAME.json, and NAME.ARCH.ptx and NAME.ARCH.cubin for each architecture.
    NoCompiler,   ///< NVRTC was not found: the first three files only. `message` says what to do.
    Unsupported,  ///< No files; see `diagnostics`.
    Failed,       ///< No files. NVRTC could not build them, and `message` says why, perhaps in several lines.
  };

  Status status = Status::Failed;
  std::vector<File> files;
  std::vector<Usage> usages;  ///< Of each kernel, for each architecture in turn.
  Diagnostics diagnostics;
  std::string message;
};

Build build(const lower::Program& program, const BuildOptions& options);

}  // namespace heddle::codegen
