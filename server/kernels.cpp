#include "server/kernels.h"

#include <algorithm>
#include <set>

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include "analysis/base/text.h"
#include "analysis/ir/compare.h"
#include "codegen/build.h"

namespace heddle::server {
namespace {

/// Only the subjects of the highest rank in a file are taken.
int rank_of(const tvm::Subject& subject) { return subject.build ? 2 : static_cast<int>(subject.has_schedule); }

std::vector<Kernel> candidates_of(const driver::Analysis& analysis) {
  std::vector<Kernel> all;
  int best = 0;
  for (const driver::Entry& entry : analysis.entries) {
    for (const driver::Checked& function : entry.functions) {
      all.push_back({.entry = &entry, .function = &function, .archs = {function.arch}});
      best = std::max(best, rank_of(all.back().subject()));
    }
  }
  std::erase_if(all, [best](const Kernel& kernel) { return rank_of(kernel.subject()) < best; });
  std::stable_partition(all.begin(), all.end(), [](const Kernel& kernel) { return !kernel.is_for_other_target(); });
  return all;
}

bool is_same(const Kernel& a, const Kernel& b) {
  return a.function->name == b.function->name && a.subject().partial == b.subject().partial &&
         a.is_for_other_target() == b.is_for_other_target() &&
         !ir::difference(a.function->scheduled, b.function->scheduled);
}

/// The first of each name keeps it. The others get a number, but never a name that a later kernel has by right.
void give_names(std::vector<Kernel>& kernels) {
  std::set<std::string> taken;
  const auto take = [&](Kernel& kernel, const std::string& suffix) {
    const std::string name = codegen::artifact_name(kernel.function->name) + suffix;
    if (taken.insert(llvm::StringRef(name).lower()).second) kernel.name = name;
  };
  for (Kernel& kernel : kernels) take(kernel, "");
  for (Kernel& kernel : kernels) {
    for (int number = 2; kernel.name.empty(); ++number) take(kernel, concat("_", number));
  }
}

}  // namespace

bool Kernel::is_for_other_target() const {
  const std::optional<tvm::BuildCall>& call = subject().build;
  return call && !call->target.empty() && call->target != "cuda";
}

lower::Program Kernel::program() const {
  lower::Program result = *function->lowered.program;
  result.name = name;
  return result;
}

std::vector<Kernel> kernels_of(const driver::Analysis& analysis) {
  std::vector<Kernel> kernels;
  for (const Kernel& candidate : candidates_of(analysis)) {
    const auto same = llvm::find_if(kernels, [&](const Kernel& kernel) { return is_same(kernel, candidate); });
    if (same == kernels.end()) {
      kernels.push_back(candidate);
    } else if (!llvm::is_contained(same->archs, candidate.function->arch)) {
      same->archs.push_back(candidate.function->arch);
    }
  }
  give_names(kernels);
  return kernels;
}

}  // namespace heddle::server
