#include "codegen/build.h"

#include <array>

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "codegen/cuda/names.h"
#include "codegen/cuda/source.h"
#include "codegen/error.h"
#include "codegen/launch/header.h"
#include "codegen/launch/manifest.h"

namespace heddle::codegen {

std::string artifact_name(std::string_view name) {
  // NAME.h must not hide a header that it includes.
  constexpr std::array<std::string_view, 5> kIncluded = {"cuda", "stddef", "stdint", "stdlib", "features"};
  const std::string ascii = cuda::ascii_name(name);
  return llvm::is_contained(kIncluded, ascii) ? ascii + "_program" : ascii;
}

CudaSource emit_cuda(const lower::Program& program) {
  CudaSource source;
  if (auto fault = catch_fault(program.origin, [&] { source.text = cuda::source_text(launch::make_plan(program)); })) {
    source.diagnostics.push_back(std::move(*fault));
  }
  return source;
}

Build build(const lower::Program& program, const BuildOptions& options) {
  launch::Plan plan;
  File source;
  const auto emit = [&] {
    plan = launch::make_plan(program);
    source = {plan.name + ".cu", cuda::source_text(plan)};
  };
  if (auto fault = catch_fault(program.origin, emit)) {
    return {.status = Build::Status::Unsupported, .diagnostics = {std::move(*fault)}};
  }
  Build result{.status = Build::Status::NoCompiler, .files = {source, {plan.name + ".h", launch::header_text(plan)}}};
  std::vector<launch::Target> targets;
  if (const std::optional<Nvrtc> nvrtc = Nvrtc::load(options.cuda, result.message)) {
    result.status = Build::Status::Built;
    for (const std::string& arch : options.archs) {
      if (llvm::any_of(targets, [&](const launch::Target& target) { return target.arch == arch; })) continue;
      try {
        Binary binary = nvrtc->compile(source.bytes, source.name, arch);
        targets.push_back({arch, concat(plan.name, '.', arch, ".ptx"), concat(plan.name, '.', arch, ".cubin")});
        result.files.push_back({targets.back().ptx, std::move(binary.ptx)});
        result.files.push_back({targets.back().cubin, std::move(binary.cubin)});
      } catch (const InputError& error) {
        return {.status = Build::Status::Failed, .message = error.what()};
      }
    }
  }
  result.files.insert(result.files.begin() + 2, {plan.name + ".json", launch::manifest_text(plan, targets)});
  return result;
}

}  // namespace heddle::codegen
