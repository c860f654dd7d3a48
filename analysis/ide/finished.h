#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "analysis/ide/lookup.h"
#include "analysis/rules/lanes.h"

/// From what a line has to what became of it: the checked functions, their buffers and their kernels.
namespace heddle::ide {

/// What `make` gives; an empty value if it passes a limit, or meets an expression that the IR cannot hold.
template <class Make>
auto within_limits(const Make& make) -> decltype(make()) {
  try {
    return make();
  } catch (const std::runtime_error&) {
    return {};
  }
}

/// A function at the end of its schedule, or as far as that was followed.
struct Finished {
  const File* file = nullptr;
  const tvm::Subject* subject = nullptr;
  const driver::Checked* checked = nullptr;
  driver::Proof proof = driver::Proof::Unknown;  ///< Of the whole subject.
  mutable std::shared_ptr<const lower::Lowered> lowered_here;

  bool is_cut_short() const { return subject->partial || subject->faulty; }
  /// The analysis does not lower what is cut short, as by a half-typed line. That is done on the first call.
  const lower::Lowered& lowered() const;
  /// Those with faults too. None if it could not be lowered.
  std::span<const lower::Kernel> kernels() const;
  /// Whether it is built for CUDA, or binds threads and is built for nothing else.
  bool is_for_gpu() const;
};

std::vector<Finished> all_finished(const File& file);
/// Those whose schedules went through that state.
std::vector<Finished> finished_from(const File& file, tvm::Moment moment);
/// The first few of those that have a part in what was seen.
std::vector<Finished> finished_with(const File& file, const tvm::Sighting& sighting);

/// The buffer that the thing is, if any.
ir::Buffer buffer_of(const tvm::Thing& thing);
/// Whether one is a form that translating or lowering has given the other.
bool is_same_buffer(const ir::Buffer& a, const ir::Buffer& b);

bool has_parameter(const ir::Function& function, const ir::Buffer& buffer);

/// The stage of a stage, of a tensor, or of an axis. Null if the schedule has none.
const te::Stage* stage_of(const te::Schedule* schedule, const tvm::Thing& thing);
/// The blocks of a block's handle or of a stage, or those inside a loop.
std::vector<ir::Label> blocks_of(const ir::Function& function, const tvm::Thing& thing, const te::Schedule* schedule);

/// A buffer that a function allocates, compacted.
struct Placed {
  ir::Buffer buffer;
  ir::Var loop;              ///< The innermost around it; none at the root.
  int64_t kernel_bytes = 0;  ///< With the copies for a pipeline or for virtual threads; 0 if there are none.
};
std::vector<Placed> placed_buffers(const Finished& finished);

/// "4,096 bytes", "n * 4 bytes".
std::string size_of(const ir::Buffer& buffer);

struct Access {
  rules::WarpAccess warp;
  std::array<lower::LaunchAxis, 3> threads;
  std::vector<ir::Label> blocks;  ///< The blocks that make it and those around them; the last is an innermost one.
  std::string summary;            ///< Plain text: "2-way bank conflict, 4 bytes a lane".

  bool is_made_by(std::span<const ir::Label> labels) const;
};
/// Those to global and shared memory, as the hints on speed judge them.
std::vector<Access> accesses_of(const Finished& finished);

/// Whether the function has a load or a store whose origin passes the test.
bool has_access(const ir::Function& function, llvm::function_ref<bool(Origin)> is_there);

/// In brackets if it is more than a name or a number.
std::string factor_text(const ir::Expr& expr);
/// "16 × 16", without the axes at the end that are 1.
std::string shape_of(const std::array<lower::LaunchAxis, 3>& axes);

/// What a block takes of one kind of shared memory, at the least sizes.
int64_t shared_bytes(const Finished& finished, const lower::Kernel& kernel, bool dynamic);
/// Whether that grows with the sizes.
bool has_symbolic_shared(const lower::Kernel& kernel);

/// The call that builds it or, for TE, lowers it. Unknown if there is none.
Origin launch_place(const Finished& finished);

}  // namespace heddle::ide
