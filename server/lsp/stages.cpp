#include "server/lsp/stages.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "analysis/base/text.h"
#include "codegen/build.h"
#include "server/bounds.h"
#include "server/failure.h"

namespace heddle::server::lsp {
namespace {

StageView bounds_view(const ide::Shown& shown, arith::Prover& prover, Release release) {
  try {
    const te::Schedule* te = shown.te_schedule;
    return {"text", {shown.title, te != nullptr ? bounds_text(*te) : bounds_text(shown.module, prover, release)}};
  } catch (const Failure& failure) {
    return {"text", {shown.title, failure.what()}};
  }
}

StageView lowered_view(const std::string& title, const ir::Function& function, lower::Lowered lowered, bool as_cuda) {
  if (lowered.program && !as_cuda) return {"python", {title, to_string(*lowered.program)}};
  if (lowered.program) {
    codegen::CudaSource cuda = codegen::emit_cuda(*lowered.program);
    if (cuda.diagnostics.empty()) return {"cuda", {title, std::move(cuda.text)}};
    lowered.diagnostics = std::move(cuda.diagnostics);
  }
  std::string text = concat(function.name, " has no ", as_cuda ? "CUDA" : "lowered", " form in this state\n");
  for (const Diagnostic& reason : lowered.diagnostics) text += concat("\n", reason.message);
  return {"text", {title, std::move(text)}};
}

std::vector<StageView> later_views(const ide::File& file, uint32_t offset, std::string_view stage) {
  std::vector<StageView> views;
  const auto add = [&](StageView next) {
    const auto is_same = [&](const StageView& each) { return each.view.text == next.view.text; };
    if (std::none_of(views.begin(), views.end(), is_same)) views.push_back(std::move(next));
  };
  arith::Prover prover(file.options.cancellation);
  const Release release = file.analysis.release;
  for (const ide::Shown& shown : ide::programs_at(file, offset)) {
    if (stage == "bounds") {
      add(bounds_view(shown, prover, release));
      continue;
    }
    for (const ir::Function& function : shown.module.functions) {
      add(lowered_view(shown.title, function, lower::lower(function, prover, release), stage == "cuda"));
    }
  }
  return views;
}

}  // namespace

std::vector<StageView> views_at_stage(const ide::File& file, uint32_t offset, std::string_view stage) {
  if (stage == "bounds" || stage == "lowered" || stage == "cuda") return later_views(file, offset, stage);
  if (stage != "nest" && stage != "schedule") {
    throw std::invalid_argument(
        concat("unknown stage ", quote(stage), "; the choices are nest, schedule, bounds, lowered, cuda"));
  }
  std::vector<StageView> views;
  for (ide::View& view : ide::views_at(file, offset, stage == "nest" ? ide::Form::Nest : ide::Form::Script)) {
    views.push_back({"python", std::move(view)});
  }
  return views;
}

}  // namespace heddle::server::lsp
