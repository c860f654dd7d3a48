#include "server/cli/choose.h"

#include <llvm/ADT/STLExtras.h>

#include "analysis/base/text.h"
#include "server/cli/commands.h"
#include "server/cli/options.h"
#include "server/failure.h"
#include "server/report/text.h"

namespace heddle::server {
namespace {

/// Whether it has a schedule that was not followed, be that the script's or a search's.
bool is_partial(const driver::Entry& entry) {
  return entry.replay.status == tvm::Status::Partial ||
         llvm::any_of(entry.replay.subjects, [](const tvm::Subject& subject) { return subject.partial; });
}

bool is_faulty(const Kernel& kernel) { return has_error(kernel.function->diagnostics); }

/// Why the kernel cannot be taken. Empty if it can.
std::string_view obstacle(const Kernel& kernel, const driver::Analysis& analysis, bool lowered) {
  const tvm::Subject& subject = kernel.subject();
  if (subject.partial) return "Heddle could not follow its schedule to the end";
  if (subject.faulty) return "its schedule has a fault";
  // The function is not what the user means if its schedule is in the part that was not followed.
  if (!subject.has_schedule && !subject.build && !is_faulty(kernel) && llvm::any_of(analysis.entries, is_partial)) {
    return "Heddle could not follow the script far enough to know how it is scheduled";
  }
  return kernel.function->lowered.program || !lowered ? "" : "Heddle could not lower it";
}

}  // namespace

std::vector<Kernel> choose_kernels(const driver::Analysis& analysis, const std::optional<std::string>& name) {
  std::vector<Kernel> kernels = kernels_of(analysis);
  if (!name || kernels.empty()) return kernels;
  std::vector<std::string> names;
  for (const Kernel& kernel : kernels) {
    if (kernel.name == *name) return {kernel};
    names.push_back(kernel.name);
  }
  // The script's own names for it: the symbol before it was made safe, and the Python function's.
  std::erase_if(kernels, [&](const Kernel& kernel) {
    return kernel.function->name != *name && kernel.function->scheduled.name != *name;
  });
  if (kernels.empty()) reject_unknown("kernel", *name, names);
  return kernels;
}

std::vector<Kernel> choose_cuda_kernels(const driver::Analysis& analysis, const std::optional<std::string>& name) {
  std::vector<Kernel> kernels = choose_kernels(analysis, name);
  if (!kernels.empty() && !kernels.front().is_for_other_target()) {
    std::erase_if(kernels, [](const Kernel& kernel) { return kernel.is_for_other_target(); });
  }
  return kernels;
}

driver::Analysis analyze_for_cuda(const Script& script, const std::optional<std::string>& name,
                                  driver::Options options) {
  options.for_cuda = true;
  driver::Analysis strict = script.analyze(options);
  if (!has_error(strict.diagnostics)) return strict;
  options.for_cuda = false;
  driver::Analysis plain = script.analyze(options);
  if (!has_error(plain.diagnostics) && llvm::any_of(choose_cuda_kernels(strict, name), is_faulty)) return strict;
  return plain;
}

void drop_unfollowed(std::vector<Kernel>& kernels, const driver::Analysis& analysis) {
  if (llvm::none_of(kernels, is_faulty)) return;
  std::erase_if(kernels, [&](const Kernel& kernel) { return !obstacle(kernel, analysis, false).empty(); });
}

void require_programs(const Script& script, const driver::Analysis& analysis, const std::vector<Kernel>& kernels,
                      std::string_view verb, bool lowered) {
  const Places places = script.places(analysis);
  report(places, analysis.diagnostics, /*with_gaps=*/true);
  if (exit_for(analysis.diagnostics) == Exit::Failed) {
    throw Failure(concat("cannot ", verb, " ", script.source().path(), ", since Heddle has failed on a part of it"));
  }
  if (kernels.empty()) {
    throw Failure(concat("found no function or schedule to ", verb, " in ", script.source().path()));
  }
  for (const Kernel& kernel : kernels) {
    const std::string_view reason = obstacle(kernel, analysis, lowered);
    if (reason.empty()) continue;
    throw Failure(concat("cannot ", verb, " ", kernel.name, " (", line_text(places, kernel.origin()), "): ", reason,
                         kernels.size() > 1 ? "; --kernel chooses another" : ""));
  }
}

}  // namespace heddle::server
